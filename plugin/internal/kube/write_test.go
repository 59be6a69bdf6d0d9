package kube

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/rejection"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

func TestEachVerbSurvivesEachFault(t *testing.T) {
	t.Parallel()
	for _, fault := range []testcluster.Fault{
		testcluster.Refused, testcluster.ServerError, testcluster.Unavailable,
		testcluster.TooManyRequests, testcluster.LostResponse, testcluster.DroppedStream,
	} {
		t.Run(string(fault), func(t *testing.T) {
			f, ctx := setUp(t), t.Context()
			_, err := f.client.Get(ctx, ConfigMaps, f.ns, "absent")
			f.must(err)
			verbs := []string{"create", "get", "list", "update", "patch", "delete"}
			for _, verb := range verbs {
				f.proxy.Add(testcluster.Rule{Match: testcluster.Matching(verb, "configmaps", ""), Fault: fault})
			}

			created, err := f.client.Create(ctx, ConfigMaps, f.configMap("one"), WriteOptions{})
			f.must(err)
			got, err := f.client.Get(ctx, ConfigMaps, f.ns, "one")
			f.must(err)
			listing, err := f.client.List(ctx, ConfigMaps, Query{Labels: f.selector()})
			f.must(err)
			if got.UID() != created.UID() || names(listing.Objects) != "one" {
				t.Fatalf("created %s, got %s, listed %q", created.UID(), got.UID(), names(listing.Objects))
			}

			got.SetLabel("updated", "yes")
			_, err = f.client.Update(ctx, ConfigMaps, got, WriteOptions{})
			if applied := fault == testcluster.LostResponse || fault == testcluster.DroppedStream; apierrors.IsConflict(err) != applied {
				t.Fatalf("Update: %v; want a conflict only if the first attempt took effect", err)
			}
			patched, err := f.client.Patch(ctx, ConfigMaps, f.ns, "one", map[string]any{"data": map[string]any{"a": "b"}}, WriteOptions{})
			f.must(err)
			if !patched.HasLabel("updated") || patched.Text("data", "a") != "b" {
				t.Fatalf("after an update and a patch the object is %v", patched.Content)
			}
			if remaining, err := f.client.Delete(ctx, ConfigMaps, patched, WriteOptions{}); remaining != nil || err != nil {
				t.Fatalf("Delete = %v, %v", remaining, err)
			}
			if len(f.retries) < len(verbs) {
				t.Errorf("reported %d retries, want one for each of %q", len(f.retries), verbs)
			}
		})
	}
}

func TestCreateDoesNotClaimAnotherAppsObject(t *testing.T) {
	f := setUp(t)
	theirs := f.configMap("one")
	theirs.SetLabel(object.LabelApp, "other")
	f.create(ConfigMaps, theirs)
	f.proxy.Add(testcluster.Rule{Fault: testcluster.LostResponse})

	_, err := f.client.Create(t.Context(), ConfigMaps, f.configMap("one"), WriteOptions{})
	want := "Creating resource configmap/one (v1) namespace: " + f.ns + `: API server says: configmaps "one" already exists (reason: AlreadyExists)`
	if !apierrors.IsAlreadyExists(err) || err.Error() != want {
		t.Errorf("Create: %v\nwant    %s", err, want)
	}
}

func TestStalledRequestIsSentAgain(t *testing.T) {
	f := setUp(t)
	f.create(ConfigMaps, f.configMap("one"))
	release := make(chan struct{})
	defer close(release)
	f.proxy.Add(testcluster.Rule{Before: func(testcluster.Call) { <-release }})

	got, err := f.client.Urgent(time.Second).Get(t.Context(), ConfigMaps, f.ns, "one")
	if got == nil || err != nil {
		t.Errorf("Get = %v, %v", got, err)
	}
}

func TestRetriesAreBounded(t *testing.T) {
	f := setUp(t)
	f.proxy.Add(testcluster.Rule{Fault: testcluster.ServerError, Times: testcluster.Always})
	_, err := f.client.Create(t.Context(), ConfigMaps, f.configMap("one"), WriteOptions{})
	if attempts := len(f.calls()); !rejection.IsTransient(err) || attempts < 2 || attempts > 30 {
		t.Errorf("Create gave up after %d requests with %v", attempts, err)
	}
}

func TestUnreachableClusterIsNamed(t *testing.T) {
	f := setUp(t)
	f.proxy.Close()
	_, err := f.client.Get(t.Context(), ConfigMaps, f.ns, "one")
	if _, is := errors.AsType[*UnreachableError](err); !is || !strings.Contains(err.Error(), f.proxy.Access.Server) {
		t.Errorf("Get: %v", err)
	}
}

func TestGateIsAskedBeforeEachAttempt(t *testing.T) {
	f := setUp(t)
	f.proxy.Add(testcluster.Rule{Fault: testcluster.Unavailable})
	closed := errors.New("closed")
	_, err := f.client.Create(t.Context(), ConfigMaps, f.configMap("one"), WriteOptions{Gate: func(context.Context) (Permit, error) {
		if len(f.calls()) > 0 {
			return Permit{}, closed
		}
		return Permit{}, nil
	}})
	if !errors.Is(err, closed) || slices.Contains(f.calls()[1:], "create configmaps") {
		t.Errorf("Create: %v, after %q", err, f.calls())
	}
}

