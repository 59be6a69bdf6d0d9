// Package kube is the plugin's one way to the API server. It speaks JSON over a
// single connection, retries transient faults a bounded number of times, and
// reports each retry. A Client is safe for concurrent use.
package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
)

// FieldManager owns the fields that the plugin writes.
const FieldManager = "kubectl-kapp"

const defaultPollInterval = time.Second

// Options configure a Client. The callbacks may be nil, and may be called concurrently.
type Options struct {
	// QPS and Burst limit the request rate. A QPS of zero or less means no limit.
	QPS       float32
	Burst     int
	UserAgent string
	// CacheDir is kubectl's --cache-dir. If it is empty nothing is kept on disk.
	CacheDir string
	// PollInterval is the time between lists where watching is not allowed.
	PollInterval time.Duration
	// IgnoreFailingAPIServices lets a search go on without a kind that it was asked for.
	IgnoreFailingAPIServices bool
	// ScopeToFallbackNamespaces lists namespaced kinds only in a query's fallback namespaces.
	ScopeToFallbackNamespaces bool

	// OnWarning gets the server's warnings about writes.
	OnWarning func(text string)
	// OnRetry gets each fault that is about to be retried.
	OnRetry func(what string, err error)
	// Debug gets one line per request, which never holds a body.
	Debug func(line string)
}

// Client talks to one cluster.
type Client struct {
	opts       Options
	host       string
	rest       *rest.RESTClient
	transport  *transport
	limiter    flowcontrol.RateLimiter
	catalog    *catalog
	namespaces *namespaceNames
	// answerTimeout, if set, replaces the default time that a request may go unanswered.
	answerTimeout time.Duration
	redact        func(string) string
	// shared is nil except in a view that SharingLists returned.
	shared *sharedLists
}

// New returns a client. It makes no request.
func New(cfg *rest.Config, opts Options) (*Client, error) {
	opts.PollInterval = cmp.Or(max(opts.PollInterval, 0), defaultPollInterval)
	c := &Client{
		opts:          opts,
		host:          cfg.Host,
		transport:     newTransport(opts.Debug),
		catalog:       newCatalog(opts.CacheDir, cfg.Host),
		namespaces:    &namespaceNames{},
		answerTimeout: max(cfg.Timeout, 0),
		redact:        func(text string) string { return text },
	}
	if opts.QPS > 0 {
		c.limiter = flowcontrol.NewTokenBucketRateLimiter(opts.QPS, max(opts.Burst, 1))
	}

	// Only errors are decoded through the scheme.
	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, schema.GroupVersion{Version: "v1"})

	cfg = rest.CopyConfig(cfg)
	cfg.UserAgent = cmp.Or(opts.UserAgent, cfg.UserAgent, FieldManager)
	cfg.ContentConfig = rest.ContentConfig{
		ContentType:          runtime.ContentTypeJSON,
		NegotiatedSerializer: serializer.NewCodecFactory(scheme).WithoutConversion(),
	}
	cfg.WarningHandler, cfg.WarningHandlerWithContext = rest.NoWarnings{}, nil
	// An overall timeout would cut watches, and the limiter above is the only one.
	cfg.Timeout, cfg.QPS, cfg.RateLimiter = 0, -1, nil
	c.transport.install(cfg)

	var err error
	if c.rest, err = rest.UnversionedRESTClientFor(cfg); err != nil {
		return nil, fmt.Errorf("configuring the connection to %s: %w", c.host, err)
	}
	return c, nil
}

// Host returns the API server's URL.
func (c *Client) Host() string { return c.host }

// ServerTime returns the time by the server's clock, as its last response told it.
func (c *Client) ServerTime() time.Time {
	return time.Now().Add(time.Duration(c.transport.skew.Load()))
}

