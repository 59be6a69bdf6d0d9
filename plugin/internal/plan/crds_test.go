package plan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/fold"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/hook"
)

// widgetCRD returns a CRD with the given metadata. Its content differs with its short name.
func widgetCRD(shortName, metadata string) string {
	return fmt.Sprintf("{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: crd, %s}, "+
		"spec: {group: example.com, names: {kind: Widget, shortNames: [%s]}}, status: {conditions: [{type: Established, status: 'True'}, {type: NamesAccepted, status: 'True'}]}}", metadata, shortName)
}

func fromChart(chart string) string {
	return "annotations: {~/chart-crd: 'v1;" + chart + "', ~/delete-strategy: orphan}"
}

func TestChartCRDs(t *testing.T) {
	member := func(shortName, chart string) func(*Input) {
		return func(in *Input) { in.Members = history(t, []string{widgetCRD(shortName, fromChart(chart))}) }
	}
	other := func(metadata string) func(*Input) {
		return func(in *Input) { in.Others = parse(t, widgetCRD("old", "uid: u, "+metadata)) }
	}
	createOnly, rollback := func(in *Input) { in.CRDs = CreateCRDs }, func(in *Input) { in.Replay.KeepCRDs = true }
	for name, c := range map[string]struct {
		live, adjust func(*Input)
		op           Op
		note         string
	}{
		"missing":                        {op: Create},
		"missing, with --crds=create":    {adjust: createOnly, op: Create},
		"the app's":                      {live: member("old", "db;1.9.0"), op: Update},
		"the app's, of this version":     {live: member("old", "db;1.10.0"), op: Update},
		"the app's, with --crds=create":  {live: member("old", "db;1.9.0"), adjust: createOnly, op: Noop},
		"the app's, in a rollback":       {live: member("old", "db;1.9.0"), adjust: rollback, op: Noop},
		"the app's, and unchanged since": {live: member("new", "db;1.9.0"), op: Noop},
		"from a newer version":           {live: member("old", "db;1.11.0"), op: Noop, note: "1.11.0"},
		"left by a deleted app":          {live: other(fromChart("db;1.9.0")), op: Update},
		"left by a newer version":        {live: other(fromChart("db;2.0.0")), op: Noop, note: "2.0.0"},
		"created by Helm":                {live: other("managedFields: [{manager: helm}]"), op: Update},
		"in a Helm release":              {live: other("annotations: {meta.helm.sh/release-name: web}"), op: Noop, note: "web"},
		"another app's":                  {live: other("labels: {~/app: '2'}, " + fromChart("db;1.9.0")), op: Noop, note: "another app"},
		"another chart's":                {live: other(fromChart("cache;1.0.0")), op: Noop, note: "cache"},
		"Flux's":                         {live: other("labels: {helm.toolkit.fluxcd.io/name: db}, " + fromChart("db;1.9.0")), op: Noop, note: "Flux"},
		"kubectl's":                      {live: other("managedFields: [{manager: kubectl-create}]"), op: Noop, note: "kubectl"},
	} {
		t.Run(name, func(t *testing.T) {
			in := input(parse(t, widgetCRD("new", fromChart("db;1.10.0"))), nil)
			for _, adjust := range []func(*Input){c.live, c.adjust} {
				if adjust != nil {
					adjust(&in)
				}
			}
			p := mustBuild(t, in)
			if len(p.Changes) != 1 || p.Changes[0].Op != c.op {
				t.Errorf("got %q, want a %s", rows(p), c.op)
			}
			if notes := strings.Join(fold.Texts(p.Notes), "\n"); (notes == "") != (c.note == "") || !strings.Contains(notes, c.note) {
				t.Errorf("got the notes %q, want %q", notes, c.note)
			}
		})
	}
}

func TestChartCRDsComeFirstAndStay(t *testing.T) {
	definition := widgetCRD("new", fromChart("db;1.0.0"))
	in := withHooks(t, hook.Helm, hook.Install, []string{definition, ofKind("Job", "job", "helm.sh/hook: pre-install")}, nil)
	wantRows(t, mustBuild(t, in), "create crd", "pre-install create job")
	for _, action := range []hook.Action{hook.Upgrade, hook.Delete} {
		wantRows(t, mustBuild(t, withHooks(t, hook.Helm, action, nil, history(t, []string{definition}))), "delete crd orphan")
	}
}
