//go:build unix

// Command pictures makes the README's pictures from real runs of the example.
// "make pictures" runs it from the top of the repository, against a throwaway cluster.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/e2e/chromium"
	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

const (
	example = "manifests/examples/shop"
	images  = "docs/images"
	timeout = 5 * time.Minute
)

func main() {
	log.SetFlags(0)
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	err := run(ctx)
	cancel()
	if err != nil {
		log.Fatal("pictures: ", err)
	}
}

func run(ctx context.Context) error {
	dir := os.Getenv(testcluster.AttachVariable)
	if dir == "" {
		return errors.New("run this through make pictures, which gives it a cluster of its own")
	}
	cluster, err := testcluster.Attach(dir)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "pictures-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := os.MkdirAll(images, 0o755); err != nil {
		return err
	}
	return errors.Join(drawLiveView(ctx, cluster, scratch), shootGraph(ctx, scratch))
}

// shootGraph has headless Chromium take a screenshot of the example's graph page.
func shootGraph(ctx context.Context, scratch string) error {
	page, err := exec.CommandContext(ctx, "kubectl-kapp", "graph", "-f", example, "-o", "html").Output()
	if err != nil {
		return fmt.Errorf("drawing the graph: %w", err)
	}
	path := filepath.Join(scratch, "graph.html")
	if err := os.WriteFile(path, page, 0o600); err != nil {
		return err
	}
	flags := chromium.Flags(filepath.Join(scratch, "profile"),
		"--window-size=1500,400", "--force-device-scale-factor=1.5", "--hide-scrollbars", "--screenshot="+filepath.Join(images, "graph.png"), "file://"+path)
	if output, err := exec.CommandContext(ctx, "chromium", flags...).CombinedOutput(); err != nil {
		return fmt.Errorf("running chromium: %w\n%s", err, output)
	}
	return nil
}
