package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/rejection"
)

const (
	firstPause   = 50 * time.Millisecond
	longestPause = 3 * time.Second
	// longestRetryAfter keeps a wild header from parking the command.
	longestRetryAfter = time.Minute

	// unreachedTime is short, since a cluster that has never answered is more likely misconfigured than restarting.
	unreachedTime = 2 * time.Second
	readTimeout   = 20 * time.Second
)

// WriteTimeout is longer than the 34 seconds that the server gives a write and its webhooks.
const WriteTimeout = 35 * time.Second

// retrier sends one request until it succeeds, or its error is not temporary.
type retrier struct {
	rejection.Request
	client *Client
	// answerTimeout is how long an attempt may go unanswered.
	answerTimeout time.Duration
	report        func(err error)
	gate          Gate
	// once forbids repeating a request that may have taken effect.
	once bool
	// uncertain says that an attempt that failed may have taken effect.
	uncertain bool
}

// reading returns the retrier for a request that changes nothing.
func (c *Client) reading(what string) *retrier {
	return &retrier{
		Request: rejection.Request{AwaitsWebhook: true}, client: c, answerTimeout: cmp.Or(c.answerTimeout, readTimeout),
		report: func(err error) { c.reportRetry(what, err) },
	}
}

func (c *Client) reportRetry(what string, err error) {
	if c.opts.OnRetry != nil {
		c.opts.OnRetry(what, err)
	}
}

func (r *retrier) do(ctx context.Context, try func(*attempt) error) error {
	var firstFailure time.Time
	extended := false
	pauses := newPauses(longestPause)
	for attempts := 1; ; attempts++ {
		permit, err := r.admit(ctx)
		if err != nil {
			return err
		}
		a := attempt{answerTimeout: r.answerTimeout, timeout: permit.Within, finishes: r.gate != nil}
		started := time.Now()
		if err = try(&a); err == nil {
			return nil
		}
		r.uncertain = r.uncertain || rejection.MayHaveTakenEffect(err)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if errors.Is(err, errStalled) {
			r.answerTimeout *= 2 // The server may only be slow.
		}
		if a.timeout > 0 && time.Since(started) >= a.timeout && !extended && !r.once {
			// The limit was ours, so this is no failure of the server's.
			permit.Extend()
			extended = true
			r.report(err)
			continue
		}

		if firstFailure.IsZero() {
			firstFailure = time.Now()
			if apierrors.IsUnauthorized(err) {
				continue // A 401 makes client-go renew a token that has expired.
			}
		}
		unreached := errors.Is(err, rejection.ErrNoAnswer) && !r.client.transport.responded.Load()
		limit := r.RetryFor(err)
		if unreached {
			limit = unreachedTime
		}
		left := limit - time.Since(firstFailure)
		if left <= 0 || r.once && r.uncertain {
			return r.giveUp(err, attempts, unreached)
		}
		if rejection.IsWarmingUp(err) {
			a.retryAfter = 0 // It asks for a second, and needs milliseconds.
		} else if !unreached && !r.Optional {
			r.report(err)
		}
		if err := parallel.Sleep(ctx, max(min(pauses.Step(), left), min(a.retryAfter, longestRetryAfter))); err != nil {
			return err
		}
	}
}

func (r *retrier) giveUp(err error, attempts int, unreached bool) error {
	var connection *connectionError
	if !errors.As(err, &connection) {
		return err
	}
	if unreached {
		return &UnreachableError{Host: r.client.host, Err: connection}
	}
	return fmt.Errorf("%w (tried %d times)", connection, attempts)
}

// newPauses returns pauses that double up to a limit, with jitter so that requests that failed together spread out.
func newPauses(longest time.Duration) *wait.Backoff {
	const stepsToAnyLimit = 32
	return &wait.Backoff{Duration: firstPause, Factor: 2, Jitter: 0.5, Steps: stepsToAnyLimit, Cap: longest}
}
