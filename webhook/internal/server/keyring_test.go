package server

import (
	"crypto/x509"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func TestKeyringRotation(t *testing.T) {
	const host, lifetime = "kapp-webhook.kapp-system.svc", 100 * time.Hour
	start := time.Now()
	data := map[string][]byte{corev1.TLSCertKey: []byte("damaged")}
	var serving *keyPair
	for _, step := range []struct {
		name    string
		hour    int
		promote bool

		switches, staged bool
		trusted          int
	}{
		{name: "first start", switches: true, trusted: 1},
		{name: "not due", hour: 49, trusted: 1},
		{name: "next is staged", hour: 51, staged: true, trusted: 2},
		{name: "and kept back", hour: 60, staged: true, trusted: 2},
		{name: "until it is trusted", hour: 61, promote: true, switches: true, trusted: 2},
		{name: "the first expires", hour: 100, trusted: 1},
		{name: "staged again", hour: 102, staged: true, trusted: 2},
		{name: "an expired one is replaced at once", hour: 151, switches: true, trusted: 1},
		{name: "after a long outage", hour: 999, switches: true, trusted: 1},
	} {
		now := start.Add(time.Duration(step.hour) * time.Hour)
		ring := readKeyring(data, host, now)
		err := ring.advance(host, now, lifetime, step.promote)
		if err == nil {
			data, err = ring.encode()
		}
		if err != nil {
			t.Fatalf("%s: %v", step.name, err)
		}
		if switched := !ring.current.is(serving); switched != step.switches || (ring.next != nil) != step.staged || len(ring.trusted) != step.trusted {
			t.Errorf("%s: switched %t, staged %t, %d trusted", step.name, switched, ring.next != nil, len(ring.trusted))
		}
		serving = ring.current

		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(data[keyTrusted])
		if _, err := serving.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host, CurrentTime: now}); err != nil {
			t.Errorf("%s: %v", step.name, err)
		}
	}
}
