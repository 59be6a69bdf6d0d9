//go:build unix

package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestRenamedWorkloadTakesOverAHostPort(t *testing.T) {
	e := New(t)
	port := 10000 + rand.IntN(8000)
	workload := func(kind, name, protocol string) string {
		return strings.NewReplacer("Deployment", kind,
			"name: main", fmt.Sprintf("name: main, ports: [{containerPort: 80, hostPort: %d, protocol: %s}]", port, protocol),
		).Replace(deploymentYAML(name, "agent"))
	}
	e.Deploy(workload("DaemonSet", "a", "TCP")).Run().Exits(0)
	e.Deploy(workload("DaemonSet", "b", "TCP")).Run().Exits(0).InOrder("ok: delete daemonset/a", "create daemonset/b")
	e.Deploy(workload("Deployment", "c", "TCP")).Run().Exits(0).InOrder("ok: delete daemonset/b", "create deployment/c")

	// The old one stays if the new one is invalid, cannot be written yet, or can run beside it.
	e.Deploy(withSpec("minReadySeconds: -1", workload("DaemonSet", "d", "TCP"))).Run().Exits(1).Contains("minReadySeconds")
	e.Deploy(documents(jobYAML("migrate", "hold", inGroup("migrations")),
		strings.Replace(workload("DaemonSet", "d", "TCP"), "metadata:\n", "metadata:\n  annotations: {kapp.k14s.io/change-rule: upsert after upserting migrations}\n", 1),
	), "--wait-timeout=1s").Run().Exits(1)
	e.Deploy(workload("DaemonSet", "d", "UDP")).Run().Exits(0).InOrder("ok: reconcile daemonset/d", "delete deployment/c")
	e.Kapp("delete", "-a", "app", "-y")
}
