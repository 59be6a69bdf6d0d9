package kube

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// listConcurrency stays below the 100 streams that a server allows on one connection.
const listConcurrency = 64

// each runs do for 0 to n-1, at most limit at a time, and stops at the first error.
func each(ctx context.Context, n, limit int, do func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(limit, 1))
	for i := range n {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}
