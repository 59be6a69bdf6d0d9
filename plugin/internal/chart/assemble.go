package chart

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"
	"go.yaml.in/yaml/v3"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/manifest"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// maxChartDepth ends the reading of charts that hold or depend on themselves.
const maxChartDepth = 20

// assemble makes a chart of its files. It gives Helm one chart at a time, so that
// subcharts count against our limit, have a fixed order, and are named in their errors.
func (f *fetcher) assemble(files []*archive.BufferedFile, place string) (*chartv2.Chart, error) {
	if f.depth++; f.depth > maxChartDepth {
		return nil, loadFailure(CodeInvalidChart, place, fmt.Sprintf("dependencies are nested more than %d deep", maxChartDepth),
			"check whether a chart depends on itself")
	}
	defer func() { f.depth-- }()
	slices.SortStableFunc(files, func(a, b *archive.BufferedFile) int { return strings.Compare(a.Name, b.Name) })
	own, subcharts := splitSubcharts(files)
	c, err := loader.LoadFiles(own)
	if err != nil {
		return nil, malformedChart(err, own, place)
	}
	for _, name := range slices.Sorted(maps.Keys(subcharts)) {
		var subchart *chartv2.Chart
		if files, at := subcharts[name], place+"/charts/"+name; files[0].Name == "" {
			subchart, err = f.unpack(files[0].Data, at, "")
		} else {
			subchart, err = f.assemble(files, at)
		}
		if err != nil {
			return nil, err
		}
		addSubchart(c, subchart)
	}
	return c, nil
}

// splitSubcharts returns the chart's own files, and those of each entry of charts/. An archive is one file with no name.
func splitSubcharts(files []*archive.BufferedFile) (own []*archive.BufferedFile, subcharts map[string][]*archive.BufferedFile) {
	subcharts = map[string][]*archive.BufferedFile{}
	for _, file := range files {
		below, isBelow := strings.CutPrefix(file.Name, "charts/")
		entry, name, inFolder := strings.Cut(below, "/")
		switch {
		case !isBelow || path.Ext(below) == ".prov":
			own = append(own, file)
		case strings.HasPrefix(entry, "_") || strings.HasPrefix(entry, "."):
		case inFolder || path.Ext(entry) == ".tgz":
			subcharts[entry] = append(subcharts[entry], &archive.BufferedFile{Name: name, Data: file.Data})
		}
	}
	return own, subcharts
}

// addSubchart keeps subcharts by name and then newest first, since Helm gives an alias the first that fits.
func addSubchart(c, subchart *chartv2.Chart) {
	all := append(slices.Clone(c.Dependencies()), subchart)
	slices.SortStableFunc(all, func(a, b *chartv2.Chart) int {
		// Helm's loader has checked the versions.
		return cmp.Or(strings.Compare(a.Name(), b.Name()), semver.MustParse(b.Metadata.Version).Compare(semver.MustParse(a.Metadata.Version)))
	})
	c.SetDependencies(all...)
}

// malformedChart finds the file and line for an error of Helm's loader, which has them only as text, or not at all.
func malformedChart(err error, files []*archive.BufferedFile, place string) error {
	name, message := "Chart.yaml", strings.TrimPrefix(err.Error(), "validation: ")
	if rest, found := strings.CutPrefix(message, "cannot load "); found {
		name, message, _ = strings.Cut(rest, ": ")
	}
	i := slices.IndexFunc(files, func(file *archive.BufferedFile) bool { return file.Name == name })
	if i < 0 {
		return loadFailure(CodeInvalidChart, place, "there is no Chart.yaml", "check that this is a chart, and that .helmignore does not list the file")
	}
	at, data := object.Position{File: place + "/" + name}, files[i].Data
	if field, found := strings.CutPrefix(message, "chart.metadata."); found {
		key, _, _ := strings.Cut(field, " ")
		if start := bytes.Index(append([]byte("\n"), data...), []byte("\n"+key+":")); start >= 0 {
			at.Line = 1 + bytes.Count(data[:start], []byte("\n"))
		}
		return loadFailureAt(CodeInvalidChart, at, field, "correct the file")
	}
	// The YAML library often blames the wrong line for bad syntax, which our parser corrects.
	_, findings := manifest.Parse([]manifest.File{{Name: at.File, Data: data}})
	for _, finding := range findings {
		if finding.Code == manifest.CodeSyntax || finding.Code == manifest.CodeEncoding {
			return loadFailureAt(CodeInvalidChart, finding.Position, finding.Message, finding.Remedy)
		}
	}
	if match := regexp.MustCompile(`line (\d+): (.*)`).FindStringSubmatch(yamlComplaint(name, data)); match != nil {
		at.Line, _ = strconv.Atoi(match[1])
		message = match[2]
	}
	return loadFailureAt(CodeInvalidChart, at, message, "correct the file")
}

// yamlComplaint parses a file again, since Helm has no line for a value of the wrong type.
func yamlComplaint(name string, data []byte) string {
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var target any = &map[string]any{}
		if name == "Chart.yaml" {
			target = &chartv2.Metadata{}
		}
		if err := decoder.Decode(target); errors.Is(err, io.EOF) {
			return ""
		} else if err != nil {
			return err.Error()
		}
	}
}
