package merge

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/objecttest"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func TestCopiesOfACRDShareWhatIsUnchanged(t *testing.T) {
	definition := func(kind string) *object.Object {
		return objecttest.Parse(t, fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a},
  spec: {versions: [{name: v1, schema: {same: {type: object}, other: {type: %s}}}]}}`, kind))
	}
	schema := func(o *object.Object) map[string]any { return object.Map(o.Maps("spec", "versions")[0], "schema") }
	shares := func(a, b *object.Object) bool {
		return reflect.ValueOf(schema(a)["same"]).Pointer() == reflect.ValueOf(schema(b)["same"]).Pointer()
	}
	opts, first, second := withConfig(t, ""), definition("string"), definition("integer")
	live := Create(first, opts)
	result, err := Update(second, live, opts)
	if err != nil {
		t.Fatal(err)
	}
	if !shares(live, first) || !shares(result.Before, live) || !shares(result.After, live) || !shares(result.Write, second) {
		t.Error("a schema was copied")
	}
	for o, want := range map[*object.Object]string{first: "string", result.Before: "string", result.After: "integer", result.Write: "integer"} {
		if got := object.Text(schema(o), "other", "type"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
