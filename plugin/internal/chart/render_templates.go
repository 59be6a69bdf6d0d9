package chart

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/engine"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/manifest"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const notesFile = "NOTES.txt"

// templates renders the templates once, and records the notes.
func (r *renderer) templates(ctx context.Context) ([]*object.Object, check.Findings) {
	outputs, err := r.execute(ctx, r.calls)
	if err != nil {
		return nil, r.explain(err)
	}
	notes := r.enabled.Name() + "/templates/" + notesFile
	if len(outputs[notes]) > manifest.MaxInput {
		return nil, check.Findings{manifest.InputTooLarge(object.Position{File: r.chart.displayPath(notes)})}
	}
	r.record.Notes = strings.ToValidUTF8(outputs[notes], "?")
	return r.parse(outputs)
}

// execute returns the output of each template, by its path from the chart's name on.
func (r *renderer) execute(ctx context.Context, calls *recorder) (map[string]string, error) {
	options := common.ReleaseOptions{
		Name: r.release.Name, Namespace: r.release.Namespace,
		Revision: r.record.Revision, IsInstall: r.record.Install, IsUpgrade: !r.record.Install,
	}
	// Templates may change their values, so each run gets its own.
	const skipSchemas = true
	top, err := commonutil.ToRenderValuesWithSchemaValidation(r.enabled, r.values.merged, options, r.capabilities, skipSchemas)
	if err != nil {
		return nil, err
	}
	functions := calls.functions(ctx)
	if r.release.Lookup != nil {
		functions["lookup"] = r.lookups.function(ctx)
	}
	return engine.Engine{CustomTemplateFuncs: functions}.RenderWithContext(ctx, r.enabled, top)
}

func (r *renderer) parse(outputs map[string]string) ([]*object.Object, check.Findings) {
	var files []manifest.File
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		if text := outputs[name]; !strings.HasSuffix(name, notesFile) && strings.TrimSpace(text) != "" {
			// Helm ends the last line, which a block scalar keeps.
			text = strings.TrimSuffix(text, "\n") + "\n"
			files = append(files, manifest.File{Name: r.chart.displayPath(name), Data: []byte(text), Dialect: manifest.FromTemplate})
		}
	}
	objects, findings := manifest.Parse(files)
	// A line of the output is not that line of the template.
	for _, o := range objects {
		o.Source.Line, o.Source.Fields = 0, nil
	}
	for i := range findings {
		finding := &findings[i]
		finding.Message = r.hideValues(finding.Message)
		if line := finding.Position.Line; line > 0 {
			finding.Message += fmt.Sprintf(" (line %d of the rendered output)", line)
			finding.Position.Line = 0
		}
	}
	return objects, findings
}

// displayPath turns Helm's name of a file, CHART/PATH, into the path on disk, if there is one.
func (c *Chart) displayPath(name string) string {
	if c.folder != "" {
		path := filepath.Join(c.folder, strings.TrimPrefix(name, c.helm.Name()))
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return name
}
