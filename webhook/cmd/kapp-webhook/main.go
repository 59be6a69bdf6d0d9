// Command kapp-webhook is the admission webhook that goes with kubectl kapp.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubectlkapp/kubectl-kapp/shared/version"
	"github.com/kubectlkapp/kubectl-kapp/webhook/internal/server"
)

func main() {
	switch settings, err := parseFlags(os.Args[1:], os.Stdout); {
	case errors.Is(err, pflag.ErrHelp):
	case err != nil:
		fmt.Fprintf(os.Stderr, "kapp-webhook: %v; see --help\n", err)
		os.Exit(2)
	case settings.version:
		fmt.Println("kapp-webhook version", version.String())
	default:
		log := slog.New(slog.NewJSONHandler(os.Stderr, nil))
		if err := serve(settings, log); err != nil {
			log.Error("Cannot serve", "error", err)
			os.Exit(1)
		}
	}
}

func serve(s settings, log *slog.Logger) error {
	// The libraries' own messages join ours, those of net/http included.
	slog.SetDefault(log)
	klog.SetSlogLogger(log)
	runtimelog.SetLogger(logr.FromSlogHandler(log.Handler()))

	config, err := clusterConfig(s.kubeconfig)
	if err != nil {
		return err
	}
	config.UserAgent = "kapp-webhook/" + version.String()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	log.Info("Starting", "version", version.String(), "mode", s.Mode)
	return server.Run(ctx, config, s.Options, log)
}

// clusterConfig never falls back on the user's own kubeconfig: the webhook writes to the cluster that it is given.
func clusterConfig(kubeconfig string) (*rest.Config, error) {
	if kubeconfig != "" {
		return clientcmd.BuildConfigFromFlags("", kubeconfig)
	}
	config, err := rest.InClusterConfig()
	if err != nil {
		return nil, fmt.Errorf("outside a pod, give --kubeconfig: %w", err)
	}
	return config, nil
}
