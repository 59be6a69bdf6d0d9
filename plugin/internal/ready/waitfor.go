package ready

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/client-go/util/jsonpath"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// CodeWaitFor marks a wait-for annotation that cannot be parsed.
const CodeWaitFor check.Code = "malformed-wait-for"

// Validate checks a manifest's wait-for annotation.
func Validate(manifest *object.Object) check.Findings {
	text, found := manifest.Annotation(object.AnnotationWaitFor)
	if !found {
		return nil
	}
	if _, err := parseGoal(text); err != nil {
		return check.Findings{{
			Code: CodeWaitFor, Severity: check.Error, Position: manifest.LocateAnnotation(object.AnnotationWaitFor),
			Message: fmt.Sprintf("%s of %s is %q: %s", object.AnnotationWaitFor, manifest, text, err),
			Remedy:  "write condition=TYPE, condition=TYPE=STATUS, jsonpath={.PATH} or jsonpath={.PATH}=VALUE",
		}}
	}
	return nil
}

// goal checks an object against what "kubectl wait --for" takes.
type goal func(*object.Object) State

func checkWaitFor(o *object.Object, text string) State {
	wanted, err := parseGoal(text)
	if err != nil {
		return State{Phase: Errored, Message: fmt.Sprintf("Annotation %s: %s", object.AnnotationWaitFor, err)}
	}
	return wanted(o)
}

func parseGoal(text string) (goal, error) {
	switch form, rest, _ := strings.Cut(strings.TrimSpace(text), "="); strings.ToLower(form) {
	case "condition":
		kind, status, hasStatus := strings.Cut(rest, "=")
		if !hasStatus {
			status = "True"
		}
		if kind == "" || status == "" {
			return nil, errors.New("the condition's type or status is empty")
		}
		return func(o *object.Object) State { return checkCondition(o, kind, status) }, nil
	case "jsonpath":
		return parsePathGoal(rest)
	}
	return nil, errors.New(`it starts with neither "condition=" nor "jsonpath="`)
}

// checkCondition ignores case, as kubectl does.
func checkCondition(o *object.Object, kind, status string) State {
	for _, item := range o.Maps("status", "conditions") {
		c := condition(item)
		if !strings.EqualFold(c.kind(), kind) {
			continue
		}
		report := o.Map("status")
		if _, own := c["observedGeneration"]; own {
			report = c
		}
		switch {
		case isOutdated(report, o):
			return awaitGeneration(o)
		case !strings.EqualFold(c.status(), status):
			return waiting("Condition %s is not %s (%s)", c.kind(), status, c.status())
		}
		return done("")
	}
	return waiting("Condition %s is not set", kind)
}

// isOutdated reports whether a status or condition says that it describes an earlier generation of o.
func isOutdated(report map[string]any, o *object.Object) bool {
	observed, found := object.Int(report, "observedGeneration")
	return found && observed < o.Generation()
}

func parsePathGoal(text string) (goal, error) {
	expression, value, hasValue := cutAssignment(text)
	// Users paste the quotes that their shell would have removed.
	expression, value = strings.Trim(expression, `'"`), strings.Trim(value, `'"`)
	if strings.HasPrefix(expression, "{") && strings.HasSuffix(expression, "}") {
		expression = expression[1 : len(expression)-1]
	}
	expression = strings.TrimPrefix(expression, ".")
	switch {
	case expression == "" || strings.ContainsAny(expression, "{}"):
		return nil, errors.New("it needs exactly one path")
	case hasValue && value == "":
		return nil, errors.New("the value after the path is empty")
	}
	expression = "{." + expression + "}"
	path := jsonpath.New("wait-for").AllowMissingKeys(true)
	if err := path.Parse(expression); err != nil {
		return nil, fmt.Errorf("bad path: %w", err)
	}
	return func(o *object.Object) State { return checkPath(o, path, expression, value) }, nil
}

// cutAssignment cuts at the first "=" that is not inside a filter's brackets.
func cutAssignment(text string) (path, value string, found bool) {
	depth := 0
	for i, r := range text {
		switch {
		case r == '[':
			depth++
		case r == ']':
			depth--
		case r == '=' && depth == 0:
			return text[:i], text[i+1:], true
		}
	}
	return text, "", false
}

// checkPath takes any value if value is empty. It never shows what it found, which may be a secret.
func checkPath(o *object.Object, path *jsonpath.JSONPath, expression, value string) State {
	if isOutdated(o.Map("status"), o) {
		return awaitGeneration(o)
	}
	// An error means a list that is still too short, or a parent that is still null.
	results, err := path.FindResults(o.Content)
	values := slices.DeleteFunc(slices.Concat(results...), func(v reflect.Value) bool { return !v.IsValid() || v.Interface() == nil })
	differs := func(v reflect.Value) bool { return fmt.Sprint(v.Interface()) != value }
	switch absent := err != nil || len(values) == 0; {
	case value == "" && absent:
		return waiting("Waiting for %s to be set", expression)
	case value != "" && (absent || slices.ContainsFunc(values, differs)):
		return waiting("Waiting for %s to be %s", expression, value)
	}
	return done("")
}
