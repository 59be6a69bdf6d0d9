//go:build unix

package e2e

import (
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/charttest"
)

func TestChartThatAlsoServesHelm2GetsItsCRDs(t *testing.T) {
	e := New(t)
	group := e.NS + ".example.com"
	chart := chartFolder(e, "1.0.0", charttest.Files{
		"crds/widgets.yaml":     inHelm(definitionYAML(group, "Widget", "hook: crd-install")),
		"templates/crds.yaml":   `{{ .Files.Get "crds/widgets.yaml" }}`,
		"templates/widget.yaml": sequenceResource(group, "Widget", "one", 1),
	})
	deployChart(e, chart).Run().Exits(0).Lacks("Leaving out")
	wantUnchanged(e, chart)
	e.Kubectl("delete", "crd/widgets."+group)
}

func TestOlderChartDoesNotRevertTheCRDsOfAnUnversionedSubchart(t *testing.T) {
	e := New(t)
	group := e.NS + ".example.com"
	chart := func(version string, fields int) string {
		return chartFolder(e, version, charttest.Files{
			"charts/crds/Chart.yaml":        charttest.Chart("crds", "0.0.0", nil)["Chart.yaml"],
			"charts/crds/crds/widgets.yaml": sequenceDefinition(group, "Widget", fields),
		})
	}
	deployChart(e, chart("2.0.0", 2)).Run().Exits(0)
	deployChart(e, chart("1.0.0", 1)).Run().Exits(0).Contains("the newer version 2.0.0")
	e.WantField("crd/widgets."+group, ".spec.versions[0].schema..f2.type", "string")
	e.Kubectl("delete", "crd/widgets."+group)
}

func TestChartThatChangesTheScopeOfItsResourcesIsRefused(t *testing.T) {
	for _, scopes := range [][2]string{{"Namespaced", "Cluster"}, {"Cluster", "Namespaced"}} {
		t.Run(scopes[1], func(t *testing.T) {
			e := New(t)
			group := e.NS + ".example.com"
			chart := func(version, scope string) string {
				return chartFolder(e, version, charttest.Files{
					"crds/widgets.yaml":     strings.Replace(sequenceDefinition(group, "Widget", 1), "Namespaced", scope, 1),
					"templates/widget.yaml": sequenceResource(group, "Widget", "one", 1),
				})
			}
			deployChart(e, chart("1.0.0", scopes[0])).Run().Exits(0)
			changed := chart("2.0.0", scopes[1])
			e.Mark()
			deployChart(e, changed).Run().Exits(1).Contains("crds/widgets.yaml:", `cannot be changed to "`+scopes[1], "--crds=skip")
			e.WantWrites()
			deployChart(e, changed, "--crds=skip").Run().Exits(0).Lacks("delete widget/one")
			e.Kubectl("delete", "crd/widgets."+group)
		})
	}
}

func TestAnyCRDThatChangesTheScopeOfItsResourcesIsRefused(t *testing.T) {
	for _, scopes := range [][2]string{{"Namespaced", "Cluster"}, {"Cluster", "Namespaced"}} {
		t.Run(scopes[1], func(t *testing.T) {
			e := New(t)
			group := e.NS + ".example.com"
			manifests := func(scope string) string {
				return documents(strings.Replace(sequenceDefinition(group, "Widget", 1), "Namespaced", scope, 1), sequenceResource(group, "Widget", "one", 1))
			}
			e.Deploy(manifests(scopes[0])).Run().Exits(0)
			e.Mark()
			refusal := `cannot be changed to "` + scopes[1]
			e.Deploy(manifests(scopes[1])).Run().Exits(1).Contains(refusal).Lacks("--crds")
			deployChart(e, chartFolder(e, "1.0.0", charttest.Files{"templates/all.yaml": manifests(scopes[1])})).Run().Exits(1).Contains("templates/all.yaml:", refusal)
			e.WantWrites()
			e.Kubectl("delete", "crd/widgets."+group)
			e.Deploy(manifests(scopes[1])).Run().Exits(0)
			e.Kapp("delete", "-a", "app", "-y")
		})
	}
}

// A revision that repeats the last would turn the next rollback into nothing.
func TestLookupsThatChangeNoObjectStoreNoRevision(t *testing.T) {
	e := New(t)
	chart := chartFolder(e, "1.0.0", charttest.Files{
		"templates/once.yaml": `{{ if not (lookup "v1" "ConfigMap" .Release.Namespace "once") }}` +
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: once, annotations: {helm.sh/resource-policy: keep}}}{{ end }}",
		"templates/value.yaml": configMapYAML("value", "{{ .Values.value }}"),
		"templates/NOTES.txt":  `{{ len (lookup "v1" "ConfigMap" .Release.Namespace "outside") }}`,
	})
	deployChart(e, chart, "--set", "value=first").Run().Exits(0)
	deployChart(e, chart, "--set", "value=second").Run().Exits(0)
	wantUnchanged(e, chart, "--set", "value=second")
	e.Apply(configMapYAML("outside", "1"))
	wantUnchanged(e, chart, "--set", "value=second")
	e.Kapp("rollback", "-a", "app", "-y")
	e.WantField("configmap/value", ".data.value", "first")
}

func TestOnlyOneFlagOfAChartReadsStdin(t *testing.T) {
	e := New(t)
	chart := chartFolder(e, "1.0.0", charttest.Files{"templates/value.yaml": configMapYAML("value", "{{ .Values.value }}")})
	for _, flags := range [][]string{{"--values", "-", "--set-file", "value=-"}, {"-f", "-", "--set-file", "value=-"}, {"-f", "-", "--values", "-"}} {
		deployChart(e, chart, flags...).Stdin("{}").Run().Exits(1).Contains("can be stdin")
	}
	e.WantWrites()
	deployChart(e, chart, "--set-file", "value=-").Stdin("piped").Run().Exits(0)
	e.WantField("configmap/value", ".data.value", "piped")
}

func TestEmptyChartFlagPrunesNothing(t *testing.T) {
	e := New(t)
	beside := e.File("beside.yaml", configMapYAML("beside", "1"))
	deployChart(e, chartFolder(e, "1.0.0", charttest.Files{"templates/a.yaml": configMapYAML("a", "1")}), "-f", beside).Run().Exits(0)
	e.Mark()
	deployChart(e, "", "-f", beside).Run().Exits(1).Contains("--chart is empty")
	e.WantWrites()
}
