// Package parallel works through the items of a list at the same time.
package parallel

import (
	"context"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/util/workqueue"
)

// Each calls do for every item, at most limit at a time, and returns the first error. It goes on
// after a failure, since a request that is cut off might still land after the cleaning up.
func Each[T any](items []T, limit int, do func(i int, item T) error) error {
	var group errgroup.Group
	group.SetLimit(max(limit, 1))
	for i, item := range items {
		group.Go(func() error { return do(i, item) })
	}
	return group.Wait()
}

// UntilError is like Each, but the first error ends the context of the other calls.
func UntilError[T any](ctx context.Context, items []T, limit int, do func(ctx context.Context, i int, item T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(limit, 1))
	for i, item := range items {
		group.Go(func() error { return do(ctx, i, item) })
	}
	return group.Wait()
}

// OnAllCores is for work that does not wait for anything.
func OnAllCores[T any](items []T, do func(i int, item T)) {
	workqueue.ParallelizeUntil(context.Background(), runtime.GOMAXPROCS(0), len(items), func(i int) { do(i, items[i]) })
}

// Memo works out each key's value once, however many goroutines ask.
type Memo[K comparable, V any] struct{ loads sync.Map }

// Get calls load, unless the key has been asked for before.
func (m *Memo[K, V]) Get(key K, load func() (V, error)) (V, error) {
	once, _ := m.loads.LoadOrStore(key, sync.OnceValues(load))
	return once.(func() (V, error))()
}

// Sleep returns nil after d, or the error of a context that ends sooner.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
