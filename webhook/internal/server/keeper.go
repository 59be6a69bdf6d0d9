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

// keeper keeps the serving certificate, its Secret and the caBundle in step.
// Replicas need no leader: every write is conditional on what was read.
type keeper struct {
	secrets                             coreclient.SecretInterface
	configurations                      admissionclient.ValidatingWebhookConfigurationInterface
	secretName, configurationName, host string
	lifetime                            time.Duration
	log                                 *slog.Logger

	serving atomic.Pointer[keyPair]
	// held is the Secret's last good content, to put back if it is emptied.
	held map[string][]byte
	// announced is the next certificate, which has been in the caBundle since announcedAt.
	announced   *keyPair
	announcedAt time.Time
}

func newKeeper(client kubernetes.Interface, opts Options, log *slog.Logger) *keeper {
	return &keeper{
		secrets:        client.CoreV1().Secrets(opts.Namespace),
		configurations: client.AdmissionregistrationV1().ValidatingWebhookConfigurations(),
		secretName:     opts.Name + "-tls", configurationName: opts.Name, host: opts.Name + "." + opts.Namespace + ".svc",
		lifetime: opts.CertLifetime, log: log,
	}
}

func (k *keeper) certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if pair := k.serving.Load(); pair != nil {
		return &pair.Certificate, nil
	}
	return nil, errNoCertificate
}

func (k *keeper) run(ctx context.Context) {
	changed := make(chan struct{}, 1)
	notify := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	var followers sync.WaitGroup
	defer followers.Wait()
	followers.Go(func() { followOne(k.secretName, k.secrets.List, k.secrets.Watch, notify).run(ctx, k.log) })
	followers.Go(func() {
		followOne(k.configurationName, k.configurations.List, k.configurations.Watch, notify).run(ctx, k.log)
	})

	for {
		pause := min(k.lifetime/30, time.Minute)
		if err := k.sync(ctx); err != nil && ctx.Err() == nil {
			pause = min(pause, 2*time.Second)
			// A conflict is another replica doing the same work.
			if !apierrors.IsConflict(err) {
				k.log.Error("Cannot keep the certificate", "error", err)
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

// followOne selects by name, which RBAC can then be limited to.
func followOne[List metav1.ListInterface](name string,
	list func(context.Context, metav1.ListOptions) (List, error),
	watchFrom func(context.Context, metav1.ListOptions) (watch.Interface, error), notify func(),
) follower {
	return follower{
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

func (k *keeper) sync(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	// The configuration is read before the Secret, so that writing an outdated bundle always conflicts.
	configuration, err := k.configurations.Get(ctx, k.configurationName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		// It is installed last, and deleted to recover from an outage.
		configuration = &admissionregistrationv1.ValidatingWebhookConfiguration{}
	} else if err != nil {
		return fmt.Errorf("reading the webhook configuration: %w", err)
	}
	ring, err := k.syncSecret(ctx)
	if err != nil {
		return err
	}
	if !ring.current.is(k.serving.Swap(ring.current)) {
		k.log.Info("Serving a certificate", "expires", ring.current.Leaf.NotAfter)
	}
	if err := k.publish(ctx, configuration, k.held[keyTrusted]); err != nil {
		return err
	}
	if !ring.next.is(k.announced) {
		k.announced, k.announcedAt = ring.next, time.Now()
	}
	return nil
}

func (k *keeper) syncSecret(ctx context.Context) (keyring, error) {
	secret, err := k.secrets.Get(ctx, k.secretName, metav1.GetOptions{})
	if err != nil {
		return keyring{}, fmt.Errorf("reading the Secret, which the manifests create empty: %w", err)
	}
	now := time.Now()
	ring := readKeyring(secret.Data, k.host, now)
	if ring.current == nil && ring.next == nil {
		ring = readKeyring(k.held, k.host, now)
	}
	// API servers learn of a new caBundle through a watch of their own, and cannot be asked whether they have.
	trusted := ring.next.is(k.announced) && now.Sub(k.announcedAt) >= min(k.lifetime/5, time.Hour)
	if err := ring.advance(k.host, now, k.lifetime, trusted); err != nil {
		return keyring{}, fmt.Errorf("making a certificate: %w", err)
	}
	data, err := ring.encode()
	if err != nil {
		return keyring{}, err
	}
	if !maps.EqualFunc(data, secret.Data, bytes.Equal) {
		secret.Data = data
		if _, err := k.secrets.Update(ctx, secret, metav1.UpdateOptions{FieldManager: fieldManager}); err != nil {
			return keyring{}, fmt.Errorf("storing the certificate: %w", err)
		}
	}
	k.held = data
	return ring, nil
}

func (k *keeper) publish(ctx context.Context, configuration *admissionregistrationv1.ValidatingWebhookConfiguration, bundle []byte) error {
	outdated := false
	for i := range configuration.Webhooks {
		client := &configuration.Webhooks[i].ClientConfig
		outdated = outdated || !bytes.Equal(client.CABundle, bundle)
		client.CABundle = bundle
	}
	if !outdated {
		return nil
	}
	if _, err := k.configurations.Update(ctx, configuration, metav1.UpdateOptions{FieldManager: fieldManager}); err != nil {
		return fmt.Errorf("setting the caBundle: %w", err)
	}
	k.log.Info("Set the caBundle", "configuration", k.configurationName)
	return nil
}
