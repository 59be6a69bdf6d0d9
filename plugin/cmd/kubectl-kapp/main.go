// Command kubectl-kapp deploys a set of Kubernetes manifests as one app.
// It runs as "kubectl kapp", or as "kapp" when linked under that name.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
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

	postponeFirstCollection()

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

// postponeFirstCollection lets the heap reach 20 MiB, not 4, before garbage is
// first collected. A large app otherwise pays for several early cycles that free little.
func postponeFirstCollection() {
	if os.Getenv("GOGC") != "" {
		return
	}
	usual := debug.SetGCPercent(500)
	runtime.AddCleanup(new([32]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}

// interrupted is the cause of a cancellation by a signal.
type interrupted struct{}

func (interrupted) Error() string { return "interrupted" }
func (interrupted) Unwrap() error { return context.Canceled }
