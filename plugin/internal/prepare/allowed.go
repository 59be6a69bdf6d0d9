package prepare

import (
	"fmt"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Allowed is where --allow-check lets an app have objects.
type Allowed struct {
	// Namespaces is the whole list, with those that other flags imply.
	Namespaces []string
	// AllNamespaces counts only if Namespaces is empty.
	AllNamespaces, Cluster bool
}

// Check returns an error that names every object outside the allowed places.
func (a Allowed) Check(objects []*object.Object) error {
	var findings check.Findings
	refuse := func(o *object.Object, format, remedy string) {
		findings = append(findings, check.Finding{
			Code: CodeNotAllowed, Severity: check.Error, Position: o.Source.Position,
			Heading: "Validation errors", Message: fmt.Sprintf(format, o), Remedy: remedy,
		})
	}
	anywhere := a.AllNamespaces && len(a.Namespaces) == 0
	for _, o := range objects {
		switch namespace := o.Namespace(); {
		case namespace == "" && !a.Cluster:
			refuse(o, "Cluster level resource '%s' is not allowed", "--allow-cluster allows it")
		case namespace != "" && !anywhere && !slices.Contains(a.Namespaces, namespace):
			refuse(o, "Resource '%s' is outside of allowed namespaces", "--allow-ns "+namespace+" allows it")
		}
	}
	return findings.Err()
}
