package propose

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/gather"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/hook"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/input"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// hooksOf says which hooks a plan runs, and how far an earlier attempt at the same input got with them.
func hooksOf(ctx context.Context, desired *input.Desired, live *gather.State) plan.Hooks {
	hooks := plan.Hooks{Mode: desired.Settings.Hooks, All: desired.Hooks, Action: desired.ActionOn(live.App, live.Members)}
	if desired.Origin.RollbackTo != 0 && live.App.Record().Hooks.Argo {
		// What a later release marked Prune=false stays.
		hooks.Mode = hook.Argo
	}
	if len(hooks.All) == 0 || hooks.Action == "" {
		return hooks
	}
	a, cfg := live.App, desired.Config
	stored, flags := a.Record().Hooks, fmt.Sprint(desired.Origin.RollbackTo, desired.RerunHooks)
	hooks.Run = record.HookRun{ID: desired.Nonce, Action: string(hooks.Action), Input: digest(cfg, flags, desired.All())}
	last := stored.Run
	resumes := last != nil && last.Action == hooks.Run.Action && last.Input == hooks.Run.Input && sameSecrets(ctx, cfg, a, desired.All())
	if resumes {
		hooks.Run = *last
	}
	hooks.Forced = resumes || desired.RerunHooks || hooks.Action == hook.Delete || hooks.Action == hook.Test
	unfinished := last != nil && last.Action != string(hook.Delete)
	changed := func() bool {
		return stored.Digest != HookDigest(desired) || !sameSecrets(ctx, cfg, a, upgradeHooks(desired))
	}
	switch hooks.Action {
	case hook.Install:
		hooks.Due = true
	case hook.Upgrade:
		hooks.Due = unfinished || a.Recorded() && changed()
	case hook.Rollback:
		// What a release's hooks did may be all that there is to undo. Nobody has agreed to undo it under one that still runs.
		running := desired.Replay.KeepData && slices.ContainsFunc(live.Members, func(o *object.Object) bool {
			return plan.IsOfRun(o, last) && ready.Checker{Config: cfg}.Running(o)
		})
		hooks.Due = desired.Origin.GoesBack && !running && (unfinished || stored.Digest != "" && changed())
	}
	return hooks
}

func upgradeHooks(desired *input.Desired) []*object.Object {
	return hook.Manifests(slices.DeleteFunc(slices.Clone(desired.Hooks), func(h hook.Hook) bool { return !h.At(hook.Upgrade.Events()...) }))
}

// HookDigest is what the record keeps of an input's hooks, so that the next deploy can tell whether they have changed.
func HookDigest(desired *input.Desired) string {
	if hooks := upgradeHooks(desired); len(hooks) > 0 {
		return digest(desired.Config, "", hooks)
	}
	return ""
}

// digest is of some manifests in any order. It is for the record, which is no Secret, so it leaves out secret values.
func digest(cfg *config.Config, prefix string, manifests []*object.Object) string {
	sums := make([]string, len(manifests))
	parallel.OnAllCores(manifests, func(i int, manifest *object.Object) {
		text, _ := merge.Blanked(manifest, cfg).MarshalJSON() // It came from JSON.
		sums[i] = fmt.Sprintf("%x", sha256.Sum256(text))
	})
	slices.Sort(sums)
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(prefix+strings.Join(sums, ""))))
}

// sameSecrets compares what digest leaves out with the newest revision. Without one, nothing says that they differ.
func sameSecrets(ctx context.Context, cfg *config.Config, a *app.App, manifests []*object.Object) bool {
	secrets := slices.DeleteFunc(slices.Clone(manifests), func(o *object.Object) bool { return len(diff.SecretPaths(cfg, o)) == 0 })
	if len(secrets) == 0 {
		return true
	}
	newest, _, _ := a.History().Newest(ctx)
	if newest == nil {
		return true
	}
	stored := slices.Concat(newest.Manifests(), newest.HookManifests())
	return !slices.ContainsFunc(secrets, func(o *object.Object) bool {
		return !slices.ContainsFunc(stored, func(earlier *object.Object) bool { return object.Equal(earlier.Content, o.Content) })
	})
}
