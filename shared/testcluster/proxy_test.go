package testcluster

import (
	"errors"
	"net/http"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	typed "k8s.io/client-go/kubernetes/typed/core/v1"
)

func proxied(t *testing.T, roundTrip time.Duration) (proxy *Proxy, through, direct typed.ConfigMapInterface) {
	t.Helper()
	t.Parallel()
	namespace := freshNamespace(t)
	proxy, err := cluster.Proxy(cluster.Admin, roundTrip)
	must(t, err)
	t.Cleanup(proxy.Close)
	client := kubernetes.NewForConfigOrDie(proxy.Access.Config())
	return proxy, client.CoreV1().ConfigMaps(namespace), cluster.Client.CoreV1().ConfigMaps(namespace)
}

func TestProxyBreaksTheNthRequest(t *testing.T) {
	unanswered := func(err error) bool { return err != nil && apierrors.ReasonForError(err) == "" }
	for fault, want := range map[Fault]struct {
		outcome   func(error) bool
		forwarded bool
	}{
		"":           {func(err error) bool { return err == nil }, true},
		Refused:      {unanswered, false},
		ServerError:  {apierrors.IsInternalError, false},
		Unavailable:  {apierrors.IsServiceUnavailable, false},
		Expired:      {apierrors.IsResourceExpired, false},
		LostResponse: {unanswered, true},
	} {
		t.Run(string(fault), func(t *testing.T) {
			proxy, through, direct := proxied(t, 0)
			var before, after atomic.Bool
			proxy.Add(Rule{
				Match: Matching("create", "configmaps", ""), Nth: 2, Fault: fault,
				Before: func(Call) { before.Store(true) }, After: func(Call) { after.Store(true) },
			})
			for _, name := range []string{"first", "second", "third"} {
				_, err := through.Create(t.Context(), configMap(name), metav1.CreateOptions{})
				if name != "second" {
					must(t, err)
				} else if !want.outcome(err) {
					t.Errorf("the broken request returned %v", err)
				}
			}
			_, err := direct.Get(t.Context(), "second", metav1.GetOptions{})
			if (err == nil) != want.forwarded || after.Load() != want.forwarded || !before.Load() {
				t.Errorf("reading it back: %v; Before ran: %t; After ran: %t", err, before.Load(), after.Load())
			}
		})
	}
}

func TestProxyAsksForARetry(t *testing.T) {
	proxy, through, _ := proxied(t, time.Millisecond)
	proxy.Add(Rule{Match: Matching("create", "configmaps", "wanted"), Fault: TooManyRequests})
	for _, name := range []string{"other", "wanted"} {
		_, err := through.Create(t.Context(), configMap(name), metav1.CreateOptions{})
		must(t, err)
	}
	want := []int{http.StatusCreated, http.StatusTooManyRequests, http.StatusCreated}
	if calls := proxy.Calls(); !slices.EqualFunc(calls, want, func(c Call, code int) bool { return c.Code == code && c.Downloaded > 0 }) {
		t.Errorf("got %v, want codes %v", calls, want)
	}
}

func TestProxyStreamsAndBreaksWatches(t *testing.T) {
	proxy, through, direct := proxied(t, 0)
	open := func() <-chan watch.Event {
		events, err := through.Watch(t.Context(), metav1.ListOptions{FieldSelector: "metadata.name=watched"})
		must(t, err)
		return events.ResultChan()
	}
	ends := func(events <-chan watch.Event) {
		t.Helper()
		for event := range events {
			if event.Type != watch.Error {
				t.Fatalf("a dropped watch delivered %v", event)
			}
		}
	}

	events := open()
	_, err := direct.Create(t.Context(), configMap("watched"), metav1.CreateOptions{})
	must(t, err)
	if event := <-events; event.Type != watch.Added {
		t.Fatalf("got %v, want the new object", event)
	}
	if dropped := proxy.DropWatches(); dropped != 1 {
		t.Fatalf("dropped %d watches, want 1", dropped)
	}
	ends(events)

	proxy.Add(Rule{Match: Matching("watch", "", ""), Fault: DroppedStream})
	ends(open())

	proxy.Add(Rule{Match: Matching("watch", "", ""), Fault: Expired})
	if event := <-open(); !apierrors.IsResourceExpired(apierrors.FromObject(event.Object)) {
		t.Errorf("got %v, want an error event with code 410", event)
	}
}

func TestProxyOutage(t *testing.T) {
	proxy, through, _ := proxied(t, 0)
	proxy.Close()
	if _, err := through.List(t.Context(), metav1.ListOptions{}); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("during the outage: got %v, want a refused connection", err)
	}
	must(t, proxy.Listen())
	_, err := through.List(t.Context(), metav1.ListOptions{})
	must(t, err)
}
