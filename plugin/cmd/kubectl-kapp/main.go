// Command kubectl-kapp deploys a set of Kubernetes manifests as one app.
// It runs as "kubectl kapp", or as "kapp" when linked under that name.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"syscall"

	"github.com/go-logr/logr"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth"
	"k8s.io/klog/v2"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/cli"
)

func main() {
	// Go ends a panic with status 2, which tells scripts that nothing has changed.
	// This makes one in any goroutine abort the process instead.
	debug.SetTraceback("crash")

	if os.Getenv("GOGC") == "" {
		paceCollections()
	}

	// client-go logs what it also returns as errors.
	klog.SetLogger(logr.Discard())

	// With SIGPIPE caught, a closed stdout fails a write rather than killing a deploy halfway.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		cancel(interrupted{})
		<-signals
		os.Exit(cli.StatusFailed)
	}()

	os.Exit(cli.Run(ctx, os.Args, genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}))
}

// paceCollections lets the heap double between collections, as Go does, but grow by 20 MiB at least, and beyond 128 MiB only by a quarter.
// Plain doubling costs a small heap many cycles that free little, and a large one much memory.
func paceCollections() {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	// The runtime takes a smaller heap for one of 4 MiB.
	live := max(int64(sample[0].Value.Uint64()), 4<<20) //nolint:gosec // No heap is that large.
	growth := max(20<<20, min(live, 128<<20-live), live/4)
	debug.SetGCPercent(int(100 * growth / live))
	// This garbage goes in the next collection.
	runtime.AddCleanup(new([32]byte), func(struct{}) { paceCollections() }, struct{}{})
}

// interrupted is the cause of a cancellation by a signal.
type interrupted struct{}

func (interrupted) Error() string { return "interrupted" }
func (interrupted) Unwrap() error { return context.Canceled }
