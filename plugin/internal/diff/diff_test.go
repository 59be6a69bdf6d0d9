package diff

import (
	"fmt"
	"math/rand"
	"slices"
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/objecttest"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func TestRender(t *testing.T) {
	before := objecttest.Parse(t, `{apiVersion: v1, data: {a: "1"}, kind: ConfigMap, metadata: {name: c1}}`)
	after := objecttest.Parse(t, `{apiVersion: v1, data: {a: "2"}, kind: ConfigMap, metadata: {name: c1}}`)
	lines := Lines(before, after)
	shout := func(kind LineKind, text string) string { return kind.String() + ":" + text }
	for _, test := range []struct{ got, want string }{
		{
			Format{Context: 2, LineNumbers: true}.Render(lines),
			"  ...\n  1,  1   data:\n  2     -   a: \"1\"\n      2 +   a: \"2\"\n  3,  3   kind: ConfigMap\n  4,  4   metadata:\n",
		},
		{Format{Paint: shout}.Render(lines), "  ...\nremoved:-   a: \"1\"\nadded:+   a: \"2\"\n"},
		{Format{Context: -1}.Render(Lines(objecttest.Parse(t, "a: 1"), objecttest.Parse(t, "a: 1"))), "  a: 1\n  \n"},
		{Format{Context: 2}.Render(Lines(before, before)), ""},
		{Format{LineNumbers: true}.Render(Lines(nil, objecttest.Parse(t, "a: 1"))), "      0 + a: 1\n      1 + \n"},
		{Minimal(lines), "  2,  2 -   a: \"1\"\n  3,  2 +   a: \"2\"\n"},
	} {
		if test.got != test.want {
			t.Errorf("got\n%swant\n%s", test.got, test.want)
		}
	}
}

func TestDiffsRebuildBothSides(t *testing.T) {
	r := rand.New(rand.NewSource(1))
	for range 500 {
		variety := 2 + r.Intn(1000)
		var before, after []string
		for range r.Intn(400) {
			line := fmt.Sprint(r.Intn(variety))
			side := r.Intn(10)
			if side != 0 {
				before = append(before, line)
			}
			if side != 1 {
				after = append(after, line)
			}
		}
		var left, right []string
		previous := Same
		for _, line := range compareLines(before, after) {
			if line.Old != len(left) || line.New != len(right) || previous == Added && line.Kind == Removed {
				t.Fatalf("misplaced %+v between %q and %q", line, before, after)
			}
			if previous = line.Kind; line.Kind != Added {
				left = append(left, line.Text)
			}
			if line.Kind != Removed {
				right = append(right, line.Text)
			}
		}
		if !slices.Equal(left, before) || !slices.Equal(right, after) {
			t.Fatalf("wrong diff between %q and %q", before, after)
		}
	}
}

func largePair(lines int) (before, after *object.Object) {
	var left, right strings.Builder
	for i := range lines {
		fmt.Fprintf(&left, "setting %d has the value %d\n", i, i)
		fmt.Fprintf(&right, "setting %d has the value %d\n", i, i+min(1, i%10)-1)
	}
	return object.New(map[string]any{"text": left.String()}), object.New(map[string]any{"text": right.String()})
}

func TestScatteredChangesStaySmall(t *testing.T) {
	if got := strings.Count(Minimal(Lines(largePair(10000))), "\n"); got != 2000 {
		t.Errorf("%d lines changed, want 2000", got)
	}
}

func TestFields(t *testing.T) {
	for _, test := range []struct{ before, after, want string }{
		{"{a: {b: 1}}", "{a: {b: 1.0}}", ""},
		{"{a: 1}", "{b: {x.y/z: 1}}", `removed a; added b["x.y/z"]`},
		{"{l: [{name: a, v: 1}, {name: b}]}", "{l: [{name: c}, {name: a, v: 2}]}", "changed l[name=a].v; removed l[name=b]; added l[name=c]"},
		{"{l: [{name: a}, {name: b}]}", "{l: [{name: b}, {name: a}]}", "changed l"},
		{"{l: [1, 2]}", "{l: [1, 3]}", "changed l[1]"},
		{"{l: [1]}", "{l: [1, 3]}", "changed l"},
		{"{}", "{l: [{name: a}], m: {}}", "added l[name=a]; added m"},
	} {
		before, after := objecttest.Parse(t, test.before), objecttest.Parse(t, test.after)
		var got []string
		for _, f := range Fields(before, after) {
			got = append(got, f.Kind.String()+" "+f.Path)
			was, _ := f.Steps.Find(before.Content)
			is, _ := f.Steps.Find(after.Content)
			if !object.Equal(was, f.Before) || !object.Equal(is, f.After) {
				t.Errorf("%s leads to %v and %v", f.Path, was, is)
			}
		}
		if strings.Join(got, "; ") != test.want {
			t.Errorf("%s to %s: got %q, want %q", test.before, test.after, got, test.want)
		}
	}
}

func BenchmarkLines(b *testing.B) {
	for name, lines := range map[string]int{"100kB": 3000, "1MB": 30000} {
		before, after := largePair(lines)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Format{Context: 2, LineNumbers: true}.Render(Lines(before, after))
			}
		})
	}
}
