package testcluster

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
)

// Proxy stands between a client and the API server, to record, delay and break requests.
type Proxy struct {
	// Access leads through the proxy. The API server sees the user that the proxy was made for.
	Access Access

	address   string
	roundTrip time.Duration
	identity  tls.Certificate
	forward   *httputil.ReverseProxy

	mu       sync.Mutex
	server   *http.Server
	listener net.Listener
	calls    []*Call
	rules    []*Rule
	watches  map[*Call]context.CancelFunc
}

// Call is a request that reached the proxy.
type Call struct {
	Request
	Body       []byte
	Downloaded int64 // bytes of the response's body so far
	Broken     bool  // a rule applied to it
}

type connectionKey struct{}

// Proxy starts a proxy that acts as the given user, and lengthens every round trip by the given time.
func (c *Cluster) Proxy(as Access, roundTrip time.Duration) (*Proxy, error) {
	identity, err := c.servingCertificate()
	if err != nil {
		return nil, err
	}
	upstream, err := url.Parse(as.Server)
	if err != nil {
		return nil, err
	}
	config := as.Config()
	config.DisableCompression = true // That is for the client to ask.
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	p := &Proxy{address: "127.0.0.1:0", roundTrip: roundTrip, identity: identity, watches: map[*Call]context.CancelFunc{}}
	p.forward = &httputil.ReverseProxy{
		Transport: transport,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(upstream)
			r.Out.Header.Del("Authorization")
		},
		ErrorLog:     log.New(io.Discard, "", 0),
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}
	if err := p.Listen(); err != nil {
		return nil, err
	}
	// Without any credential, kubectl would prompt for one.
	p.Access = Access{Server: "https://" + p.address, Authority: as.Authority, Namespace: as.Namespace, User: as.User, Token: "proxy"}
	return p, nil
}

// Close drops every connection and refuses new ones.
func (p *Proxy) Close() {
	p.mu.Lock()
	server, listener := p.server, p.listener
	p.mu.Unlock()
	// The server may not have taken the listener yet. Closing that twice is the only error possible.
	_, _ = listener.Close(), server.Close()
}

// Listen ends an outage that [Proxy.Close] began.
func (p *Proxy) Listen() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	listener, err := net.Listen("tcp", p.address)
	if err != nil {
		return err
	}
	p.address = listener.Addr().String()
	if p.roundTrip > 0 {
		listener = slowListener{listener, p.roundTrip}
	}
	server := &http.Server{
		Handler:           http.HandlerFunc(p.serve),
		TLSConfig:         &tls.Config{Certificates: []tls.Certificate{p.identity}},
		ReadHeaderTimeout: waitTimeout,
		ErrorLog:          p.forward.ErrorLog,
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, connectionKey{}, conn.(*tls.Conn).NetConn())
		},
	}
	p.server, p.listener = server, listener
	go func() { _ = server.ServeTLS(listener, "", "") }() // Ends with Close.
	return nil
}

// Calls returns the requests so far, in order.
func (p *Proxy) Calls() []Call {
	p.mu.Lock()
	defer p.mu.Unlock()
	calls := make([]Call, len(p.calls))
	for i, call := range p.calls {
		calls[i] = *call
	}
	return calls
}

// Reset forgets the calls and rules so far.
func (p *Proxy) Reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.calls, p.rules = nil, nil
}

// DropWatches cuts the watches that are open now, and returns how many there were.
func (p *Proxy) DropWatches() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, drop := range p.watches {
		drop()
	}
	return len(p.watches)
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	r = r.WithContext(ctx)
	r.Body = io.NopCloser(bytes.NewReader(body))

	arrived := Call{Request: describe(r, body), Body: body}
	arrived.User = p.Access.User
	call, rule := p.admit(arrived, cancel)
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.watches, call)
	}()
	rule.apply(&recorder{ResponseWriter: w, mu: &p.mu, call: call}, r, arrived, p.forward)
}

// admit records a call and finds the first rule that is due. The zero Rule just forwards.
func (p *Proxy) admit(call Call, drop context.CancelFunc) (*Call, Rule) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var due Rule
	for _, rule := range p.rules {
		if rule.count(call) && !call.Broken {
			due, call.Broken = *rule, true
		}
	}
	p.calls = append(p.calls, &call)
	if call.Verb == "watch" {
		p.watches[&call] = drop
	}
	return &call, due
}

// describe reads a request the way the API server does.
func describe(r *http.Request, body []byte) Request {
	query := r.URL.Query()
	request := Request{Verb: strings.ToLower(r.Method), URI: r.URL.RequestURI(), UserAgent: r.UserAgent(), DryRun: query.Has("dryRun"), Received: time.Now()}
	if r.Method == http.MethodDelete && bytes.Contains(body, []byte(`"dryRun"`)) {
		request.DryRun = true
	}
	parts := strings.Split(strings.Trim(r.URL.Path, "/"), "/")
	switch {
	case parts[0] == "api" && len(parts) > 2:
		parts = parts[2:]
	case parts[0] == "apis" && len(parts) > 3:
		request.Group, parts = parts[1], parts[3:]
	default:
		return request
	}
	if parts[0] == "namespaces" && len(parts) > 2 && !slices.Contains([]string{"status", "finalize"}, parts[2]) {
		request.Namespace, parts = parts[1], parts[2:]
	}
	parts = append(parts, "", "")
	request.Resource, request.Name, request.Subresource = parts[0], parts[1], parts[2]
	switch {
	case r.Method == http.MethodPost:
		request.Verb, request.Name = "create", cmp.Or(request.Name, nameIn(body))
	case r.Method == http.MethodPut:
		request.Verb = "update"
	case query.Get("watch") == "true" || query.Get("watch") == "1":
		request.Verb = "watch"
	case r.Method == http.MethodGet && request.Name == "":
		request.Verb = "list"
	}
	return request
}

// nameIn returns the name of an object in JSON or protobuf, or "".
func nameIn(body []byte) string {
	var header metav1.PartialObjectMetadata
	var envelope runtime.Unknown
	if message, found := bytes.CutPrefix(body, []byte("k8s\x00")); found && envelope.Unmarshal(message) == nil {
		_ = header.Unmarshal(envelope.Raw) // A bad body is for the API server to refuse.
	} else {
		_ = json.Unmarshal(body, &header)
	}
	return header.Name
}

// recorder notes a response in its call.
type recorder struct {
	http.ResponseWriter
	mu   *sync.Mutex
	call *Call
}

func (r *recorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }

func (r *recorder) WriteHeader(code int) {
	r.mu.Lock()
	r.call.Code, r.call.Answered = code, time.Now()
	r.mu.Unlock()
	r.ResponseWriter.WriteHeader(code)
}

func (r *recorder) Write(data []byte) (int, error) {
	r.mu.Lock()
	r.call.Downloaded += int64(len(data))
	r.mu.Unlock()
	return r.ResponseWriter.Write(data)
}
