package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

// transcript collects what a call in the background delivers.
type transcript struct {
	f    *fixture
	stop func()

	mu    sync.Mutex
	lines []string
}

func (f *fixture) background(run func(ctx context.Context, add func(string)) error) *transcript {
	ctx, cancel := context.WithCancel(f.Context())
	done := make(chan error)
	t := &transcript{f: f, stop: sync.OnceFunc(func() {
		cancel()
		f.must(<-done)
	})}
	go func() {
		done <- run(ctx, func(line string) {
			t.mu.Lock()
			defer t.mu.Unlock()
			t.lines = append(t.lines, line)
		})
	}()
	f.Cleanup(t.stop)
	return t
}

// want waits for as many lines as are wanted, and takes them.
func (t *transcript) want(want ...string) {
	t.f.Helper()
	var got []string
	t.f.eventually(strings.Join(want, ", "), func() bool {
		t.mu.Lock()
		defer t.mu.Unlock()
		got, t.lines = append(got, t.lines...), nil
		return len(got) >= len(want)
	})
	if !slices.Equal(got, want) {
		t.f.Fatalf("got %q, want %q", got, want)
	}
}

func (f *fixture) watch(from *Listing) *transcript {
	return f.background(func(ctx context.Context, add func(string)) error {
		return f.client.Watch(ctx, from, func(event Event) {
			add(map[bool]string{false: "+", true: "-"}[event.Deleted] + event.Object.Name())
		})
	})
}

func TestWatchResumesAndRelists(t *testing.T) {
	f := setUp(t)
	first := f.create(ConfigMaps, f.configMap("first"))
	listing, err := f.client.List(t.Context(), ConfigMaps, Query{Labels: f.selector()})
	f.must(err)
	f.create(ConfigMaps, f.configMap("second"))
	events := f.watch(listing)
	events.want("+second")

	f.proxy.DropWatches()
	f.create(ConfigMaps, f.configMap("third"))
	events.want("+third")

	held, changed := make(chan struct{}), make(chan struct{})
	f.proxy.Add(testcluster.Rule{Match: testcluster.Matching("watch", "", ""), Fault: testcluster.Expired, Before: func(testcluster.Call) {
		close(held)
		<-changed
	}})
	f.proxy.DropWatches()
	<-held
	f.delete(ConfigMaps, first)
	f.create(ConfigMaps, f.configMap("fourth"))
	close(changed)
	events.want("-first", "+fourth")
}

func TestWatchStartsWhereItIsTold(t *testing.T) {
	f := setUp(t)
	f.create(ConfigMaps, f.configMap("first"))
	query := Query{Labels: f.selector()}
	byHand := f.watch(&Listing{Resource: ConfigMaps, Query: query})
	byHand.want("+first")
	listing, err := f.client.List(t.Context(), ConfigMaps, query)
	if err != nil {
		t.Fatal(err)
	}
	afterFirst := f.watch(listing)
	f.create(ConfigMaps, f.configMap("second"))
	byHand.want("+second")
	afterFirst.want("+second")
}

func TestWatchWithFewRights(t *testing.T) {
	t.Parallel()
	for _, verbs := range []string{"list", "list,watch"} {
		t.Run(verbs, func(t *testing.T) {
			f := setUp(t)
			f.restrict(strings.Split(verbs, ",")...)
			query := Query{Labels: f.selector(), Fallback: []string{f.ns}}
			events := f.watch(&Listing{Resource: ConfigMaps, Query: query})
			one := f.create(ConfigMaps, f.configMap("one"))
			events.want("+one")
			f.delete(ConfigMaps, one)
			events.want("-one")

			if err := f.client.Watch(t.Context(), &Listing{Resource: Pods, Query: query}, nil); !apierrors.IsForbidden(err) {
				t.Errorf("watching a kind that cannot be listed: %v", err)
			}
		})
	}
}

func TestWatchAwaitsItsKind(t *testing.T) {
	f := setUp(t)
	crd := f.widgetCRD("Namespaced")
	widgets, _ := ResourceOf(crd, "v1")
	events := f.watch(&Listing{Resource: widgets})
	f.eventually("the kind was found missing", func() bool { return slices.Contains(f.calls(), "get /apis") })
	f.serve(crd)
	f.create(widgets, f.widget("one"))
	events.want("+one")
}

func (f *fixture) pod(name, image, restartPolicy string) *object.Object {
	return f.create(Pods, f.parse(fmt.Sprintf(`{apiVersion: v1, kind: Pod,
		metadata: {name: %s, namespace: $NS, labels: {kapp.k14s.io/app: $NS}, annotations: {testcluster/log: "one\ntwo\n"}},
		spec: {restartPolicy: %s, containers: [{name: main, image: %s}]}}`, name, restartPolicy, image)))
}

func (f *fixture) logs(o LogOptions) *transcript {
	o.Selector = f.selector()
	kinds := map[LogKind]string{Starting: "starting", Stopped: "stopped", Ending: "ending"}
	return f.background(func(ctx context.Context, add func(string)) error {
		return f.client.Logs(ctx, o, func(event LogEvent) {
			if event.Kind != Waiting {
				add(kinds[event.Kind] + event.Text)
			}
		})
	})
}

func TestLogsOfAFinishedContainer(t *testing.T) {
	f := setUp(t)
	following := f.logs(LogOptions{Follow: true, Lines: -1})
	f.pod("short", "job", "Never")
	following.want("starting", "one", "two", "stopped", "ending")
	once := f.logs(LogOptions{Lines: 1})
	once.want("starting", "two", "ending")
}

func TestLogsResumeWithoutRepeating(t *testing.T) {
	f := setUp(t)
	f.pod("long", "server", "Always")
	isLog := func(call testcluster.Call) bool { return call.Subresource == "log" }
	f.proxy.Add(testcluster.Rule{Match: isLog, Fault: testcluster.DroppedStream})
	following := f.logs(LogOptions{Follow: true, Lines: -1})
	following.want("starting", "one", "two")
	following.stop()
	following.want("ending")
}

func TestLogsNeedTheRightToListPods(t *testing.T) {
	f := setUp(t)
	f.restrict("list")
	err := f.client.Logs(t.Context(), LogOptions{Namespaces: []string{f.ns, "default"}, Follow: true}, nil)
	if _, is := errors.AsType[*PodsForbiddenError](err); !is || !strings.HasSuffix(err.Error(), `in the namespace(s) "`+f.ns+`", "default"`) {
		t.Errorf("Logs: %v", err)
	}
}
