package check

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// CodeHook is the finding for a hook annotation that cannot work.
const CodeHook Code = "hook"

var (
	hookEvents = []string{
		"pre-install", "post-install", "pre-upgrade", "post-upgrade", "pre-rollback", "post-rollback",
		"pre-delete", "post-delete", "test", "test-success", "failure",
	}
	hookDeletePolicies = []string{"before-hook-creation", "hook-succeeded", "hook-failed"}
)

// Hook checks an object's own hook annotations. It leaves out what was wrong with old already; old may be nil.
func Hook(o, old *object.Object) Findings {
	var findings Findings
	for _, rule := range []valueRule{
		listOf(object.AnnotationHook, hookEvents),
		{object.AnnotationHookWeight, "an integer", isInteger},
		listOf(object.AnnotationHookDeletePolicy, hookDeletePolicies),
	} {
		findings = append(findings, rule.check(o, CodeHook)...)
	}
	isHook := o.HasAnnotation(object.AnnotationHook)
	for _, key := range []string{object.AnnotationExists, object.AnnotationNoop, object.AnnotationVersioned} {
		if isHook && o.HasAnnotation(key) {
			findings = append(findings, Finding{
				Code: CodeHook, Severity: Error, Position: o.LocateAnnotation(key),
				Message: fmt.Sprintf("Resource '%s' is a hook, and so cannot have annotation %s", o, key), Remedy: "remove one of the two",
			})
		}
	}
	for _, key := range []string{object.AnnotationHookWeight, object.AnnotationHookDeletePolicy} {
		if !isHook && o.HasAnnotation(key) {
			findings = append(findings, Finding{
				Code: CodeHook, Severity: Warning, Position: o.LocateAnnotation(key),
				Message: fmt.Sprintf("Annotation %s on resource '%s' has no effect", key, o), Remedy: "add " + object.AnnotationHook + ", or remove it",
			})
		}
	}
	if old == nil || len(findings) == 0 {
		return findings
	}
	known := Hook(old, nil)
	return slices.DeleteFunc(findings, func(f Finding) bool {
		return slices.ContainsFunc(known, func(k Finding) bool { return k.Message == f.Message })
	})
}

// IsHookEvent reports whether a word may stand in our hook annotation.
func IsHookEvent(word string) bool { return slices.Contains(hookEvents, word) }

// Words splits the value of a hook annotation at its commas, in lower case.
func Words(list string) []string {
	return strings.Fields(strings.ReplaceAll(strings.ToLower(list), ",", " "))
}

func listOf(key string, values []string) valueRule {
	return valueRule{key, "one or more of '" + strings.Join(values, "', '") + "', with commas between", func(list string) bool {
		words := Words(list)
		return len(words) > 0 && !slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(values, word) })
	}}
}

func isInteger(value string) bool {
	_, err := strconv.Atoi(strings.TrimSpace(value))
	return err == nil
}
