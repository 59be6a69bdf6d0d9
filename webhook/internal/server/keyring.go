package server

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Keys of the Secret, besides tls.crt and tls.key.
const (
	keyNextCert = "next.crt"
	keyNextKey  = "next.key"
	keyTrusted  = "ca.crt"
)

// clockSkew backdates a certificate for API servers whose clocks are behind.
const clockSkew = time.Hour

// keyPair is a self-signed certificate and its key.
type keyPair struct {
	tls.Certificate
	certPEM, keyPEM []byte
}

// parsePair returns nil unless the pair can serve the host now.
func parsePair(certPEM, keyPEM []byte, host string, now time.Time) *keyPair {
	parsed, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil || parsed.Leaf.VerifyHostname(host) != nil || !now.Before(parsed.Leaf.NotAfter) {
		return nil
	}
	return &keyPair{Certificate: parsed, certPEM: certPEM, keyPEM: keyPEM}
}

func newPair(host string, now time.Time, lifetime time.Duration) (*keyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "kapp-webhook"}, DNSNames: []string{host},
		NotBefore: now.Add(-clockSkew), NotAfter: now.Add(lifetime),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	pair := &keyPair{}
	if pair.certPEM, err = cert.EncodeCertificates(&x509.Certificate{Raw: der}); err != nil {
		return nil, err
	}
	if pair.keyPEM, err = keyutil.MarshalPrivateKeyToPEM(key); err != nil {
		return nil, err
	}
	pair.Certificate, err = tls.X509KeyPair(pair.certPEM, pair.keyPEM)
	return pair, err
}

// keyring is the content of the Secret. A rotation drops no request: the next
// certificate is in the caBundle well before any replica serves it, and the old
// one stays there until it expires.
type keyring struct {
	current, next *keyPair
	trusted       []*x509.Certificate
}

// readKeyring leaves out whatever is damaged or has expired.
func readKeyring(data map[string][]byte, host string, now time.Time) keyring {
	trusted, _ := cert.ParseCertsPEM(data[keyTrusted]) // If this is damaged, advance adds both pairs again.
	return keyring{
		current: parsePair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey], host, now),
		next:    parsePair(data[keyNextCert], data[keyNextKey], host, now),
		trusted: slices.DeleteFunc(trusted, func(c *x509.Certificate) bool { return !now.Before(c.NotAfter) }),
	}
}

// advance takes the steps of the rotation that are due. promote says that the API servers trust next.
func (k *keyring) advance(host string, now time.Time, lifetime time.Duration, promote bool) (err error) {
	if k.next != nil && (promote || k.current == nil) {
		k.current, k.next = k.next, nil
	}
	switch {
	case k.current == nil:
		k.current, err = newPair(host, now, lifetime)
	case k.next == nil && k.current.Leaf.NotAfter.Sub(now) < lifetime/2:
		k.next, err = newPair(host, now, lifetime)
	}
	if err != nil {
		return err
	}
	for _, pair := range []*keyPair{k.current, k.next} {
		if pair != nil && !slices.ContainsFunc(k.trusted, pair.Leaf.Equal) {
			k.trusted = append(k.trusted, pair.Leaf)
		}
	}
	return nil
}

func (k *keyring) encode() (map[string][]byte, error) {
	bundle, err := cert.EncodeCertificates(k.trusted...)
	data := map[string][]byte{corev1.TLSCertKey: k.current.certPEM, corev1.TLSPrivateKeyKey: k.current.keyPEM, keyTrusted: bundle}
	if k.next != nil {
		data[keyNextCert], data[keyNextKey] = k.next.certPEM, k.next.keyPEM
	}
	return data, err
}

func (p *keyPair) is(other *keyPair) bool {
	return p != nil && other != nil && bytes.Equal(p.certPEM, other.certPEM)
}
