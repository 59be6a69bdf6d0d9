package kube

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/rejection"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const (
	// The server ends each watch after watchTimeout, so one that is silent for longer has stalled.
	watchTimeout = 45 * time.Second
	watchGrace   = 10 * time.Second
	// longestWatchPause is the most that passes between attempts to get a watch going.
	longestWatchPause = 500 * time.Millisecond
	// healthyWatch is how long a stream must last for its end to count as normal.
	healthyWatch = time.Second
)

// Event is the new state of an object, or its last one.
type Event struct {
	Object *object.Object
	// Deleted is also set when the object stops matching the query.
	Deleted bool
}

// Watch delivers every change after a listing until ctx ends, and then returns
// nil. A Listing with only Resource and Query set makes it list first and deliver
// what is there. It resumes after a drop, waits for a kind that is not served yet,
// and polls if watching is not allowed. It fails if nothing can be listed. deliver may
// be called concurrently, though never for one object, and not once Watch has returned.
func (c *Client) Watch(ctx context.Context, from *Listing, deliver func(Event)) error {
	w := &watcher{client: c, resource: from.Resource, query: from.Query, deliver: deliver, known: map[object.Key]*object.Object{}}
	w.query.optional = false
	for _, o := range from.Objects {
		w.known[o.Key()] = o
	}
	if err := w.run(ctx, from); ctx.Err() == nil {
		return err
	}
	return nil
}

type watcher struct {
	client   *Client
	resource Resource
	query    Query
	deliver  func(Event)

	// known is what the caller has been told, from which a new list's differences are worked out.
	mu    sync.Mutex
	known map[object.Key]*object.Object
}

func (w *watcher) run(ctx context.Context, listing *Listing) error {
	pauses := newPauses(longestWatchPause)
	polling := false
	for first := true; ; first = false {
		var pause time.Duration
		switch {
		case first && len(listing.scopes) == 0:
		case listing.unserved:
			pause = pauses.Step()
		case polling:
			pause = w.client.opts.PollInterval
		default:
			err := w.follow(ctx, listing)
			switch {
			case isUnwatchable(err):
				// The first listing may not have come from the server, which could still allow watching single namespaces.
				polling = !first
			case errors.Is(err, errRelist), isExpired(err), rejection.IsKindNotServed(err):
				pause = pauses.Step()
			default:
				return failed("Watching "+w.resource.describeAll(w.query.Namespace), err)
			}
		}
		if err := parallel.Sleep(ctx, pause); err != nil {
			return err
		}

		var err error
		if listing, err = w.list(ctx, listing.unserved); err != nil {
			return err
		}
		if len(listing.scopes) == 0 && !listing.unserved {
			return listing.Refusal
		}
		w.resource = listing.Resource
		w.reconcile(listing)
	}
}

// list skips discovery while it waits for a kind to appear.
func (w *watcher) list(ctx context.Context, awaited bool) (*Listing, error) {
	if !awaited {
		return w.client.List(ctx, w.resource, w.query)
	}
	listing, err := w.client.listAsServed(ctx, w.resource, w.query)
	if rejection.IsKindNotServed(err) {
		return &Listing{Resource: w.resource, Query: w.query, unserved: true}, nil
	}
	return listing, err
}

var (
	errRelist      = errors.New("the watch must start again from a list")
	errUnwatchable = errors.New("the resource cannot be watched")
)

func isUnwatchable(err error) bool {
	return errors.Is(err, errUnwatchable) || apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err)
}

