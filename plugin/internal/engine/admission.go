package engine

import (
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Denier returns the change that updates or deletes the webhook, policy or
// binding that denied a write, or nil. The server names it only in its message.
func Denier(p *plan.Plan, err error) *plan.Change {
	if !kube.IsAdmissionDenial(err) {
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
	if denier := Denier(p, err); denier != nil {
		return denier.Destroys()
	}
	return kube.IsOverQuota(err) && slices.ContainsFunc(p.Changes, (*plan.Change).Destroys)
}
