package merge

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const testNamespace = "merge-recording"

type scenario struct {
	Name string `json:"name"`
	// By is the kubectl command that makes the object, if we do not.
	By      []string       `json:"by"`
	First   map[string]any `json:"first"`
	With    map[string]any `json:"with"`
	Then    [][]string     `json:"then"`
	Next    map[string]any `json:"next"`
	Foreign Foreign        `json:"foreign"`
	// Changes are patterns for "path: before -> after", in which * is any text.
	Changes     []string `json:"changes"`
	Drift       []string `json:"drift"`
	NeedsDryRun bool     `json:"needsDryRun"`
}

// recording holds the object before the deploy, and the server's answer to its write, if any.
type recording struct {
	Name   string         `json:"name"`
	Live   *object.Object `json:"live"`
	Answer *object.Object `json:"answer,omitempty"`
}

func TestScenarios(t *testing.T) {
	recordings := loadRecordings(t)
	for _, s := range loadScenarios(t) {
		t.Run(s.Name, func(t *testing.T) {
			r, found := recordings[s.Name]
			if !found {
				t.Fatal("not recorded")
			}
			_, manifest := s.manifests()
			inputs := encode([]any{manifest, r.Live})
			result := mustUpdate(t, manifest, r.Live, s.options())
			if result.NeedsDryRun != s.NeedsDryRun {
				t.Errorf("NeedsDryRun = %v, want %v, for %q", result.NeedsDryRun, s.NeedsDryRun, changes(result))
			}
			if len(s.Changes) > 0 || !s.NeedsDryRun {
				checkChanges(t, "local answer", result, s.Changes)
			}
			if result.Changed && r.Answer == nil {
				t.Fatal("no write was recorded")
			}
			if result.Changed {
				checkTruth(t, result, r)
				result.Correct(r.Live, r.Answer)
				checkChanges(t, "settled", result, s.Changes)
			}
			var drift []string
			for _, d := range result.Drift {
				drift = append(drift, d.Path+" by "+d.Manager)
			}
			if !slices.Equal(drift, s.Drift) {
				t.Errorf("drift = %q, want %q", drift, s.Drift)
			}
			if len(s.Changes) > 0 {
				checkChanges(t, "next deploy", mustUpdate(t, manifest, r.Answer, s.options()), nil)
			}
			if encode([]any{manifest, r.Live}) != inputs {
				t.Error("the arguments were modified")
			}
		})
	}
}

// checkTruth compares the local diff with what the server made of the write,
// which may only add defaults.
func checkTruth(t *testing.T, result *Result, r recording) {
	t.Helper()
	if !object.Equal(result.Write.Content["status"], nil) && !object.Equal(r.Live.Content["status"], r.Answer.Content["status"]) {
		t.Errorf("status became %v", r.Answer.Content["status"])
	}
	for _, f := range diff.Fields(object.New(mergeable(visible(result.After).Content)), object.New(mergeable(visible(r.Answer).Content))) {
		if was, _ := f.Steps.Find(r.Live.Content); (f.Kind != diff.Added || was != nil) && f.Steps.Differs(r.Live, r.Answer) {
			t.Errorf("%s was shown as %v but became %v", f.Path, f.Before, f.After)
		}
	}
}

func changes(result *Result) []string {
	var lines []string
	for _, f := range diff.Fields(result.Before, result.After) {
		lines = append(lines, fmt.Sprintf("%s: %s -> %s", f.Path, encode(f.Before), encode(f.After)))
	}
	return lines
}

func checkChanges(t *testing.T, what string, result *Result, patterns []string) {
	t.Helper()
	matches := func(pattern, line string) bool {
		return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(line)
	}
	lines := changes(result)
	right := result.Changed == (len(patterns) > 0)
	for _, line := range lines {
		right = right && slices.ContainsFunc(patterns, func(pattern string) bool { return matches(pattern, line) })
	}
	for _, pattern := range patterns {
		right = right && slices.ContainsFunc(lines, func(line string) bool { return matches(pattern, line) })
	}
	if !right {
		t.Errorf("%s: changed %v:\n  %s\nwant:\n  %s", what, result.Changed, strings.Join(lines, "\n  "), strings.Join(patterns, "\n  "))
	}
}

func (s scenario) options() Options {
	return Options{Config: config.Builtin(), Foreign: s.Foreign, Scalable: func(o *object.Object) bool {
		return o.Is(object.Deployment, object.StatefulSet)
	}}
}

func (s scenario) manifests() (first, next *object.Object) {
	first = patched(object.New(s.First), s.With)
	if first.Name() == "" {
		first.SetName("it")
		first.SetNamespace(testNamespace)
	}
	return first, patched(first, s.Next)
}

// patched applies a JSON merge patch to a copy.
func patched(o *object.Object, patch map[string]any) *object.Object {
	result := object.New(map[string]any{})
	if o.Content != nil {
		result = o.DeepCopy()
	}
	for key, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(result.Content, key)
		case map[string]any:
			result.Content[key] = patched(object.New(result.Map(key)), value).Content
		default:
			result.Content[key] = object.Copy(value)
		}
	}
	return result
}

func loadScenarios(t testing.TB) []scenario {
	t.Helper()
	var file struct {
		Scenarios []scenario `json:"scenarios"`
	}
	data, err := yaml.YAMLToJSON([]byte(readFile(t, "testdata/scenarios.yaml")))
	if err == nil {
		err = utiljson.Unmarshal(data, &file)
	}
	if err != nil {
		t.Fatal(err)
	}
	return file.Scenarios
}

func loadRecordings(t testing.TB) map[string]recording {
	t.Helper()
	recordings := map[string]recording{}
	for line := range strings.Lines(readFile(t, "testdata/recorded.jsonl")) {
		var r recording
		if err := json.Unmarshal([]byte(line), &r); err != nil {
			t.Fatal(err)
		}
		recordings[r.Name] = r
	}
	return recordings
}

func readFile(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func mustUpdate(t testing.TB, manifest, live *object.Object, opts Options) *Result {
	t.Helper()
	result, err := Update(manifest, live, opts)
	if err != nil {
		t.Fatal(err)
	}
	return result
}
