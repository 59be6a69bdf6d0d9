//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
)

// stuckWorkload is a workload named web in the group "first". Its pods have the given spec.
func stuckWorkload(kind, podSpec string) string {
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: %s
metadata:
  name: web
  annotations: {kapp.k14s.io/change-group: first}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {%s}
---
apiVersion: v1
kind: Service
metadata:
  name: later
  annotations: {kapp.k14s.io/change-rule: upsert after upserting first}
spec: {ports: [{port: 80}]}
`, kind, podSpec)
}

// timeOutOn deploys until the wait times out with the cause in its error. A busy
// cluster may not have got that far by then, so it tries again.
func timeOutOn(e *Env, manifest, cause string, flags ...string) (r Result) {
	e.T.Helper()
	if !eventually(func() bool {
		r = e.Deploy(manifest, append(flags, "--wait-timeout=2s")...).Run().Exits(1)
		return strings.Contains(r.Stderr, cause)
	}) {
		e.T.Fatalf("the error never held %q:\n%s", cause, r.Output)
	}
	return r
}

func TestRootCauseOfATimeout(t *testing.T) {
	t.Parallel()
	const (
		quota = `{apiVersion: v1, kind: ResourceQuota, metadata: {name: none}, spec: {hard: {pods: "0"}}}`
		claim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
  spec: {storageClassName: missing, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
	)
	for name, c := range map[string]struct{ kind, before, podSpec, cause, pattern string }{
		"crash loop": {"Deployment", "", `containers: [{name: main, image: crash}]`, "| main exited with code 1",
			`^  pod/web-\S+: container main is in CrashLoopBackOff: it exited with code 1 \(Error\), and has restarted 6 times$`},
		"crashing init container": {"StatefulSet", "", `initContainers: [{name: setup, image: crash}], containers: [{name: main, image: ok}]`,
			"| setup exited with code 1", `^  pod/web-0: container setup is in CrashLoopBackOff`},
		"missing image": {"DaemonSet", "", `containers: [{name: main, image: missing}]`, "Event Failed: ",
			`^  pod/web-\S+: container main cannot start: ImagePullBackOff: Back-off pulling image "missing"$`},
		"never ready": {"Deployment", "", `containers: [{name: main, image: unready}]`, "| main started",
			`^  pod/web-\S+: container main is running, but not ready$`},
		"unschedulable": {"Deployment", "", `nodeSelector: {disk: none}, containers: [{name: main, image: ok}]`, "Unschedulable",
			`^  pod/web-\S+: Unschedulable: 0/1 nodes are available: .*selector`},
		"quota": {"Deployment", quota, `containers: [{name: main, image: ok}]`, "cannot create pods",
			`^  replicaset/web-\S+ cannot create pods: FailedCreate: .*exceeded quota: none`},
		"quota of a StatefulSet": {"StatefulSet", quota, `containers: [{name: main, image: ok}]`, "cannot create pods",
			`^  statefulset/web cannot create pods: FailedCreate: .*exceeded quota: none`},
		"unbound claim": {"Deployment", claim, `volumes: [{name: data, persistentVolumeClaim: {claimName: data}}], containers: [{name: main, image: ok}]`,
			"Event ProvisioningFailed", `^    persistentvolumeclaim/data is not bound \(storage class missing\)$`},
	} {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			if c.before != "" {
				e.Apply(c.before)
			}
			if c.before == quota {
				e.Eventually("the quota is counted", func() bool { return e.Field("resourcequota/none", ".status.used.pods") == "0" })
			}
			timeOutOn(e, stuckWorkload(c.kind, c.podSpec), c.cause).
				Contains("Timed out waiting after 2s", "Root cause for "+strings.ToLower(c.kind)+"/web (apps/v1) namespace: $NS:").
				Matches(c.pattern).
				Contains("create service/later (v1) namespace: $NS (waits for " + strings.ToLower(c.kind) + "/web)")
		})
	}
}

const failingMigration = `
apiVersion: v1
kind: Secret
metadata: {name: db}
stringData: {password: correct-horse-battery}
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  backoffLimit: 0
  template:
    metadata:
      annotations:
        testcluster/log: "too early\n2\n3\n4\n5\n6\n7\n8\nlogin with correct-horse-battery\n\e[2Jcleared\rover\nLONG\n"
    spec: {restartPolicy: Never, containers: [{name: main, image: fail}]}
`

func TestRootCauseShowsTheLogSafely(t *testing.T) {
	e := New(t)
	manifest := strings.Replace(failingMigration, "LONG", strings.Repeat("x", 5000), 1)
	e.Deploy(manifest).Run().Exits(1).
		Contains("Finished unsuccessfully", "container main exited with code 1 (Error)", "| login with <redacted>", `| \x1b[2Jcleared\x0dover`, "xxx...").
		Lacks("too early", "correct-horse", "\x1b", "\r", strings.Repeat("x", 1000))
	e.Deploy(manifest, "--json").Run().Exits(1).Contains("Root cause for job/migrate").Lacks("correct-horse", "\x1b")
	e.Deploy(manifest, "--logs=false").Run().Exits(1).Contains("container main exited with code 1").Lacks("login with")
}

func TestRootCauseOfAJobOverQuota(t *testing.T) {
	e := New(t)
	e.Apply(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: none}, spec: {hard: {pods: "0"}}}`)
	e.Eventually("the quota is counted", func() bool { return e.Field("resourcequota/none", ".status.used.pods") == "0" })
	timeOutOn(e, failingMigration, "cannot create pods").Matches(`^  job/migrate cannot create pods: FailedCreate: .*exceeded quota: none`)
}

