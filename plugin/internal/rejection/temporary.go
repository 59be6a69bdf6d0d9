package rejection

import (
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
)

// This file is the one judgement of which errors are temporary.

// How long each fault of the server is retried, counted from the first failure.
const (
	// optionalTime allows a quick second attempt at a request that the command can do without.
	optionalTime   = 100 * time.Millisecond
	settlingTime   = 5 * time.Second
	serverTime     = 15 * time.Second
	connectionTime = 30 * time.Second
	throttledTime  = 2 * time.Minute
)

// The server's caches trail its writes, and nothing can be watched for them to
// catch up. These bound the retries that bridge the gap.
const (
	// CacheLag covers new roles, service accounts, quotas and freed ports.
	CacheLag = 3 * time.Second
	// AdmissionLag covers a changed webhook, policy, quota or schema being written and taking effect.
	AdmissionLag = 15 * time.Second
	// ServingLag covers a new kind or field reaching every API server, and a quota noticing a deletion.
	ServingLag = time.Minute
)

// Request describes a request that failed.
type Request struct {
	// Plural is the resource of a write.
	Plural string
	// Stores is set for a write that is no dry run.
	Stores bool
	// Optional is set if the command can do without the answer.
	Optional bool
	// AwaitsWebhook is set if an unreachable webhook is worth waiting for.
	AwaitsWebhook bool
}

// RetryFor returns how long the server may take to get over an error by itself, or zero if it will not.
func (r Request) RetryFor(err error) time.Duration {
	switch {
	case errors.Is(err, ErrNoAnswer):
		return connectionTime
	case r.Stores && isSettling(err), r.Optional && IsWarmingUp(err):
		return settlingTime
	case !IsTransient(err), contendedQuota(err) != "" && contendedQuota(err) == r.Plural:
		// The conflict of a write to a quota itself is for the caller to resolve.
		return 0
	case apierrors.IsTooManyRequests(err) && !IsWarmingUp(err) && !IsWebhookUnreachable(err):
		return throttledTime
	case r.Optional:
		return optionalTime
	case IsWebhookUnreachable(err) && !r.AwaitsWebhook:
		return 0
	}
	return serverTime
}

// RetryFor returns how long the plan's earlier writes may take to cure the refusal of a
// node's write, or zero if they will not. With replacing, its old object has just been deleted.
func (p *Pending) RetryFor(node int, err error, replacing bool) time.Duration {
	change, definition := p.plan.Changes[node], p.Definition(node)
	switch {
	case denier(p.plan, err) != nil:
		return AdmissionLag
	case IsAdmissionDenial(err):
		return 0
	case IsKindNotServed(err) && definition != nil, p.usedOldSchema(node, err):
		return ServingLag
	case replacing && (IsOverQuota(err) || apierrors.IsInvalid(err)):
		return ServingLag
	case apierrors.IsInvalid(err) && p.Redefines(node) && change.Strategy != plan.FallbackOnReplace:
		return AdmissionLag
	case apierrors.IsInvalid(err) && (definition != nil || p.afterDelete[node]), isUnknownField(err) && definition != nil:
		return CacheLag
	case IsOverQuota(err) && p.afterDelete[node]:
		return ServingLag
	case IsOverQuota(err) && p.afterQuota[node]:
		return AdmissionLag
	case apierrors.IsForbidden(err) && p.afterWrite[node] && change.Op != plan.Delete:
		return CacheLag
	}
	return 0
}

// IsFinal reports whether the refusal of a node's dry run would also meet its real write.
func (p *Pending) IsFinal(node int, err error, pruneFirst bool) bool {
	switch {
	case IsMalformed(err):
		// A Service may be refused only for a port or IP that an earlier change frees.
		return len(p.plan.Graph.Freed(node)) == 0 && (!p.afterChange[node] || !pruneFirst || !says(err, "already allocated"))
	case IsDryRunUnsupported(err), IsTransient(err), apierrors.IsConflict(err):
		return false
	}
	if change := denier(p.plan, err); change != nil && change.Op == plan.Update {
		// It was judged by rules that are about to change.
		return false
	}
	return !p.afterChange[node]
}
