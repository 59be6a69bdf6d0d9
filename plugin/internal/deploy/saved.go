package deploy

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/planfile"
)

// Plan goes as far as a deploy's prompt, and returns the plan in the form that Apply takes. It writes nothing.
func Plan(ctx context.Context, client *kube.Client, ui UI, opts Options) (*planfile.File, Outcome, error) {
	opts.DiffRun = true
	d := newDeployment(client, ui, opts)
	file, err := d.save(ctx)
	outcome, err := d.conclude(ctx, err)
	return file, outcome, err
}

func (d *deployment) save(ctx context.Context) (*planfile.File, error) {
	if err := d.load(ctx); err != nil {
		return nil, err
	}
	if !d.app.Recorded() {
		return nil, fmt.Errorf("%s has no record, by which a saved plan could be told to be stale; use deploy --diff-run", d.app)
	}
	cluster, err := d.identifyCluster(ctx)
	if err != nil {
		return nil, err
	}
	var p *proposal
	err = d.converge(ctx, func(ctx context.Context) (_ *proposal, err error) {
		if p, err = d.propose(ctx); err != nil {
			return nil, err
		}
		return p, d.checkNamespaces(ctx, p.Plan)
	})
	if err != nil {
		return nil, err
	}
	if err := p.UnknownStrategies().Err(); err != nil {
		return nil, err
	}
	file := &planfile.File{
		ID: rand.Text(), Created: time.Now().UTC().Truncate(time.Second),
		Cluster: cluster, Namespace: d.Namespace, App: d.describeApp(), Input: *d.content(p.Plan),
		Settings: planfile.Settings{
			Labels: d.Labels, Patch: d.Patch, PruneFirst: d.PruneFirst, SkipExistingCheck: !d.CheckExisting,
			AllKinds:            d.AllKinds || d.WaitIgnored || d.ApplyIgnored,
			WaitCustomResources: d.WaitCustomResources, IgnoreFailingAPIServices: d.IgnoreFailingAPIServices,
		},
	}
	file.SetPlan(p.Plan)
	file.Cascades = map[string][]string{}
	for key, c := range p.cascades {
		file.Cascades[key.String()] = c.keys()
	}
	return file, nil
}

func (d *deployment) describeApp() planfile.App {
	rec := d.app.Record()
	last := rec.Spec.LastChange
	return planfile.App{
		Name: d.app.Name(), Namespace: d.app.Namespace(), Suffixed: d.App.Suffixed, Previous: d.PreviousApp,
		Label: rec.Spec.Label(), Exists: d.app.Exists(), Config: configHash(rec.Configs),
		LastChange: last.StartedAt, Succeeded: last.Successful != nil && *last.Successful,
	}
}

func configHash(documents []json.RawMessage) string {
	if len(documents) == 0 {
		return ""
	}
	// Encoding evens out the spelling of documents that have been stored.
	text, _ := json.Marshal(documents)
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

func (d *deployment) identifyCluster(ctx context.Context) (planfile.Cluster, error) {
	cluster := planfile.Cluster{URL: d.client.Host(), RecordUID: d.app.UID()}
	var group errgroup.Group
	read := func(uid *string, resource kube.Resource, namespace, name string) {
		group.Go(func() error {
			o, err := d.client.Get(ctx, resource, namespace, name)
			if o != nil {
				*uid = o.UID()
			}
			if apierrors.IsForbidden(err) {
				return nil
			}
			return err
		})
	}
	read(&cluster.SystemUID, kube.Namespaces, "", metav1.NamespaceSystem)
	read(&cluster.RootCAUID, kube.ConfigMaps, d.app.Namespace(), "kube-root-ca.crt")
	err := group.Wait()
	return cluster, err
}

// Apply carries out a saved plan without asking, or refuses it before any write.
// Of opts it takes only how a plan is checked, shown and run.
func Apply(ctx context.Context, client *kube.Client, ui UI, opts Options, file *planfile.File) (Outcome, error) {
	settings := file.Settings
	opts.App = app.Ref{Name: file.App.Name, Namespace: file.App.Namespace, Suffixed: file.App.Suffixed}
	opts.Namespace, opts.PreviousApp, opts.Labels = file.Namespace, file.App.Previous, settings.Labels
	opts.Patch, opts.PruneFirst, opts.AllKinds, opts.CheckExisting = settings.Patch, settings.PruneFirst, settings.AllKinds, !settings.SkipExistingCheck
	opts.WaitCustomResources, opts.IgnoreFailingAPIServices = settings.WaitCustomResources, settings.IgnoreFailingAPIServices
	d := newDeployment(client, ui, opts)
	d.action, d.planID, d.unattended = "apply", file.ID, true
	return d.conclude(ctx, d.rollBackAfter(ctx, d.applySaved(ctx, file)))
}

func (d *deployment) applySaved(ctx context.Context, file *planfile.File) error {
	if err := d.open(ctx); err != nil {
		return err
	}
	cluster, err := d.identifyCluster(ctx)
	if err != nil {
		return err
	}
	if !cluster.Same(file.Cluster) {
		if cluster.URL == file.Cluster.URL {
			return fmt.Errorf("The plan was made for another cluster, which was also reached at '%s'; nothing was changed", cluster.URL)
		}
		return fmt.Errorf("The plan was made for another cluster, '%s', and this is '%s'; nothing was changed", file.Cluster.URL, cluster.URL)
	}
	if err := d.awaitTurn(ctx); err != nil {
		return err
	}
	if err := d.checkRecord(file); err != nil {
		return err
	}
	d.app.Reserve(file.App.Label)
	if err := d.acceptContent(ctx, &file.Input); err != nil {
		return err
	}
	p, err := d.revive(ctx, file)
	if err != nil {
		return err
	}
	if err := d.review(ctx, p, nil); err != nil {
		return err
	}
	if err := d.commit(ctx, p); !errors.Is(err, app.ErrStale) {
		return err
	}
	if err := d.open(ctx); err != nil {
		return err
	}
	if err := d.checkRecord(file); err != nil {
		return err
	}
	return staleError(d.app.String() + " was changed by another run")
}
