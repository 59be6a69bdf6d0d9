package main

import (
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

func TestGivenChartIsTimedAlone(t *testing.T) {
	all := scenarios(helmChart{path: "charts/web-1.2.3.tgz", set: []string{"a=1", "b=2"}})
	if len(all) != 1 || all[0].caseName(create) != "chart-web-1.2.3/create" {
		t.Fatalf("the scenarios are %+v", all)
	}
	in := trial{scenario: all[0], access: testcluster.Access{Namespace: "ns"}}
	for name, want := range map[string]string{
		ours: "deploy -a app -n ns --chart charts/web-1.2.3.tgz --yes --set a=1 --set b=2",
		helm: "upgrade --install app charts/web-1.2.3.tgz -n ns --wait --set a=1 --set b=2",
	} {
		in.contender.name = name
		for _, st := range all[0].steps {
			if got := strings.Join(all[0].app.arguments(in, st, "unused"), " "); got != want {
				t.Errorf("%s, %s: got %q, want %q", name, st, got, want)
			}
		}
	}
}
