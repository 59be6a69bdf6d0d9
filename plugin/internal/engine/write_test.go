package engine

import (
	"context"
	"testing"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/objecttest"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

var keyOfA = key(object.ConfigMap, "a")

func TestConflicts(t *testing.T) {
	const orphan = "~/delete-strategy: orphan"
	label := func(key, value string) func(*fixture) {
		return func(f *fixture) { f.edit(keyOfA, value, "metadata", "labels", key) }
	}
	for name, c := range map[string]struct {
		before, after []string
		meanwhile     func(*fixture)
		wantErr       string
		wantWrites    []string
	}{
		"an update keeps what it does not set": {
			before: []string{configMap("a", "1")}, after: []string{configMap("a", "2")}, meanwhile: label("team", "x"),
			wantWrites: []string{"PUT configmaps/a"},
		},
		"an update of a field that has moved": {
			before: []string{configMap("a", "1")}, after: []string{configMap("a", "2")},
			meanwhile: func(f *fixture) { f.edit(keyOfA, "3", "data", "value") },
			wantErr:   "resource conflict (approved diff no longer matches)",
		},
		"an update of an object that has gone": {
			before: []string{configMap("a", "1")}, after: []string{configMap("a", "2")}, meanwhile: func(f *fixture) { f.remove(keyOfA) },
			wantErr: "update configmap/a (v1) namespace: shop: Updating resource",
		},
		"a deletion of a busy object": {
			before: []string{configMap("a", "1")}, meanwhile: label("team", "x"), wantWrites: []string{"DELETE configmaps/a"},
		},
		"a deletion of an object that another app has taken": {
			before: []string{configMap("a", "1")}, meanwhile: label(object.LabelApp, "2"), wantErr: `went from "1" to "2" after planning`,
		},
		"orphaning a busy object": {
			before: []string{configMap("a", "1", orphan)}, meanwhile: label("team", "x"), wantWrites: []string{"PATCH configmaps/a"},
		},
		"orphaning an object that another app has taken": {
			before: []string{configMap("a", "1", orphan)}, meanwhile: label(object.LabelApp, "2"),
		},
		"a create that finds its name taken": {
			after: []string{configMap("a", "2")}, meanwhile: func(f *fixture) { f.Put(objecttest.Parse(f, configMap("a", "1"))) },
			wantErr: "already exists",
		},
		"the same, with a fallback": {
			after:     []string{configMap("a", "2", "~/create-strategy: fallback-on-update")},
			meanwhile: func(f *fixture) { f.Put(objecttest.Parse(f, configMap("a", "1"))) }, wantWrites: []string{"PUT configmaps/a"},
		},
		"a fallback that never wins reports the last conflict": {
			after: []string{configMap("a", "2", "~/create-strategy: fallback-on-update")},
			meanwhile: func(f *fixture) {
				f.Put(objecttest.Parse(f, configMap("a", "1")))
				f.refuse("PUT configmaps/a", nil, func() bool { label("team", "x")(f); return true })
			},
			wantErr: "(tried multiple times): Updating resource",
		},
	} {
		scenario(t, name, func(f *fixture) {
			f.given(c.before...)
			p := f.plan(c.after...)
			c.meanwhile(f)
			_, err := f.runUntil(f.Context(), p)
			f.wantError(err, c.wantErr)
			f.wantWrites(c.wantWrites...)
		})
	}
}

func TestRetries(t *testing.T) {
	scenario(t, "a blocked write leaves its slot to the write that unblocks it", func(f *fixture) {
		f.opts.Concurrency = 1
		p := f.plan(configMap("a", "1"), configMap("webhook", "1"))
		f.refuse("POST configmaps/a", webhookAway(), func() bool { return f.Get(key(object.ConfigMap, "webhook")) == nil })
		f.run(p, "", Succeeded, Succeeded)
	})
	scenario(t, "and gives up in the end", func(f *fixture) {
		f.refuse("POST configmaps/a", webhookAway(), always)
		f.run(f.plan(configMap("a", "1")), "Timed out waiting after 2m0s: Last error: create configmap/a", WriteFailed)
	})
	scenario(t, "a refusal is final unless an earlier write may cure it", func(f *fixture) {
		f.refuse("POST configmaps/a", forbidden("no role"), during(time.Second))
		f.run(f.plan(configMap("a", "1")), "no role", WriteFailed)
		f.run(f.plan(configMap("a", "1", after("roles")), configMap("role", "1", inGroup("roles"))), "", Succeeded, Succeeded)
	})
	scenario(t, "a write waits for the update that gives up what it takes", func(f *fixture) {
		f.given(configMap("b", "host"))
		f.refuse("POST configmaps/a", forbidden(`admission webhook "hosts" denied the request`), during(10*time.Second))
		f.run(f.plan(configMap("a", "host"), configMap("b", "other")), "", Succeeded, Succeeded)
	})
	scenario(t, "a full quota is given room", func(f *fixture) {
		full := true
		f.opts.MakeRoom = func(context.Context, object.Key, error) bool { full = false; return true }
		f.refuse("POST configmaps/a", forbidden("exceeded quota: small"), func() bool { return full })
		f.run(f.plan(configMap("a", "1")), "", Succeeded)
	})
	scenario(t, "a create ahead of the run is not sent twice", func(f *fixture) {
		p := f.plan(configMap("a", "1"))
		created, err := CreateAhead(f.Context(), p.Plan, 0, p.cluster, f.opts, func(Event) {})
		f.opts.Known = map[*plan.Change]Response{p.Changes[0]: {created, err}}
		f.run(p, "", Succeeded)
		f.wantWrites("POST configmaps/a")
	})
}

func TestReplacing(t *testing.T) {
	replacing := func(f *fixture, strategy string) prepared {
		f.given(configMap("a", "1"))
		return f.plan(configMap("a", "2", "~/update-strategy: '"+strategy+"'"))
	}
	scenario(t, "an immutable field is named", func(f *fixture) {
		f.refuse("PUT configmaps/a", immutable(), always)
		f.run(replacing(f, ""), "the update changes data.value; to delete the object and create it again", WriteFailed)
	})
	scenario(t, "the fallback replaces what the server calls invalid", func(f *fixture) {
		f.refuse("PUT configmaps/a", immutable(), always)
		f.run(replacing(f, "fallback-on-replace"), "", Succeeded)
		f.wantWrites("DELETE configmaps/a", "POST configmaps/a")
	})
	scenario(t, "nothing is deleted that could not be created", func(f *fixture) {
		p := replacing(f, "always-replace")
		f.refuse("POST configmaps/a", forbidden("no"), always)
		f.run(p, "forbidden", WriteFailed)
		f.wantWrites()
	})
	scenario(t, "a quota that counts only the old object is no obstacle", func(f *fixture) {
		p := replacing(f, "always-replace")
		f.refuse("POST configmaps/a", forbidden("exceeded quota: small"), during(10*time.Second))
		f.run(p, "", Succeeded)
	})
	scenario(t, "a signal does not stop a replacement half way", func(f *fixture) {
		p := replacing(f, "always-replace")
		ctx, interrupt := context.WithCancel(f.Context())
		f.refuse("DELETE configmaps/a", nil, func() bool { interrupt(); return false })
		_, err := f.runUntil(ctx, p)
		f.wantError(err, "")
		f.wantWrites("DELETE configmaps/a", "POST configmaps/a")
	})
	scenario(t, "an object that is lost is reported, even after a signal", func(f *fixture) {
		p := replacing(f, "always-replace")
		f.edit(keyOfA, []any{"example.com/hold"}, "metadata", "finalizers")
		ctx, interrupt := context.WithTimeout(f.Context(), time.Second)
		defer interrupt()
		_, err := f.runUntil(ctx, p)
		f.wantError(err, "the old object was deleted; deploy again to create it")
	})
}

func TestWithoutAddressesOf(t *testing.T) {
	service := func(spec string) *object.Object {
		return objecttest.Parse(t, manifest("v1", "Service", "a", "spec: {type: NodePort, "+spec+"}", nil))
	}
	got := WithoutAddressesOf(service("clusterIP: 10.0.0.1, ports: [{nodePort: 30001}]"), service("clusterIP: 10.0.0.1, ports: [{nodePort: 30001}, {nodePort: 30002}]"))
	if want := service("ports: [{}, {nodePort: 30002}]"); !object.Equal(got.Content, want.Content) {
		t.Errorf("got %v", got.Content)
	}
}
