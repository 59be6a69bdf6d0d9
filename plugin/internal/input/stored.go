package input

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/hook"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/planfile"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/revision"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Rollback says how a revision is deployed again.
type Rollback struct {
	// RerunJobs treats what runs once as any deploy would.
	RerunJobs bool
	// KeepData rules out whatever could lose stored data.
	KeepData bool
}

// Revision reads the revision that a rollback goes back to, among the app's revisions.
func (r Reader) Revision(ctx context.Context, a *app.App, revisions revision.History, target revision.Revision, how Rollback) (*Desired, error) {
	history := a.History()
	releases := history.Releases()
	content, err := history.ReadRevision(ctx, target)
	if err != nil {
		return nil, err
	}
	if releases.RollbackTo == target.Number {
		r.Out.Note(fmt.Sprintf("The last rollback to revision %d did not succeed; going on with it", target.Number))
	}
	r.Out.Say(fmt.Sprintf("Rolling back to revision %d", target.Number))

	configs := [][]json.RawMessage{a.Record().Configs}
	for _, later := range revisions {
		if later.Number <= target.Number {
			break
		}
		// A damaged revision must not bar the way back.
		if content, err := history.ReadRevision(ctx, later); err == nil {
			configs = append(configs, content.Configs)
		}
	}
	if err := AddMaskRules(r.Out, a, configs...); err != nil {
		return nil, err
	}

	replay := replayOf(content)
	replay.Adopted, replay.KeepData, replay.KeepCRDs = releases.WasAdopted, how.KeepData, true
	var held []string
	for _, manifest := range content.Manifests() {
		if runsOnce(manifest) && !how.RerunJobs {
			replay.Held[manifest.Key()], held = true, append(held, manifest.String())
		}
	}
	d, err := r.stored(ctx, content, content.Partial, replay, hook.Rollback, Origin{
		Action: fmt.Sprintf("rollback to %d", target.Number), RollbackTo: target.Number, GoesBack: !history.IsCurrent(revisions, target),
	})
	if err != nil {
		return nil, err
	}
	if content.Partial {
		r.Out.Note(fmt.Sprintf("Revision %d covers only a part of the app, so nothing is pruned", target.Number))
	}
	if len(held) > 0 {
		r.Out.Note("Not running again (rollback --rerun-jobs does): " + report.Abridge(held, 10))
	}
	return d, nil
}

// runsOnce reports whether writing a manifest would start work that may not bear repeating.
func runsOnce(manifest *object.Object) bool {
	return !manifest.IsReference() && (manifest.Generated() || ready.RunsToEnd(manifest))
}

// AsDeployed takes stored manifests so that a plan makes nothing anew: no version, instance or renewal.
func (r Reader) AsDeployed(ctx context.Context, content *revision.Content) (*Desired, error) {
	replay := replayOf(content)
	replay.Versions, replay.NoRenewal = map[object.Key]string{}, true
	for _, item := range content.Items {
		key := item.Manifest.Key()
		replay.Held[key], replay.Versions[key] = item.Held || item.Manifest.Generated(), item.Version
	}
	return r.stored(ctx, content, content.Partial, replay, "", Origin{})
}

// SavedPlan takes the manifests that a saved plan was made from.
func (r Reader) SavedPlan(ctx context.Context, file *planfile.File) (*Desired, error) {
	return r.stored(ctx, &file.Input, file.Settings.Patch, plan.Replay{}, "", Origin{Action: "apply", PlanID: file.ID})
}

// stored takes manifests that have been placed before, with the Config and the settings that they had then.
func (r Reader) stored(ctx context.Context, content *revision.Content, patch bool, replay plan.Replay, action hook.Action, origin Origin) (*Desired, error) {
	cfg, err := config.Restore(content.Configs)
	if err != nil {
		return nil, fmt.Errorf("Reading the stored Config: %w", err)
	}
	opts := Options{
		Namespace: r.Options.Namespace, Filter: r.Options.Filter, Labels: r.Options.Labels, Preflight: r.Options.Preflight,
		SkipHooks: r.Options.SkipHooks, Settings: content.Settings, Patch: patch, AllowEmpty: true,
	}
	d := Desired{Options: opts, Manifests: content.Manifests(), Action: action, Chart: content.Chart, Config: cfg, Replay: replay, Origin: origin}
	for _, manifest := range content.HookManifests() {
		d.Hooks = append(d.Hooks, hook.Read(manifest, content.Settings.Hooks))
	}
	return r.complete(ctx, d, nil)
}

func replayOf(content *revision.Content) plan.Replay {
	replay := plan.Replay{Held: map[object.Key]bool{}, Nonces: map[object.Key]string{}, Unlabelled: map[object.Key]bool{}}
	for _, item := range content.Items {
		replay.Unlabelled[item.Manifest.Key()] = item.Unlabelled && !content.Settings.DefaultScoping
		if item.Nonce != "" {
			replay.Nonces[item.Manifest.Key()] = item.Nonce
		}
	}
	return replay
}

// AddMaskRules keeps hiding what the Configs of an app's other releases hid, since those values may still be live.
func AddMaskRules(out *report.Reporter, a *app.App, configs ...[]json.RawMessage) error {
	for _, documents := range configs {
		cfg, err := config.Restore(documents)
		if err != nil {
			return fmt.Errorf("Reading a Config stored with %s: %w", a, err)
		}
		out.Masker.AddRules(cfg)
	}
	return nil
}
