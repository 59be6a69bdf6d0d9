package chart

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"slices"
	"strconv"

	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/manifest"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/source"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// The codes of findings about values.
const (
	CodeSetFlag      check.Code = "invalid-set-flag"
	CodeValuesSchema check.Code = "values-schema"
	CodeValuesKey    check.Code = "unknown-values-key"
	CodeValuesType   check.Code = "wrong-values-type"
)

// ValueSources holds the arguments of the flags that give values, in the order in which they are merged.
type ValueSources struct {
	// Files is --values: paths, URLs and "-".
	Files []string
	// JSON, Set, String, File and Literal are --set-json, --set, --set-string, --set-file and --set-literal.
	JSON, Set, String, File, Literal []string
	Stdin                            io.Reader
}

// Values are the user's values, and where each was written. The zero value has none.
type Values struct {
	merged map[string]any
	// layers holds each document and each flag's argument by itself, in order.
	layers []*object.Object
}

// ReadValues reads and merges values as Helm does. No finding quotes a value.
func ReadValues(ctx context.Context, sources ValueSources) (Values, check.Findings) {
	values := Values{merged: map[string]any{}}
	var findings check.Findings
	for _, name := range sources.Files {
		findings = append(findings, values.addFile(ctx, name, sources.Stdin)...)
	}
	findings = append(findings, values.addFlags(ctx, sources)...)
	return values, findings
}

func (v *Values) addFile(ctx context.Context, name string, stdin io.Reader) check.Findings {
	file, findings := readValuesFile(ctx, name, stdin)
	if findings.Err() != nil {
		return findings
	}
	documents, parsed := manifest.ParseMaps(file)
	// A file's documents are merged first, which matters where one has null and the next a map.
	var merged map[string]any
	for _, document := range documents {
		merged = loader.MergeMaps(merged, throughJSON(document.Content))
	}
	v.merged = loader.MergeMaps(v.merged, merged)
	v.layers = append(v.layers, documents...)
	return append(findings, parsed...)
}

func readValuesFile(ctx context.Context, name string, stdin io.Reader) (manifest.File, check.Findings) {
	refusal := check.Finding{Code: source.CodeUnreadable, Severity: check.Error, Remedy: "name a file"}
	if name == "" {
		refusal.Message = "the name of a file of values is empty"
		return manifest.File{}, check.Findings{refusal}
	}
	if info, err := os.Stat(name); name != "-" && err == nil && info.IsDir() {
		refusal.Position.File, refusal.Message = name, "values cannot be read from a folder"
		return manifest.File{}, check.Findings{refusal}
	}
	files, findings := source.Load(ctx, source.Options{Files: []string{name}, Stdin: stdin})
	if len(files) == 0 {
		return manifest.File{}, findings
	}
	return files[0], findings
}

// throughJSON returns a copy in which every number is a float64, as in Helm's values files
// and in a revision that was read back. It is nil for an empty map.
func throughJSON(content map[string]any) (copied map[string]any) {
	if len(content) > 0 {
		// Values hold nothing that JSON cannot.
		text, _ := json.Marshal(content)
		_ = json.Unmarshal(text, &copied)
	}
	return copied
}

// locate returns where the user last wrote a key: a file and line, a flag in place of the file, or nowhere.
func (v Values) locate(path []string) object.Position {
	for _, layer := range slices.Backward(v.layers) {
		if len(path) > 0 && holdsPath(layer.Content, path) {
			return layer.Locate(path...)
		}
	}
	return object.Position{}
}

func holdsPath(value any, path []string) bool {
	if len(path) == 0 {
		return true
	}
	switch value := value.(type) {
	case map[string]any:
		child, found := value[path[0]]
		return found && holdsPath(child, path[1:])
	case []any:
		// A flag that sets one item fills those before it with null.
		i, err := strconv.Atoi(path[0])
		return err == nil && i >= 0 && i < len(value) && value[i] != nil && holdsPath(value[i], path[1:])
	}
	return false
}
