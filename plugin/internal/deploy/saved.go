package deploy

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/commit"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/gather"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/planfile"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/propose"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/review"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Plan goes as far as a deploy's prompt, and returns the plan in the form that Apply takes. It writes nothing.
func Plan(ctx context.Context, client *kube.Client, ui report.UI, opts Options) (_ *planfile.File, outcome Outcome, err error) {
	c := newCommand(client, ui, opts.forPreview(), nil)
	defer func() { err = c.out.Conclude(ctx, err) }()
	a, source, err := c.readInput(ctx)
	if err != nil {
		return nil, outcome, err
	}
	if !a.Recorded() {
		return nil, outcome, fmt.Errorf("%s has no record, by which a saved plan could be told to be stale; use deploy --diff-run", a)
	}
	cluster, err := identifyCluster(ctx, c.client, a)
	if err != nil {
		return nil, outcome, err
	}
	outcome, err = c.converge(ctx, a, func(ctx context.Context, a *app.App) (*propose.Proposal, error) {
		p, err := c.planTo(source)(ctx, a)
		if err != nil {
			return nil, err
		}
		return p, review.CheckNamespaces(ctx, c.out, p)
	})
	if err != nil {
		return nil, outcome, err
	}
	return c.fileOf(outcome.Proposal, cluster), outcome, outcome.Proposal.UnknownStrategies().Err()
}

func (c command) fileOf(p *propose.Proposal, cluster planfile.Cluster) *planfile.File {
	desired, policy := p.Desired, c.opts.Plan
	file := &planfile.File{
		ID: rand.Text(), Created: time.Now().UTC().Truncate(time.Second),
		Cluster: cluster, Namespace: desired.Namespace, App: c.describe(p.Live.App),
		Input: *p.Content(), EarlierConfigs: p.EarlierConfigs,
		Settings: planfile.Settings{
			Labels: desired.Labels, Patch: desired.Patch, PruneFirst: policy.PruneFirst, EarlyPostHooks: policy.EarlyPostHooks, SkipExistingCheck: !p.Live.CheckExisting,
			AllKinds:            p.Live.AllKinds || policy.WaitIgnored || policy.ApplyIgnored,
			WaitCustomResources: policy.WaitCustomResources, IgnoreFailingAPIServices: c.client.IgnoresFailingAPIServices(),
		},
		Cascades: map[string][]string{},
	}
	file.SetPlan(p.Plan)
	for key, cascade := range p.Cascades {
		file.Cascades[key.String()] = cascade.Keys()
	}
	return file
}

func (c command) describe(a *app.App) planfile.App {
	rec := a.Record()
	last := rec.Spec.LastChange
	return planfile.App{
		Name: a.Name(), Namespace: a.Namespace(), Suffixed: c.opts.App.Suffixed, Previous: c.opts.PreviousApp,
		Label: rec.Spec.Label(), Exists: a.Exists(), Config: configHash(rec.Configs),
		LastChange: last.StartedAt, Succeeded: last.Successful != nil && *last.Successful,
	}
}

func configHash(documents []json.RawMessage) string {
	if len(documents) == 0 {
		return ""
	}
	// Encoding evens out the spelling of documents that have been stored.
	text, _ := json.Marshal(documents)
	return fmt.Sprintf("%x", sha256.Sum256(text))
}

func identifyCluster(ctx context.Context, client *kube.Client, a *app.App) (planfile.Cluster, error) {
	uid := func(o *object.Object) string { return cmp.Or(o, &object.Object{}).UID() }
	wanted := []kube.Wanted{
		{Resource: kube.Namespaces, Name: metav1.NamespaceSystem},
		{Resource: kube.ConfigMaps, Namespace: a.Namespace(), Name: "kube-root-ca.crt"},
	}
	found := make([]*object.Object, len(wanted))
	err := parallel.Each(wanted, len(wanted), func(i int, w kube.Wanted) (err error) {
		if found[i], err = client.Get(ctx, w.Resource, w.Namespace, w.Name); apierrors.IsForbidden(err) {
			return nil
		}
		return err
	})
	return planfile.Cluster{URL: client.Host(), SystemUID: uid(found[0]), RootCAUID: uid(found[1]), RecordUID: uid(a.ConfigMap())}, err
}

