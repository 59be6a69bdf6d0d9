package plan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/fold"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func TestImport(t *testing.T) {
	texts := []string{configMap("same", "1", ""), configMap("drifted", "1", ""), configMap("missing", "1", "")}
	in := input(parse(t, texts...), nil)
	in.AdoptOnly, in.Others = true, parse(t, texts[0], configMap("drifted", "2", ""))
	p := mustBuild(t, in)
	for i, warning := range []string{"", "data.value", "missing"} {
		c := p.Changes[i]
		if got := strings.Join(fold.Texts(c.Warnings), "\n"); (got == "") != (warning == "") || !strings.Contains(got, warning) {
			t.Errorf("%s: got the warnings %q, want %q", c.Object(), got, warning)
		}
		if c.Live == nil {
			if c.Listed() {
				t.Errorf("%s is planned as a %s", c.Object(), c.Op)
			}
		} else if c.Op != Update || !c.Adopts || !in.Labeller.App.Marks(c.Write) || !object.Equal(c.Write.Content["data"], c.Live.Content["data"]) {
			t.Fatalf("%s: got a %s of %v", c.Object(), c.Op, c.Write)
		}
	}

	in.Members, in.Others = stored(p), nil
	wantRows(t, mustBuild(t, in))
	in.AdoptOnly = false
	if got := fmt.Sprint(rows(mustBuild(t, in))); got != "[update drifted create missing]" {
		t.Errorf("the next deploy has %s", got)
	}
}
