// Package deploy is the sequence that every change to an app goes through:
// read, prepare, gather, plan, show, preflight, validate, approve, lock, run, record.
package deploy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/preflight"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/rejection"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Deploy makes an app match its manifests. Cancelling ctx stops new writes;
// what was done is recorded and the lock released all the same.
func Deploy(ctx context.Context, client *kube.Client, ui UI, opts Options) (Outcome, error) {
	d := newDeployment(client, ui, opts)
	if err := d.load(ctx); err != nil {
		return d.conclude(ctx, err)
	}
	if d.RollbackOnFailure && !d.app.Recorded() {
		return d.conclude(ctx, errors.New("--rollback-on-failure needs a history, which an app without a record does not have"))
	}
	return d.conclude(ctx, d.rollBackAfter(ctx, d.converge(ctx, d.propose)))
}

// load fetches the record while the input is parsed.
func (d *deployment) load(ctx context.Context) error {
	opened := make(chan error, 1)
	go func() { opened <- d.open(ctx) }()
	err := d.read(ctx)
	d.setHooksAside()
	return cmp.Or(err, <-opened)
}

// Delete removes an app's objects and then its record.
func Delete(ctx context.Context, client *kube.Client, ui UI, opts Common) (Outcome, error) {
	// kapp's scripts expect a delete to go through, so what it takes from other apps gets only a warning.
	return deleteApp(ctx, client, ui, Options{Common: opts, OverrideOwnership: true})
}

// deleteApp takes only the guards from the options of a deploy.
func deleteApp(ctx context.Context, client *kube.Client, ui UI, opts Options) (Outcome, error) {
	opts.Validate, opts.AllKinds = ValidateNone, true
	d := newDeployment(client, ui, opts)
	d.deleting = true
	if err := d.open(ctx); err != nil {
		return d.conclude(ctx, err)
	}
	return d.conclude(ctx, d.converge(ctx, func(ctx context.Context) (*proposal, error) {
		if err := d.app.CheckSoleOwner(ctx); err != nil {
			return nil, err
		}
		return d.propose(ctx)
	}))
}

// deployment is one command's way through the sequence.
type deployment struct {
	Options
	client   *kube.Client
	ui       *redactingUI
	deleting bool
	// nonce is the same in every plan of one command.
	nonce string

	// Set by commands whose input is a revision or a saved plan.
	replay plan.Replay
	// action names the command in the history, and planID is that of a saved plan.
	action, planID string
	// rollbackTo is the revision that a rollback deploys.
	rollbackTo int
	// goesBack marks a rollback to another revision than the present one, which is recorded even if no object changes.
	goesBack bool
	// otherConfigs count only for what they mask.
	otherConfigs []*config.Config
	// unattended skips the prompt, since the user has already asked for just this.
	unattended bool
	// repaired is set once the part of the app that may repair a conversion webhook has been deployed.
	repaired bool

	// Set by read.
	manifests []*object.Object
	// hooks are those of other tools in the input, whether or not they are among the manifests.
	hooks     []*object.Object
	resources map[schema.GroupVersionKind]kube.Resource
	config    *config.Config
	checks    preflight.Checks

	// Set again each time the app is planned.
	app     *app.App
	label   object.AppLabel
	cluster engine.Cluster
	owners  *sync.Map
	outcome Outcome
	// failed is when a release started that --rollback-on-failure is to undo.
	failed time.Time

	// warned holds the warnings already given, which planning again would repeat.
	warned sync.Map
}

func newDeployment(client *kube.Client, ui UI, opts Options) *deployment {
	redacting := &redactingUI{UI: ui}
	return &deployment{
		Options: opts, client: client.Redacting(redacting.redact), ui: redacting,
		resources: map[schema.GroupVersionKind]kube.Resource{},
		nonce:     strconv.FormatInt(time.Now().UnixNano(), 10),
	}
}

// proposal is a plan with what was learnt while making and checking it.
type proposal struct {
	*plan.Plan
	live *inventory
	// cascades is indexed by the key of a Namespace or CRD.
	cascades map[object.Key]cascade
	// rejected holds the changes that the server refused in a dry run, where the deploy goes on without them.
	rejected map[*plan.Change]error
}

