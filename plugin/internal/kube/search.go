package kube

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/rejection"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Search asks for the objects that match a label selector, across kinds and namespaces.
type Search struct {
	Selector string
	// Kinds are listed in the first version given for each, else in the preferred one.
	Kinds []schema.GroupVersionKind
	// AllKinds adds every other kind that the cluster serves.
	AllKinds bool
	// Fallback is as in Query.
	Fallback []string
	// SkipUnconvertible goes on without those of Kinds whose conversion webhook fails.
	SkipUnconvertible bool
}

// Found is the result of a search.
type Found struct {
	// Objects holds each object once, even if two groups serve it.
	Objects []*object.Object
	// Listings has no entry for a kind that is not served, or that failed.
	Listings map[schema.GroupKind]*Listing
	// Unlisted holds the kinds that were wholly or partly forbidden, or that failed without failing the search.
	Unlisted []schema.GroupKind
	// Undiscovered holds the group versions that did not say which kinds they serve.
	Undiscovered []schema.GroupVersion
	// Unconvertible holds the kinds that SkipUnconvertible left out, with the error of each.
	Unconvertible map[schema.GroupKind]error
}

// isNeverSearched names the kinds that copy other objects' labels in bulk, or ignore selectors.
func isNeverSearched(kind schema.GroupKind) bool {
	switch kind {
	case object.Event, schema.GroupKind{Group: "events.k8s.io", Kind: "Event"},
		schema.GroupKind{Kind: "ComponentStatus"}, schema.GroupKind{Group: "cilium.io", Kind: "CiliumIdentity"}:
		return true
	}
	return false
}

// Search lists all the kinds at once. A failing API is an error only if it serves one of s.Kinds.
func (c *Client) Search(ctx context.Context, s Search) (*Found, error) {
	selector, err := labels.Parse(s.Selector)
	if err != nil {
		return nil, fmt.Errorf("parsing label selector %q: %w", s.Selector, err)
	}
	asked := map[schema.GroupKind]string{}
	for _, gvk := range s.Kinds {
		if asked[gvk.GroupKind()] == "" && !isNeverSearched(gvk.GroupKind()) {
			asked[gvk.GroupKind()] = gvk.Version
		}
	}

	run := &searcher{
		client: c, selector: selector, query: Query{Labels: s.Selector, Fallback: s.Fallback},
		skipUnconvertible: s.SkipUnconvertible,
		found:             Found{Listings: map[schema.GroupKind]*Listing{}, Unconvertible: map[schema.GroupKind]error{}},
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return parallel.UntilError(ctx, slices.Collect(maps.Keys(asked)), listConcurrency, func(ctx context.Context, _ int, kind schema.GroupKind) error {
			return run.listAsked(ctx, kind.WithVersion(asked[kind]))
		})
	})
	if s.AllKinds {
		group.Go(func() error { return run.listOthers(ctx, asked) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	slices.SortFunc(run.found.Unlisted, byName)
	run.found.Objects = mergeByUID(run.found.Listings, asked)
	return &run.found, nil
}

func byName[T fmt.Stringer](a, b T) int { return strings.Compare(a.String(), b.String()) }

type searcher struct {
	client   *Client
	selector labels.Selector
	query    Query

	skipUnconvertible bool

	mu    sync.Mutex
	found Found
}

func (s *searcher) listAsked(ctx context.Context, gvk schema.GroupVersionKind) error {
	optional := s.client.opts.IgnoreFailingAPIServices
	r, err := s.client.Resource(ctx, gvk)
	if errors.Is(err, ErrUnknownKind) && gvk.Version != "" {
		r, err = s.client.Resource(ctx, gvk.GroupKind().WithVersion(""))
	}
	switch {
	case errors.Is(err, ErrUnknownKind):
		return nil
	case err != nil:
		return s.note(gvk.GroupKind(), nil, err, optional)
	case !r.Supports("list"):
		return nil
	}
	return s.list(ctx, r, optional)
}

func (s *searcher) listOthers(ctx context.Context, asked map[schema.GroupKind]string) error {
	resources, failures, err := s.client.Resources(ctx)
	if err != nil {
		return err
	}
	s.found.Undiscovered = slices.SortedFunc(maps.Keys(failures), byName)
	resources = slices.DeleteFunc(resources, func(r Resource) bool {
		_, isAsked := asked[r.GroupKind()]
		return isAsked || isNeverSearched(r.GroupKind())
	})
	return parallel.UntilError(ctx, resources, listConcurrency, func(ctx context.Context, _ int, r Resource) error { return s.list(ctx, r, true) })
}

func (s *searcher) list(ctx context.Context, r Resource, optional bool) error {
	q := s.query
	// Kubernetes' own kinds fail only when the whole server does, and that is worth waiting for.
	q.optional = optional && !isPermanent(r.GroupVersion())
	listing, err := s.client.List(ctx, r, q)
	if err == nil {
		// Some aggregated servers ignore the selector.
		listing.Objects = slices.DeleteFunc(listing.Objects, func(o *object.Object) bool {
			return !s.selector.Matches(labels.Set(o.Labels()))
		})
	}
	return s.note(r.GroupKind(), listing, err, optional)
}

func (s *searcher) note(kind schema.GroupKind, listing *Listing, err error, optional bool) error {
	_, refused := errors.AsType[*apierrors.StatusError](err)
	_, undiscovered := errors.AsType[*DiscoveryError](err)
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case err == nil, optional && (refused || undiscovered):
	case s.skipUnconvertible && rejection.IsWebhookUnreachable(err):
		s.found.Unconvertible[kind] = err
		return nil
	default:
		return err
	}
	if err != nil || len(listing.Forbidden) > 0 {
		s.found.Unlisted = append(s.found.Unlisted, kind)
	}
	if err == nil && !listing.unserved {
		s.found.Listings[kind] = listing
	}
	return nil
}

// mergeByUID prefers, of an object's copies, the one that its identity names, and then one of a kind that was asked for.
func mergeByUID(listings map[schema.GroupKind]*Listing, asked map[schema.GroupKind]string) []*object.Object {
	rank := func(o *object.Object) int {
		if o.HasOwnIdentity() {
			return 2
		}
		if _, isAsked := asked[o.GroupKind()]; isAsked {
			return 1
		}
		return 0
	}
	var objects []*object.Object
	indexOf := map[string]int{}
	for _, kind := range slices.SortedFunc(maps.Keys(listings), byName) {
		for _, o := range listings[kind].Objects {
			i, seen := indexOf[o.UID()]
			if !seen || o.UID() == "" {
				indexOf[o.UID()] = len(objects)
				objects = append(objects, o)
			} else if rank(o) > rank(objects[i]) {
				objects[i] = o
			}
		}
	}
	return objects
}
