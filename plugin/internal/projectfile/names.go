package projectfile

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// nameRule is what Kubernetes allows of a name, in shorter words than its own.
type nameRule struct {
	subject  string
	problems func(name string) []string
	remedy   string
}

const labelRemedy = "it becomes a label's value, so use at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end"

var (
	projectName     = nameRule{"project name", validation.IsValidLabelValue, labelRemedy}
	environmentName = nameRule{"environment name", validation.IsValidLabelValue, labelRemedy}
	appName         = nameRule{"app name", validation.IsDNS1123Subdomain,
		"it names a ConfigMap, so use at most 253 lower-case letters, digits, '-' and '.', with a letter or digit at each end"}
	namespaceName = nameRule{"namespace", validation.IsDNS1123Label,
		"use at most 63 lower-case letters, digits and '-', with a letter or digit at each end"}
)

// name reads the name that a map must have.
func (r *reader) name(n node, rule nameRule) Named {
	field, found := n.field("name")
	if !found {
		r.fail(n.position(), "the "+rule.subject+" is missing", `add the key "name"`)
		return Named{Position: n.position()}
	}
	return Named{r.validName(field, rule), field.position()}
}

func (r *reader) validName(n node, rule nameRule) string {
	name, ok := r.text(n)
	if ok && (name == "" || len(rule.problems(name)) > 0) {
		r.fail(n.position(), fmt.Sprintf("invalid %s %.253q", rule.subject, name), rule.remedy)
	}
	return name
}

// once reports a name that is already in first, and otherwise adds it.
func (r *reader) once(first map[string]Named, subject string, named Named) {
	if earlier, repeated := first[named.Name]; repeated {
		r.fail(named.Position, fmt.Sprintf("duplicate %s %.253q, first on line %d", subject, named.Name, earlier.Position.Line), "rename or remove one of the two")
	} else if named.Name != "" {
		first[named.Name] = named
	}
}

// checkKnown reports a name that is no app's.
func (r *reader) checkKnown(app Named) {
	if !slices.Contains(r.appNames, app.Name) {
		r.fail(app.Position, fmt.Sprintf("unknown app %.253q", app.Name), suggest(app.Name, r.appNames, "add it to the project's apps, or remove it here"))
	}
}

func oneOf(names []string) string { return "one of " + strings.Join(names, ", ") }
