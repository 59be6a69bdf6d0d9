package kubetest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

var resourcePath = regexp.MustCompile(`^/(?:api|apis/[^/]+)/v1(?:/namespaces/([^/]+))??/(\w+)(?:/([^/]+))?$`)

// RoundTrip answers a request of the client.
func (s *Server) RoundTrip(call *http.Request) (*http.Response, error) {
	// Time has to pass, since runs are told apart by when they started.
	time.Sleep(time.Millisecond)
	path := resourcePath.FindStringSubmatch(call.URL.Path)
	if path == nil {
		return respond(http.StatusOK, discover(call.URL.Path))
	}
	r := Request{Method: call.Method, Namespace: path[1], Plural: path[2], Name: path[3], Query: call.URL.Query(), Body: &object.Object{}}
	if call.Body != nil && json.NewDecoder(call.Body).Decode(r.Body) == nil {
		r.Name = cmp.Or(r.Name, r.Body.Name())
	}
	s.mu.Lock()
	intercept := s.intercept
	s.mu.Unlock()
	var answer any
	var refusal *apierrors.StatusError
	if intercept != nil {
		refusal = intercept(r)
	}
	if refusal == nil && r.Query.Has("watch") {
		reader, writer := io.Pipe()
		go s.watch(call.Context(), r, writer)
		return &http.Response{StatusCode: http.StatusOK, Body: reader}, nil
	}
	if refusal == nil {
		answer, refusal = s.serve(r)
	}
	if refusal == nil {
		return respond(http.StatusOK, answer)
	}
	status := refusal.ErrStatus
	status.APIVersion, status.Kind = "v1", "Status"
	return respond(int(status.Code), status)
}

func respond(code int, answer any) (*http.Response, error) {
	body, err := json.Marshal(answer)
	return &http.Response{StatusCode: code, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(bytes.NewReader(body))}, err
}

// discover returns one document that does for every path of discovery.
func discover(path string) any {
	var document struct {
		metav1.APIResourceList
		Groups   []metav1.APIGroup `json:"groups"`
		Versions []string          `json:"versions"`
	}
	for _, kind := range kinds {
		if path == "/apis/"+kind.Group+"/v1" || path == "/api/v1" && kind.Group == "" {
			document.APIResources = append(document.APIResources, metav1.APIResource{
				Name: plural(kind.Kind), Kind: kind.Kind, Namespaced: kind != object.Namespace, Verbs: kube.Pods.Verbs,
			})
		}
	}
	if path == "/apis" {
		v1 := []metav1.GroupVersionForDiscovery{{Version: "v1"}}
		document.Groups, document.Versions = []metav1.APIGroup{{Name: "apps", Versions: v1}, {Name: "batch", Versions: v1}}, []string{"v1"}
	}
	return document
}

func (r Request) matches(o *object.Object) bool {
	selector, err := labels.Parse(r.Query.Get("labelSelector"))
	name, byName := strings.CutPrefix(r.Query.Get("fieldSelector"), "metadata.name=")
	return err == nil && plural(o.Kind()) == r.Plural && (r.Namespace == "" || o.Namespace() == r.Namespace) &&
		(r.Name == "" || o.Name() == r.Name) && (!byName || o.Name() == name) && selector.Matches(labels.Set(o.Labels()))
}

func (s *Server) serve(r Request) (any, *apierrors.StatusError) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := slices.DeleteFunc(slices.Collect(maps.Values(s.objects)), func(o *object.Object) bool { return !r.matches(o) })
	resource, next := schema.GroupResource{Resource: r.Plural}, r.Body
	switch {
	case r.Method == http.MethodGet && r.Name == "":
		return map[string]any{"metadata": metav1.ListMeta{ResourceVersion: strconv.Itoa(len(s.events))}, "items": found}, nil
	case r.Method == http.MethodPost && r.Name == "":
		return next, nil // It is a question about the user.
	case r.Method == http.MethodPost && len(found) > 0:
		return nil, apierrors.NewAlreadyExists(resource, r.Name)
	case r.Method == http.MethodPost:
	case len(found) == 0:
		return nil, apierrors.NewNotFound(resource, r.Name)
	case r.Method == http.MethodGet:
		return found[0], nil
	case !r.isAbout(found[0]):
		return nil, apierrors.NewConflict(resource, r.Name, errors.New("the object has been modified"))
	case r.Method == http.MethodPut:
		next.Content["status"] = found[0].Content["status"]
	case r.Method == http.MethodPatch:
		next = found[0].DeepCopy()
		maps.Copy(next.Map("metadata", "labels"), r.Body.Map("metadata", "labels"))
		maps.DeleteFunc(next.Map("metadata", "labels"), func(_ string, value any) bool { return value == nil })
	default:
		next = found[0].DeepCopy()
		object.Set(next.Content, time.Now().Format(time.RFC3339), "metadata", "deletionTimestamp")
	}
	if r.DryRun() {
		return next, nil
	}
	s.writes = append(s.writes, r.String())
	return s.store(next), nil
}

// isAbout reports whether the preconditions of a write hold.
func (r Request) isAbout(stored *object.Object) bool {
	uid := cmp.Or(r.Body.UID(), r.Body.Text("preconditions", "uid"), stored.UID())
	version := cmp.Or(r.Body.ResourceVersion(), r.Body.Text("preconditions", "resourceVersion"), stored.ResourceVersion())
	return uid == stored.UID() && version == stored.ResourceVersion()
}

func (s *Server) watch(ctx context.Context, r Request, out *io.PipeWriter) {
	defer out.Close()
	for seen, _ := strconv.Atoi(r.Query.Get("resourceVersion")); ctx.Err() == nil; {
		s.mu.Lock()
		news, changed := s.events[seen:], s.changed
		s.mu.Unlock()
		for _, e := range news {
			if seen++; r.matches(e.Object) && json.NewEncoder(out).Encode(e) != nil {
				return
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}
