package plan

import (
	"slices"
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func TestRefresh(t *testing.T) {
	one, two := []string{configMap("a", "1", "")}, []string{configMap("a", "2", "")}
	set := func(value any, path ...string) func(*object.Object) *object.Object {
		return func(live *object.Object) *object.Object {
			current := live.DeepCopy()
			object.Set(current.Content, value, path...)
			object.Set(current.Content, "2", "metadata", "resourceVersion")
			return current
		}
	}
	gone := func(*object.Object) *object.Object { return nil }
	const statefulSet = "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, namespace: shop}}"
	for name, c := range map[string]struct {
		before, after []string
		meanwhile     func(live *object.Object) *object.Object
		want          string
	}{
		"a create whose name is free":    {nil, one, gone, ""},
		"a create whose name is taken":   {nil, one, func(*object.Object) *object.Object { return parse(t, one...)[0] }, "was created"},
		"an update beside another's":     {one, two, set("x", "metadata", "labels", "team"), ""},
		"an update of what has moved":    {one, two, set("3", "data", "value"), "Failed to update due to resource conflict"},
		"an update of a new object":      {one, two, set("other", "metadata", "uid"), "was deleted and created again"},
		"an unchanged object that went":  {one, one, gone, "was deleted"},
		"an unchanged object that moved": {one, one, set("3", "data", "value"), ""},
		"a deletion that is done":        {one, nil, gone, ""},
		"a deletion of another app's":    {one, nil, set("2", "metadata", "labels", object.LabelApp), `had its kapp.k14s.io/app changed from "1" to "2"`},
		"a deletion of what is to stay":  {one, nil, set("orphan", "metadata", "annotations", object.AnnotationDeleteStrategy), `had its kapp.k14s.io/delete-strategy changed`},
		"a deletion that now loses data": {[]string{statefulSet}, nil, set("Delete", "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted"), "would now take its data along"},
	} {
		t.Run(name, func(t *testing.T) {
			in := input(parse(t, c.after...), history(t, c.before))
			p, _ := Build(in)
			change := p.Changes[0]
			got, err := change.Refresh(c.meanwhile(change.Live), object.LabelApp, in.Merge)
			if err != nil {
				got = err.Error()
			}
			if (got == "") != (c.want == "") || !strings.HasPrefix(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestDiverges(t *testing.T) {
	members := history(t, []string{configMap("a", "1", ""), configMap("b", "1", "")})
	build := func(manifests ...string) *Plan {
		p, _ := Build(input(parse(t, manifests...), members))
		return p
	}
	approved := build(configMap("a", "2", ""))
	if got := build(configMap("a", "2", "")).Diverges(approved); len(got) > 0 {
		t.Errorf("the same plan diverges: %v", got)
	}
	fresh := build(configMap("a", "3", ""), configMap("b", "1", ""), configMap("c", "1", ""))
	want := []Divergence{{approved.Changes[0], fresh.Changes[0]}, {nil, fresh.Changes[2]}, {approved.Changes[1], nil}}
	if got := fresh.Diverges(approved); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
