package deploy

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/revision"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// DefaultKeptRevisions is the default of Options.KeepRevisions.
const DefaultKeptRevisions = 10

// draft returns the revision that a run is to store, or nil.
func (d *deployment) draft(e *entry) *app.Draft {
	// A run without changes has news for the history if it takes the app over from kapp, changes its Config or goes back.
	news := e.HasChanges() || d.goesBack || e.before.Summary == nil ||
		!d.Patch && configHash(e.before.Configs) != configHash(d.config.Documents())
	if d.deleting || !d.app.Recorded() || d.KeepRevisions == 0 || !news {
		return nil
	}
	operations, _ := e.Counts()
	draft := &app.Draft{Action: cmp.Or(d.action, "deploy"), Description: operations, Keep: d.KeepRevisions}
	content := d.content(e.Plan)
	if content.Partial {
		draft.Content = func(ctx context.Context, earlier revision.History) ([]byte, error) {
			return d.complete(ctx, content, e.Plan, earlier).Compress()
		}
		return draft
	}
	// This overlaps the write that takes the lock, and the listing of the history.
	compress := sync.OnceValues(content.Compress)
	go func() { _, _ = compress() }()
	draft.Content = func(context.Context, revision.History) ([]byte, error) { return compress() }
	return draft
}

// content returns the manifests that a plan covers, with what it made of them.
func (d *deployment) content(p *plan.Plan) *revision.Content {
	content := &revision.Content{
		Configs: d.config.Documents(), Partial: p.Partial,
		Settings: revision.Settings{DefaultScoping: d.DefaultScoping, AgainstLive: d.AgainstLive, Foreign: d.Foreign},
	}
	named := make(map[object.Key]*plan.Change, len(p.Changes))
	versions := map[object.Key]*plan.Change{}
	for _, change := range p.Changes {
		if change.Desired == nil {
			continue
		}
		key := change.Desired.Key()
		named[key] = change
		if origin := plan.Origin(change.Desired); origin != key && !change.Held {
			versions[origin] = change
		}
	}
	for _, manifest := range d.manifests {
		key := manifest.Key()
		change := cmp.Or(versions[key], named[key])
		if change == nil {
			continue
		}
		item := revision.Item{Manifest: manifest, Source: manifest.Source, Held: change.Held}
		item.Nonce, _ = change.Desired.Annotation(object.AnnotationNonce)
		if change == versions[key] {
			item.Version = change.Desired.Name()
		}
		content.Items = append(content.Items, item)
	}
	return content
}

// complete takes the manifests that a partial deploy leaves out from the last
// good revision. The result is partial if the app still has objects beyond it.
func (d *deployment) complete(ctx context.Context, content *revision.Content, p *plan.Plan, earlier revision.History) *revision.Content {
	base := &revision.Content{}
	if good, found := earlier.LastGood(); found {
		// Without it the revision is partial, which is safe.
		if stored, err := d.app.ReadRevision(ctx, good); err == nil {
			base = stored
		}
	}
	deleted := map[object.Key]bool{}
	for _, change := range p.Changes {
		if change.Op == plan.Delete && !change.Retired {
			deleted[plan.Origin(change.Live)] = true
		}
	}
	whole := content.Over(base, deleted)
	known := make(map[object.Key]bool, len(whole.Items))
	for _, item := range whole.Items {
		known[item.Manifest.Key()] = true
	}
	whole.Partial = slices.ContainsFunc(p.Bystanders, func(o *object.Object) bool {
		return o.HasOwnIdentity() && !known[o.Key()] && !known[plan.Origin(o)]
	})
	return whole
}
