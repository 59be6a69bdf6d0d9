package plan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

func generated(value, annotations string) string {
	return strings.Replace(configMap("run-", value, annotations), "name:", "generateName:", 1)
}

func TestSeries(t *testing.T) {
	const onChange = "~/generate: on-change"
	for name, c := range map[string]struct {
		first, second string
		outcome       record.Outcome
		gone          bool
		want          []string
	}{
		"a new instance each time":     {generated("1", ""), generated("1", ""), record.Succeeded, false, []string{"create run-second"}},
		"the oldest is retired":        {generated("1", ""), generated("1", "~/num-versions: '1'"), record.Succeeded, false, []string{"create run-second", "delete run-bcdfg"}},
		"on change, and unchanged":     {generated("1", onChange), generated("1", onChange), record.Succeeded, false, nil},
		"on change, and changed":       {generated("1", onChange), generated("2", onChange), record.Succeeded, false, []string{"create run-second"}},
		"on change, after a failure":   {generated("1", onChange), generated("1", onChange), record.Failed, false, []string{"create run-second"}},
		"an unfinished one is awaited": {generated("1", ""), generated("1", ""), record.Pending, false, []string{"noop run-bcdfg"}},
		"or sent again under its name": {generated("1", ""), generated("1", ""), record.Pending, true, []string{"create run-bcdfg"}},
	} {
		t.Run(name, func(t *testing.T) {
			first, _ := Build(input(parse(t, c.first), nil))
			in, instance := input(parse(t, c.second), stored(first)), first.Changes[0]
			in.Series = map[string]record.Series{instance.Series.Key: {Name: instance.Write.Name(), Hash: instance.Series.Hash, Outcome: c.outcome}}
			in.GenerateName = func(prefix string) string { return prefix + "second" }
			if c.gone {
				in.Members = nil
			}
			p, _ := Build(in)
			var got []string
			for _, change := range p.Listed() {
				got = append(got, fmt.Sprint(change.Op, " ", change.Target().Name()))
			}
			if difference := cmp.Diff(c.want, got); difference != "" {
				t.Error(difference)
			}
		})
	}
}

func TestVersionsAndInstancesLeadToTheirManifest(t *testing.T) {
	manifests := parse(t, configMap("a", "2", "~/versioned: ''"), generated("1", ""))
	in := input(manifests, history(t, []string{configMap("a", "1", "~/versioned: ''"), generated("1", "")}))
	in.GenerateName = func(prefix string) string { return prefix + "second" }
	p, _ := Build(in)
	members := stored(p)
	superseded := Superseded(members)
	var got []string
	for _, o := range members {
		got = append(got, fmt.Sprint(o.Name(), " ", ManifestKey(o).Name, " ", superseded[o]))
	}
	for _, candidate := range Candidates(manifests, members) {
		got = append(got, candidate.Name)
	}
	want := []string{"a-ver-1 a true", "run-bcdfg run-* true", "a-ver-2 a false", "run-second run-* false", "a", "a-ver-3"}
	if difference := cmp.Diff(want, got); difference != "" {
		t.Error(difference)
	}
}
