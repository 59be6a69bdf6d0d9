package workload

import (
	"path"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestProject(t *testing.T) {
	files, namespaces := Project("test-", 10), []string{"test-store", "test-api", "test-web"}
	var both struct {
		Apps, Releases []struct {
			Name, Namespace, Chart string
			Needs                  []string
		}
	}
	for _, name := range []string{ProjectFile, Helmfile} {
		if err := yaml.Unmarshal([]byte(files[name]), &both); err != nil {
			t.Fatal(err)
		}
	}
	if len(both.Apps) != 30 || len(both.Releases) != 30 {
		t.Fatalf("%d apps and %d releases, want 30 of each", len(both.Apps), len(both.Releases))
	}
	layerOf := map[string]int{}
	for i, app := range both.Apps {
		layer := i / 10
		layerOf[app.Name] = layer
		if app.Namespace != namespaces[layer] || layer > 0 && len(app.Needs) == 0 || len(app.Needs) > 3 {
			t.Errorf("layer %d has %+v", layer, app)
		}
		var needs []string
		for _, need := range app.Needs {
			if before, found := layerOf[need]; !found || before != layer-1 {
				t.Fatalf("%s needs %s, which is not of the layer before", app.Name, need)
			}
			needs = append(needs, namespaces[layer-1]+"/"+need)
		}
		if r := both.Releases[i]; r.Name != app.Name || r.Namespace != app.Namespace || r.Chart != app.Chart || !slices.Equal(r.Needs, needs) {
			t.Errorf("the app %+v is the release %+v", app, r)
		}
		chart := Files{}
		for name, content := range files {
			if inside, found := strings.CutPrefix(name, path.Clean(app.Chart)+"/"); found {
				chart[inside] = content
			}
		}
		if objects := len(render(t, chart)); objects != 4 {
			t.Errorf("%s has %d objects, want 4", app.Name, objects)
		}
	}
}
