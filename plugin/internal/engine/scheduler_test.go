package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/objecttest"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func TestOrder(t *testing.T) {
	const noWait = "~/disable-wait: ''"
	scenario(t, "a write starts when the last wait before it ends", func(f *fixture) {
		p := f.plan(job("migrate", inGroup("db")), job("web", after("db"), noWait), job("slow"))
		f.endJob("migrate", "Complete", time.Second)
		f.endJob("slow", "Complete", time.Minute)
		time.AfterFunc(time.Second/2, func() { f.Writes() })
		time.AfterFunc(2*time.Second, func() { f.wantWrites("POST jobs/web") })
		f.run(p, "", Succeeded, Succeeded, Succeeded)
	})
	scenario(t, "an unchanged object passes order on", func(f *fixture) {
		middle := configMap("b", "1", inGroup("second"), after("first"))
		f.given(configMap("a", "1", inGroup("first")), middle)
		f.run(f.plan(configMap("c", "1", after("second")), middle, configMap("a", "2", inGroup("first"))), "", Succeeded, Succeeded, Succeeded)
		f.wantWrites("PUT configmaps/a", "POST configmaps/c")
	})
	scenario(t, "an edge may follow a wait, or only a write", func(f *fixture) {
		f.opts.Edges = []Edge{{Action{2, Await}, Action{0, Write}}, {Action{2, Write}, Action{1, Write}}}
		p := f.plan(job("late", noWait), job("early", noWait), job("slow"))
		time.AfterFunc(time.Second, func() { f.wantWrites("POST jobs/slow", "POST jobs/early") })
		f.endJob("slow", "Complete", time.Minute)
		f.run(p, "", Succeeded, Succeeded, Succeeded)
		f.wantWrites("POST jobs/late")
	})
	scenario(t, "events come in order", func(f *fixture) {
		f.given(configMap("a", "1"))
		var got []string
		for _, event := range f.events {
			got = append(got, fmt.Sprintf("%T", event))
		}
		want := []string{"engine.Started", "engine.Released", "engine.Applied", "engine.Observed", "engine.Finished"}
		if !slices.Equal(got, want) || !slices.IsSortedFunc(f.events, func(a, b Event) int { return a.Time().Compare(b.Time()) }) {
			f.Errorf("the events are %q", got)
		}
	})
	scenario(t, "no more writes are in flight than allowed", func(f *fixture) {
		f.opts.Concurrency = 2
		p := f.plan(configMap("a", "1"), configMap("b", "1"), configMap("c", "1"))
		f.refuse("POST configmaps/a", nil, func() bool { time.Sleep(time.Minute); return false })
		f.opts.Gate = func(context.Context) (kube.Permit, error) { time.Sleep(time.Second); return kube.Permit{}, nil }
		time.AfterFunc(1500*time.Millisecond, func() { f.wantWrites("POST configmaps/b") })
		f.run(p, "", Succeeded, Succeeded, Succeeded)
	})
}

