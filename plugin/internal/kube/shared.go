package kube

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
)

// sharedLists holds the lists that several apps' reads are answered from.
type sharedLists struct {
	// since is when the sharing began. No answer is older.
	since time.Time
	// namespaces is the fallback of every list.
	namespaces []string
	// everywhere answers a list of one namespace from that of all.
	everywhere bool
	listings   parallel.Memo[sharedList, *Listing]
}

// sharedList identifies a list of the objects that have a label, whatever its value.
type sharedList struct {
	kind             schema.GroupVersionKind
	namespace, label string
	metadataOnly     bool
}

// SharingLists returns a view of the client for reading many apps at one moment. Lists that differ only in the
// value of their one label are sent once, and with everywhere so are those that differ in their namespace.
// namespaces are those of all the apps, as in Query.Fallback. The view does not see later changes.
func (c *Client) SharingLists(namespaces []string, everywhere bool) *Client {
	sharing := *c
	sharing.shared = &sharedLists{since: time.Now(), namespaces: namespaces, everywhere: everywhere}
	return &sharing
}

// sharedLabel returns the label that a query asks for, if it asks for one and nothing else.
func sharedLabel(q Query) (key, value string, shared bool) {
	set, err := labels.ConvertSelectorToLabelsMap(q.Labels)
	for key, value := range set {
		return key, value, err == nil && len(set) == 1 && q.Fields == ""
	}
	return "", "", false
}

func (c *Client) listShared(ctx context.Context, r Resource, q Query, key, value string) (*Listing, error) {
	wide := q
	wide.Labels, wide.Fallback = key, c.shared.namespaces
	if c.shared.everywhere {
		wide.Namespace = ""
	}
	all, err := c.shared.listings.Get(sharedList{r.GroupVersionKind, wide.Namespace, key, q.MetadataOnly}, func() (*Listing, error) {
		return c.list(ctx, r, wide)
	})
	if err != nil {
		return nil, err
	}
	inScope := func(namespace string) bool { return q.Namespace == "" || namespace == "" || namespace == q.Namespace }
	listing := &Listing{Resource: all.Resource, Query: q, unserved: all.unserved}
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
