// Package server runs the webhook: its HTTPS endpoints, its cache of app records and its certificates.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

// Mode says whether a denial is enforced or only a warning.
type Mode string

// The modes.
const (
	Enforce Mode = "enforce"
	Warn    Mode = "warn"
)

// MinCertLifetime leaves the steps of a rotation time to reach the API server.
const MinCertLifetime = 10 * time.Second

// Options configure Run.
type Options struct {
	// Host and Port are the one address that serves reviews, health and metrics.
	Host string
	Port int
	Mode Mode
	// CertDir holds tls.crt and tls.key. If it is empty the webhook makes its own certificates.
	CertDir      string
	CertLifetime time.Duration
	// Namespace and Name are the Service's. Name is also the webhook configuration's
	// and, with "-tls" added, the Secret's.
	Namespace, Name string
}

// Run serves until ctx ends, and then finishes the requests in flight.
func Run(ctx context.Context, config *rest.Config, opts Options, log *slog.Logger) error {
	config = rest.CopyConfig(config)
	// A review cannot queue behind a client-side limit; the API server has its own.
	config.QPS = -1
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return fmt.Errorf("making the API client: %w", err)
	}
	tasks, ctx := errgroup.WithContext(ctx)

	serving := webhook.Options{Host: opts.Host, Port: opts.Port, CertDir: opts.CertDir}
	if opts.CertDir == "" {
		rotator := newCertRotator(client, opts, log)
		serving.TLSOpts = append(serving.TLSOpts, func(c *tls.Config) { c.GetCertificate = rotator.certificate })
		tasks.Go(func() error { rotator.run(ctx); return nil })
	}
	records := newRecordCache()
	tasks.Go(func() error { records.run(ctx, client, log); return nil })

	metrics := newMetrics(records)
	server := webhook.NewServer(serving)
	server.Register("/validate", newHandler(newClusterFacts(client, records), opts.Mode, metrics, log))
	// These share the port, so an answer also shows that there is a certificate to serve.
	mux := server.WebhookMux()
	mux.Handle("/metrics", metrics.handler)
	mux.Handle("/healthz", healthz.CheckHandler{Checker: healthz.Ping})
	mux.Handle("/readyz", healthz.CheckHandler{Checker: func(*http.Request) error { return records.checkSynced() }})
	tasks.Go(func() error { return server.Start(ctx) })
	return tasks.Wait()
}

var (
	errNotSynced     = errors.New("the app records are still being read")
	errNoCertificate = errors.New("there is no certificate yet")
)