func TestDelete(t *testing.T) {
	f, ctx := setUp(t), t.Context()
	old := f.create(ConfigMaps, f.configMap("one"))
	f.delete(ConfigMaps, old)
	held := f.configMap("one")
	object.Set(held.Content, []any{"example.com/hold"}, "metadata", "finalizers")
	held = f.create(ConfigMaps, held)

	if remaining, err := f.client.Delete(ctx, ConfigMaps, old, WriteOptions{}); remaining != nil || err != nil {
		t.Errorf("deleting an earlier object of the name = %v, %v", remaining, err)
	}
	_, err := f.client.Delete(ctx, ConfigMaps, held, WriteOptions{DryRun: true})
	f.must(err)
	if live, err := f.client.Get(ctx, ConfigMaps, f.ns, "one"); err != nil || live.Terminating() {
		t.Fatalf("the new object was deleted by a dry run or for its predecessor: %v", err)
	}
	if remaining, err := f.client.Delete(ctx, ConfigMaps, held, WriteOptions{}); remaining == nil || err != nil {
		t.Errorf("deleting an object with a finalizer = %v, %v", remaining, err)
	}
	_, err = f.client.Patch(ctx, ConfigMaps, f.ns, "one", map[string]any{"metadata": map[string]any{"finalizers": nil}}, WriteOptions{})
	f.must(err)
}

func TestWritesWarnAndOwnTheirFields(t *testing.T) {
	f := setUp(t)
	var warnings, lines []string
	client := f.newClient(Options{
		OnWarning: func(text string) { warnings = append(warnings, text) },
		Debug:     func(line string) { lines = append(lines, line) },
	})
	cm := f.configMap("one")
	cm.Content["mistyped"] = "canary"
	created, err := client.Create(t.Context(), ConfigMaps, cm, WriteOptions{FieldValidation: "Warn"})
	f.must(err)
	if len(warnings) != 1 || !strings.Contains(warnings[0], "mistyped") {
		t.Errorf("warnings = %q", warnings)
	}
	if len(lines) != 1 || strings.Contains(lines[0], "canary") {
		t.Errorf("debug lines = %q", lines)
	}
	if manager := created.Maps("metadata", "managedFields")[0]["manager"]; manager != FieldManager {
		t.Errorf("manager = %v", manager)
	}
}

func TestNotFoundIsToldApart(t *testing.T) {
	f := setUp(t)
	homeless := f.configMap("one")
	homeless.SetNamespace(f.ns + "-absent")
	if _, err := f.client.Create(t.Context(), ConfigMaps, homeless, WriteOptions{}); !apierrors.IsNotFound(err) || rejection.IsKindNotServed(err) {
		t.Errorf("in a missing namespace: %v", err)
	}
	for _, group := range []string{"", "absent.example.com"} {
		r := Resource{GroupVersionKind: schema.GroupVersionKind{Group: group, Version: "v1", Kind: "Absent"}, Plural: "absents", Namespaced: true}
		if _, err := f.client.Create(t.Context(), r, f.configMap("one"), WriteOptions{}); !rejection.IsKindNotServed(err) {
			t.Errorf("for a missing kind of group %q: %v", group, err)
		}
	}
}

func TestAdmissionFailuresAreToldApart(t *testing.T) {
	const admission = "admissionregistration.k8s.io"
	const rules = "[{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]"
	const scope = "{matchLabels: {kapp.k14s.io/app: $NS}}"
	install := func(f *fixture, kind, rest string) {
		r, err := f.admin.Resource(f.Context(), schema.GroupVersionKind{Group: admission, Version: "v1", Kind: kind})
		f.must(err)
		f.create(r, f.parse("{apiVersion: "+admission+"/v1, kind: "+kind+", metadata: {name: $NS}, "+rest+"}"))
	}
	refusal := func(f *fixture) (err error) {
		f.eventually("the server refuses", func() bool {
			_, err = f.client.Create(f.Context(), ConfigMaps, f.configMap("one"), WriteOptions{DryRun: true})
			return err != nil
		})
		return err
	}
	t.Parallel()

	t.Run("policy", func(t *testing.T) {
		f := setUp(t)
		install(f, "ValidatingAdmissionPolicy", "spec: {validations: [{expression: 'false'}], matchConstraints: {objectSelector: "+scope+", resourceRules: "+rules+"}}")
		install(f, "ValidatingAdmissionPolicyBinding", "spec: {policyName: $NS, validationActions: [Deny]}")
		if err := refusal(f); !apierrors.IsInvalid(err) || !rejection.IsAdmissionDenial(err) || rejection.IsTransient(err) {
			t.Errorf("misjudged: %v", err)
		}
	})
	t.Run("webhook that is away", func(t *testing.T) {
		f := setUp(t)
		install(f, "ValidatingWebhookConfiguration", "webhooks: [{name: away.example.com, sideEffects: None, admissionReviewVersions: [v1], objectSelector: "+scope+
			", rules: "+rules+", clientConfig: {service: {namespace: $NS, name: absent}}}]")
		if err := refusal(f); !rejection.IsWebhookUnreachable(err) || rejection.IsAdmissionDenial(err) || len(f.retries) > 0 {
			t.Errorf("misjudged, or retried %d times unasked: %v", len(f.retries), err)
		}
		ctx, stop := context.WithCancelCause(t.Context())
		_, err := f.client.Create(ctx, ConfigMaps, f.configMap("one"), WriteOptions{AwaitWebhook: true, OnRetry: stop})
		if retried := context.Cause(ctx); err == nil || !rejection.IsWebhookUnreachable(retried) {
			t.Errorf("retried %v, and ended with %v", retried, err)
		}
	})
}
