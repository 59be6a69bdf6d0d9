package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
)

// How long each kind of fault is retried, counted from the first failure.
const (
	// A cluster that has never answered is more likely misconfigured than restarting.
	unreachedBudget  = 2 * time.Second
	settlingBudget   = 5 * time.Second
	serverBudget     = 15 * time.Second
	connectionBudget = 30 * time.Second
	throttledBudget  = 2 * time.Minute
)

const (
	firstPause   = 50 * time.Millisecond
	longestPause = 3 * time.Second
	// longestRetryAfter keeps a wild header from parking the command.
	longestRetryAfter = time.Minute

	readPatience = 20 * time.Second
)

// WriteTimeout outlasts the 34 seconds that the server gives a write and its webhooks.
const WriteTimeout = 35 * time.Second

// retrier decides whether and when to repeat one request.
type retrier struct {
	client   *Client
	patience time.Duration
	report   func(err error)
	gate     Gate
	// plural is that of the resource which a write is to.
	plural string

	// blockedTimeout and blockedInterval apply to unreachable webhooks.
	blockedTimeout, blockedInterval time.Duration
	// optional gives up early on a server's errors, for a request that the command can do without.
	optional bool
	// settling also retries refusals that a controller is about to cure.
	settling bool
	// once forbids repeating a request that may have taken effect.
	once bool

	// uncertain says that an attempt that failed may have taken effect.
	uncertain bool
}

// reading returns the retrier for a request that changes nothing.
func (c *Client) reading(what string) *retrier {
	return &retrier{client: c, patience: cmp.Or(c.patience, readPatience), blockedTimeout: serverBudget, report: func(err error) {
		c.reportRetry(what, err)
	}}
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
		a := attempt{patience: r.patience, timeout: permit.Within, finishes: r.gate != nil}
		started := time.Now()
		if err = try(&a); err == nil {
			return nil
		}
		r.uncertain = r.uncertain || mayHaveTakenEffect(err)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if errors.Is(err, errStalled) {
			r.patience *= 2 // The server may only be slow.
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
		unreached := isConnectionError(err) && !r.client.transport.responded.Load()
		left := r.budget(err, unreached) - time.Since(firstFailure)
		if left <= 0 || r.once && r.uncertain {
			return r.giveUp(err, attempts, unreached)
		}
		pause := pauses.Step()
		if IsWebhookUnreachable(err) && r.blockedInterval > 0 {
			pause = r.blockedInterval
		}
		if isWarmingUp(err) {
			a.retryAfter = 0 // It asks for a second, and needs milliseconds.
		} else if !unreached && !r.optional {
			r.report(err)
		}
		if err := sleep(ctx, max(min(pause, left), min(a.retryAfter, longestRetryAfter))); err != nil {
			return err
		}
	}
}

func (r *retrier) budget(err error, unreached bool) time.Duration {
	switch {
	case unreached:
		return unreachedBudget
	case isConnectionError(err):
		return connectionBudget
	case r.settling && isSettling(err):
		return settlingBudget
	case !IsTransient(err), contendedQuota(err) != "" && contendedQuota(err) == r.plural:
		// The conflict of a write to a quota itself is for the caller to resolve.
		return 0
	case isWarmingUp(err) && r.optional:
		return settlingBudget
	case isWarmingUp(err):
		return serverBudget
	case apierrors.IsTooManyRequests(err) && !IsWebhookUnreachable(err):
		return throttledBudget
	case r.optional:
		return 2 * firstPause
	case IsWebhookUnreachable(err):
		return r.blockedTimeout
	}
	return serverBudget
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

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
