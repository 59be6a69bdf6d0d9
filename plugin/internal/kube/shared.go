package kube

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
)

// namedAtMost values go in one selector. For more, every object with the label is listed.
const namedAtMost = 200

// Sharing says which lists are sent once for several apps.
type Sharing struct {
	// Values are those of the apps' labels.
	Values []string
	// Namespaces are those of all the apps, as in Query.Fallback.
	Namespaces []string
	// Everywhere answers a list of one namespace from that of all.
	Everywhere bool
}

// sharedLists holds the answers that several apps' reads are served from.
type sharedLists struct {
	Sharing
	// since is when the sharing began. No answer is older.
	since    time.Time
	stopped  atomic.Bool
	listings parallel.Memo[sharedList, *Listing]
	version  parallel.Memo[struct{}, string]
}

// sharedList identifies a list of the objects that have a label, with any of the values.
type sharedList struct {
	kind                             schema.GroupVersionKind
	namespace, label                 string
	metadataOnly, optional, confined bool
}

// SharingLists returns a view of the client for reading many apps at one moment. Discovery, and lists that
// differ only in the value of their one label, are sent once. The view sees no later change until stop is called.
func (c *Client) SharingLists(sharing Sharing) (view *Client, stop func()) {
	shared := *c
	shared.shared = &sharedLists{Sharing: sharing, since: time.Now()}
	return &shared, func() { shared.shared.stopped.Store(true) }
}

func (s *sharedLists) active() bool { return s != nil && !s.stopped.Load() }

// label returns the label that a query asks for, if it asks for one of the apps' and nothing else.
func (s *sharedLists) label(q Query) (key, value string, shared bool) {
	if !s.active() || q.Fields != "" {
		return "", "", false
	}
	set, err := labels.ConvertSelectorToLabelsMap(q.Labels)
	for key, value := range set {
		return key, value, err == nil && len(set) == 1 && slices.Contains(s.Values, value)
	}
	return "", "", false
}

func (c *Client) listShared(ctx context.Context, r Resource, q Query, key, value string) (*Listing, error) {
	wide := q
	wide.Labels, wide.Fallback = key, c.shared.Namespaces
	if values := slices.DeleteFunc(slices.Clone(c.shared.Values), func(value string) bool { return value == "" }); len(values) <= namedAtMost {
		wide.Labels = fmt.Sprintf("%s in (%s)", key, strings.Join(values, ","))
	}
	if c.shared.Everywhere {
		wide.Namespace = ""
	}
	all, err := c.shared.listings.Get(sharedList{r.GroupVersionKind, wide.Namespace, key, q.MetadataOnly, q.optional, c.opts.ScopeToFallbackNamespaces}, func() (*Listing, error) {
		return c.list(ctx, r, wide)
	})
	if err != nil {
		return nil, err
	}
	inScope := func(namespace string) bool { return q.Namespace == "" || namespace == "" || namespace == q.Namespace }
	whole := slices.ContainsFunc(all.scopes, func(s scope) bool { return s.namespace == wide.Namespace })
	if !whole && r.Namespaced && !sets.New(wide.Fallback...).HasAll(namespacesAmong(q.Fallback)...) {
		// The user may not list everywhere, and this app is new to a namespace.
		return c.list(ctx, r, q)
	}
	listing := &Listing{Resource: all.Resource, Query: q, unserved: all.unserved}
	for _, s := range all.scopes {
		if inScope(s.namespace) {
			listing.scopes = append(listing.scopes, scope{cmp.Or(q.Namespace, s.namespace), s.resourceVersion})
		}
	}
	for _, o := range all.Objects {
		if found, _ := o.Label(key); found == value && inScope(o.Namespace()) {
			listing.Objects = append(listing.Objects, o)
		}
	}
	for _, namespace := range all.Forbidden {
		if inScope(namespace) {
			listing.Forbidden, listing.Refusal = append(listing.Forbidden, namespace), all.Refusal
		}
	}
	return listing, nil
}
