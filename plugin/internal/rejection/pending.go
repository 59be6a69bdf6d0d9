package rejection

import (
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/crd"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Pending knows which of a plan's changes may cure the refusal of another. Nodes are indexes into the plan's changes.
type Pending struct {
	plan *plan.Plan
	// These mark the nodes that follow any operation, a write, a deletion, and the update of a quota.
	afterChange, afterWrite, afterDelete, afterQuota []bool
	definitions                                      map[schema.GroupKind]*plan.Change
	// givenUp lists the nodes whose updates drop each value.
	givenUp func() map[kindField][]int
}

type kindField struct {
	kind schema.GroupKind
	field
}

// NewPending takes a plan that has been ordered.
func NewPending(p *plan.Plan) *Pending {
	after := func(test func(*plan.Change) bool) []bool {
		return p.Graph.Following(func(node int) bool { return test(p.Changes[node]) })
	}
	return &Pending{
		plan:        p,
		afterChange: after(func(c *plan.Change) bool { return c.Op != plan.Noop }),
		afterWrite:  after((*plan.Change).Writes),
		afterDelete: after((*plan.Change).Destroys),
		afterQuota: after(func(c *plan.Change) bool {
			return c.Op == plan.Update && c.Live.Is(schema.GroupKind{Kind: "ResourceQuota"})
		}),
		definitions: p.PendingDefinitions(),
		givenUp:     sync.OnceValue(func() map[kindField][]int { return valuesGivenUp(p) }),
	}
}

// FollowsChange reports whether a node comes after any operation.
func (p *Pending) FollowsChange(node int) bool { return p.afterChange[node] }

// FollowsWrite reports whether a node comes after a write.
func (p *Pending) FollowsWrite(node int) bool { return p.afterWrite[node] }

// Definition returns the change that writes or awaits the CRD of a node's object, or nil.
func (p *Pending) Definition(node int) *plan.Change {
	return p.definitions[p.plan.Changes[node].Target().GroupKind()]
}

// Redefines reports whether the plan updates the CRD of a node's object.
func (p *Pending) Redefines(node int) bool {
	definition := p.Definition(node)
	return definition != nil && definition.Op == plan.Update
}

// usedOldSchema reports whether the server called a field unknown that the plan's CRD declares.
func (p *Pending) usedOldSchema(node int, err error) bool {
	definition := p.Definition(node)
	if definition == nil || !isUnknownField(err) {
		return false
	}
	return slices.ContainsFunc(unknownField().FindAllStringSubmatch(err.Error(), -1), func(match []string) bool {
		path := strings.Split(listIndex().ReplaceAllString(match[1], "."+crd.Item), ".")
		return crd.Keeps(definition.Desired, p.plan.Changes[node].Target(), path)
	})
}

// LacksField reports whether the server refused a field that the plan's CRD does not declare either.
func (p *Pending) LacksField(node int, err error) bool {
	return isUnknownField(err) && !p.usedOldSchema(node, err)
}

// Cures returns the nodes whose updates give up a value that a refused write takes, and do not wait for it.
// Such a value is the host of an Ingress, or the one load balancer that a quota allows. Only the
// server knows which values are exclusive, so this is asked once it has refused.
func (p *Pending) Cures(node int, err error) []int {
	change := p.plan.Changes[node]
	if change.Write == nil || !isWebhookDenial(err) && !IsOverQuota(err) {
		return nil
	}
	var cures []int
	for f := range inAnyOrder(fieldsOf(change.Write)).Difference(inAnyOrder(fieldsOf(change.Live))) {
		cures = append(cures, p.givenUp()[kindField{change.Write.GroupKind(), f}]...)
	}
	waiting := p.plan.Graph.Downstream(node)
	return slices.DeleteFunc(cures, func(cure int) bool { return waiting[cure] })
}

func valuesGivenUp(p *plan.Plan) map[kindField][]int {
	givenUp := map[kindField][]int{}
	for node, change := range p.Changes {
		if change.Op != plan.Update || !change.Writes() {
			continue
		}
		for f := range inAnyOrder(fieldsOf(change.Live)).Difference(inAnyOrder(fieldsOf(change.Write))) {
			key := kindField{change.Live.GroupKind(), f}
			givenUp[key] = append(givenUp[key], node)
		}
	}
	return givenUp
}

// denier returns the change that updates or deletes the webhook, policy or
// binding that denied a write, or nil. The server names it only in its message.
func denier(p *plan.Plan, err error) *plan.Change {
	if !IsAdmissionDenial(err) {
		return nil
	}
	named := func(phrase string) bool { return strings.Contains(err.Error(), phrase) }
	for _, change := range p.Changes {
		live := change.Live
		if live == nil || !change.Writes() || change.Strategy == plan.Orphan || live.GroupKind().Group != object.ValidatingWebhooks.Group {
			continue
		}
		if named("'"+live.Name()+"'") || slices.ContainsFunc(live.Maps("webhooks"), func(webhook map[string]any) bool {
			return named(`admission webhook "` + object.Text(webhook, "name") + `"`)
		}) {
			return change
		}
	}
	return nil
}

// IsInTheWay reports whether a refusal may be due to an object that the plan deletes.
func IsInTheWay(p *plan.Plan, err error) bool {
	if change := denier(p, err); change != nil {
		return change.Destroys()
	}
	return IsOverQuota(err) && slices.ContainsFunc(p.Changes, (*plan.Change).Destroys)
}
