package kube

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const pageSize = 1000

const (
	// listConcurrency stays below the 100 streams that a server allows on one connection.
	listConcurrency = 64
	// namespaceConcurrency applies to each kind, of which many are listed at once.
	namespaceConcurrency = 8
)

const (
	acceptMetadataList = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
	acceptMetadata     = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"
)

// Query says which objects of a kind to list or watch.
type Query struct {
	// Labels and Fields are selectors.
	Labels, Fields string
	// Namespace is empty for all namespaces.
	Namespace string
	// Fallback names the namespaces that matter, for a user who may not list across all of them.
	Fallback     []string
	MetadataOnly bool

	// optional gives up early on a failing API.
	optional bool
}

// Listing is the result of a list, and the point from which a watch goes on.
type Listing struct {
	// Resource has another version than the one asked for if that is no longer served.
	Resource Resource
	Query    Query
	Objects  []*object.Object
	// Forbidden holds the query's namespaces that could not be listed, or just "" if nothing could.
	Forbidden []string
	// Refusal is the server's answer to a list that Forbidden stands for.
	Refusal error

	scopes []scope
	// unserved says that the cluster has no such kind.
	unserved bool
}

// scope is one namespace, or all of them, as of a resourceVersion.
type scope struct{ namespace, resourceVersion string }

// List lists a kind page by page. Being forbidden is not an error, but is noted
// in the listing. A kind that the cluster does not serve has no objects.
func (c *Client) List(ctx context.Context, r Resource, q Query) (*Listing, error) {
	if key, value, shared := c.shared.label(q); shared {
		return c.listShared(ctx, r, q, key, value)
	}
	return c.list(ctx, r, q)
}

func (c *Client) list(ctx context.Context, r Resource, q Query) (*Listing, error) {
	var listing *Listing
	served, err := c.whereServed(ctx, r, func(r Resource) (err error) {
		listing, err = c.listAsServed(ctx, r, q)
		return err
	})
	if !served {
		return &Listing{Resource: r, Query: q, unserved: true}, nil
	}
	return listing, err
}

func (c *Client) confined(r Resource, q Query) bool {
	return c.opts.ScopeToFallbackNamespaces && r.Namespaced && q.Namespace == "" && len(q.Fallback) > 0
}

func (c *Client) listAsServed(ctx context.Context, r Resource, q Query) (*Listing, error) {
	listing := &Listing{Resource: r, Query: q}
	namespaces := slices.Clone(q.Fallback)
	if !c.confined(r, q) {
		if err := c.listInto(ctx, listing, []string{q.Namespace}); err != nil {
			return nil, err
		}
		if len(listing.scopes) > 0 || !r.Namespaced || q.Namespace != "" {
			return listing, nil
		}
		all, err := c.allNamespaces(ctx)
		if err != nil {
			return nil, err
		}
		namespaces = append(namespaces, all...)
	}
	if err := c.listInto(ctx, listing, namespacesAmong(namespaces)); err != nil {
		return nil, err
	}
	return listing, nil
}

// namespacesAmong drops repeats, and what is no namespace's name, such as a record's "(cluster)".
func namespacesAmong(names []string) []string {
	var namespaces []string
	seen := map[string]bool{}
	for _, name := range names {
		if !seen[name] && len(validation.IsDNS1123Label(name)) == 0 {
			namespaces = append(namespaces, name)
		}
		seen[name] = true
	}
	return namespaces
}

// listInto fills a listing from the given namespaces, where "" is all of them.
func (c *Client) listInto(ctx context.Context, listing *Listing, namespaces []string) error {
	results := make([]page, len(namespaces))
	refusals := make([]error, len(namespaces))
	err := parallel.UntilError(ctx, namespaces, namespaceConcurrency, func(ctx context.Context, i int, namespace string) (err error) {
		results[i], err = c.allPages(ctx, listing.Resource, listing.Query, namespace)
		if apierrors.IsForbidden(err) {
			refusals[i], err = err, nil
		}
		return err
	})
	if err != nil {
		return err
	}

	listing.Forbidden = nil
	for i, namespace := range namespaces {
		switch {
		case refusals[i] == nil:
			listing.scopes = append(listing.scopes, scope{namespace, results[i].Metadata.ResourceVersion})
			for _, item := range results[i].Items {
				listing.Objects = append(listing.Objects, listing.Resource.stamp(item))
			}
		case slices.Contains(listing.Query.Fallback, namespace):
			listing.Forbidden, listing.Refusal = append(listing.Forbidden, namespace), refusals[i]
		case listing.Refusal == nil:
			listing.Refusal = refusals[i]
		}
	}
	if len(listing.scopes) == 0 {
		listing.Forbidden = []string{""}
	} else if len(listing.Forbidden) == 0 {
		listing.Refusal = nil
	}
	return nil
}

type page struct {
	Metadata metav1.ListMeta  `json:"metadata"`
	Items    []map[string]any `json:"items"`
}

func (c *Client) allPages(ctx context.Context, r Resource, q Query, namespace string) (page, error) {
	var all page
	for {
		next, err := c.page(ctx, r, q, namespace, pageSize, all.Metadata.Continue)
		if isExpired(err) {
			// The snapshot was compacted between pages, which cannot happen to a single one.
			c.reportRetry("Listing "+r.describeAll(namespace), err)
			return c.page(ctx, r, q, namespace, 0, "")
		}
		if err != nil {
			return page{}, err
		}
		all.Metadata, all.Items = next.Metadata, append(all.Items, next.Items...)
		if next.Metadata.Continue == "" {
			return all, nil
		}
	}
}

func (c *Client) page(ctx context.Context, r Resource, q Query, namespace string, limit int, from string) (page, error) {
	req := r.collection(http.MethodGet, namespace)
	req.params = url.Values{"labelSelector": {q.Labels}, "fieldSelector": {q.Fields}, "continue": {from}}
	if limit > 0 {
		req.params.Set("limit", strconv.Itoa(limit))
	}
	if q.MetadataOnly {
		req.accept = acceptMetadataList
	}
	what := "Listing " + r.describeAll(req.namespace)
	retry := c.reading(what)
	retry.Optional = q.optional
	var result page
	err := c.receive(ctx, req, retry, func(body io.Reader) error {
		result = page{}
		return json.UnmarshalRead(body, &result, decodeObjects())
	})
	return result, failed(what, err)
}

func isExpired(err error) bool { return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) }

// namespaceNames holds the cluster's namespaces, which are listed at most once.
type namespaceNames struct {
	mu     sync.Mutex
	listed bool
	names  []string
}

// allNamespaces returns nothing for a user who may not list them.
func (c *Client) allNamespaces(ctx context.Context) ([]string, error) {
	known := c.namespaces
	known.mu.Lock()
	defer known.mu.Unlock()
	if known.listed {
		return known.names, nil
	}
	listed, err := c.allPages(ctx, Namespaces, Query{MetadataOnly: true}, "")
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	for _, item := range listed.Items {
		known.names = append(known.names, object.New(item).Name())
	}
	known.listed = true
	return known.names, nil
}
