package deploy

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// propose gathers the live objects and plans.
func (d *deployment) propose(ctx context.Context) (*proposal, error) {
	if err := d.identify(); err != nil {
		return nil, err
	}
	live, err := d.gather(ctx)
	if err != nil {
		return nil, err
	}
	if err := d.reportUnlisted(live); err != nil {
		return nil, err
	}
	if err := d.keepOwnHooks(live.members); err != nil {
		return nil, err
	}

	in := d.planInput(live)
	p, findings := plan.Build(in)
	if err := d.checkOwnership(ctx, p); err != nil {
		return nil, err
	}
	if len(p.Unmatched) > 0 {
		if in.StrayPods, err = d.findStrayPods(ctx, p.Unmatched); err != nil {
			return nil, err
		}
		p, findings = plan.Build(in)
	}
	p, findings = d.askServer(ctx, &in, p, findings)
	if slices.ContainsFunc(p.Changes, retiresVersion) && d.cluster.Listings[object.Pod] == nil {
		// Only now is it worth asking which versions the app's pods still use.
		pods, err := d.listPods(ctx, live)
		if err != nil {
			return nil, err
		}
		in.Members = slices.Concat(in.Members, pods)
		p, findings = plan.Build(in)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := d.report(findings); err != nil {
		return nil, err
	}
	return &proposal{Plan: p, live: live}, d.reportUnconvertible(p, live)
}

// reportUnconvertible lets a plan go ahead without the kinds that cannot be read, if it might repair their webhook.
func (d *deployment) reportUnconvertible(p *plan.Plan, live *inventory) error {
	for _, kind := range slices.SortedFunc(maps.Keys(live.unconvertible), func(a, b schema.GroupKind) int { return cmp.Compare(a.String(), b.String()) }) {
		if !slices.ContainsFunc(p.Changes, (*plan.Change).Writes) {
			return live.unconvertible[kind]
		}
		d.warnOnce(fmt.Sprintf("%s cannot be read because its conversion webhook fails, so it is left out until this plan has been applied", kind))
	}
	return nil
}

func retiresVersion(change *plan.Change) bool {
	return change.Retired && change.Live.HasAnnotation(object.AnnotationVersioned)
}

// identify takes from the record what planning needs.
func (d *deployment) identify() (err error) {
	if d.deleting {
		cfg, err := config.Restore(d.app.Record().Configs)
		if err != nil {
			return fmt.Errorf("Reading the Config stored with %s: %w", d.app, err)
		}
		d.useConfig(cfg)
	}
	if d.Patch {
		if err := d.maskAlsoBy(d.app.Record().Configs); err != nil {
			return err
		}
	}
	d.owners = &sync.Map{}
	var configMaps []string
	for _, manifest := range d.manifests {
		if manifest.Is(object.ConfigMap) && manifest.Namespace() == d.app.Namespace() {
			configMaps = append(configMaps, manifest.Name())
		}
	}
	d.app.Avoid(configMaps...)

	// A delete takes any selector, and then there is no one label.
	if d.label, err = d.app.Label(); err != nil && d.deleting {
		d.label, err = object.AppLabel{Key: object.LabelApp}, nil
	}
	return err
}

func (d *deployment) planInput(live *inventory) plan.Input {
	in := plan.Input{
		Manifests: d.manifests, Members: live.members, Others: live.others, GoneOwners: live.goneOwners,
		Unreadable: slices.Collect(maps.Keys(live.unconvertible)),
		Series:     d.app.Record().Series,
		DryRuns:    map[object.Key][]*plan.DryRun{},
		Labeller:   d.labeller(),
		Merge:      d.mergeOptions(), Checker: d.checker(),
		Filter: d.Filter, ChangeFilter: d.ChangeFilter,
		Deleting: d.deleting, Patch: d.Patch, PruneFirst: d.PruneFirst,
		Wait: d.Wait, ApplyIgnored: d.ApplyIgnored, WaitIgnored: d.WaitIgnored,
		UpdateStrategy: d.UpdateStrategy, Replay: d.replay,
		Now: time.Now(), GenerateName: generateName,
	}
	if d.app.Recorded() {
		in.Home = d.app.Namespace()
	}
	return in
}

func (d *deployment) labeller() prepare.Labeller {
	return prepare.Labeller{Config: d.config, App: d.label, DefaultScoping: d.DefaultScoping, Nonce: d.nonce}
}

func (d *deployment) checker() ready.Checker {
	return ready.Checker{Config: d.config, CustomResources: d.WaitCustomResources, IgnoreFailingAPIServices: d.IgnoreFailingAPIServices}
}

// generateName picks a name as the API server would.
func generateName(prefix string) string {
	const longestPrefix, suffixLength = 58, 5
	return prefix[:min(len(prefix), longestPrefix)] + rand.String(suffixLength)
}

// reportUnlisted says what could not be seen. A delete that cannot see the app's own kinds would leave objects behind for good.
func (d *deployment) reportUnlisted(live *inventory) error {
	if others := slices.Concat(live.undiscovered, kindNames(live.unlisted)); len(others) > 0 && (d.deleting || d.AllKinds) {
		d.ui.Note("Some kinds that the app is not known to use could not be listed everywhere: " + abridge(others, 5))
	}
	if len(live.blind) == 0 {
		return nil
	}
	cause := fmt.Sprintf("%s uses kinds that could not be listed (forbidden or unavailable): %s",
		d.app, abridge(kindNames(live.blind), len(live.blind)))
	if d.deleting && !d.DiffRun && d.Filter == nil && d.ChangeFilter == nil {
		return fmt.Errorf("%s; nothing was deleted, and the record is kept", cause)
	}
	d.warnOnce(cause + "; objects of those kinds will not be pruned")
	return nil
}
