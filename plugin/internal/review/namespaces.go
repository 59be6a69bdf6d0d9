package review

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/propose"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// CodeNoNamespace is the finding for a plan that creates something in a namespace that will not be there.
const CodeNoNamespace check.Code = "no-namespace"

// CheckNamespaces refuses a plan that needs a namespace which neither the cluster nor the input has.
// It is for a plan that is saved, since a deploy learns that from its first write.
func CheckNamespaces(ctx context.Context, out *report.Reporter, p *propose.Proposal) error {
	needs := map[string]check.Finding{}
	for _, change := range p.Changes {
		manifest := change.Desired
		if change.Op != plan.Create || manifest.Namespace() == "" {
			continue
		}
		finding := check.Finding{Severity: check.Error, Position: manifest.Source.Position, Message: manifest.String()}
		if followsUserRule(manifest) {
			// What it waits for may be an operator that makes the namespace.
			finding.Severity = check.Warning
		}
		if first, found := needs[manifest.Namespace()]; !found || first.Severity == check.Warning {
			needs[manifest.Namespace()] = finding
		}
	}
	if !p.Live.App.Exists() {
		needs[p.Live.App.Namespace()] = check.Finding{Severity: check.Error, Message: "The app's record"}
	}
	for _, change := range p.Changes {
		if change.Desired != nil && change.Desired.IsNamespace() {
			delete(needs, change.Desired.Name())
		}
	}

	var findings check.Findings
	for _, name := range slices.Sorted(maps.Keys(needs)) {
		namespace, err := p.Live.Client.Get(ctx, kube.Namespaces, "", name)
		finding := needs[name]
		switch {
		case apierrors.IsForbidden(err) || namespace != nil && !namespace.Terminating():
			continue
		case err != nil:
			return err
		case namespace == nil:
			finding.Message += fmt.Sprintf(" needs namespace '%s', which does not exist", name)
		default:
			finding.Message += fmt.Sprintf(" needs namespace '%s', which is being deleted", name)
		}
		finding.Code, finding.Remedy = CodeNoNamespace, "create the Namespace, or add it to the input"
		findings = append(findings, finding)
	}
	return out.Findings(findings)
}

func followsUserRule(manifest *object.Object) bool {
	for key := range manifest.Annotations() {
		if strings.HasPrefix(key, object.AnnotationChangeRule) {
			return true
		}
	}
	return false
}
