package chart

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/source"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// schemaTimeout bounds the downloads of all that one schema refers to.
const schemaTimeout = 30 * time.Second

// checkSchemas checks the complete values of a chart, found at a path of the top chart's, and those of
// its subcharts. Helm's own check gives only a text, which quotes the values.
func (r *renderer) checkSchemas(ctx context.Context, chart *chartv2.Chart, values map[string]any, path []string) check.Findings {
	var findings check.Findings
	if len(chart.Schema) > 0 {
		file := object.Position{File: r.chart.displayPath(chart.ChartFullPath() + "/values.schema.json")}
		schema, err := compileSchema(ctx, chart.Schema)
		if err != nil {
			return check.Findings{{
				Code: CodeValuesSchema, Severity: check.Error, Position: file,
				Message: "the schema cannot be used: " + strings.Join(strings.Fields(err.Error()), " "),
			}}
		}
		if failed, found := errors.AsType[*jsonschema.ValidationError](schema.Validate(values)); found {
			for _, v := range violations(failed) {
				key := slices.Concat(path, v.path)
				findings = append(findings, check.Finding{
					Code: CodeValuesSchema, Severity: check.Error, Position: cmp.Or(r.values.locate(key), file),
					Message: fmt.Sprintf("the schema of chart %s refuses %s: %s", chart.Name(), describeKey(key), v.problem),
				})
			}
		}
	}
	for _, subchart := range chart.Dependencies() {
		if own := object.Map(values, subchart.Name()); own != nil {
			findings = append(findings, r.checkSchemas(ctx, subchart, own, append(slices.Clip(path), subchart.Name()))...)
		}
	}
	return findings
}

func describeKey(path []string) string {
	if len(path) == 0 {
		return "the values"
	}
	return fmt.Sprintf("%.253q", strings.Join(path, "."))
}

func compileSchema(ctx context.Context, text []byte) (*jsonschema.Schema, error) {
	const address = "file:///values.schema.json"
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, schemaTimeout, fmt.Errorf("timed out after %s", schemaTimeout))
	defer cancel()
	download := schemaLoader(func(url string) (any, error) {
		files, findings := source.Load(ctx, source.Options{Files: []string{url}})
		if len(files) == 0 {
			return nil, findings.Err()
		}
		return jsonschema.UnmarshalJSON(bytes.NewReader(files[0].Data))
	})
	// Helm cannot resolve a URN either, and lets it allow anything.
	allowAll := schemaLoader(func(string) (any, error) { return true, nil })
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{"http": download, "https": download, "urn": allowAll})
	if err := compiler.AddResource(address, document); err != nil {
		return nil, err
	}
	return compiler.Compile(address)
}

type schemaLoader func(url string) (any, error)

// Load implements jsonschema.URLLoader.
func (load schemaLoader) Load(url string) (any, error) { return load(url) }

type violation struct {
	path    []string
	problem string
}

// violations returns the root causes of an error, by key.
func violations(err *jsonschema.ValidationError) []violation {
	var found []violation
	for _, cause := range err.Causes {
		found = append(found, violations(cause)...)
	}
	slices.SortFunc(found, func(a, b violation) int {
		return cmp.Or(slices.Compare(a.path, b.path), strings.Compare(a.problem, b.problem))
	})
	switch failed := err.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		return found
	case *kind.AdditionalProperties:
		for _, key := range failed.Properties {
			found = append(found, violation{append(slices.Clip(err.InstanceLocation), key), "it has no such key"})
		}
		return found
	case *kind.AnyOf, *kind.OneOf:
		var problems []string
		for _, v := range found {
			if len(v.path) > len(err.InstanceLocation) {
				v.problem = describeKey(v.path[len(err.InstanceLocation):]) + ": " + v.problem
			}
			problems = append(problems, v.problem)
		}
		if len(problems) > 0 {
			return []violation{{err.InstanceLocation, "it fits none of the alternatives (" + strings.Join(problems, "; ") + ")"}}
		}
	}
	return []violation{{err.InstanceLocation, schemaWants(err.ErrorKind)}}
}

// schemaWants replaces those of the library's messages that quote the value.
func schemaWants(failed jsonschema.ErrorKind) string {
	number := func(value float64, _ bool) string { return fmt.Sprint(value) }
	switch failed := failed.(type) {
	case *kind.Pattern:
		return "it must match " + failed.Want
	case *kind.Format:
		return "it must be a valid " + failed.Want
	case *kind.ContentEncoding:
		return "it must be encoded as " + failed.Want
	case *kind.ContentMediaType:
		return "it must be of the type " + failed.Want
	case *kind.MinLength:
		return fmt.Sprintf("its length must be at least %d", failed.Want)
	case *kind.MaxLength:
		return fmt.Sprintf("its length must be at most %d", failed.Want)
	case *kind.Minimum:
		return "it must be at least " + number(failed.Want.Float64())
	case *kind.Maximum:
		return "it must be at most " + number(failed.Want.Float64())
	case *kind.ExclusiveMinimum:
		return "it must be more than " + number(failed.Want.Float64())
	case *kind.ExclusiveMaximum:
		return "it must be less than " + number(failed.Want.Float64())
	case *kind.MultipleOf:
		return "it must be a multiple of " + number(failed.Want.Float64())
	}
	return failed.LocalizedString(message.NewPrinter(language.English))
}