// Apply carries out a saved plan without asking, or refuses it before any write.
func Apply(ctx context.Context, client *kube.Client, ui report.UI, opts Options, file *planfile.File) (outcome Outcome, err error) {
	c := newCommand(client, ui, opts.forSavedPlan(file), commit.Deploy)
	outcome, err = c.apply(ctx, file, outcome)
	return outcome, c.out.Conclude(ctx, err)
}

func (c command) apply(ctx context.Context, file *planfile.File, outcome Outcome) (Outcome, error) {
	a, err := c.openSaved(ctx, file)
	if err != nil {
		return outcome, err
	}
	outcome, err = c.attempt(ctx, a.WithLabel(file.App.Label), c.planFrom(file), outcome)
	if !errors.Is(err, app.ErrStale) {
		return outcome, c.rollBackAfter(ctx, outcome, err)
	}
	if a, err = c.open(ctx); err != nil {
		return outcome, err
	}
	return outcome, cmp.Or(c.checkRecord(a, file), propose.StaleError(a.String()+" was changed by another run"))
}

// openSaved reads the record of a saved plan's app, once it is sure of the cluster and no deploy is under way.
func (c command) openSaved(ctx context.Context, file *planfile.File) (*app.App, error) {
	a, err := c.open(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.checkCluster(ctx, a, file); err != nil {
		return nil, err
	}
	return c.awaitTurn(ctx, a)
}

func (c command) planFrom(file *planfile.File) planner {
	return func(ctx context.Context, a *app.App) (*propose.Proposal, error) {
		if err := c.checkRecord(a, file); err != nil {
			return nil, err
		}
		desired, err := c.reader().SavedPlan(ctx, file)
		if err != nil {
			return nil, err
		}
		live, err := gather.Live(ctx, c.client, a, desired, c.opts.Gather, c.opts.Plan.Policy)
		if err != nil {
			return nil, err
		}
		return propose.Saved(ctx, c.out, file, desired, live, c.opts.Plan)
	}
}

func (c command) checkCluster(ctx context.Context, a *app.App, file *planfile.File) error {
	switch cluster, err := identifyCluster(ctx, c.client, a); {
	case err != nil || cluster.Same(file.Cluster):
		return err
	case cluster.URL == file.Cluster.URL:
		return fmt.Errorf("The plan was made for another cluster, which was also reached at '%s'; nothing was changed", cluster.URL)
	default:
		return fmt.Errorf("The plan was made for another cluster, '%s', and this is '%s'; nothing was changed", file.Cluster.URL, cluster.URL)
	}
}

// checkRecord refuses a saved plan if any run has come between.
func (c command) checkRecord(a *app.App, file *planfile.File) error {
	then, now := file.App, c.describe(a)
	var happened string
	switch {
	case a.History().Releases().Plan == file.ID:
		// The last run was one of this plan, and was cut short.
		return nil
	case a.History().HasApplied(file.ID):
		return fmt.Errorf("The plan was already applied to %s, and nothing was changed; make a new one", a)
	case !then.Exists && !now.Exists:
		return nil
	case !now.Exists:
		happened = "was deleted or renamed"
	case !then.Exists:
		happened = "was created by another deploy"
	case then.Label != now.Label:
		happened = "was deleted and created again"
	case !then.LastChange.Equal(now.LastChange) || then.Succeeded != now.Succeeded:
		happened = "was changed by another deploy, at " + now.LastChange.UTC().Format(time.RFC3339)
	case then.Config != now.Config:
		happened = "was given another Config by another deploy"
	default:
		return nil
	}
	return propose.StaleError(a.String() + " " + happened)
}
