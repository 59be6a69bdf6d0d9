package commit

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/hook"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/revision"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// draft returns the revision that a run is to store, or nil if it keeps no history.
func (r release) draft() *app.Draft {
	if !r.keepsRevisions() {
		return nil
	}
	operations, _ := r.Counts()
	draft := &app.Draft{Summary: revision.Summary{Action: r.Desired.Origin.Action, Description: operations, Message: r.opts.Message}, Keep: r.opts.KeepRevisions}
	draft.AwaitedCustomResources = r.Checker.CustomResources
	if chart := r.Desired.Chart; chart != nil {
		draft.Chart, draft.ChartVersion, draft.AppVersion = chart.Name, chart.Version, chart.AppVersion
	}
	if imported := r.Desired.Origin.Release; imported != nil {
		draft.Number = imported.Number
	}
	content, lastSuccess := r.Content(), r.app.History().LastSuccess()
	if content.Partial {
		draft.Content = func(ctx context.Context, earlier revision.History) (revision.Compressed, error) {
			return complete(content, r.Plan, readRelease(ctx, r.app.History(), earlier, lastSuccess)).Compress()
		}
		return draft
	}
	// This overlaps the write that takes the lock, and the listing of the history.
	compress := sync.OnceValues(content.Compress)
	go func() { _, _ = compress() }()
	draft.Content = func(context.Context, revision.History) (revision.Compressed, error) { return compress() }
	return draft
}

func (r release) keepsRevisions() bool {
	return r.app.Recorded() && r.opts.KeepRevisions > 0
}

// isNewInput reports whether a plan without changes has an input that the history lacks and can take.
// The record usually knows, which spares an unchanged deploy all requests for revisions.
func (r release) isNewInput(ctx context.Context) bool {
	if !r.keepsRevisions() {
		return false
	}
	if !r.app.Exists() {
		return true
	}
	content, history := r.Content(), r.app.History()
	// The digest has no chart's values, and nothing with which to salt a hook's secrets.
	covered := (content.Chart == nil || r.Desired.ChartIsStored) &&
		!slices.ContainsFunc(r.Desired.Hooks, func(h hook.Hook) bool { return len(diff.SecretPaths(r.Desired.Config, h.Manifest)) > 0 })
	if covered && history.Releases().Input == r.inputDigest(content, nil) {
		return false
	}
	revisions, err := history.Revisions(ctx)
	if err != nil {
		return false
	}
	if newest := readRelease(ctx, history, revisions, history.Releases().Current); newest != nil {
		if content.Partial {
			content = complete(content, r.Plan, newest)
		}
		if content.SameInput(newest) {
			return false
		}
	}
	return history.CanStoreRevision(ctx)
}

// inputDigest is for the record, which is no Secret. So that no secret value can be guessed from it,
// each is salted with the UID of its object, or else left out. The result is nil if nothing was run.
func (r release) inputDigest(content *revision.Content, result *engine.Result) string {
	cfg, uids := r.Desired.Config, map[object.Key]string{}
	for node, change := range r.Changes {
		switch {
		case change.Desired == nil, change.Event() != "":
		case result != nil && result.Outcomes[node].UID != "":
			uids[plan.ManifestKey(change.Desired)] += result.Outcomes[node].UID
		case change.Live != nil:
			uids[plan.ManifestKey(change.Desired)] += change.Live.UID()
		}
	}
	return content.Digest(func(manifest *object.Object) *object.Object {
		if len(diff.SecretPaths(cfg, manifest)) == 0 {
			return manifest
		}
		salted, uid := manifest.DeepCopy(), uids[manifest.Key()]
		if salted.Content["salt"] = uid; uid == "" {
			diff.ReplaceSecrets(cfg, salted, func(any) any { return "" })
		}
		return salted
	})
}

// readRelease returns the content of a successful release, or nil if that cannot be had.
func readRelease(ctx context.Context, history app.History, revisions revision.History, release time.Time) *revision.Content {
	good, found := revisions.LastGood()
	if !found || !release.IsZero() && !good.Is(release) {
		return nil
	}
	content, _ := history.ReadRevision(ctx, good)
	return content
}

// complete takes the manifests that a partial deploy leaves out from the last successful release,
// which may be nil. The result is partial if the app still has objects beyond it.
func complete(content *revision.Content, p *plan.Plan, base *revision.Content) *revision.Content {
	deleted := map[object.Key]bool{}
	for _, change := range p.Changes {
		if change.Op == plan.Delete && !change.Retired && change.Hook == nil {
			deleted[plan.ManifestKey(change.Live)] = true
		}
	}
	whole := content.Over(cmp.Or(base, &revision.Content{}), deleted)
	known := make(map[object.Key]bool, len(whole.Items))
	for _, item := range whole.Items {
		known[item.Manifest.Key()] = true
	}
	whole.Partial = slices.ContainsFunc(p.Untouched, func(o *object.Object) bool {
		return o.HasOwnIdentity() && !plan.IsLeftByHook(o) && !known[o.Key()] && !known[plan.ManifestKey(o)]
	})
	return whole
}
