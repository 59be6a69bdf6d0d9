// Package inspect answers questions about apps. It never writes to a cluster.
package inspect

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Open returns an app that has to exist.
func Open(ctx context.Context, c *kube.Client, ref app.Ref) (*app.App, error) {
	a, err := app.Open(ctx, c, ref)
	if err != nil {
		return nil, err
	}
	if a.Recorded() && !a.Exists() {
		return nil, a.NotFound(ctx)
	}
	return a, nil
}

// Query names some of an app's objects.
type Query struct {
	App app.Ref
	// Namespace is -n. It is searched, like the app's own, by a user who may not list across the cluster.
	Namespace string
	// Kinds is empty for all.
	Kinds  []schema.GroupKind
	Filter *prepare.Filter
}

// Contents is what was found of an app.
type Contents struct {
	App *app.App
	// Config is that of the last deploy.
	Config *config.Config
	// Objects are in the order of a table.
	Objects []*object.Object
	// Masker knows the app's mask rules and the secrets that were found, filtered out or not.
	Masker *diff.Masker
	// Unlisted holds the kinds that the answer should cover, but that could not be listed.
	Unlisted []schema.GroupKind
}

// Find returns the objects that carry an app's label, and what its workloads have made.
func Find(ctx context.Context, c *kube.Client, q Query) (*Contents, error) {
	a, err := Open(ctx, c, q.App)
	if err != nil {
		return nil, err
	}
	cfg, err := config.Restore(a.Record().Configs)
	if err != nil {
		return nil, fmt.Errorf("reading the Config of %s: %w", a, err)
	}
	kinds := q.Kinds
	if used := a.Record().Spec.UsedGKs; len(kinds) == 0 && used != nil {
		kinds = *used
	}
	search := kube.Search{Selector: a.Selector(), AllKinds: len(q.Kinds) == 0, Fallback: namespaces(a, q.Namespace)}
	for _, kind := range kinds {
		search.Kinds = append(search.Kinds, kind.WithVersion(""))
	}
	found, err := c.Search(ctx, search)
	if err != nil {
		return nil, err
	}
	members, err := newMembership(c, a.Selector(), found.Objects)
	if err == nil {
		found.Objects, err = members.followOwners(ctx, found.Objects)
	}
	if err != nil {
		return nil, err
	}
	if len(q.Kinds) > 0 {
		found.Objects = slices.DeleteFunc(found.Objects, func(o *object.Object) bool { return !o.Is(q.Kinds...) })
	}
	contents := &Contents{App: a, Config: cfg, Objects: Sorted(Select(found.Objects, q.Filter)), Masker: diff.NewMasker(cfg)}
	contents.Masker.Learn(found.Objects...)
	contents.Unlisted = slices.DeleteFunc(found.Unlisted, func(kind schema.GroupKind) bool { return !slices.Contains(kinds, kind) })
	return contents, nil
}

// namespaces returns the one given, and those in which the app is known to have something.
func namespaces(a *app.App, given string) []string {
	return slices.Concat([]string{given, a.Namespace()}, a.Record().Spec.LastChange.Namespaces)
}

// Select returns the objects that pass the filter.
func Select(objects []*object.Object, filter *prepare.Filter) []*object.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o *object.Object) bool { return !filter.Matches(o) })
}

// Sorted returns the objects by namespace, name and kind.
func Sorted(objects []*object.Object) []*object.Object {
	return slices.SortedStableFunc(slices.Values(objects), func(a, b *object.Object) int { return a.Key().Compare(b.Key()) })
}

// State returns the readiness of a live object by the built-in rules.
func State(o *object.Object, now time.Time) ready.State {
	return ready.Checker{}.Check(o, ready.Wait{Started: now, Now: now})
}

// Redact returns a copy of a value whose strings have lost the secret values that masker has learnt.
// It works on values, since YAML folds long ones and so would hide them from the search.
func Redact(value any, masker *diff.Masker) any {
	switch v := value.(type) {
	case string:
		return masker.Redact(v)
	case map[string]any:
		fields := make(map[string]any, len(v))
		for key, field := range v {
			fields[key] = Redact(field, masker)
		}
		return fields
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = Redact(item, masker)
		}
		return items
	}
	return value
}
