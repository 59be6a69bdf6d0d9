// Package propose is the third stage of a command. It makes the plan, by calling the pure
// plan.Build and answering its questions about the cluster, or takes a saved one. It writes nothing.
package propose

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/gather"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/input"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/revision"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/workload"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Options are what the command and its flags ask of planning.
type Options struct {
	plan.Policy
	Override Override
	// WaitCustomResources awaits custom resources by kstatus.
	WaitCustomResources bool
	// FailUnlisted fails if one of the app's kinds cannot be listed. Otherwise that is a warning.
	FailUnlisted bool
	// Concurrency is the number of dry runs in flight.
	Concurrency int

	Siblings plan.Siblings
	// DeletedFirst are the apps that will be gone by this plan's turn, so that no cascade holds their objects.
	DeletedFirst []*gather.State
}

// Proposal is a plan, with all that it was made from.
type Proposal struct {
	*plan.Plan
	plan.Rules
	Desired   *input.Desired
	Live      *gather.State
	Policy    plan.Policy
	Siblings  plan.Siblings
	OtherApps *OtherApps
	// Cascades is indexed by the key of each Namespace and CRD that the plan deletes, or is sure to replace.
	Cascades map[object.Key]gather.Cascade
	// EarlierConfigs have the mask rules that still hold for the live objects.
	EarlierConfigs []json.RawMessage
}

// learnSecrets tells the reporter of the live objects' secret values, before anything can quote them.
// It returns the Configs that those objects were deployed with.
func learnSecrets(ctx context.Context, out *report.Reporter, desired *input.Desired, live *gather.State) ([]json.RawMessage, error) {
	out.Masker.Learn(slices.Concat(live.Members, live.Others)...)
	configs := live.App.Record().Configs
	// A deploy that failed has replaced the record's Config, but not all objects.
	if good, _ := live.App.History().BeforeFailure(ctx); good != nil {
		configs = slices.Concat(good.Configs, configs)
	}
	// A whole deploy replaces the stored Config, and so must get past one that is damaged.
	if err := input.AddMaskRules(out, live.App, configs); err != nil && desired.Patch {
		return nil, err
	}
	return configs, nil
}

func newRules(desired *input.Desired, live *gather.State, opts Options) plan.Rules {
	cfg, settings := desired.Config, desired.Settings
	return plan.Rules{
		Labeller: prepare.Labeller{Config: cfg, App: live.App.Label(), DefaultScoping: settings.DefaultScoping, Nonce: desired.Nonce},
		Merge: merge.Options{
			Config: cfg, Foreign: settings.Foreign, AgainstLive: settings.AgainstLive,
			Scalable: func(o *object.Object) bool { return live.Resource(o).Scalable },
		},
		Checker: ready.Checker{
			Config: cfg, CustomResources: opts.WaitCustomResources,
			IgnoreFailingAPIServices: live.Client.IgnoresFailingAPIServices(),
			// Charts ask for one by default, also on clusters that have none, since Helm does not wait for it.
			LoadBalancersOptional: desired.Chart != nil,
		},
	}
}

// Plan plans the way from the live objects to the desired ones. It refuses a plan that would take or delete another app's objects.
func Plan(ctx context.Context, out *report.Reporter, desired *input.Desired, live *gather.State, opts Options) (*Proposal, error) {
	earlierConfigs, err := learnSecrets(ctx, out, desired, live)
	if err != nil {
		return nil, err
	}
	if err := reportUnlisted(out, live, opts); err != nil {
		return nil, err
	}
	desired, err = desired.WithOwnHooks(out, live.Members)
	if err != nil {
		return nil, err
	}
	rules, owners := newRules(desired, live, opts), &OtherApps{live: live, override: opts.Override, arriving: opts.Siblings.Arriving, importing: opts.AdoptOnly}
	in := planInput(desired, live, opts.Policy, rules)
	in.Hooks, in.Siblings = hooksOf(ctx, desired, live), opts.Siblings
	p, findings, err := build(ctx, in, live, owners, opts.Concurrency)
	if err != nil {
		return nil, err
	}
	// What hooks have left outside the app was read last.
	out.Masker.Learn(live.Others...)
	if err := out.Findings(findings); err != nil {
		return nil, err
	}
	if err := reportUnconvertible(out, p, live); err != nil {
		return nil, err
	}
	cascades := findCascades(ctx, p, live, opts.DeletedFirst)
	for _, key := range slices.SortedFunc(maps.Keys(cascades), object.Key.Compare) {
		if err := owners.CheckCascade(ctx, cascades[key]); err != nil {
			return nil, err
		}
	}
	return &Proposal{p, rules, desired, live, opts.Policy, opts.Siblings, owners, cascades, earlierConfigs}, nil
}

