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
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// hooksOf says which hooks a plan runs, and how far an earlier attempt at the same input got with them.
func hooksOf(ctx context.Context, desired *input.Desired, live *gather.State) plan.Hooks {
	hooks := plan.Hooks{Mode: desired.Settings.Hooks, All: desired.Hooks, Action: desired.ActionOn(live.App, live.Members)}
	if len(hooks.All) == 0 || hooks.Action == "" {
		return hooks
	}
	stored, all := live.App.Record().Hooks, slices.Concat(desired.Manifests, hook.Manifests(desired.Hooks))
	command := fmt.Sprint(hooks.Action, desired.Origin.RollbackTo, desired.RerunHooks)
	hooks.Run = record.HookRun{ID: desired.Nonce, Input: digest(desired.Config, command, all)}
	if last := stored.Run; last != nil && last.Input == hooks.Run.Input && sameSecrets(ctx, desired.Config, live.App, all) {
		hooks.Run = *last
	}
	switch upgrading := upgradeHooks(desired); hooks.Action {
	case hook.Upgrade:
		hooks.Due = desired.RerunHooks || stored.Run != nil ||
			live.App.Recorded() && (stored.Digest != HookDigest(desired) || !sameSecrets(ctx, desired.Config, live.App, upgrading))
	case hook.Rollback:
		hooks.Due = hooks.Run.ID != desired.Nonce
	default:
		hooks.Due = true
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
