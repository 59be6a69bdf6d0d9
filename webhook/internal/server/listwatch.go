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

// listWatcher lists and then watches. An informer would hold a whole listing in
// memory at once, and its streamed lists stall on servers with an old etcd.
type listWatcher struct {
	what     string
	selector metav1.ListOptions
	// list reads the current state, and returns its resource version.
	list   func(context.Context, metav1.ListOptions) (string, error)
	watch  cache.WatchFuncWithContext
	handle func(watch.Event)
}

// run lists again whenever the watch cannot be resumed, until ctx ends.
func (w listWatcher) run(ctx context.Context, log *slog.Logger) {
	wait.JitterUntilWithContext(ctx, func(ctx context.Context) {
		if err := w.listAndWatch(ctx); err != nil && ctx.Err() == nil && !apierrors.IsResourceExpired(err) {
			log.Error("Cannot follow "+w.what, "error", err)
		}
	}, relistPause, 1, true)
}

func (w listWatcher) listAndWatch(ctx context.Context) error {
	version, err := w.list(ctx, w.selector)
	if err != nil {
		return err
	}
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, version, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.LabelSelector, options.FieldSelector = w.selector.LabelSelector, w.selector.FieldSelector
			return w.watch(ctx, options)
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
		w.handle(event)
	}
	return nil
}
