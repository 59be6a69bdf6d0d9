package workload

import (
	"fmt"
	"maps"
	"path"
)

// The two files that name a [Project]'s apps.
const (
	ProjectFile = "project.yaml"
	Helmfile    = "helmfile.yaml"
)

// ProjectSelector selects the objects of a [Project]'s charts.
const ProjectSelector = "app.kubernetes.io/part-of=shop"

var layers = []string{"store", "api", "web"}

// Project is three layers of width apps: store-N, api-N and web-N. Each has a chart of a small service, with
// four objects and one pod, and needs one to three apps of the layer before. Each layer has a namespace.
func Project(namespacePrefix string, width int) Files {
	namespaces := ProjectNamespaces(namespacePrefix)
	name := func(layer, i int) string { return fmt.Sprint(layers[layer], "-", i%width) }
	files := Files{}
	var apps, releases []fields
	for layer, namespace := range namespaces {
		for i := range width {
			chart := "./charts/" + name(layer, i)
			for file, content := range embeddedChart("service", name(layer, i), "1.0.0") {
				files[path.Join(chart, file)] = content
			}
			app := fields{"name": name(layer, i), "namespace": namespace, "chart": chart}
			release := maps.Clone(app)
			if layer > 0 {
				var needs, qualified []string
				for offset := range min(1+i%3, width) {
					need := name(layer-1, i+offset)
					needs, qualified = append(needs, need), append(qualified, namespaces[layer-1]+"/"+need)
				}
				app["needs"], release["needs"] = needs, qualified
			}
			apps, releases = append(apps, app), append(releases, release)
		}
	}
	files[ProjectFile] = Workload{{"apiVersion": "kapp.k14s.io/v1alpha1", "kind": "Project", "name": "shop", "apps": apps}}.YAML()
	files[Helmfile] = Workload{{"releases": releases}}.YAML()
	return files
}

// ProjectNamespaces returns the namespaces of a [Project]'s layers, in order.
func ProjectNamespaces(prefix string) []string {
	var namespaces []string
	for _, layer := range layers {
		namespaces = append(namespaces, prefix+layer)
	}
	return namespaces
}
