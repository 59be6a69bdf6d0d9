package diff

import (
	"fmt"
	"slices"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/objecttest"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func TestFindShared(t *testing.T) {
	var diffs [][]Field
	for _, after := range []string{"{a: 2, b: 2, c: 2}", "{a: 2, b: 2, c: 2}", "{a: 2, b: 2, c: 2, d: 1}", "{a: '2', b: 3, c: 2, d: 1}"} {
		diffs = append(diffs, Fields(objecttest.Parse(t, "{a: 1, b: 1, c: 1}"), objecttest.Parse(t, after)))
	}
	var got []string
	for _, shared := range FindShared(diffs) {
		for _, field := range shared.Fields {
			got = append(got, field.Path)
		}
		got = append(got, fmt.Sprint(shared.In))
	}
	if want := []string{"c", "[0 1 2 3]", "a", "b", "[0 1 2]"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWithout(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{"{a: 1}", "{a: 1, b: {c: {d: 1}}}", "{a: 1}"},
		{"{env: [{name: a}]}", "{env: [{name: b}, {name: a}, {name: c}]}", "{env: [{name: a}]}"},
		{"{a: 1}", "{a: 1, env: [{name: b}]}", "{a: 1}"},
		{"{rules: [{a: 1}, {a: 1, b: 1}]}", "{rules: [{a: 2}, {a: 2, b: 1}]}", "{rules: [{}, {b: 1}]}"},
	} {
		before, after := objecttest.Parse(t, c.before), objecttest.Parse(t, c.after)
		fields := Fields(before, after)
		for _, side := range []*object.Object{before, after} {
			if got := Without(side, fields); !object.Equal(got.Content, objecttest.Parse(t, c.want).Content) {
				t.Errorf("%v: got %v, want %s", side.Content, got.Content, c.want)
			}
		}
		if !object.Equal(after.Content, objecttest.Parse(t, c.after).Content) {
			t.Errorf("%s became %v", c.after, after.Content)
		}
	}
}
