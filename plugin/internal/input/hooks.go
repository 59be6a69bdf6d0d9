package input

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/hook"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/revision"
)

// This file has the sources whose only manifests are stored hooks.

// Nothing is the source of a delete: no manifest, and the Config and delete hooks of the app's last deploy.
func (r Reader) Nothing(ctx context.Context, a *app.App) (*Desired, error) {
	rec := a.Record()
	content := &revision.Content{Configs: rec.Configs}
	if rec.Hooks.OnDelete && !r.Options.SkipHooks {
		switch newest, err := storedHooks(ctx, a, hook.Delete); {
		case err != nil:
			return nil, fmt.Errorf("The app's delete hooks cannot be read, and nothing was deleted (--skip-hooks goes on without them): %w", err)
		case newest == nil:
			r.Out.Warn("The app's delete hooks do not run, since no revision holds them")
		default:
			content.Hooks, content.Settings = newest.Hooks, newest.Settings
		}
	}
	if rec.Hooks.Argo {
		content.Settings.Hooks = hook.Argo
	}
	return r.stored(ctx, content, false, plan.Replay{}, hook.Delete, Origin{})
}

// Tests is the source of a test: the test hooks of the app's newest revision, and nothing else.
func (r Reader) Tests(ctx context.Context, a *app.App) (*Desired, error) {
	newest, err := storedHooks(ctx, a, hook.Test)
	if err != nil {
		return nil, err
	}
	if newest == nil {
		return nil, fmt.Errorf("%s has no revision, which would hold its tests; the next deploy stores one", a)
	}
	r.Out.Masker.Learn(newest.Manifests()...)
	content := &revision.Content{Hooks: newest.Hooks, Configs: newest.Configs, Settings: newest.Settings}
	return r.stored(ctx, content, true, plan.Replay{}, hook.Test, Origin{})
}

// storedHooks returns the app's newest revision with only the hooks of an action, or nil if it has no revision.
// If that deploy failed and has none, they are those of the last good one, which may be what still runs.
func storedHooks(ctx context.Context, a *app.App, action hook.Action) (*revision.Content, error) {
	history := a.History()
	keepHooks := func(content *revision.Content) *revision.Content {
		if content != nil {
			content.Hooks = slices.DeleteFunc(content.Hooks, func(item revision.Item) bool {
				return !hook.Read(item.Manifest, content.Settings.Hooks).At(action.Events()...)
			})
		}
		return content
	}
	newest, _, err := history.Newest(ctx)
	if err != nil || newest == nil || len(keepHooks(newest).Hooks) > 0 {
		return newest, err
	}
	good, err := history.BeforeFailure(ctx)
	return cmp.Or(keepHooks(good), newest), err
}
