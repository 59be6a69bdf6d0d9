package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/hook"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

func ofKind(kind, name, annotations string) string {
	version := "v1"
	if kind == "Job" {
		version = "batch/v1"
	}
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s, namespace: shop, annotations: {%s}}}", version, kind, name, annotations)
}

func endJob(job *object.Object, condition string) {
	object.Set(job.Content, []any{map[string]any{"type": condition, "status": "True"}}, "status", "conditions")
}

func withHooks(t *testing.T, mode hook.Mode, action hook.Action, texts []string, members []*object.Object) Input {
	t.Helper()
	ordinary, hooks, findings := hook.Split(parse(t, texts...), mode)
	if len(findings) > 0 {
		t.Fatal(findings)
	}
	in := input(ordinary, members)
	in.Hooks = Hooks{Mode: mode, All: hooks, Action: action, Run: record.HookRun{ID: "run"}}
	if action == hook.Delete {
		in.Manifests, in.Pruning, in.Hooks.Due = nil, PruneAll, true
	}
	return in
}

func mustBuild(t *testing.T, in Input) *Plan {
	t.Helper()
	p, findings := Build(in)
	if err := findings.Err(); err != nil {
		t.Fatal(err)
	}
	return p
}

// leftBy returns the members after an install in which no policy removes a hook.
func leftBy(t *testing.T, mode hook.Mode, texts []string) []*object.Object {
	t.Helper()
	in := withHooks(t, mode, hook.Install, texts, nil)
	in.Hooks.Due = true
	return stored(&Plan{Changes: mustBuild(t, in).Changes})
}

// hookRows is rows with the events, in the order of the graph. Of the changes that may start, the last listed goes first, so that a missing edge shows.
func hookRows(p *Plan) (lines []string) {
	walk := p.Graph.Walk()
	for open := walk.Start(); len(open) > 0; {
		node := open[len(open)-1]
		open = append(open[:len(open)-1], walk.Done(node)...)
		for _, row := range rows(&Plan{Changes: p.Changes[node : node+1]}) {
			lines = append(lines, strings.TrimSpace(string(p.Changes[node].Event())+" "+row))
		}
	}
	return lines
}

func wantRows(t *testing.T, p *Plan, want ...string) {
	t.Helper()
	if difference := cmp.Diff(want, hookRows(p)); difference != "" {
		t.Error(difference)
	}
}

