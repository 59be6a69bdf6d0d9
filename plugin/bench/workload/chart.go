package workload

import (
	"embed"
	"fmt"
	"io/fs"
	"strings"
)

//go:embed all:monitoring all:service
var charts embed.FS

// embeddedChart returns a folder of charts, with a Chart.yaml.
func embeddedChart(dir, name, version string) Files {
	files := Files{"Chart.yaml": fmt.Sprintf("apiVersion: v2\nname: %s\nversion: %s\nappVersion: %[2]s\n", name, version)}
	err := fs.WalkDir(charts, dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := charts.ReadFile(path)
		files[strings.TrimPrefix(path, dir+"/")] = string(content)
		return err
	})
	if err != nil {
		panic(err) // Embedded files can always be read.
	}
	return files
}

// Chart is a Helm chart of a monitoring stack: 130 objects and no hooks. Ten are CRDs in crds/, which
// come to 4 MB. Revision N is version N.0.0, which labels every object, and adds a field to each CRD.
func Chart(revision int) Files {
	version := fmt.Sprintf("%d.0.0", revision)
	files := embeddedChart("monitoring", "monitoring", version)
	// A few kinds hold most of the bytes, as do those that embed a pod's spec in real charts.
	for kind, settings := range map[string]int{
		"MetricStore": 1300, "MetricAgent": 1100, "AlertRouter": 1000, "RuleEvaluator": 950, "AlertRoute": 850,
		"ScrapeJob": 700, "PodScrape": 160, "ServiceScrape": 160, "Probe": 120, "RuleGroup": 10,
	} {
		crd := definition(kind, settings, revision)
		crd["metadata"].(fields)["labels"] = fields{"helm.sh/chart": "monitoring-" + version}
		files["crds/"+strings.ToLower(kind)+".yaml"] = Workload{crd}.YAML()
	}
	return files
}
