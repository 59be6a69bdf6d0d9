package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/manifest"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// configMapKey is where a ConfigMap holds its Config.
const configMapKey = "config.yml"

// Extract takes the Config documents out of the input. ConfigMaps that hold
// one are read too, and stay. The Config is never nil, and lacks the rules that have errors.
func Extract(objects []*object.Object) (cfg *Config, rest []*object.Object, findings check.Findings) {
	r := reader{config: Builtin()}
	rest = make([]*object.Object, 0, len(objects))
	for _, o := range objects {
		if o.APIVersion() == apiVersion {
			r.readDocument(o)
			continue
		}
		if o.Is(object.ConfigMap) && o.HasLabel(object.LabelConfig) {
			r.readConfigMap(o)
		}
		rest = append(rest, o)
	}
	// A Config written for a later kapp may depend on keys that mean nothing here.
	if slices.ContainsFunc(r.findings, func(f check.Finding) bool { return f.Code == CodeMinimumVersion }) {
		for i, finding := range r.findings {
			if finding.Code == CodeUnknownKey {
				r.findings[i].Severity = check.Error
			}
		}
	}
	return r.config, rest, r.findings
}

// Restore makes a Config from the Documents of another.
func Restore(documents []json.RawMessage) (*Config, error) {
	r := reader{config: Builtin()}
	for i, data := range documents {
		document := &object.Object{Source: object.Source{Position: object.Position{File: fmt.Sprintf("stored Config %d", i+1)}}}
		if err := document.UnmarshalJSON(data); err != nil {
			return nil, fmt.Errorf("%s: %w", document.Source.File, err)
		}
		r.readDocument(document)
	}
	if err := r.findings.Err(); err != nil {
		return nil, err
	}
	return r.config, nil
}

func (r *reader) readDocument(document *object.Object) {
	if document.APIVersion() != apiVersion || document.Kind() != configKind {
		r.refuse(CodeUnknownKind, document.Locate("kind"),
			fmt.Sprintf("Unexpected kind %q (%q) where a kapp Config is expected", document.Kind(), document.APIVersion()),
			"a Config has apiVersion "+apiVersion+" and kind "+configKind)
		return
	}
	first := len(r.findings)
	r.readRules(document)
	copy(r.findings[first:], r.findings[first:].Sorted())

	// Metadata means nothing here, and a chart's changing labels must not look like a new Config.
	stored := maps.Clone(document.Content)
	delete(stored, "metadata")
	data, err := json.Marshal(stored)
	if err != nil {
		r.refuse(CodeInvalidValue, document.Source.Position, "Config cannot be stored: "+err.Error(), "use only values that JSON has")
		return
	}
	r.config.documents = append(r.config.documents, data)
}

func (r *reader) readConfigMap(configMap *object.Object) {
	at := configMap.Locate("data", configMapKey)
	text := configMap.Text("data", configMapKey)
	documents, findings := manifest.Parse([]manifest.File{{Name: at.File, Data: []byte(text)}})
	place := embedding{start: at.Line, verbatim: isVerbatim(configMap, at.Line, text)}
	for _, finding := range findings {
		finding.Position.Line = place.outer(finding.Position.Line)
		r.add(finding)
	}
	switch {
	case findings.Err() != nil:
	case len(documents) != 1:
		r.refuse(CodeInvalidCarrier, at,
			fmt.Sprintf("Expected to find one kapp Config in field 'data.%q' of %q, but found %d documents", configMapKey, "configmap/"+configMap.DisplayName(), len(documents)),
			"put one Config there, or remove the label "+object.LabelConfig)
	default:
		place.inner = documents[0]
		r.readDocument(&object.Object{Content: place.inner.Content, Source: object.Source{Position: at, Fields: place}})
	}
}

func (r *reader) refuse(code check.Code, at object.Position, message, remedy string) {
	r.add(check.Finding{Code: code, Severity: check.Error, Position: at, Message: message, Remedy: remedy})
}

// embedding finds the lines of a document that is a string inside another.
type embedding struct {
	inner *object.Object
	// start is the line of the string's key.
	start    int
	verbatim bool
}

// Line implements object.Locator.
func (e embedding) Line(path ...string) int { return e.outer(e.inner.Locate(path...).Line) }

func (e embedding) outer(line int) int {
	if !e.verbatim || e.start == 0 {
		return e.start
	}
	return e.start + line
}

// isVerbatim reports whether the embedded text can be a block below its key,
// line for line. It is not if another field starts where its lines would be.
func isVerbatim(configMap *object.Object, start int, text string) bool {
	end := start + strings.Count(strings.TrimRight(text, "\n"), "\n") + 1
	if !strings.Contains(text, "\n") || strings.HasSuffix(configMap.Source.File, ".json") {
		return false
	}
	for _, parent := range [][]string{nil, {"data"}} {
		for key := range configMap.Map(parent...) {
			if line := configMap.Locate(append(parent, key)...).Line; key != configMapKey && line >= start && line <= end {
				return false
			}
		}
	}
	return true
}