func TestHooks(t *testing.T) {
	const (
		pre       = "~/hook: 'pre-install,pre-upgrade'"
		succeeded = ", ~/hook-delete-policy: hook-succeeded"
		argo      = "argocd.argoproj.io/"
	)
	app, changed, migrate := configMap("app", "1", ""), configMap("app", "2", ""), ofKind("Job", "migrate", pre)
	everyEvent := []string{app}
	for _, event := range []string{"pre-install", "post-install", "pre-upgrade", "post-upgrade", "pre-rollback", "post-rollback", "test", "failure"} {
		everyEvent = append(everyEvent, ofKind("Job", event, "~/hook: "+event))
	}
	leftovers := []string{app, migrate, ofKind("Secret", "key", pre), ofKind("PersistentVolumeClaim", "disk", pre)}
	waves := []string{configMap("low", "1", argo+"sync-wave: '-1'"), configMap("high", "1", argo+"sync-wave: '2'"), app}
	for name, c := range map[string]struct {
		mode               hook.Mode
		action             hook.Action
		due                bool
		earlier, manifests []string
		want               []string
	}{
		"an install": {
			action: hook.Install, manifests: everyEvent,
			want: []string{"pre-install create pre-install", "create app", "post-install create post-install"},
		},
		"a rollback": {
			action: hook.Rollback, earlier: []string{changed}, manifests: everyEvent,
			want: []string{"pre-rollback create pre-rollback", "update app", "post-rollback create post-rollback"},
		},
		"a test":           {action: hook.Test, due: true, earlier: []string{app}, manifests: everyEvent, want: []string{"test create test"}},
		"skipped hooks":    {earlier: []string{changed, migrate}, manifests: []string{app, migrate}, want: []string{"update app"}},
		"nothing changes":  {action: hook.Upgrade, earlier: []string{app, migrate}, manifests: []string{app, migrate}},
		"but they are due": {action: hook.Upgrade, due: true, earlier: []string{app}, manifests: []string{app, migrate}, want: []string{"pre-upgrade create migrate"}},
		"post- hooks follow pruning": {
			action: hook.Upgrade, earlier: []string{app, configMap("old", "1", "")}, manifests: everyEvent,
			want: []string{"pre-upgrade create pre-upgrade", "delete old", "post-upgrade create post-upgrade"},
		},
		"hook-succeeded waits for the event, and goes in reverse": {
			action: hook.Install, manifests: []string{app, ofKind("Job", "b", pre+succeeded), ofKind("Job", "c", pre), ofKind("ServiceAccount", "a", pre+succeeded)},
			want: []string{"pre-install create a", "pre-install create b", "pre-install create c", "pre-install delete b", "pre-install delete a", "create app"},
		},
		"a Job is always replaced, and another kind only under before-hook-creation": {
			action: hook.Upgrade, due: true, earlier: []string{configMap("a", "1", pre), configMap("b", "1", pre), migrate},
			manifests: []string{configMap("a", "2", pre), configMap("b", "2", pre+", ~/hook-delete-policy: hook-failed"), ofKind("Job", "migrate", pre+", ~/hook-delete-policy: hook-failed")},
			want:      []string{"pre-upgrade update a always-replace", "pre-upgrade update b", "pre-upgrade update migrate always-replace"},
		},
		"no policy removes data, or what asks to be kept": {
			action: hook.Upgrade, due: true, earlier: []string{ofKind("PersistentVolumeClaim", "disk", pre), configMap("kept", "1", pre)},
			manifests: []string{
				ofKind("PersistentVolumeClaim", "disk", pre+", ~/hook-delete-policy: 'before-hook-creation,hook-succeeded'"),
				configMap("kept", "2", pre+", ~/hook-delete-policy: 'before-hook-creation,hook-succeeded', helm.sh/resource-policy: keep"),
			},
			want: []string{"pre-upgrade update disk", "pre-upgrade update kept"},
		},
		"an object that is a hook too is updated in place": {
			action: hook.Install, manifests: []string{app, configMap("app", "0", pre+succeeded)},
			want: []string{"pre-install create app", "update app"},
		},
		"of dropped hooks only Jobs and Pods are pruned": {action: hook.Upgrade, earlier: leftovers, manifests: []string{app}, want: []string{"delete migrate"}},
		"a delete, with what hooks may need last": {
			action: hook.Delete, earlier: []string{app, ofKind("ServiceAccount", "account", pre)},
			manifests: []string{ofKind("Job", "first", "~/hook: pre-delete"), ofKind("Job", "last", "~/hook: post-delete")},
			want:      []string{"pre-delete create first", "pre-delete delete first", "delete app", "post-delete create last", "post-delete delete last", "delete account"},
		},
		"a delete lets go of its own hook's Secret": {
			action: hook.Delete, earlier: []string{app}, manifests: []string{ofKind("Secret", "key", "~/hook: pre-delete")},
			want: []string{"pre-delete create key", "delete app", "pre-delete delete key orphan"},
		},
		"waves go up, with Sync hooks among them": {
			mode: hook.Argo, action: hook.Install, manifests: append([]string{ofKind("Job", "sync", argo+"hook: Sync, "+argo+"sync-wave: '1'")}, waves...),
			want: []string{"create low", "create app", "sync create sync", "create high"},
		},
		"waves are pruned downwards": {mode: hook.Argo, action: hook.Upgrade, earlier: waves, want: []string{"delete high", "delete app", "delete low"}},
		"HookSucceeded waits for the whole deploy": {
			mode: hook.Argo, action: hook.Install,
			manifests: []string{app, ofKind("Job", "a", argo+"hook: PreSync, "+argo+"hook-delete-policy: HookSucceeded"), ofKind("Job", "b", argo+"hook: PostSync")},
			want:      []string{"pre-install create a", "create app", "post-install create b", "pre-install delete a"},
		},
		"Prune=false":              {mode: hook.Argo, action: hook.Upgrade, earlier: []string{configMap("a", "1", argo+"sync-options: 'Validate=false,Prune=false'")}},
		"Prune=false without Argo": {mode: hook.Helm, action: hook.Upgrade, earlier: []string{configMap("a", "1", argo+"sync-options: Prune=false")}, want: []string{"delete a"}},
		"Delete=false":             {mode: hook.Argo, action: hook.Delete, earlier: []string{configMap("a", "1", argo+"sync-options: Delete=false")}, want: []string{"delete a orphan"}},
	} {
		t.Run(name, func(t *testing.T) {
			in := withHooks(t, c.mode, c.action, c.manifests, leftBy(t, c.mode, c.earlier))
			in.Hooks.Due = in.Hooks.Due || c.due
			wantRows(t, mustBuild(t, in), c.want...)
		})
	}
	t.Run("a delete leaves and names Secrets and data", func(t *testing.T) {
		p := mustBuild(t, withHooks(t, "", hook.Delete, nil, leftBy(t, "", leftovers)))
		want := []string{"delete app", "delete disk orphan", "delete key orphan", "delete migrate"}
		if got := slices.Sorted(slices.Values(rows(p))); !slices.Equal(got, want) || !strings.Contains(fmt.Sprint(p.Notes), "secret/key") {
			t.Errorf("got %q, with the notes %q", got, p.Notes)
		}
	})
}

func TestOnlyRunsAreAwaitedEvenWithoutWait(t *testing.T) {
	in := withHooks(t, "", hook.Install, []string{ofKind("Job", "a", "~/hook: pre-install"), ofKind("Pod", "b", "~/hook: pre-install"), ofKind("Service", "c", "~/hook: pre-install")}, nil)
	in.Wait, in.Hooks.Due = false, true
	if _, waits := mustBuild(t, in).Counts(); waits != "2 reconcile, 0 delete, 1 noop" {
		t.Error(waits)
	}
}

func TestAfterFailure(t *testing.T) {
	job := func(name, policy string) string {
		return ofKind("Job", name, "~/hook: pre-install, ~/hook-delete-policy: "+policy)
	}
	p := mustBuild(t, withHooks(t, "", hook.Install, []string{
		configMap("app", "1", ""), ofKind("Job", "alert", "~/hook: failure"),
		job("a", "hook-succeeded"), job("b", "hook-failed"), job("c", "hook-succeeded"), job("d", "hook-failed"),
	}, nil))
	for failed, want := range map[string][]string{
		"":  {"create alert"},
		"a": {"create alert"},
		"b": {"create alert", "delete a", "delete b"},
		"c": {"create alert", "delete a"},
		"d": {"create alert", "delete a", "delete c", "delete d"},
	} {
		after := p.AfterFailure(slices.DeleteFunc(slices.Clone(p.Changes), func(c *Change) bool { return c.Op != Create || c.Desired.Name() != failed }))
		if got := slices.Sorted(slices.Values(rows(after))); !slices.Equal(got, want) {
			t.Errorf("after %q: got %q, want %q", failed, got, want)
		}
	}
}