// Urgent returns a view of the client whose requests skip the rate limit, and
// are sent again after going unanswered for the given time.
func (c *Client) Urgent(answerTimeout time.Duration) *Client {
	urgent := *c
	urgent.limiter, urgent.answerTimeout = nil, answerTimeout
	return &urgent
}

// Searching returns a view of the client with the options of one app: those that say where and how often to look.
func (c *Client) Searching(opts Options) *Client {
	view := *c
	view.opts.PollInterval = cmp.Or(max(opts.PollInterval, 0), c.opts.PollInterval)
	view.opts.IgnoreFailingAPIServices, view.opts.ScopeToFallbackNamespaces = opts.IgnoreFailingAPIServices, opts.ScopeToFallbackNamespaces
	return &view
}

// Redacting returns a view of the client that passes what the server says of a write through redact, before it reports that.
func (c *Client) Redacting(redact func(string) string) *Client {
	redacting := *c
	redacting.redact = redact
	return &redacting
}

// request is one call to the API, however many attempts it takes.
type request struct {
	method string
	// prefix is the absolute path of a group version, or of anything else that is not a resource.
	prefix                               string
	namespace, plural, name, subresource string
	// named makes an empty name an error, not a request for the whole collection.
	named  bool
	params url.Values

	accept, contentType string
	body                []byte
	onWarning           func(text string)
	// quiet is how long the response's body may pause. Zero means as long as its headers may take.
	quiet time.Duration
}

// open makes one attempt and returns the body of a successful response.
func (c *Client) open(ctx context.Context, r *request, a *attempt) (io.ReadCloser, error) {
	call := c.rest.Verb(r.method).MaxRetries(0).AbsPath(r.prefix).
		SetHeader("Accept", cmp.Or(r.accept, runtime.ContentTypeJSON))
	if r.namespace != "" {
		call.Namespace(r.namespace)
	}
	if r.plural != "" {
		call.Resource(r.plural)
	}
	if r.named {
		call.Name(r.name)
	}
	if r.subresource != "" {
		call.SubResource(r.subresource)
	}
	for key := range r.params {
		if value := r.params.Get(key); value != "" {
			call.Param(key, value)
		}
	}
	if a.timeout > 0 {
		call.Param("timeout", a.timeout.Truncate(time.Millisecond).String())
	}
	if r.body != nil {
		call.SetHeader("Content-Type", cmp.Or(r.contentType, runtime.ContentTypeJSON)).Body(r.body)
	}
	if r.onWarning != nil {
		call.WarningHandler(warningFunc(r.onWarning))
	}
	a.quiet = r.quiet
	return call.Stream(context.WithValue(ctx, attemptKey{}, a))
}

// fetch sends a request until it succeeds or the retrier gives up, and decodes the response.
func (c *Client) fetch(ctx context.Context, r *request, retry *retrier, into any) error {
	return c.receive(ctx, r, retry, func(body io.Reader) error {
		data, err := io.ReadAll(body)
		if err != nil {
			return err
		}
		return utiljson.Unmarshal(data, into)
	})
}

// receive is fetch for a caller that reads each attempt's response itself.
func (c *Client) receive(ctx context.Context, r *request, retry *retrier, read func(body io.Reader) error) error {
	return retry.do(ctx, func(a *attempt) error {
		body, err := c.open(ctx, r, a)
		if err != nil {
			return err
		}
		defer body.Close()
		if err = read(body); err == nil {
			return nil
		}
		if broken, is := errors.AsType[*connectionError](err); is {
			return broken
		}
		// A proxy can cut a response short and still end it cleanly.
		return &connectionError{fmt.Errorf("reading the response: %w", err)}
	})
}

type warningFunc func(text string)

func (f warningFunc) HandleWarningHeader(code int, _, text string) {
	const persistentWarning = 299
	if code == persistentWarning && text != "" {
		f(text)
	}
}

// IgnoresFailingAPIServices returns that option.
func (c *Client) IgnoresFailingAPIServices() bool { return c.opts.IgnoreFailingAPIServices }
