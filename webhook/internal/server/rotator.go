package server

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	admissionclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
)

const (
	fieldManager = "kapp-webhook"
	// syncTimeout keeps one stalled request from stopping rotation.
	syncTimeout = 30 * time.Second
)

// certRotator makes and renews the serving certificate, and keeps its Secret and the caBundle up to date.
// Replicas need no leader: every write is conditional on what was read.
type certRotator struct {
	secrets                             coreclient.SecretInterface
	configurations                      admissionclient.ValidatingWebhookConfigurationInterface
	secretName, configurationName, host string
	lifetime                            time.Duration
	log                                 *slog.Logger

	serving atomic.Pointer[keyPair]
	// lastGood is the Secret's last good content, to put back if it is emptied.
	lastGood map[string][]byte
	// published is the next certificate, which has been in the caBundle since publishedAt.
	published   *keyPair
	publishedAt time.Time
}

func newCertRotator(client kubernetes.Interface, opts Options, log *slog.Logger) *certRotator {
	return &certRotator{
		secrets:        client.CoreV1().Secrets(opts.Namespace),
		configurations: client.AdmissionregistrationV1().ValidatingWebhookConfigurations(),
		secretName:     opts.Name + "-tls", configurationName: opts.Name, host: opts.Name + "." + opts.Namespace + ".svc",
		lifetime: opts.CertLifetime, log: log,
	}
}

func (r *certRotator) certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if pair := r.serving.Load(); pair != nil {
		return &pair.Certificate, nil
	}
	return nil, errNoCertificate
}

func (r *certRotator) run(ctx context.Context) {
	changed := make(chan struct{}, 1)
	notify := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	var watches sync.WaitGroup
	defer watches.Wait()
	watches.Go(func() { watchByName(r.secretName, r.secrets.List, r.secrets.Watch, notify).run(ctx, r.log) })
	watches.Go(func() {
		watchByName(r.configurationName, r.configurations.List, r.configurations.Watch, notify).run(ctx, r.log)
	})

	for {
		pause := min(r.lifetime/30, time.Minute)
		if err := r.sync(ctx); err != nil && ctx.Err() == nil {
			pause = min(pause, 2*time.Second)
			// A conflict is another replica doing the same work.
			if !apierrors.IsConflict(err) {
				r.log.Error("Cannot keep the certificate", "error", err)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-time.After(pause):
		}
	}
}

// watchByName uses a field selector, so that RBAC can be limited to that one name.
func watchByName[List metav1.ListInterface](name string,
	list func(context.Context, metav1.ListOptions) (List, error),
	watchFrom func(context.Context, metav1.ListOptions) (watch.Interface, error), notify func(),
) listWatcher {
	return listWatcher{
		what:     name,
		selector: metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, name).String()},
		list: func(ctx context.Context, options metav1.ListOptions) (string, error) {
			listing, err := list(ctx, options)
			if err != nil {
				return "", err
			}
			notify()
			return listing.GetResourceVersion(), nil
		},
		watch:  watchFrom,
		handle: func(watch.Event) { notify() },
	}
}

func (r *certRotator) sync(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	// The configuration is read before the Secret, so that writing an outdated bundle always conflicts.
	configuration, err := r.configurations.Get(ctx, r.configurationName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		// It is installed last, and deleted to recover from an outage.
		configuration = &admissionregistrationv1.ValidatingWebhookConfiguration{}
	} else if err != nil {
		return fmt.Errorf("reading the webhook configuration: %w", err)
	}
	ring, err := r.syncSecret(ctx)
	if err != nil {
		return err
	}
	if !ring.current.is(r.serving.Swap(ring.current)) {
		r.log.Info("Serving a certificate", "expires", ring.current.Leaf.NotAfter)
	}
	if err := r.publish(ctx, configuration, r.lastGood[keyTrusted]); err != nil {
		return err
	}
	if !ring.next.is(r.published) {
		r.published, r.publishedAt = ring.next, time.Now()
	}
	return nil
}

func (r *certRotator) syncSecret(ctx context.Context) (keyring, error) {
	secret, err := r.secrets.Get(ctx, r.secretName, metav1.GetOptions{})
	if err != nil {
		return keyring{}, fmt.Errorf("reading the Secret, which the manifests create empty: %w", err)
	}
	now := time.Now()
	ring := readKeyring(secret.Data, r.host, now)
	if ring.current == nil && ring.next == nil {
		ring = readKeyring(r.lastGood, r.host, now)
	}
	// There is no way to ask whether every API server has seen the new caBundle, so allow them time.
	trusted := ring.next.is(r.published) && now.Sub(r.publishedAt) >= min(r.lifetime/5, time.Hour)
	if err := ring.advance(r.host, now, r.lifetime, trusted); err != nil {
		return keyring{}, fmt.Errorf("making a certificate: %w", err)
	}
	data, err := ring.encode()
	if err != nil {
		return keyring{}, err
	}
	if !maps.EqualFunc(data, secret.Data, bytes.Equal) {
		secret.Data = data
		if _, err := r.secrets.Update(ctx, secret, metav1.UpdateOptions{FieldManager: fieldManager}); err != nil {
			return keyring{}, fmt.Errorf("storing the certificate: %w", err)
		}
	}
	r.lastGood = data
	return ring, nil
}

func (r *certRotator) publish(ctx context.Context, configuration *admissionregistrationv1.ValidatingWebhookConfiguration, bundle []byte) error {
	outdated := false
	for i := range configuration.Webhooks {
		client := &configuration.Webhooks[i].ClientConfig
		outdated = outdated || !bytes.Equal(client.CABundle, bundle)
		client.CABundle = bundle
	}
	if !outdated {
		return nil
	}
	if _, err := r.configurations.Update(ctx, configuration, metav1.UpdateOptions{FieldManager: fieldManager}); err != nil {
		return fmt.Errorf("setting the caBundle: %w", err)
	}
	r.log.Info("Set the caBundle", "configuration", r.configurationName)
	return nil
}
