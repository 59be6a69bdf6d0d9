package workload

import (
	"maps"
	"strings"
	"testing"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/engine"
)

// render returns the chart's documents, with its CRDs.
func render(t *testing.T, files Files) []string {
	t.Helper()
	dir := t.TempDir()
	if err := files.Write(dir); err != nil {
		t.Fatal(err)
	}
	chart, err := loader.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	values, err := util.ToRenderValues(chart, nil, common.ReleaseOptions{Name: "app", Namespace: "test"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	rendered, err := engine.Render(chart, values)
	if err != nil {
		t.Fatal(err)
	}
	for _, crd := range chart.CRDObjects() {
		rendered[crd.Name] = string(crd.File.Data)
	}
	var documents []string
	for _, text := range rendered {
		documents = append(documents, strings.Split(text, "---\n")[1:]...)
	}
	return documents
}

func TestChart(t *testing.T) {
	first, second := Chart(1), Chart(2)
	if !maps.Equal(first, Chart(1)) {
		t.Error("one revision came out in two ways")
	}
	for label, files := range map[string]Files{"monitoring-1.0.0": first, "monitoring-2.0.0": second} {
		documents := render(t, files)
		if len(documents) != 130 {
			t.Errorf("%s has %d objects, want 130", label, len(documents))
		}
		for _, document := range documents {
			if !strings.Contains(document, "\n    helm.sh/chart: "+label+"\n") {
				t.Errorf("no label %s on\n%.200s", label, document)
			}
		}
	}

	total := 0
	for name, crd := range first {
		if !strings.HasPrefix(name, "crds/") {
			continue
		}
		total += len(crd)
		if len(crd) > 1<<20 {
			t.Errorf("%s has %d bytes, which is close to what etcd refuses", name, len(crd))
		}
		if strings.Contains(crd, "sinceVersion2") || !strings.Contains(second[name], "sinceVersion2") {
			t.Errorf("the second revision adds no field to %s", name)
		}
	}
	if total < 4_000_000 || total > 4_200_000 {
		t.Errorf("the CRDs have %d bytes, want 4 MB", total)
	}
}
