//go:build linux

package e2e

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

const (
	manifests = "../../manifests/webhook"
	// waitTimeout is long, since only a failing test waits for all of it.
	waitTimeout = 3 * time.Minute
)

// What all the tests share.
var (
	cluster *testcluster.Cluster
	kubectl string
	binDir  string

	webhookBinary = sync.OnceValues(func() (string, error) { return build("../cmd/kapp-webhook") })
	pluginBinary  = sync.OnceValues(func() (string, error) { return build("../../plugin/cmd/kubectl-kapp") })
)

func TestMain(m *testing.M) {
	if err := runSuite(m); err != nil {
		log.Fatal(err)
	}
}

func runSuite(m *testing.M) (err error) {
	if binDir, err = os.MkdirTemp("", "kapp-webhook-e2e"); err != nil {
		return err
	}
	defer os.RemoveAll(binDir)
	if kubectl, err = testcluster.Install(context.Background(), testcluster.Kubectl); err != nil {
		return err
	}
	if cluster, err = testcluster.Start(context.Background(), ""); err != nil {
		return err
	}
	m.Run()
	return cluster.Stop()
}

func build(pkg string) (string, error) {
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	path := filepath.Join(binDir, filepath.Base(pkg))
	if output, err := exec.Command("go", "build", fmt.Sprint("-race=", race), "-ldflags=-s -w", "-o", path, pkg).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", pkg, err, output)
	}
	return path, nil
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually returns once attempt does without an error.
func eventually(t testing.TB, attempt func() error) {
	t.Helper()
	for deadline := time.Now().Add(waitTimeout); ; time.Sleep(100 * time.Millisecond) {
		if err := attempt(); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

// user runs kubectl and the plugin in one namespace.
type user struct {
	t                                 testing.TB
	name, namespace, kubeconfig, home string
}

func newUser(t testing.TB, access testcluster.Access, namespace string) user {
	t.Helper()
	u := user{t: t, name: access.User, namespace: namespace, home: t.TempDir()}
	u.kubeconfig, access.Namespace = filepath.Join(u.home, "kubeconfig"), namespace
	must(t, access.WriteKubeconfig(u.kubeconfig))
	return u
}

// newAdmin returns a person with every right, in a new namespace.
func newAdmin(t testing.TB) user {
	t.Helper()
	namespace := fmt.Sprintf("test-%d", time.Now().UnixNano())
	must(t, cluster.CreateNamespace(t.Context(), namespace))
	access, err := cluster.User("ada", "system:masters")
	must(t, err)
	return newUser(t, access, namespace)
}

func (u user) run(input, program string, args ...string) outcome {
	u.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), waitTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdin, cmd.Env = strings.NewReader(input), []string{"HOME=" + u.home, "KUBECONFIG=" + u.kubeconfig}
	output, err := cmd.CombinedOutput()
	return outcome{t: u.t, command: strings.Join(args, " "), output: string(output), err: err}
}

func (u user) kubectl(args ...string) outcome { return u.run("", kubectl, args...) }

func (u user) create(manifest string, args ...string) outcome {
	return u.run(manifest, kubectl, append([]string{"create", "-f", "-"}, args...)...)
}

func (u user) kapp(input string, args ...string) outcome {
	u.t.Helper()
	plugin, err := pluginBinary()
	must(u.t, err)
	return u.run(input, plugin, append(args, "--yes")...)
}

func (u user) deploy(app, manifest string, args ...string) outcome {
	u.t.Helper()
	return u.kapp(manifest, append([]string{"deploy", "-a", app, "-f", "-"}, args...)...)
}

type outcome struct {
	t               testing.TB
	command, output string
	err             error
}

func (o outcome) check(succeeded bool, phrases ...string) error {
	missing := func(phrase string) bool { return !strings.Contains(o.output, phrase) }
	if (o.err == nil) == succeeded && !slices.ContainsFunc(phrases, missing) {
		return nil
	}
	return errors.Join(o.err, fmt.Errorf("%s: want success %t and %q, got:\n%s", o.command, succeeded, phrases, o.output))
}

func (o outcome) succeeds(phrases ...string) outcome {
	o.t.Helper()
	must(o.t, o.check(true, phrases...))
	return o
}

func (o outcome) fails(phrases ...string) {
	o.t.Helper()
	must(o.t, o.check(false, phrases...))
}

func (o outcome) isRefused(phrases ...string) {
	o.t.Helper()
	o.fails(append(phrases, `.kapp.k14s.io" denied the request`)...)
}

// isAdmitted also wants no warning from the webhook.
func (o outcome) isAdmitted(phrases ...string) {
	o.t.Helper()
	if strings.Contains(o.succeeds(phrases...).output, "kapp-webhook: ") {
		o.t.Fatalf("%s: the webhook warned:\n%s", o.command, o.output)
	}
}

func configMap(name string, annotations ...string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, annotations: {%s}}}\n", name, strings.Join(annotations, ", "))
}

func release(t testing.TB, revision int) string {
	t.Helper()
	text, err := os.ReadFile(fmt.Sprintf("testdata/release-%d.yaml", revision))
	must(t, err)
	return string(text)
}
