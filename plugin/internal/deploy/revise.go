package deploy

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/revision"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// DefaultKeptRevisions is the default of Options.KeepRevisions.
const DefaultKeptRevisions = 10

// draft returns the revision that a run is to store, or nil if it keeps no history.
func (d *deployment) draft(p *plan.Plan) *app.Draft {
	if !d.keepsRevisions() {
		return nil
	}
	operations, _ := p.Counts()
	draft := &app.Draft{Action: cmp.Or(d.action, "deploy"), Description: operations, Keep: d.KeepRevisions}
	content, lastSuccess := d.content(p), d.app.LastSuccess()
	if content.Partial {
		draft.Content = func(ctx context.Context, earlier revision.History) ([]byte, error) {
			return complete(content, p, readRelease(ctx, d.app, earlier, lastSuccess)).Compress()
		}
		return draft
	}
	// This overlaps the write that takes the lock, and the listing of the history.
	compress := sync.OnceValues(content.Compress)
	go func() { _, _ = compress() }()
	draft.Content = func(context.Context, revision.History) ([]byte, error) { return compress() }
	return draft
}

func (d *deployment) keepsRevisions() bool {
	return !d.deleting && d.app.Recorded() && d.KeepRevisions > 0
}

// isNewInput reports whether a plan without changes has an input that the history lacks and can take.
// The record usually knows, which spares an unchanged deploy all requests for revisions.
func (d *deployment) isNewInput(ctx context.Context, p *plan.Plan) bool {
	if !d.keepsRevisions() {
		return false
	}
	if !d.app.Exists() {
		return true
	}
	content := d.content(p)
	if d.app.History().Input == inputDigest(content, p, nil, d.config) {
		return false
	}
	revisions, err := d.app.Revisions(ctx)
	if err != nil {
		return false
	}
	if newest := readRelease(ctx, d.app, revisions, d.app.History().Current); newest != nil {
		if content.Partial {
			content = complete(content, p, newest)
		}
		if content.SameInput(newest) {
			return false
		}
	}
	return d.app.CanStoreRevision(ctx)
}

// inputDigest is for the record, which is no Secret. So that no secret value can be guessed from it,
// each is salted with the UID of its object, or else left out. The result is nil if nothing was run.
func inputDigest(content *revision.Content, p *plan.Plan, result *engine.Result, cfg *config.Config) string {
	uids := map[object.Key]string{}
	for node, change := range p.Changes {
		switch {
		case change.Desired == nil:
		case result != nil && result.Outcomes[node].UID != "":
			uids[plan.Origin(change.Desired)] += result.Outcomes[node].UID
		case change.Live != nil:
			uids[plan.Origin(change.Desired)] += change.Live.UID()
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
func readRelease(ctx context.Context, a *app.App, revisions revision.History, release time.Time) *revision.Content {
	good, found := revisions.LastGood()
	if !found || !release.IsZero() && !good.Is(release) {
		return nil
	}
	content, _ := a.ReadRevision(ctx, good)
	return content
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

// complete takes the manifests that a partial deploy leaves out from the last successful release,
// which may be nil. The result is partial if the app still has objects beyond it.
func complete(content *revision.Content, p *plan.Plan, base *revision.Content) *revision.Content {
	deleted := map[object.Key]bool{}
	for _, change := range p.Changes {
		if change.Op == plan.Delete && !change.Retired {
			deleted[plan.Origin(change.Live)] = true
		}
	}
	whole := content.Over(cmp.Or(base, &revision.Content{}), deleted)
	known := make(map[object.Key]bool, len(whole.Items))
	for _, item := range whole.Items {
		known[item.Manifest.Key()] = true
	}
	whole.Partial = slices.ContainsFunc(p.Bystanders, func(o *object.Object) bool {
		return o.HasOwnIdentity() && !known[o.Key()] && !known[plan.Origin(o)]
	})
	return whole
}
