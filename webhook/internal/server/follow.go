package server

import (
	"context"
	"log/slog"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
)

const relistPause = time.Second

// follower lists and then watches. An informer would hold a whole listing in
// memory at once, and its streamed lists stall on servers with an old etcd.
type follower struct {
	what     string
	selector metav1.ListOptions
	// list takes in the present state, and returns its resource version.
	list   func(context.Context, metav1.ListOptions) (string, error)
	watch  cache.WatchFuncWithContext
	handle func(watch.Event)
}

// run lists again whenever the watch cannot be resumed, until ctx ends.
func (f follower) run(ctx context.Context, log *slog.Logger) {
	wait.JitterUntilWithContext(ctx, func(ctx context.Context) {
		if err := f.once(ctx); err != nil && ctx.Err() == nil && !apierrors.IsResourceExpired(err) {
			log.Error("Cannot follow "+f.what, "error", err)
		}
	}, relistPause, 1, true)
}

func (f follower) once(ctx context.Context) error {
	version, err := f.list(ctx, f.selector)
	if err != nil {
		return err
	}
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, version, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.LabelSelector, options.FieldSelector = f.selector.LabelSelector, f.selector.FieldSelector
			return f.watch(ctx, options)
		},
	})
	if err != nil {
		return err
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		if event.Type == watch.Error {
			return apierrors.FromObject(event.Object)
		}
		f.handle(event)
	}
	return nil
}