// converge plans, asks and applies, and plans again if another deploy got in between.
func (d *deployment) converge(ctx context.Context, propose func(context.Context) (*proposal, error)) error {
	var approved *plan.Plan
	for {
		if err := d.awaitTurn(ctx); err != nil {
			return err
		}
		if d.deleting && d.app.Recorded() && !d.app.Exists() {
			d.ui.Say(d.app.NotFound(ctx).Error())
			return nil
		}
		p, err := propose(ctx)
		if err == nil {
			err = d.guardCascades(ctx, p)
		}
		if err = d.unlessOvertaken(ctx, err); err == nil {
			err = d.review(ctx, p, approved)
		}
		if err == nil && !d.DiffRun {
			if p.HasChanges() || d.deleting {
				approved = p.Plan
			}
			err = d.commit(ctx, p)
		}
		switch {
		case errors.Is(err, app.ErrStale):
			d.ui.Note(d.app.String() + " was changed by another deploy; planning again")
		case err == nil && !d.DiffRun && len(p.live.unconvertible) > 0:
			d.repaired, approved = true, nil
			d.ui.Note("Planning again, for the kinds that could not be read before")
		default:
			return err
		}
		if err := d.open(ctx); err != nil {
			return err
		}
	}
}

// unlessOvertaken turns an objection to a plan into app.ErrStale if another run
// has changed the app meanwhile, since that run's objects may be all that is wrong.
func (d *deployment) unlessOvertaken(ctx context.Context, err error) error {
	if err != nil && !rejection.IsTransient(err) && d.app.Overtaken(ctx) {
		return app.ErrStale
	}
	return err
}

// open reads the app's record. If there is none, that of --prev-app takes its place.
func (d *deployment) open(ctx context.Context) (err error) {
	if d.app, err = app.Open(ctx, d.client, d.App); err != nil || d.PreviousApp == "" {
		return err
	}
	ref := d.App
	ref.Name = d.PreviousApp
	previous, err := app.Open(ctx, d.client, ref)
	switch {
	case err != nil || !previous.Exists():
	case !d.deleting:
		d.app.Succeed(previous)
	case !d.app.Exists():
		d.app = previous
	}
	return err
}

// awaitTurn lets a deploy that is under way finish, since it would make any plan stale.
func (d *deployment) awaitTurn(ctx context.Context) error {
	if d.DiffRun {
		if holder := d.app.Holder(); holder != "" {
			d.ui.Note(d.app.String() + " is locked by " + holder + ", so this plan may not hold")
		}
		return nil
	}
	locked := d.app.Holder() != ""
	if err := d.app.AwaitUnlocked(ctx, d.noteHolder); err != nil {
		return err
	}
	if locked && d.PreviousApp != "" {
		// The holder may have moved the record.
		if err := d.open(ctx); err != nil {
			return err
		}
	}
	return d.app.FinishRename(ctx, d.ui.Note)
}

func (d *deployment) noteHolder(holder string) {
	d.ui.Note(d.app.String() + " is locked by " + holder + "; waiting")
}

// useConfig settles the Config, and with it what is secret.
func (d *deployment) useConfig(cfg *config.Config) {
	d.config = cfg
	d.ui.masker = diff.NewMasker(cfg.WithMasksOf(d.otherConfigs))
	d.ui.unmasked = d.Unmasked
	d.ui.masker.Learn(d.manifests...)
}

// maskAlsoBy keeps hiding what the Config of another release hid, since its values may still be live.
func (d *deployment) maskAlsoBy(documents []json.RawMessage) error {
	if len(documents) == 0 {
		return nil
	}
	other, err := config.Restore(documents)
	if err != nil {
		return fmt.Errorf("Reading a Config stored with %s: %w", d.app, err)
	}
	if d.otherConfigs = append(d.otherConfigs, other); d.config != nil {
		d.useConfig(d.config)
	}
	return nil
}

// warnOnce prints a warning unless this command already has.
func (d *deployment) warnOnce(text string) {
	if _, repeated := d.warned.LoadOrStore(text, true); !repeated {
		d.ui.Warn(text)
	}
}

// errInterrupted stands for whatever a step made of being cancelled.
var errInterrupted = errors.New("Interrupted")

func (d *deployment) conclude(ctx context.Context, err error) (Outcome, error) {
	_, explained := errors.AsType[engine.DetailedError](err)
	if ctx.Err() != nil && errors.Is(err, context.Canceled) && !explained {
		err = errInterrupted
	}
	return d.outcome, d.ui.redactError(err)
}
