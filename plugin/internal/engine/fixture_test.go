package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kubetest"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/objecttest"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

var appLabel = object.AppLabel{Key: object.LabelApp, Value: "1"}

// fixture runs plans against a server in memory, on a clock that moves only when all goroutines wait.
type fixture struct {
	*testing.T
	*kubetest.Server
	opts   Options
	events []Event
}

func scenario(t *testing.T, name string, play func(f *fixture)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			cfg := config.Builtin()
			play(&fixture{T: t, Server: kubetest.New(t), opts: Options{
				Limits: Limits{
					Concurrency: 8, WaitConcurrency: 8, ApplyTimeout: 2 * time.Minute, ApplyInterval: time.Second,
					WaitTimeout: 5 * time.Minute, WaitInterval: time.Second, ExitOnApplyError: true, ExitOnWaitError: true,
				},
				Rules:        plan.Rules{Checker: ready.Checker{Config: cfg}, Merge: merge.Options{Config: cfg}, Labeller: prepare.Labeller{Config: cfg, App: appLabel}},
				OnWarning:    func(*plan.Change, string) {},
				Gate:         func(context.Context) (kube.Permit, error) { return kube.Permit{}, nil },
				CheckOwner:   func(context.Context, *object.Object, *object.Object) error { return nil },
				MakeRoom:     func(context.Context, object.Key, error) bool { return false },
				BeforeDelete: func(context.Context, *plan.Change) error { return nil },
			}})
		})
	})
}

// manifest returns an object of the namespace "shop". In annotations, "~/" stands for our prefix.
func manifest(apiVersion, kind, name, body string, annotations []string) string {
	text := fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s, namespace: shop, annotations: {%s}}, %s}", apiVersion, kind, name, strings.Join(annotations, ", "), body)
	return strings.ReplaceAll(text, "~/", object.Prefix)
}

func configMap(name, value string, annotations ...string) string {
	return manifest("v1", "ConfigMap", name, "data: {value: '"+value+"'}", annotations)
}

func job(name string, annotations ...string) string {
	return manifest("batch/v1", "Job", name, "spec: {template: {spec: {containers: [{name: main, image: a}]}}}", annotations)
}

func inGroup(name string) string { return "~/change-group: " + name }

func after(group string) string { return "~/change-rule: upsert after upserting " + group }

func key(kind schema.GroupKind, name string) object.Key {
	return object.Key{Namespace: "shop", Group: kind.Group, Kind: kind.Kind, Name: name}
}

// prepared is a plan, with the cluster as it was when the plan was made.
type prepared struct {
	*plan.Plan
	cluster Cluster
}

func (f *fixture) plan(manifests ...string) prepared {
	f.Helper()
	found, err := f.Client.Search(f.Context(), kube.Search{Selector: appLabel.String(), AllKinds: true})
	f.wantError(err, "")
	cluster := Cluster{
		Client: f.Client, Resources: map[schema.GroupVersionKind]kube.Resource{}, Listings: found.Listings,
		Query: kube.Query{Labels: appLabel.String()}, Selector: labels.Set{appLabel.Key: appLabel.Value}.AsSelector(),
	}
	for _, listing := range found.Listings {
		cluster.Resources[listing.Resource.GroupVersionKind] = listing.Resource
	}
	in := plan.Input{Policy: plan.Policy{Wait: true}, Members: found.Objects, Rules: f.opts.Rules}
	for _, text := range manifests {
		in.Manifests = append(in.Manifests, objecttest.Parse(f, text))
	}
	p, findings := plan.Build(in)
	f.wantError(findings.Err(), "")
	return prepared{p, cluster}
}

func (f *fixture) runUntil(ctx context.Context, p prepared) (*Result, error) {
	f.events = nil
	return Run(ctx, p.Plan, p.cluster, f.opts, func(event Event) { f.events = append(f.events, event) })
}

// run checks the error, which is nil if wantErr is empty, and the status of each change.
func (f *fixture) run(p prepared, wantErr string, want ...Status) *Result {
	f.Helper()
	result, err := f.runUntil(f.Context(), p)
	f.wantError(err, wantErr)
	f.wantStatuses(result, want...)
	return result
}

// given deploys the manifests, and forgets those writes.
func (f *fixture) given(manifests ...string) {
	f.Helper()
	_, err := f.runUntil(f.Context(), f.plan(manifests...))
	f.wantError(err, "")
	f.Writes()
}

func (f *fixture) wantError(err error, text string) {
	f.Helper()
	if (err == nil) != (text == "") || err != nil && !strings.Contains(err.Error(), text) {
		f.Fatalf("the error is %v, want %q", err, text)
	}
}

func (f *fixture) wantStatuses(result *Result, want ...Status) {
	f.Helper()
	var got []Status
	for _, outcome := range result.Outcomes {
		got = append(got, outcome.Status)
	}
	if !slices.Equal(got, want) {
		f.Errorf("the statuses are %v, want %v", got, want)
	}
}

func (f *fixture) wantWrites(want ...string) {
	f.Helper()
	if got := f.Writes(); !slices.Equal(got, want) {
		f.Errorf("the writes are %q, want %q", got, want)
	}
}

// edit sets a field of a live object as another writer would.
func (f *fixture) edit(key object.Key, value any, path ...string) {
	o := f.Get(key)
	object.Set(o.Content, value, path...)
	f.Put(o)
}

func (f *fixture) remove(key object.Key) {
	f.edit(key, "2000-01-01T00:00:00Z", "metadata", "deletionTimestamp")
}

// endJob gives a Job the condition Complete or Failed after some time.
func (f *fixture) endJob(name, condition string, after time.Duration) {
	time.AfterFunc(after, func() {
		f.edit(key(object.Job, name), []any{map[string]any{"type": condition, "status": "True"}}, "status", "conditions")
	})
}

// refuse answers one kind of request, such as "PUT configmaps/a", with an error for as long as a condition holds.
func (f *fixture) refuse(request string, refusal *apierrors.StatusError, while func() bool) {
	f.Intercept(func(r kubetest.Request) *apierrors.StatusError {
		if r.String() == request && while() {
			return refusal
		}
		return nil
	})
}

func always() bool { return true }

func during(d time.Duration) func() bool {
	end := time.Now().Add(d)
	return func() bool { return time.Now().Before(end) }
}

func forbidden(message string) *apierrors.StatusError {
	return apierrors.NewForbidden(schema.GroupResource{Resource: "configmaps"}, "a", errors.New(message))
}

func immutable() *apierrors.StatusError {
	return apierrors.NewInvalid(object.ConfigMap, "a", field.ErrorList{field.Forbidden(field.NewPath("data"), "field is immutable")})
}

func webhookAway() *apierrors.StatusError {
	return apierrors.NewInternalError(errors.New(`failed calling webhook "a.example.com"`))
}
