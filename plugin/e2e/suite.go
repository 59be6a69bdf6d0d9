//go:build unix

package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"

	"k8s.io/klog/v2"

	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

// suite is what all tests share. Main fills it in.
var suite struct {
	cluster  *testcluster.Cluster
	bin      string // holds kubectl-kapp, kapp and kubectl
	buildErr error  // fails the tests that run the binary
}

// Main builds the binary, starts the cluster and runs the tests.
func Main(m *testing.M) (err error) {
	// The tests mostly wait for controllers, so more run at once than there are cores. The command line still wins.
	if err := flag.Set("test.parallel", "8"); err != nil {
		return err
	}
	klog.SetLogger(klog.Logger{})
	ctx := context.Background()
	if suite.bin, err = os.MkdirTemp("", "kapp-e2e-"); err != nil {
		return err
	}
	defer os.RemoveAll(suite.bin)
	kubectl, err := testcluster.Install(ctx, testcluster.Kubectl)
	if err != nil {
		return err
	}
	if err := errors.Join(os.Symlink(kubectl, Path("kubectl")), os.Symlink("kubectl-kapp", Path("kapp"))); err != nil {
		return err
	}
	built := make(chan error)
	go func() { built <- build(ctx) }()
	suite.cluster, err = testcluster.Open(ctx)
	suite.buildErr = <-built
	if err != nil {
		return err
	}
	m.Run()
	return suite.cluster.Stop()
}

// Path returns the path of "kubectl-kapp", "kapp" or "kubectl".
func Path(program string) string { return filepath.Join(suite.bin, program) }

// Installed returns the path of a program that only some tests need, such as helm or sops.
func Installed(t testing.TB, program testcluster.Program) string {
	t.Helper()
	path, err := testcluster.Install(t.Context(), program)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Race reports whether the tests, and so the binary, are built with the race detector.
func Race() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func build(ctx context.Context) error {
	if other := os.Getenv("KAPP_TEST_BINARY"); other != "" {
		return os.Symlink(other, Path("kubectl-kapp"))
	}
	cmd := exec.CommandContext(ctx, "go", "build", fmt.Sprint("-race=", Race()), "-ldflags=-s -w", "-o", Path("kubectl-kapp"), "../cmd/kubectl-kapp")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building kubectl-kapp: %w\n%s", err, output)
	}
	return nil
}