func TestFailure(t *testing.T) {
	manifests := []string{configMap("a", "1", inGroup("first")), configMap("b", "1", after("first")), configMap("c", "1")}
	scenario(t, "a refused write stops the run", func(f *fixture) {
		f.opts.Concurrency = 1
		p := f.plan(manifests[0], manifests[1])
		f.refuse("POST configmaps/a", forbidden("no"), always)
		f.run(p, "create configmap/a (v1) namespace: shop: Creating resource", WriteFailed, NotStarted)
	})
	scenario(t, "or only what follows it", func(f *fixture) {
		f.opts.ExitOnApplyError = false
		p := f.plan(manifests...)
		f.opts.Known = map[*plan.Change]Response{p.Changes[0]: {Err: errors.New("refused before")}}
		f.run(p, "refused before", WriteFailed, NotStarted, Succeeded)
		f.wantWrites("POST configmaps/c")
	})
	scenario(t, "a failed object ends the other waits", func(f *fixture) {
		f.endJob("a", "Failed", time.Second)
		result := f.run(f.plan(job("a", inGroup("first")), job("b", after("first")), job("c")), "Finished unsuccessfully", Failed, NotStarted, Unfinished)
		if left := result.With(Unfinished); len(left) != 1 || left[0].Object.Name() != "c" {
			f.Errorf("unfinished: %v", left)
		}
	})
	scenario(t, "or every failure is listed", func(f *fixture) {
		f.opts.ExitOnWaitError = false
		f.endJob("a", "Failed", time.Second)
		f.endJob("b", "Failed", time.Minute)
		f.run(f.plan(job("a"), job("b")), "), waiting on reconcile job/b", Failed, Failed)
	})
	scenario(t, "the timeout runs from the last change that finished", func(f *fixture) {
		f.endJob("a", "Complete", 4*time.Minute)
		f.endJob("b", "Complete", 8*time.Minute)
		f.run(f.plan(job("a"), job("b"), job("c")), "Timed out waiting after 5m0s for resources: [job/c", Succeeded, Succeeded, Unfinished)
	})
	scenario(t, "one object may have a timeout of its own", func(f *fixture) {
		f.opts.ResourceTimeout = time.Minute
		f.run(f.plan(job("a")), "Resource timed out waiting after 1m0s", Unfinished)
	})
	scenario(t, "a run that leaves a change undone is no success", func(f *fixture) {
		f.opts.Gate = func(context.Context) (kube.Permit, error) { return kube.Permit{}, context.Canceled }
		f.run(f.plan(manifests...), "Stopped without finishing resources", NotStarted, NotStarted, NotStarted)
	})
	scenario(t, "no write starts after a signal", func(f *fixture) {
		f.opts.Concurrency = 1
		p := f.plan(manifests...)
		ctx, interrupt := context.WithCancel(f.Context())
		f.refuse("POST configmaps/a", nil, func() bool { interrupt(); return false })
		result, err := f.runUntil(ctx, p)
		f.wantError(err, "context canceled")
		f.wantStatuses(result, Succeeded, NotStarted, NotStarted)
		f.wantWrites("POST configmaps/a")
	})
}

func TestWaiting(t *testing.T) {
	scenario(t, "a deletion is over once its finalizers are", func(f *fixture) {
		f.given(configMap("a", "1"))
		a := key(object.ConfigMap, "a")
		f.edit(a, []any{"example.com/hold"}, "metadata", "finalizers")
		f.run(f.plan(), "Timed out", Unfinished)
		time.AfterFunc(time.Minute, func() { f.edit(a, nil, "metadata", "finalizers") })
		f.run(f.plan(), "", Succeeded)
	})
	scenario(t, "an object that is deleted meanwhile is an error", func(f *fixture) {
		time.AfterFunc(time.Second, func() { f.remove(key(object.Job, "a")) })
		f.run(f.plan(job("a")), "Resource was deleted before it was done", Unfinished)
	})
	scenario(t, "an object that something else creates", func(f *fixture) {
		p := f.plan(configMap("a", "1", "~/exists: ''"))
		f.run(p, "Timed out waiting after 2m0s: Last error: exists configmap/a", WriteFailed)
		time.AfterFunc(time.Minute, func() { f.Put(objecttest.Parse(f, configMap("a", "1"))) })
		f.run(p, "", Succeeded)
	})
	scenario(t, "the same, for a user who may not list it", func(f *fixture) {
		p := f.plan(configMap("a", "1", "~/exists: ''"))
		f.refuse("GET configmaps/", forbidden("cannot list"), always)
		time.AfterFunc(time.Minute, func() { f.Put(objecttest.Parse(f, configMap("a", "1"))) })
		f.run(p, "", Succeeded)
	})
	scenario(t, "the pods of a slow workload are shown", func(f *fixture) {
		p := f.plan(job("a"))
		pod := objecttest.Parse(f, manifest("v1", "Pod", "a-1", "status: {phase: Pending}", nil))
		object.Set(pod.Content, p.Changes[0].Write.Map("metadata", "labels"), "metadata", "labels")
		time.AfterFunc(time.Second, func() { f.Put(pod) })
		f.endJob("a", "Complete", time.Minute)
		f.run(p, "", Succeeded)
		if !slices.ContainsFunc(f.events, func(event Event) bool {
			observed, _ := event.(Observed)
			return len(observed.Children) == 1 && observed.Children[0].Object.Name() == "a-1"
		}) {
			f.Error("no event shows the pod")
		}
	})
}
