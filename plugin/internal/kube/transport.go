package kube

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	clienttransport "k8s.io/client-go/transport"
)

const (
	dialTimeout = 10 * time.Second
	// A connection that stays silent for pingAfter, and then for pingTimeout, is replaced.
	pingAfter   = 5 * time.Second
	pingTimeout = 10 * time.Second
)

// attempt carries what the retrier and the transport tell each other about one request.
type attempt struct {
	// answerTimeout is how long the response's headers may take, and quiet how long its body may pause.
	answerTimeout, quiet time.Duration
	// timeout, unless it is zero, bounds the wait for the headers too, and the server's work on the request.
	timeout time.Duration
	// finishes gives the request inFlightGrace, once it is sent.
	finishes bool
	// retryAfter is the response's Retry-After header.
	retryAfter time.Duration
}

type attemptKey struct{}

// transport sits below authentication, so that a credential plugin may take its time.
type transport struct {
	next  http.RoundTripper
	debug func(line string)

	// The first request dials alone, and the others then share its connection.
	dialing   atomic.Bool
	dialed    chan struct{}
	endDial   func()
	responded atomic.Bool
	// skew is how far the server's clock is ahead of ours, to the second.
	skew atomic.Int64
}

func newTransport(debug func(line string)) *transport {
	t := &transport{debug: debug, dialed: make(chan struct{})}
	t.endDial = sync.OnceFunc(func() { close(t.dialed) })
	return t
}

func (t *transport) install(cfg *rest.Config) {
	// With a dialer of its own a configuration gets an http.Transport of its own, which is ours to tune.
	if cfg.Dial == nil {
		cfg.Dial = (&net.Dialer{Timeout: dialTimeout}).DialContext
	}
	cfg.WrapTransport = clienttransport.Wrappers(func(next http.RoundTripper) http.RoundTripper {
		enablePings(next)
		t.next = next
		return t
	}, cfg.WrapTransport)
}

// enablePings shortens client-go's 45 seconds for noticing a dead connection.
func enablePings(next http.RoundTripper) {
	switch next := next.(type) {
	case *http.Transport:
		next.HTTP2 = &http.HTTP2Config{SendPingTimeout: pingAfter, PingTimeout: pingTimeout}
	case utilnet.RoundTripperWrapper:
		enablePings(next.WrappedRoundTripper())
	}
}

// WrappedRoundTripper lets client-go reach the connections, to close them when credentials change.
func (t *transport) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx := req.Context()
	a, ours := ctx.Value(attemptKey{}).(*attempt)
	if !ours {
		return t.next.RoundTrip(req)
	}
	if t.dialing.CompareAndSwap(false, true) {
		defer t.endDial()
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { t.endDial() }})
	} else {
		select {
		case <-t.dialed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}

	// A credential plugin may have taken long.
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	started := time.Now()
	var cancel context.CancelFunc
	if a.finishes {
		ctx, cancel = WithGrace(ctx, inFlightGrace)
	} else {
		ctx, cancel = context.WithCancel(ctx)
	}
	guard := &stallGuard{cancel: cancel, quiet: cmp.Or(a.quiet, a.answerTimeout)}
	guard.timer = time.AfterFunc(min(a.answerTimeout, cmp.Or(a.timeout, a.answerTimeout)), func() {
		guard.stalled.Store(true)
		cancel()
	})
	resp, err := t.next.RoundTrip(req.WithContext(ctx))
	guard.timer.Stop()
	if err != nil {
		cancel()
		err = guard.explain(err)
		t.log(req, started, err.Error())
		return nil, err
	}
	t.responded.Store(true)
	t.log(req, started, resp.Status)
	if date, err := http.ParseTime(resp.Header.Get("Date")); err == nil {
		t.skew.Store(int64(time.Until(date)))
	}
	if seconds, err := strconv.ParseUint(resp.Header.Get("Retry-After"), 10, 16); err == nil {
		a.retryAfter = time.Duration(seconds) * time.Second
	}
	guard.body, resp.Body = resp.Body, guard
	return resp, nil
}

func (t *transport) log(req *http.Request, started time.Time, result string) {
	if t.debug != nil {
		t.debug(fmt.Sprintf("%s %s: %s in %s", req.Method, req.URL.RequestURI(), result, time.Since(started).Round(time.Millisecond)))
	}
}

var errStalled = errors.New("the server stopped answering")

// stallGuard is a response body that fails if a read takes too long.
type stallGuard struct {
	body    io.ReadCloser
	quiet   time.Duration
	timer   *time.Timer
	stalled atomic.Bool
	cancel  context.CancelFunc
}

func (g *stallGuard) Read(p []byte) (int, error) {
	g.timer.Reset(g.quiet)
	n, err := g.body.Read(p)
	g.timer.Stop()
	if err != nil && err != io.EOF { //nolint:errorlint // A wrapped EOF is a broken connection, not the end.
		err = g.explain(err)
	}
	return n, err
}

func (g *stallGuard) Close() error {
	defer g.cancel()
	return g.body.Close()
}

// explain marks the failures that another attempt might not meet.
func (g *stallGuard) explain(err error) error {
	var (
		certificate *tls.CertificateVerificationError
		notTLS      tls.RecordHeaderError
	)
	switch {
	case g.stalled.Load():
		return &connectionError{errStalled}
	case errors.Is(err, context.Canceled), errors.As(err, &certificate), errors.As(err, &notTLS):
		return err
	}
	return &connectionError{err}
}
