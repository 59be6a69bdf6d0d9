package plan

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// answered builds a plan, and builds it again for as long as it has questions for the server.
func answered(t *testing.T, in Input, server func(*DryRun)) *Plan {
	in.DryRuns = map[object.Key][]*DryRun{}
	for range 5 {
		p, findings := Build(in)
		if err := findings.Err(); err != nil {
			t.Fatal(err)
		}
		if len(p.NeedsDryRun) == 0 {
			return p
		}
		for _, question := range p.NeedsDryRun {
			server(question)
			in.DryRuns[question.Live.Key()] = append(in.DryRuns[question.Live.Key()], question)
		}
	}
	t.Fatal("the plan keeps asking")
	return nil
}

func TestDryRunsSettleAnUpdate(t *testing.T) {
	const fallback = "~/update-strategy: fallback-on-replace"
	echo := func(question *DryRun) { question.Response = question.Request }
	// ignoreUpdates is a server that takes a new value only in a new object.
	ignoreUpdates := func(question *DryRun) {
		if question.Response = question.Request.DeepCopy(); !question.Create {
			question.Response.Content["data"] = question.Live.Content["data"]
		}
	}
	for name, c := range map[string]struct {
		server func(*DryRun)
		want   string
	}{
		"the server makes the change":   {echo, "update a fallback-on-replace"},
		"only a new object would do":    {ignoreUpdates, "update a always-replace"},
		"the server calls it invalid":   {func(question *DryRun) { question.Invalid = true }, "update a fallback-on-replace"},
		"the server gives us no answer": {func(*DryRun) {}, "update a fallback-on-replace"},
	} {
		t.Run(name, func(t *testing.T) {
			p := answered(t, input(parse(t, configMap("a", "2", fallback)), history(t, []string{configMap("a", "1", fallback)})), c.server)
			if difference := cmp.Diff([]string{c.want}, rows(p)); difference != "" {
				t.Error(difference)
			}
		})
	}
}

func TestUnmade(t *testing.T) {
	p, _ := Build(input(parse(t, configMap("a", "2", "")), history(t, []string{configMap("a", "1", "")})))
	change := p.Changes[0]
	made, found := change.Unmade(change.Write)
	if unmade, _ := change.Unmade(change.Live); found || !strings.HasSuffix(unmade.Text, "does not make this change: data.value") {
		t.Errorf("the warnings are %q and %q", made, unmade)
	}
}
