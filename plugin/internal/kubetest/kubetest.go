// Package kubetest is an API server in memory, for tests of logic. It is reached through the real
// client without a network, so it runs under testing/synctest. It has no controllers, defaults or validation.
package kubetest

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Request is a call to the server.
type Request struct {
	Method, Plural, Namespace, Name string
	Query                           url.Values
	Body                            *object.Object
}

// DryRun reports whether a write is only tried.
func (r Request) DryRun() bool { return r.Query.Has("dryRun") }

// String is such as "PUT configmaps/settings".
func (r Request) String() string { return r.Method + " " + r.Plural + "/" + r.Name }

// Server holds the objects.
type Server struct {
	Client *kube.Client

	mu        sync.Mutex
	intercept func(Request) *apierrors.StatusError
	writes    []string
	objects   map[object.Key]*object.Object
	// events has one entry for each resourceVersion. changed is closed, and replaced, by each.
	events  []event
	changed chan struct{}
}

type event struct {
	Type   string         `json:"type"`
	Object *object.Object `json:"object"`
}

var kinds = []schema.GroupKind{
	object.ConfigMap, object.Secret, object.Namespace, object.Pod, object.Service, object.PersistentVolumeClaim, object.Event,
	object.Deployment, object.ReplicaSet, object.Job,
}

func plural(kind string) string { return strings.ToLower(kind) + "s" }

// New returns an empty server.
func New(tb testing.TB) *Server {
	s := &Server{objects: map[object.Key]*object.Object{}, changed: make(chan struct{})}
	var err error
	if s.Client, err = kube.New(&rest.Config{Host: "http://127.0.0.1", Transport: s}, kube.Options{}); err != nil {
		tb.Fatal(err)
	}
	return s
}

// Intercept has each later request seen first by a function, which may wait, edit objects, or refuse it.
func (s *Server) Intercept(intercept func(Request) *apierrors.StatusError) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = intercept
}

// Writes returns the requests that have changed an object since the last call.
func (s *Server) Writes() (writes []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	writes, s.writes = s.writes, nil
	return writes
}

// Get returns a copy of an object, or nil.
func (s *Server) Get(key object.Key) *object.Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	if o := s.objects[key]; o != nil {
		return o.DeepCopy()
	}
	return nil
}

// Put stores an object as another writer would. One that is terminating goes once it has no finalizer.
func (s *Server) Put(o *object.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.store(o.DeepCopy())
}

func (s *Server) store(o *object.Object) *object.Object {
	version := strconv.Itoa(len(s.events) + 1)
	object.Set(o.Content, version, "metadata", "resourceVersion")
	object.Set(o.Content, cmp.Or(o.UID(), "uid-"+version), "metadata", "uid")
	news := event{"MODIFIED", o}
	if s.objects[o.Key()] = o; o.Terminating() && len(o.Finalizers()) == 0 {
		news.Type = "DELETED"
		delete(s.objects, o.Key())
	}
	s.events = append(s.events, news)
	close(s.changed)
	s.changed = make(chan struct{})
	return o
}
