// Package commit is the last stage of a command, and the only one that writes. It takes the
// app's lock, runs the plan, and records the result. Deploy and Delete return app.ErrStale,
// having changed nothing, if another run came first.
package commit

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/propose"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/review"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// Options say how a plan is carried out and recorded.
type Options struct {
	Limits engine.Limits
	// KeepChanges and KeepRevisions bound the history. With no revisions to keep, none is stored and none deleted.
	KeepChanges, KeepRevisions int
	// Logs follows the logs that pods ask for, and AllLogs those of all the app's pods.
	Logs, AllLogs bool
	// Message is kept with the revision.
	Message string
	// InterruptFor is the command's name under --interrupt, which asks the lock's holder to stop.
	InterruptFor string
	// NewKinds is as in engine.Options.
	NewKinds []schema.GroupKind
}

// Result is what a commit has recorded. It is filled as far as the commit got.
type Result struct {
	// Spec is for kapp's metadata file. It is nil if the record was not written.
	Spec *record.Spec
	// Failed is when a failed release started, if the app may now differ from its last good revision.
	Failed time.Time
}

// committer holds what both kinds of commit go by.
type committer struct {
	*propose.Proposal
	out      *report.Reporter
	checked  review.Checked
	opts     Options
	underWay *underWay
}

func newCommitter(p *propose.Proposal, out *report.Reporter, checked review.Checked, opts Options) committer {
	return committer{p, out, checked, opts, &underWay{}}
}

// Deploy carries out a plan as the app's next release.
func Deploy(ctx context.Context, out *report.Reporter, p *propose.Proposal, checked review.Checked, opts Options) (Result, error) {
	c := newCommitter(p, out, checked, opts)
	r := newRelease(c)
	imported := p.Desired.Origin.Release
	if !p.HasChanges() && imported == nil {
		spec, err := r.recordUnchanged(ctx)
		c.noteStates(nil)
		return Result{Spec: spec}, err
	}

	known, err := c.createRecordNamespace(ctx)
	if err != nil {
		return Result{}, err
	}
	followLogs := c.prepareLogs(ctx)
	ctx, stop, session, err := c.begin(ctx, r.opening(r.change(), r.draft()))
	if err != nil {
		return Result{}, err
	}
	defer stop()
	if p.HookRun != nil || p.Desired.Chart != nil && len(p.Desired.Chart.Calls) > 0 {
		// A rerun needs the revision to know this input again, and the passwords that it has made.
		session.AwaitRevision(ctx)
	}
	options := c.engineOptions(session)
	maps.Copy(options.Known, known)
	if p.Policy.EarlyPostHooks {
		options.Edges = afterWrites(p.Plan)
	}
	stopLogs := followLogs()
	result, err := c.run(ctx, session, options)
	stopLogs()

	if err == nil && imported != nil {
		err = imported.Retire(ctx, p.Live.Client, kube.WriteOptions{Gate: session.Gate})
	}
	if err != nil {
		err = c.fail(ctx, session, result, err, !p.Policy.PruneFirst)
	}
	spec, err := r.finish(ctx, session, result, err)
	if err == nil {
		c.noteStates(result)
		c.noteUnreadyCustomResources(ctx)
		c.showChartNotes()
		return Result{Spec: spec}, nil
	}
	recorded := Result{Spec: spec}
	if c.wrote(result) || p.Live.App.Record().Spec.LastChange.Unsuccessful() {
		recorded.Failed = session.App().History().Releases().Current
	}
	return recorded, err
}

// fail explains a run's error, and only then lets the hooks act on it.
func (c committer) fail(ctx context.Context, session *app.Session, result *engine.Result, err error, prunesLast bool, lastLines ...string) error {
	explained := c.explain(ctx, result, err, prunesLast, lastLines...)
	c.afterFailure(ctx, session, result, err)
	return explained
}

// wrote reports whether any write of a run may have reached the cluster.
func (c committer) wrote(result *engine.Result) bool {
	return slices.ContainsFunc(result.Outcomes, func(outcome engine.Outcome) bool {
		return outcome.Change.Writes() && outcome.Status != engine.NotStarted && c.checked.Rejected[outcome.Change] == nil
	})
}

// run stops if the lock is lost.
func (c committer) run(ctx context.Context, session *app.Session, options engine.Options) (*engine.Result, error) {
	held, stop := session.WhileHeld(ctx)
	defer stop()
	defer c.out.Flush()
	return engine.Run(held, c.Plan, c.Live.Cluster, options, func(event engine.Event) {
		c.underWay.note(event)
		c.out.Progress(event)
	})
}

func (c committer) engineOptions(session *app.Session) engine.Options {
	options := engine.Options{
		Limits: c.opts.Limits, NewKinds: c.opts.NewKinds, Rules: c.Rules, Masker: c.out.ActiveMasker(),
		FieldValidation: c.checked.FieldValidation, Known: map[*plan.Change]engine.Response{},
		OnWarning: c.out.WriteWarning, Gate: session.Gate, BeforeDelete: c.recheckCascade, OnSuccess: c.hookSucceeded(session, true),
		CheckOwner: func(ctx context.Context, manifest, live *object.Object) error {
			return c.OtherApps.CheckAdoptions(ctx, &plan.Change{Desired: manifest, Live: live})
		},
		MakeRoom: func(ctx context.Context, refused object.Key, refusal error) bool {
			return refused.Namespace == c.Live.App.Namespace() && session.MakeRoom(ctx, refusal)
		},
	}
	for change, refusal := range c.checked.Rejected {
		options.Known[change] = engine.Response{Err: refusal}
	}
	return options
}

// createRecordNamespace creates the Namespace that is to hold the record, ahead of the lock that lives in it.
func (c committer) createRecordNamespace(ctx context.Context) (map[*plan.Change]engine.Response, error) {
	node := slices.IndexFunc(c.Changes, func(change *plan.Change) bool { return change.Op == plan.Create && c.Live.HoldsRecord(change.Desired) })
	if node < 0 {
		return nil, nil
	}
	change := c.Changes[node]
	if change.Live != nil {
		return nil, fmt.Errorf("%s is to hold the app's record, but is being deleted; deploy again once it is gone", change.Live)
	}
	defer c.out.Flush()
	created, err := engine.CreateAhead(ctx, c.Plan, node, c.Live.Cluster, c.engineOptions(app.Unlocked(c.Live.App)), func(event engine.Event) {
		if retrying, is := event.(engine.Retrying); is {
			c.out.Note(fmt.Sprintf("%v; trying again", retrying.Err))
		}
	})
	if apierrors.IsAlreadyExists(err) && c.Live.CheckExisting {
		return nil, app.ErrStale
	}
	return map[*plan.Change]engine.Response{change: {Object: created}}, err
}

// recheckCascade looks into a Namespace or CRD again just before it is deleted, which may be long after planning.
func (c committer) recheckCascade(ctx context.Context, change *plan.Change) error {
	if !plan.IsNamespaceOrCRD(change.Live) || change.Live.Terminating() {
		return nil
	}
	announced, planned := c.Cascades[change.Live.Key()]
	grown := c.Live.CascadeOf(ctx, change.Live).Without(announced.Keys())
	if len(grown.Contents) == 0 {
		return nil
	}
	if c.checked.AsShown && planned {
		return fmt.Errorf("it was not deleted, since the approved plan does not name all that it holds; there are %s", grown)
	}
	if err := c.OtherApps.CheckCascade(ctx, grown); err != nil {
		return err
	}
	grown.Announce(c.out)
	return nil
}