func TestRootCauseLeavesOutEarlierRevisions(t *testing.T) {
	e := New(t)
	crashing, missing := `containers: [{name: main, image: crash}]`, `containers: [{name: main, image: missing}]`
	timeOutOn(e, stuckWorkload("Deployment", crashing), "CrashLoopBackOff")
	withoutReplicaSets := e.Restricted(Allow("read,write", "configmaps,secrets,services,deployments.apps,pods,events"))
	for _, user := range []*Env{e, withoutReplicaSets} {
		if r := timeOutOn(user, stuckWorkload("Deployment", missing), "ImagePullBackOff"); strings.Contains(r.Stderr, "CrashLoopBackOff") {
			t.Errorf("the old revision's pod is blamed:\n%s", r.Stderr)
		}
	}
}

func TestRootCauseOfAStatefulSetStuckOnAnOldPod(t *testing.T) {
	e := New(t)
	timeOutOn(e, stuckWorkload("StatefulSet", `containers: [{name: main, image: crash}]`), "CrashLoopBackOff")
	timeOutOn(e, stuckWorkload("StatefulSet", `containers: [{name: main, image: mended}]`), "of an earlier revision").Contains("pod/web-0: ")
}

func TestRootCauseWithFewRights(t *testing.T) {
	e := New(t)
	const own = "configmaps,secrets,jobs.batch"
	e.Restricted(Allow("read,write", own)).Deploy(failingMigration).Run().Exits(1).
		Contains("Finished unsuccessfully", "Could not read pods (forbidden), events (forbidden)")
	e.Restricted(Allow("read,write", own), Allow("read", "pods")).Deploy(failingMigration).Run().Exits(1).
		Contains("container main exited with code 1", "Could not read events (forbidden), pods/log (forbidden)")
}

func TestInterruptLooksForNoRootCause(t *testing.T) {
	e := New(t)
	e.Deploy(stuckWorkload("Deployment", `containers: [{name: main, image: crash}]`)).Start().
		Await("CrashLoopBackOff").Signal(syscall.SIGINT).Wait().Exits(1).Contains("Interrupted").Lacks("Root cause")
}