// follow watches each scope of a listing until one of them cannot go on.
func (w *watcher) follow(ctx context.Context, listing *Listing) error {
	if !w.resource.Supports("watch") || slices.ContainsFunc(listing.scopes, func(s scope) bool { return s.resourceVersion == "" }) {
		return errUnwatchable
	}
	if len(listing.Forbidden) > 0 {
		// The deploy itself may be about to grant the missing rights.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, w.client.opts.PollInterval, errRelist)
		defer cancel()
	}
	err := parallel.UntilError(ctx, listing.scopes, len(listing.scopes), func(ctx context.Context, _ int, at scope) error { return w.followScope(ctx, at) })
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// followScope opens a new stream whenever one ends. client-go's RetryWatcher would take up to
// a second to resume where this takes 3 ms, and does not tell its caller of the faults that it retries.
func (w *watcher) followScope(ctx context.Context, at scope) error {
	what := "Watching " + w.resource.describeAll(at.namespace)
	// After this many streams in a row that end at once, it lists again, so that changes are still seen.
	const maxShortStreams = 3
	for short := 0; short < maxShortStreams; {
		var body io.ReadCloser
		err := w.client.reading(what).do(ctx, func(a *attempt) (err error) {
			body, err = w.client.open(ctx, w.request(at), a)
			return err
		})
		if err != nil {
			return err
		}
		opened := time.Now()
		err = errors.Join(w.read(body, &at), body.Close())
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			w.client.reportRetry(what, err)
		}
		if _, refused := errors.AsType[*apierrors.StatusError](err); refused {
			break
		}
		if short++; time.Since(opened) > healthyWatch {
			short = 0
		}
	}
	return errRelist
}

func (w *watcher) request(at scope) *request {
	req := w.resource.collection(http.MethodGet, at.namespace)
	req.params = url.Values{
		"watch": {"true"}, "allowWatchBookmarks": {"true"}, "resourceVersion": {at.resourceVersion},
		"labelSelector": {w.query.Labels}, "fieldSelector": {w.query.Fields},
		"timeoutSeconds": {strconv.Itoa(int(watchTimeout.Seconds()))},
	}
	req.quiet = watchTimeout + watchGrace
	if w.query.MetadataOnly {
		req.accept = acceptMetadata
	}
	return req
}

// read delivers one stream's events and moves at along with them.
func (w *watcher) read(body io.Reader, at *scope) error {
	options := decodeObjects()
	decoder := jsontext.NewDecoder(body, options)
	for {
		var event struct {
			Type   watch.EventType `json:"type"`
			Object map[string]any  `json:"object"`
		}
		if err := json.UnmarshalDecode(decoder, &event, options); err == io.EOF { //nolint:errorlint // A wrapped EOF is a broken connection, not the end.
			return nil
		} else if broken, is := errors.AsType[*connectionError](err); is {
			return broken
		} else if err != nil {
			return err
		}
		if event.Type == watch.Error {
			var status metav1.Status
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(event.Object, &status); err != nil {
				return err
			}
			return &apierrors.StatusError{ErrStatus: status}
		}
		o := w.resource.stamp(event.Object)
		at.resourceVersion = o.ResourceVersion()
		if event.Type != watch.Bookmark {
			w.emit(Event{Object: o, Deleted: event.Type == watch.Deleted})
		}
	}
}

func (w *watcher) emit(event Event) {
	w.mu.Lock()
	if event.Deleted {
		delete(w.known, event.Object.Key())
	} else {
		w.known[event.Object.Key()] = event.Object
	}
	w.mu.Unlock()
	w.deliver(event)
}

// reconcile delivers the differences between a new list and what was known. No stream is open meanwhile.
func (w *watcher) reconcile(listing *Listing) {
	listed := make(map[object.Key]*object.Object, len(listing.Objects))
	for _, o := range listing.Objects {
		listed[o.Key()] = o
	}
	for key, old := range w.known {
		if now := listed[key]; (now == nil || now.UID() != old.UID()) && listing.covers(key.Namespace) {
			w.emit(Event{Object: old, Deleted: true})
		}
	}
	for _, o := range listing.Objects {
		if old := w.known[o.Key()]; old == nil || old.ResourceVersion() != o.ResourceVersion() || o.ResourceVersion() == "" {
			w.emit(Event{Object: o})
		}
	}
}

// covers reports whether an object's absence from the listing means that it is gone.
func (l *Listing) covers(namespace string) bool {
	return l.unserved || slices.ContainsFunc(l.scopes, func(s scope) bool { return s.namespace == "" || s.namespace == namespace })
}
