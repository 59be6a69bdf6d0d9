package check

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Codes of findings about one manifest.
const (
	CodeGenerateName    Code = "generate-name"
	CodeAnnotationValue Code = "annotation-value"
	CodeUnknownStrategy Code = "unknown-strategy"
)

// Manifest checks one manifest without a cluster: what it combines with
// generateName, and the values of the annotations that take one.
func Manifest(o *object.Object) Findings {
	findings := Hook(o, nil)
	if o.Generated() {
		findings = append(findings, StableName(o)...)
	}
	for _, rule := range []valueRule{
		{object.AnnotationNumVersions, "an integer >= 1", isPositive},
		oneOf(object.AnnotationGenerate, "always", "on-change"),
		oneOf(object.AnnotationForeignFields, "", "keep", "revert"),
		{object.AnnotationNonce, "empty", isEmpty},
		{object.AnnotationRenewDuration, "a duration such as 30m or 24h", isDuration},
		oneOf(object.AnnotationDeployLogs, "", "for-new", "for-existing", "for-new-or-existing"),
		{object.AnnotationDisableAssociatedWait, "empty", isEmpty},
		{object.AnnotationMinimumReplicas, "a number such as 2 or a percentage such as 50%", isAmount},
	} {
		findings = append(findings, rule.check(o, CodeAnnotationValue)...)
	}
	return findings
}

// StableName refuses the annotations that need a stable name. It is for an object whose name is generated.
func StableName(o *object.Object) Findings {
	var findings Findings
	for _, key := range []string{object.AnnotationExists, object.AnnotationNoop, object.AnnotationVersioned} {
		if o.HasAnnotation(key) {
			findings = append(findings, Finding{
				Code:     CodeGenerateName,
				Severity: Error,
				Position: o.LocateAnnotation(key),
				Message:  fmt.Sprintf("Resource '%s' combines generateName with annotation %s, which needs a stable name", o, key),
				Remedy:   "set metadata.name instead, or remove the annotation",
			})
		}
	}
	return findings
}

// Strategies reports unknown create, update and delete strategies, whether or not a deploy would use them.
func Strategies(o *object.Object) Findings {
	return slices.Concat(
		oneOf(object.AnnotationCreateStrategy, "", "fallback-on-update", "fallback-on-update-or-noop").check(o, CodeUnknownStrategy),
		oneOf(object.AnnotationUpdateStrategy, "", "fallback-on-replace", "always-replace", "skip").check(o, CodeUnknownStrategy),
		oneOf(object.AnnotationDeleteStrategy, "", "orphan").check(o, CodeUnknownStrategy),
	)
}

// valueRule says what an annotation's value must be.
type valueRule struct {
	key, want string
	accepts   func(value string) bool
}

func oneOf(key string, values ...string) valueRule {
	return valueRule{key, "one of '" + strings.Join(values, "', '") + "'", func(value string) bool { return slices.Contains(values, value) }}
}

func (r valueRule) check(o *object.Object, code Code) Findings {
	value, present := o.Annotation(r.key)
	if !present || r.accepts(value) {
		return nil
	}
	return Findings{{
		Code:     code,
		Severity: Error,
		Position: o.LocateAnnotation(r.key),
		Message:  fmt.Sprintf("Expected annotation '%s' on resource '%s' to be %s, but it is %q", r.key, o, r.want, value),
		Remedy:   "change the value, or remove the annotation",
	}}
}

func isEmpty(value string) bool { return value == "" }

func isPositive(value string) bool {
	number, err := strconv.Atoi(value)
	return err == nil && number >= 1
}

func isDuration(value string) bool {
	_, err := time.ParseDuration(value)
	return err == nil
}

// isAmount accepts any integer, since the wait clamps it between 1 and the number of replicas.
func isAmount(value string) bool {
	_, err := strconv.Atoi(strings.TrimSuffix(value, "%"))
	return err == nil
}
