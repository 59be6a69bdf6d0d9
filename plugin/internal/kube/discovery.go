package kube

import (
	"context"
	"errors"
	"maps"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/rejection"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// A group version whose discovery fails is tried this many times.
const (
	discoveryAttempts = 5
	discoveryPause    = time.Second
)

// servingTimeout is how long discovery and the server's handlers may disagree about a kind.
const servingTimeout = 5 * time.Second

// catalog remembers what the cluster serves.
//
// client-go's cached discovery is not used. It believes its files, so for six hours it gives
// the old scope of a CRD that was replaced, and it cannot check just one group again. It also asks
// for /api and /apis in turn, which adds a round trip to each discovery, and bypasses our retries.
type catalog struct {
	disk diskCache
	// fetching lets one caller at a time fetch a snapshot. Unlike a mutex, waiting for it can be cancelled.
	fetching chan struct{}

	mu sync.Mutex
	// latest is nil until a snapshot is fetched, and again once it may be out of date.
	latest  *snapshot
	fetched time.Time
	// failure is why the last fetch failed, for those that waited for it.
	failure error
	// groups and versions read the disk cache once each.
	groups   func() []metav1.APIGroup
	versions *parallel.Memo[schema.GroupVersion, *metav1.APIResourceList]
}

func newCatalog(cacheDir, host string) *catalog {
	k := &catalog{disk: newDiskCache(cacheDir, host), fetching: make(chan struct{}, 1)}
	k.forget()
	return k
}

// forget drops what is known, after a write that changes what the cluster serves.
func (k *catalog) forget() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.latest = nil
	k.groups = sync.OnceValue(k.disk.groups)
	k.versions = &parallel.Memo[schema.GroupVersion, *metav1.APIResourceList]{}
}

// Resource finds a kind, in the preferred version if gvk has none. It answers
// from kubectl's cache where it can, and asks the server before saying no. The
// error matches ErrUnknownKind, or is a *DiscoveryError if the kind's API is failing.
func (c *Client) Resource(ctx context.Context, gvk schema.GroupVersionKind) (Resource, error) {
	asked := c.freshSince()
	if r, found := c.remembered(ctx, gvk); found {
		return r, nil
	}
	return c.discover(ctx, gvk, asked)
}

// Resources asks the server for every kind that can be listed, each in one
// version. It also returns the group versions that failed to answer.
func (c *Client) Resources(ctx context.Context) ([]Resource, map[schema.GroupVersion]error, error) {
	s, err := c.snapshotSince(ctx, c.freshSince())
	if err != nil {
		return nil, nil, err
	}
	return s.listable(), maps.Clone(s.failed), nil
}

// freshSince returns the time after which an answer must have been fetched in order to be up to date.
func (c *Client) freshSince() time.Time {
	if c.shared.active() {
		return c.shared.since
	}
	return time.Now()
}

func (c *Client) remembered(ctx context.Context, gvk schema.GroupVersionKind) (Resource, bool) {
	c.catalog.mu.Lock()
	latest, groups, versions := c.catalog.latest, c.catalog.groups, c.catalog.versions
	c.catalog.mu.Unlock()
	if latest != nil {
		r, err := c.findAndStore(latest, gvk)
		return r, err == nil
	}
	for _, gv := range candidates(gvk, groups) {
		list, err := versions.Get(gv, func() (*metav1.APIResourceList, error) { return c.cachedVersion(ctx, gv) })
		if err != nil || list == nil {
			break
		}
		if r, found := findKind(gv, list, gvk.Kind); found {
			return r, true
		}
	}
	return Resource{}, false
}

// cachedVersion trusts the disk only for Kubernetes' own stable APIs. Any other may
// have been removed, or have come back with another scope. No later request would
// show that before the plan is made, so one small request checks it.
func (c *Client) cachedVersion(ctx context.Context, gv schema.GroupVersion) (*metav1.APIResourceList, error) {
	list := readCache[metav1.APIResourceList](c.catalog.disk, resourcesFile(gv))
	if list == nil || isPermanent(gv) {
		return list, nil
	}
	return c.discoverVersion(ctx, gv)
}

func isPermanent(gv schema.GroupVersion) bool {
	return object.IsBuiltInGroup(gv.Group) && !strings.Contains(gv.Version, "alpha") && !strings.Contains(gv.Version, "beta")
}

// discover finds a kind in a snapshot that was fetched after the given time.
func (c *Client) discover(ctx context.Context, gvk schema.GroupVersionKind, since time.Time) (Resource, error) {
	for attempts := 1; ; attempts++ {
		s, err := c.snapshotSince(ctx, since)
		if err != nil {
			return Resource{}, err
		}
		r, err := c.findAndStore(s, gvk)
		if _, failing := errors.AsType[*DiscoveryError](err); !failing || c.opts.IgnoreFailingAPIServices || attempts == discoveryAttempts {
			return r, err
		}
		c.reportRetry(discovering, err)
		if err := parallel.Sleep(ctx, discoveryPause); err != nil {
			return Resource{}, err
		}
		since = time.Now()
	}
}

// snapshotSince lets callers that ask at the same time share one snapshot.
func (c *Client) snapshotSince(ctx context.Context, since time.Time) (*snapshot, error) {
	k := c.catalog
	select {
	case k.fetching <- struct{}{}:
		defer func() { <-k.fetching }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	k.mu.Lock()
	latest, fetched, failure := k.latest, k.fetched, k.failure
	k.mu.Unlock()
	if fetched.After(since) && (latest != nil || failure != nil) {
		return latest, failure
	}

	s, err := c.fetchSnapshot(ctx)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	k.mu.Lock()
	k.latest, k.failure, k.fetched = s, err, time.Now()
	k.mu.Unlock()
	if err == nil {
		c.noteCacheFailure(k.disk.storeGroups(s.groups))
	}
	return s, err
}

// findAndStore writes to disk only the groups that are asked for, so that hundreds of CRDs cost nothing.
func (c *Client) findAndStore(s *snapshot, gvk schema.GroupVersionKind) (Resource, error) {
	for _, gv := range candidates(gvk, s.apiGroups) {
		if _, stored := s.stored.LoadOrStore(gv, true); !stored && s.resources[gv] != nil {
			c.noteCacheFailure(c.catalog.disk.storeResources(gv, *s.resources[gv]))
		}
	}
	return s.find(gvk)
}

// noteCacheFailure keeps a read-only home directory from failing a command.
func (c *Client) noteCacheFailure(err error) {
	if err != nil && c.opts.Debug != nil {
		c.opts.Debug("writing the discovery cache: " + err.Error())
	}
}

// whereServed runs do with r and, if the server does not serve r, with the
// version that it does serve. It reports false if the kind is gone altogether.
func (c *Client) whereServed(ctx context.Context, r Resource, do func(Resource) error) (served bool, err error) {
	pauses := newPauses(time.Second)
	for started := time.Now(); ; {
		err := do(r)
		if !rejection.IsKindNotServed(err) || time.Since(started) > servingTimeout {
			return true, err
		}
		missed := time.Now()
		moved, err := c.discover(ctx, r.GroupVersionKind, missed)
		if errors.Is(err, ErrUnknownKind) {
			moved, err = c.discover(ctx, r.GroupKind().WithVersion(""), missed)
		}
		if errors.Is(err, ErrUnknownKind) {
			return false, nil
		}
		if err != nil {
			return true, err
		}
		if moved.samePath(r) {
			// Discovery and the handlers learn of a CRD at slightly different moments.
			if err := parallel.Sleep(ctx, pauses.Step()); err != nil {
				return true, err
			}
		}
		r = moved
	}
}
