package testcluster

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"os"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Files in a cluster's directory.
const (
	authorityCert = "ca.crt"
	authorityKey  = "ca.key"
	servingCert   = "serving.crt"
	servingKey    = "serving.key"
	signingKey    = "service-accounts.key"
)

// writeKeys makes the cluster's keys, and returns its authority's certificate.
func (c *Cluster) writeKeys() ([]byte, error) {
	authority, key, err := issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "testcluster"},
		IsCA:    true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
	if err != nil {
		return nil, err
	}
	signer, err := tls.X509KeyPair(authority, key)
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{authorityCert: authority, authorityKey: key}
	files[servingCert], files[servingKey], err = issue(&x509.Certificate{
		Subject:     pkix.Name{CommonName: "localhost"},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, &signer)
	if err != nil {
		return nil, err
	}
	if files[signingKey], err = keyutil.MakeEllipticPrivateKeyPEM(); err != nil {
		return nil, err
	}
	for name, content := range files {
		if err := os.WriteFile(c.path(name), content, 0o600); err != nil {
			return nil, err
		}
	}
	return authority, nil
}

// issue makes a key and a certificate for it, which signs itself if signer is nil.
func issue(template *x509.Certificate, signer *tls.Certificate) (certPEM, keyPEM []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	parent, parentKey := template, crypto.PrivateKey(key)
	if signer != nil {
		parent, parentKey = signer.Leaf, signer.PrivateKey
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), parentKey)
	if err != nil {
		return nil, nil, err
	}
	if certPEM, err = cert.EncodeCertificates(&x509.Certificate{Raw: der}); err != nil {
		return nil, nil, err
	}
	keyPEM, err = keyutil.MarshalPrivateKeyToPEM(key)
	return certPEM, keyPEM, err
}