func planInput(desired *input.Desired, live *gather.State, policy plan.Policy, rules plan.Rules) plan.Input {
	in := plan.Input{
		Policy: policy, Rules: rules,
		Manifests: desired.Manifests, Filter: desired.Filter, Patch: desired.Patch, Replay: desired.Replay,
		CRDs: desired.Settings.CRDs, NewNamespaces: live.NewNamespaces,
		Members: live.Members, Others: live.Others, GoneOwners: live.GoneOwners,
		Unreadable: live.Unreadable(), Series: live.App.Record().Series,
		DryRuns: map[object.Key][]*plan.DryRun{},
		Now:     time.Now(), GenerateName: kube.GenerateName,
	}
	if desired.Chart != nil {
		in.ChartName, in.ChartVersion, in.ImportedVersion = desired.Chart.Name, desired.Chart.Version, live.App.Record().History.Chart.Imported
	}
	if live.App.Recorded() {
		in.RecordNamespace = live.App.Namespace()
	}
	return in
}

func findCascades(ctx context.Context, p *plan.Plan, live *gather.State, deletedFirst []*gather.State) map[object.Key]gather.Cascade {
	cascades := map[object.Key]gather.Cascade{}
	for _, change := range p.Changes {
		if (change.Destroys() || change.Strategy == plan.AlwaysReplace) && plan.IsNamespaceOrCRD(change.Live) {
			cascades[change.Live.Key()] = live.CascadeOf(ctx, change.Live, deletedFirst...)
		}
	}
	return cascades
}

// reportUnlisted says what could not be seen.
func reportUnlisted(out *report.Reporter, live *gather.State, opts Options) error {
	if len(live.UnlistedOthers) > 0 && live.AllKinds {
		out.Note("Some kinds that the app is not known to use could not be listed everywhere: " + report.Abridge(live.UnlistedOthers, 5))
	}
	if len(live.UnlistedOwn) == 0 {
		return nil
	}
	cause := fmt.Sprintf("%s uses kinds that could not be listed (forbidden or unavailable): %s", live.App, strings.Join(report.Names(live.UnlistedOwn), ", "))
	if opts.FailUnlisted {
		return fmt.Errorf("%s; nothing was deleted, and the record is kept", cause)
	}
	out.Warn(cause + "; objects of those kinds will not be pruned")
	return nil
}

// reportUnconvertible lets a plan go ahead without the kinds that cannot be read, if it might repair their webhook.
func reportUnconvertible(out *report.Reporter, p *plan.Plan, live *gather.State) error {
	for _, kind := range slices.SortedFunc(maps.Keys(live.Unconvertible), func(a, b schema.GroupKind) int { return cmp.Compare(a.String(), b.String()) }) {
		if !slices.ContainsFunc(p.Changes, (*plan.Change).Writes) {
			return live.Unconvertible[kind]
		}
		out.Warn(fmt.Sprintf("%s cannot be read because its conversion webhook fails, so it is left out until this plan has been applied", kind))
	}
	return nil
}

// Content returns the manifests that the plan covers, with what it made of them.
func (p *Proposal) Content() *revision.Content {
	content := &revision.Content{Chart: p.Desired.Chart, Configs: p.Desired.Config.Documents(), Partial: p.Partial, Settings: p.Desired.Settings}
	named := make(map[object.Key]*plan.Change, len(p.Changes))
	versions := map[object.Key]*plan.Change{}
	for _, change := range p.Changes {
		if change.Desired == nil || change.Event() != "" {
			continue
		}
		key := change.Desired.Key()
		named[key] = change
		if origin := plan.ManifestKey(change.Desired); origin != key && !change.Held {
			versions[origin] = change
		}
	}
	for _, manifest := range p.Desired.Manifests {
		key := manifest.Key()
		change := cmp.Or(versions[key], named[key])
		if change == nil {
			continue
		}
		item := revision.Item{Manifest: manifest, Source: manifest.Source, Held: change.Held}
		item.Nonce, _ = change.Desired.Annotation(object.AnnotationNonce)
		item.Unlabelled = p.Desired.Chart != nil && workload.Unlabelled(change.Desired, p.Live.Selector)
		if change == versions[key] {
			item.Version = change.Desired.Name()
		}
		content.Items = append(content.Items, item)
	}
	for _, h := range p.Desired.Hooks {
		content.Hooks = append(content.Hooks, revision.Item{Manifest: h.Manifest, Source: h.Manifest.Source})
	}
	return content
}
