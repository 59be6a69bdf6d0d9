package preflight

import (
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/objecttest"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func crdWith(t *testing.T, field string) *object.Object {
	t.Helper()
	return objecttest.Parse(t, "{metadata: {name: a.b}, spec: {versions: [{name: v1, schema: {openAPIV3Schema: {properties: {x: "+field+"}}}}]}}")
}

func TestSchemaChanges(t *testing.T) {
	// Each change is unsafe one way round, and safe the other unless reverse says what is wrong with it.
	for _, test := range []struct{ before, after, want, reverse string }{
		{before: "{description: a, title: b}", after: "{description: c, example: 1}"},
		{before: "{}", after: "{nullable: false, required: [], minLength: 0, x-kubernetes-int-or-string: false}"},
		{before: "{x-kubernetes-validations: [{rule: a, message: b}]}", after: "{x-kubernetes-validations: [{rule: a, message: c}]}"},
		{before: "{properties: {a: {}, b: {}}}", after: "{properties: {a: {}}}", want: `"NoExistingFieldRemoved" validation failed: crd/a.b version/v1 field/^.x.b may not be removed`},
		{before: "{items: {properties: {a: {}}}}", after: "{items: {}}", want: "field/^.x[*].a may not"},
		{before: "{}", after: "{enum: [a]}", want: `"ChangeValidator" validation failed: version "v1", field "^.x": enums added`},
		{before: "{enum: [a, b]}", after: "{enum: [b]}", want: "enum values removed: [a]"},
		{before: "{required: [a]}", after: "{required: [b, a]}", want: "new required fields added: [b]"},
		{before: "{}", after: "{minimum: 0}", want: "minimum constraint added"},
		{before: "{minimum: 1}", after: "{minimum: 1.5}", want: "minimum constraint increased from 1 to 1.5"},
		{before: "{maxItems: 3}", after: "{maxItems: 2}", want: "maximum items constraint decreased"},
		{before: "{additionalProperties: {}}", after: "{additionalProperties: {maxLength: 0}}", want: `"^.x[*]": maximum length constraint added`},
		{before: "{}", after: "{default: false}", want: "new value added as default", reverse: "default value has been removed"},
		{before: "{default: 1}", after: "{default: 2}", want: "changed from 1 to 2", reverse: "changed from 2 to 1"},
		{before: "{type: string}", after: "{type: integer}", want: "has unknown change", reverse: "has unknown change"},
		{before: "{}", after: "{pattern: a}", want: "has unknown change"},
		{before: "{nullable: true}", after: "{}", want: "has unknown change"},
		{before: "{}", after: "{x-kubernetes-validations: [{rule: a}]}", want: "has unknown change"},
	} {
		try := func(before, after, want string) {
			got := strings.Join(unsafeChanges(crdWith(t, before), crdWith(t, after)), "\n")
			if !strings.Contains(got, want) || want == "" && got != "" {
				t.Errorf("from %s to %s: got %q, want %q", before, after, got, want)
			}
		}
		try(test.before, test.after, test.want)
		try(test.after, test.before, test.reverse)
	}
}

func TestOnlyStoredVersionsMustStay(t *testing.T) {
	live, wanted := crdWith(t, "{}"), crdWith(t, "{}")
	wanted.Maps("spec", "versions")[0]["name"] = "v2"
	if got := unsafeChanges(live, wanted); got != nil {
		t.Errorf("dropping a version that holds nothing: %q", got)
	}
	object.Set(live.Content, []any{"v1"}, "status", "storedVersions")
	if got := unsafeChanges(live, wanted); len(got) != 1 || !strings.HasSuffix(got[0], `stored version "v1" removed`) {
		t.Errorf("dropping a stored version: %q", got)
	}
}
