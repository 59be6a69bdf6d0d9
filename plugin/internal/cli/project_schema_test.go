package cli

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/projectfile"
)

const schemaPath = "../../../docs/project.schema.json"

func TestProjectSchemaIsCurrent(t *testing.T) {
	text, err := json.MarshalIndent(projectSchema(projectKeys()), "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	checkGenerated(t, schemaPath, string(text)+"\n")
}

type jsonMap = map[string]any

// projectSchema is in draft 7, which editors know best. It leaves to the reader what depends on several places.
func projectSchema(keys []projectfile.Key) jsonMap {
	const dnsLabel = `[a-z0-9]([-a-z0-9]*[a-z0-9])?`
	name := func(description, pattern string, maxLength int) jsonMap {
		return jsonMap{"description": description, "type": "string", "pattern": "^" + pattern + "$", "maxLength": maxLength}
	}
	label := func(description string) jsonMap {
		return name(description, `[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?`, 63)
	}
	closed := func(properties jsonMap, required ...string) jsonMap {
		return jsonMap{"type": "object", "properties": properties, "required": append([]string{}, required...), "additionalProperties": false}
	}

	definitions := jsonMap{
		"namespace": name("Namespace of the app, which is created if it is missing", dnsLabel, 63),
		"needs":     with(listSchema(), jsonMap{"description": "Apps that must be ready before this one starts"}),
		"enabled":   jsonMap{"description": "Whether the app is deployed", "type": "boolean"},
	}
	flags, _ := newAppFlagSet()
	for _, key := range keys {
		if !key.CommandLine {
			usage := strings.Replace(flags.Lookup(key.Flag).Usage, "an http(s) URL, or - for stdin", "or an http(s) URL", 1)
			definitions[key.Name] = with(keySchema(key), jsonMap{"description": usage})
		}
	}
	settings := jsonMap{}
	for key := range definitions {
		settings[key] = jsonMap{"$ref": "#/definitions/" + key}
	}
	app := closed(with(settings, jsonMap{"name": name("Name of the app", dnsLabel+`(\.`+dnsLabel+`)*`, 253)}), "name")
	environment := closed(jsonMap{
		"name":     label("Name of the environment, for -e"),
		"contexts": with(listSchema(), jsonMap{"description": "Contexts of the kubeconfig, in order", "minItems": 1, "uniqueItems": true}),
		"apps": jsonMap{
			"description": "What differs here, by the name of the app; files, values and set are added to, and other keys replaced",
			"type":        "object", "additionalProperties": closed(settings),
		},
	}, "name", "contexts")
	return with(closed(jsonMap{
		"apiVersion":   jsonMap{"const": projectfile.APIVersion},
		"kind":         jsonMap{"const": projectfile.Kind},
		"name":         label("Name of the project"),
		"apps":         jsonMap{"description": "The apps; their paths are relative to this file", "type": "array", "items": app, "minItems": 1},
		"environments": jsonMap{"description": "Where the apps go", "type": "array", "items": environment},
	}, "apiVersion", "kind", "name", "apps"), jsonMap{
		"$schema": "http://json-schema.org/draft-07/schema#", "title": "kubectl-kapp project", "definitions": definitions,
	})
}

func keySchema(key projectfile.Key) jsonMap {
	if len(key.Choices) > 0 {
		var choices []any
		for _, choice := range key.Choices {
			choices = append(choices, choice)
		}
		if key.Type == projectfile.StringOrBool {
			choices = append(choices, true, false)
		}
		return jsonMap{"enum": choices}
	}
	pairs := func(types any) jsonMap {
		return with(listSchema(), jsonMap{
			"type": []string{"string", "array", "object"}, "propertyNames": jsonMap{"pattern": "^[^=]+$"}, "additionalProperties": jsonMap{"type": types},
		})
	}
	schema := map[projectfile.Type]jsonMap{
		projectfile.String:         {"type": "string"},
		projectfile.StringOrInt:    {"type": []string{"string", "integer"}},
		projectfile.StringOrBool:   {"type": []string{"string", "boolean"}},
		projectfile.Int:            {"type": "integer"},
		projectfile.Bool:           {"type": "boolean"},
		projectfile.List:           listSchema(),
		projectfile.Pairs:          pairs("string"),
		projectfile.HelmPairs:      pairs("string"),
		projectfile.TypedHelmPairs: pairs([]string{"string", "integer", "boolean", "null"}),
	}[key.Type]
	if key.Path != projectfile.NoPath {
		noStdin := jsonMap{"not": jsonMap{"const": "-"}}
		schema = with(schema, noStdin)
		for _, part := range []string{"items", "additionalProperties"} {
			if inner, found := schema[part].(jsonMap); found {
				schema[part] = with(inner, noStdin)
			}
		}
	}
	return schema
}

func listSchema() jsonMap {
	return jsonMap{"type": []string{"string", "array"}, "minLength": 1, "items": jsonMap{"type": "string", "minLength": 1}}
}

func with(base, more jsonMap) jsonMap {
	merged := maps.Clone(base)
	maps.Copy(merged, more)
	return merged
}

func TestProjectSchemaAgreesWithReader(t *testing.T) {
	const head = "apiVersion: kapp.k14s.io/v1alpha1\nkind: Project\n"
	const apps = "apps: [{name: a, chart: c}]\n"
	app := func(keys string) string { return head + "name: p\napps: [{name: a, chart: c, " + keys + "}]" }
	environment := func(keys string) string { return head + "name: p\n" + apps + "environments: [{" + keys + "}]" }
	good := []string{
		head + "name: My_project.1\n" + apps + "environments: []",
		app("namespace: ns, needs: [], enabled: false"),
		app("files: a, values: [a, b], preflight: [], chartVersion: '1.10', waitTimeout: 5m, wait: false, applyConcurrency: 3"),
		app("set: {a: 1, b: true, c: null, d: x}, setString: a=b, setFile: {a: f}, labels: [a=b], mapNs: {a: b}"),
		app("maxDeletes: 3, validate: false, crds: skip"),
		app("maxDeletes: 10%, validate: ignore, diffFilter: '{}', diffAgainstLastApplied: false"),
		environment("name: e, contexts: c"),
		environment("name: e, contexts: [c, d], apps: {a: {enabled: false, namespace: ns, files: [f]}}"),
	}
	bad := []string{
		"name: p\n" + apps, head + apps, head + "name: a b\n" + apps, head + "name: p", head + "name: p\napps: []",
		head + "name: p\napps: [{name: A, chart: c}]", head + "name: p\napps: [{chart: c}]", head + "name: p\nextra: 1\n" + apps,
		"apiVersion: v1\nkind: Project\nname: p\n" + apps,
		app("file: a"), app("chart-version: a"), app("diffRun: true"), app("app: b"), app("namespace: a.b"), app("enabled: 'no'"),
		app("chartVersion: 1.10"), app("wait: 'true'"), app("applyConcurrency: '3'"), app("maxDeletes: 1.5"), app("crds: all"), app("validate: 1"),
		app("files: null"), app("files: ['']"), app("files: [1]"), app("files: {a: b}"), app("files: '-'"), app("values: ['-']"), app("setFile: {a: '-'}"),
		app("set: {a: {b: c}}"), app("set: {a: 1.5}"), app("set: {a: [b]}"), app("set: {a=b: c}"), app("labels: {a: 1}"), app("setJson: {a: b}"),
		environment("name: e"), environment("contexts: c"), environment("name: e, contexts: []"), environment("name: e, contexts: [c, c]"),
		environment("name: e, contexts: c, extra: 1"), environment("name: e, contexts: c, apps: [a]"),
		environment("name: e, contexts: c, apps: {a: null}"), environment("name: e, contexts: c, apps: {a: {name: b}}"),
	}
	schema, err := jsonschema.NewCompiler().Compile(schemaPath)
	if err != nil {
		t.Fatal(err)
	}
	for valid, texts := range map[bool][]string{true: good, false: bad} {
		for _, text := range texts {
			if _, findings := projectfile.Read(t.Context(), writeProject(t, text), projectKeys()); (findings.Err() == nil) != valid {
				t.Errorf("%s\nwant valid = %t, but the reader says: %v", text, valid, findings)
			}
			if err := schema.Validate(asJSON(t, text)); (err == nil) != valid {
				t.Errorf("%s\nwant valid = %t, but the schema says: %v", text, valid, err)
			}
		}
	}
}

func writeProject(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "project.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func asJSON(t *testing.T, text string) any {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return value
}
