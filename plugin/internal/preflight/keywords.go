package preflight

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// unsafeChange says what is unsafe about a change to one keyword of a schema, or "" if
// nothing is. It reports false for a change whose effect it cannot tell.
func unsafeChange(keyword string, before, after any) (detail string, understood bool) {
	if object.Equal(before, after) {
		return "", true
	}
	switch keyword {
	case "description", "title", "example", "externalDocs":
		return "", true
	case "default":
		return unsafeDefault(before, after), true
	case "enum":
		return unsafeEnum(before, after), true
	case "required":
		if added := missingFrom(before, after); len(added) > 0 {
			return fmt.Sprintf("new required fields added: %v", added), true
		}
		return "", true
	case "minimum", "minLength", "minItems", "minProperties", "maximum", "maxLength", "maxItems", "maxProperties":
		return unsafeBound(keyword, before, after), true
	case "pattern", "format", "multipleOf", "exclusiveMinimum", "exclusiveMaximum", "uniqueItems", "allOf", "anyOf", "oneOf", "not":
		// Dropping a constraint invalidates nothing.
		return "", isUnset(after)
	case "nullable", "x-kubernetes-preserve-unknown-fields":
		return "", isUnset(before)
	case "x-kubernetes-validations":
		return "", len(missingFrom(expressions(before), expressions(after))) == 0
	}
	return "", isUnset(before) && isUnset(after)
}

// isUnset also holds for the values that the server leaves out when it stores a CRD.
func isUnset(value any) bool {
	switch value := value.(type) {
	case []any:
		return len(value) == 0
	case map[string]any:
		return len(value) == 0
	}
	return value == nil || value == false || value == ""
}

// missingFrom returns the items of one list that another lacks.
func missingFrom(list, items any) []any {
	have, _ := list.([]any)
	wanted, _ := items.([]any)
	return slices.DeleteFunc(slices.Clone(wanted), func(item any) bool {
		return slices.ContainsFunc(have, func(other any) bool { return object.Equal(item, other) })
	})
}

// expressions strips validation rules of their wording.
func expressions(rules any) []any {
	var stripped []any
	list, _ := rules.([]any)
	for _, item := range list {
		rule, _ := item.(map[string]any)
		stripped = append(stripped, []any{object.Text(rule, "rule"), object.Bool(rule, "optionalOldSelf")})
	}
	return stripped
}

func unsafeDefault(before, after any) string {
	switch {
	case before == nil:
		return fmt.Sprintf("new value added as default when previously no default value existed: %v", after)
	case after == nil:
		return fmt.Sprintf("default value has been removed when previously a default value existed: %v", before)
	}
	return fmt.Sprintf("default value has been changed from %v to %v", before, after)
}

func unsafeEnum(before, after any) string {
	lost := missingFrom(after, before)
	switch {
	case isUnset(after):
	case isUnset(before):
		return fmt.Sprintf("enums added when there were no enum restrictions previously: %v", after)
	case len(lost) > 0:
		return fmt.Sprintf("enum values removed: %v", lost)
	}
	return ""
}

func unsafeBound(keyword string, before, after any) string {
	side, measure := keyword[:len("min")], keyword[len("min"):]
	name := side + "imum"
	if measure != "imum" {
		name += " " + strings.ToLower(measure)
	}
	old, hadBound := asNumber(before)
	now, hasBound := asNumber(after)
	switch {
	case !hasBound, side == "min" && now == 0 && name != keyword:
		// Nothing has fewer than no characters, items or properties.
	case !hadBound:
		return fmt.Sprintf("%s constraint added when one did not exist previously: %v", name, after)
	case side == "min" && now > old:
		return fmt.Sprintf("%s constraint increased from %v to %v", name, before, after)
	case side == "max" && now < old:
		return fmt.Sprintf("%s constraint decreased from %v to %v", name, before, after)
	}
	return ""
}

func asNumber(value any) (float64, bool) {
	if integer, is := value.(int64); is {
		return float64(integer), true
	}
	number, is := value.(float64)
	return number, is
}
