//go:build unix

package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/plugin/bench/workload"
)

// wantNothingLeft fails the test unless the namespace holds only what the cluster puts in each.
func wantNothingLeft(t *testing.T, e *Env) {
	t.Helper()
	left := slices.DeleteFunc(e.Names("all,configmaps,secrets,serviceaccounts,roles,rolebindings,networkpolicies,endpointslices"), func(name string) bool {
		return strings.HasSuffix(name, "kube-root-ca.crt") || strings.HasSuffix(name, "default")
	})
	if len(left) > 0 {
		t.Errorf("delete left %v", left)
	}
}

func TestReleaseLifecycle(t *testing.T) {
	e := New(t)
	e.Deploy(workload.Release(1).YAML()).Run().Exits(0).
		InOrder("ok: reconcile job/migrate-1", "create deployment/web", "ok: reconcile deployment/web", "create job/smoke-1")
	e.Mark()
	e.Deploy(workload.Release(1).YAML()).Run().Exits(0)
	e.WantWrites()

	e.Deploy(workload.Release(2).YAML()).Run().Exits(0).InOrder("ok: reconcile job/smoke-2", "delete job/")
	if jobs := instances(e, "jobs"); !slices.Equal(jobs, []string{"migrate-2", "smoke-2"}) {
		t.Errorf("the upgrade left the Jobs %v", jobs)
	}
	e.Kapp("delete", "-a", "app", "-y")
	wantNothingLeft(t, e)
}

func TestRequestsDoNotGrowWithAnUnchangedApp(t *testing.T) {
	e := New(t)
	const size = 200
	e.Deploy(workload.Wide(size, 1).YAML()).Run().Exits(0)
	if writes, reads := len(e.Writes().With("/svc-")), len(e.Requests())-len(e.Writes()); writes != size || reads > size/4 {
		t.Errorf("creating %d objects took %d writes and %d other requests", size, writes, reads)
	}

	e.Mark()
	e.Deploy(workload.Wide(size, 1).YAML()).Run().Exits(0)
	e.WantWrites()
	if requests := e.Requests(); len(requests) > 20 {
		t.Errorf("an unchanged deploy made %v", requests.Strings())
	}

	e.Mark()
	e.Deploy(workload.Wide(size, 2).YAML()).Run().Exits(0)
	if writes := e.Writes().With("/svc-").Strings(); !slices.Equal(writes, []string{"update configmaps/svc-0"}) {
		t.Errorf("changing one object took %v", writes)
	}
	e.Kapp("delete", "-a", "app", "-y")
	wantNothingLeft(t, e)
}
