//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

// The invariants of docs/safety.md, and the rule on secrets.
const (
	manifestWins       = "the manifest wins"
	historyIsTrue      = "history is true"
	nothingUnannounced = "nothing goes unannounced"
	oneOwner           = "one owner"
	rerunFinishes      = "a rerun finishes the job"
	noWriteWithoutLock = "no write starts without the lock"
	validInputDeploys  = "a valid input deploys"
	secretsStayHidden  = "secret values are not printed"
)

func (w *world) violated(invariant, format string, args ...any) {
	w.T.Helper()
	w.T.Fatalf("step %d breaks %q: %s", w.step, invariant, fmt.Sprintf(format, args...))
}

func (w *world) wantSuccess(result Result) {
	if result.Code != 0 {
		_, cause, _ := strings.Cut(result.Stderr, "Error:")
		w.violated(validInputDeploys, "exit code %d:%s", result.Code, cause)
	}
}

// wantLockFirst checks that no object of an app is written before a record is.
func (w *world) wantLockFirst(calls []testcluster.Call) {
	for _, call := range calls {
		switch {
		case !call.IsWrite() || call.Resource == "namespaces":
		case strings.Contains(string(call.Body), `"kapp.k14s.io/is-app"`):
			return
		case strings.Contains(string(call.Body), `"`+appLabelKey+`"`):
			w.violated(noWriteWithoutLock, "%s came first", call.Request)
		}
	}
}

// wantSafe checks what holds after any command, however it ended.
func (w *world) wantSafe(before snapshot, acting []*sequenceApp, output string, takesOver bool) {
	if strings.Contains(output, sequencePassword) {
		w.violated(secretsStayHidden, "the output has a password")
	}
	after := w.snapshot()
	announced := func(name string) bool {
		row := regexp.MustCompile(`(?m)(^|\s)` + regexp.QuoteMeta(name) + `\s+[A-Z]\w+\s+\S+\s+(?:delete|update\s+\S+ hook,)\s+(\S+)`)
		return slices.ContainsFunc(row.FindAllStringSubmatch(output, -1), func(match []string) bool { return match[2] != "orphan" })
	}
	idle := map[string]*sequenceApp{}
	for _, a := range w.apps {
		if label := before.label(a); label != "" && !slices.Contains(acting, a) {
			idle[label] = a
		}
	}
	for _, old := range before {
		name, idleOwner := old.GetName(), idle[old.GetLabels()[appLabelKey]]
		current := after.find(old.GetNamespace(), name)
		gone := current == nil || current.GetUID() != old.GetUID() || current.GetDeletionTimestamp() != nil
		cascaded := announced(old.GetNamespace()) && old.GetNamespace() != "" || announced(strings.ToLower(old.GetKind())+"s."+old.GroupVersionKind().Group)
		switch {
		case isBookkeeping(old), old.GetDeletionTimestamp() != nil:
		case gone && cascaded && idleOwner != nil && !strings.Contains(output, name):
			w.violated(nothingUnannounced, "%s went with its container, and was not named", name)
		case gone && !cascaded && !announced(name):
			w.violated(nothingUnannounced, "%s is gone", name)
		case gone && !cascaded && (idleOwner != nil || old.GetLabels()[appLabelKey] == "" && !strings.Contains(output, "Rolling back")):
			w.violated(oneOwner, "%s was deleted by a command of another app", name)
		case !gone && idleOwner != nil && !takesOver && (!cmp.Equal(content(old), content(current)) || !maps.Equal(old.GetLabels(), current.GetLabels())):
			w.violated(oneOwner, "%s was changed by a command of another app", name)
		}
	}

	records := map[string]int{}
	for _, o := range after {
		records[recordedLabel(o)]++
	}
	for _, o := range after {
		for _, label := range []string{o.GetLabels()[appLabelKey], recordedLabel(o)} {
			if label != "" && records[label] != 1 {
				w.violated(oneOwner, "%s has a label that %d records name", o.GetName(), records[label])
			}
		}
	}
}

// isBookkeeping recognises records, app changes and revisions.
func isBookkeeping(o *unstructured.Unstructured) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(o.GetLabels())), func(key string) bool {
		return strings.HasPrefix(key, "kapp.k14s.io/is-app") || key == "kapp.k14s.io/revision-of"
	})
}

// wantDeployed checks the outcome of a successful whole deploy.
func (w *world) wantDeployed(a *sequenceApp, r release) {
	a.last = r
	w.wantManifests(a, r)
	w.wantNothingElse(a, r)

	var plan struct {
		Changes []struct{ Op, Name, Hook string }
	}
	again := w.Run(a.args("plan", append(a.file(r), "-o", "json")...)...)
	w.wantSuccess(again)
	w.Must(json.Unmarshal([]byte(again.Stdout), &plan))
	for _, change := range plan.Changes {
		// A new instance is a change, for which the hooks run too.
		if !strings.HasPrefix(change.Name, a.objectName("migrate")) && (change.Hook == "" || r["migrate"] == 0) {
			w.violated(historyIsTrue, "the same deploy would now %s %s:\n%s", change.Op, change.Name, again.Stdout)
		}
	}
	history := a.noteRevisions(knownRevision{release: r})
	if len(history) == 0 || !history[0].succeeded {
		w.violated(historyIsTrue, "the newest revision has not succeeded: %v", history)
	} else if stored := a.revisions[history[0].number]; !stored.partial && !maps.Equal(stored.release, r) {
		w.violated(historyIsTrue, "the newest revision is still that of %v", stored.release)
	}
	if drift := w.Run(a.args("drift")...); drift.Code != 0 {
		w.violated(historyIsTrue, "drift exits %d:\n%s", drift.Code, drift.Output)
	}
	if status := w.read(a.args("status")...); status.Code != 0 {
		w.violated(historyIsTrue, "status exits %d:\n%s", status.Code, status.Output)
	}
	w.wantShown(a, r)
	w.wantDiffs(a, r, history)
}

// wantRolledBack checks the outcome of a rollback, which may have kept some items that its target lacks.
func (w *world) wantRolledBack(a *sequenceApp, target knownRevision, spared ...string) {
	w.wantManifests(a, target.release)
	if !target.partial {
		w.wantNothingElse(a, target.release, append(spared, "migrate", "check")...)
	}
}

func (w *world) wantDeleted(a *sequenceApp, before snapshot) {
	after := w.snapshot()
	if left := after.members(before.label(a)); len(left) > 0 || after.label(a) != "" {
		w.violated(rerunFinishes, "the deleted app still has a record or %d objects", len(left))
	}
	a.forget()
}

// wantNothingElse checks that what a release lacks has left the app.
func (w *world) wantNothingElse(a *sequenceApp, r release, spared ...string) {
	live := w.snapshot()
	for _, o := range live.members(live.label(a)) {
		isWanted := func(item string) bool {
			return strings.HasPrefix(o.GetName(), a.objectName(item)) || item == "widget" && o.GetName() == "widgets."+a.group()
		}
		if o.GetKind() != "Namespace" && !slices.ContainsFunc(slices.AppendSeq(spared, maps.Keys(r)), isWanted) {
			w.violated(manifestWins, "%s is still in the app", o.GetName())
		}
	}
}

var leftover = regexp.MustCompile(`only-in-\d`)

// wantManifests checks that a forced server-side apply of each manifest would change nothing.
func (w *world) wantManifests(a *sequenceApp, r release) {
	live := w.snapshot()
	settings := newestVersion(live, a.objectName("settings"))
	for item := range r {
		if item == "migrate" || item == "check" || item == "hook" || item == "chart" || item == "given" || item == "ignored" {
			continue
		}
		for _, text := range a.manifests(item, r) {
			manifest := &unstructured.Unstructured{}
			w.Must(yaml.Unmarshal([]byte(strings.ReplaceAll(text, a.objectName("settings"), settings)), manifest))
			current := live.members(live.label(a)).find(manifest.GetNamespace(), manifest.GetName())
			if current == nil {
				w.violated(manifestWins, "the app has no %s", item)
				return
			}
			w.wantApplied(manifest, current, live)

			shown, err := json.Marshal(content(current))
			w.Must(err)
			for _, mark := range leftover.FindAllString(string(shown), -1) {
				if mark != fmt.Sprint("only-in-", r[item]) {
					w.violated(manifestWins, "%s still has %s", item, mark)
				}
			}
		}
	}
	for _, name := range []string{"given", "ignored"} {
		if o := live.find(w.NS, name); o == nil || !cmp.Equal(o.Object["data"], map[string]any{"value": "theirs"}) || len(o.GetLabels()) > 0 {
			w.violated(oneOwner, "%s, which the app only refers to, has changed", name)
		}
	}
}

func (w *world) wantApplied(manifest, current *unstructured.Unstructured, live snapshot) {
	// A selector is applied as a whole, so the app's label must be in it if it is in the live one.
	for _, path := range [][]string{{"spec", "selector"}, {"spec", "selector", "matchLabels"}, {"spec", "template", "metadata", "labels"}} {
		if value, found, _ := unstructured.NestedString(current.Object, append(path, appLabelKey)...); found {
			w.Must(unstructured.SetNestedField(manifest.Object, value, append(path, appLabelKey)...))
		}
	}
	resource := resourceOf(manifest.GetAPIVersion(), manifest.GetKind())
	if definition := live.find("", resource.GroupResource().String()); definition != nil {
		// An apply is refused for the fields that other writes just lose.
		schema, err := json.Marshal(definition.Object["spec"])
		w.Must(err)
		maps.DeleteFunc(manifest.Object["spec"].(map[string]any), func(field string, _ any) bool { return !strings.Contains(string(schema), `"`+field+`"`) })
	}
	applied, err := w.client.Resource(resource).Namespace(manifest.GetNamespace()).Apply(w.T.Context(), manifest.GetName(), manifest,
		metav1.ApplyOptions{FieldManager: "judge", Force: true, DryRun: []string{metav1.DryRunAll}})
	if err != nil {
		w.violated(manifestWins, "%s cannot be applied: %v", manifest.GetName(), err)
	}
	if difference := cmp.Diff(content(current), content(applied)) + cmp.Diff(current.GetLabels(), applied.GetLabels()); difference != "" {
		w.violated(manifestWins, "an apply would change %s:\n%s", manifest.GetName(), difference)
	}
}

func newestVersion(live snapshot, name string) string {
	newest := 0
	for _, o := range live {
		if suffix, found := strings.CutPrefix(o.GetName(), name+"-ver-"); found {
			number, _ := strconv.Atoi(suffix)
			newest = max(newest, number)
		}
	}
	return fmt.Sprint(name, "-ver-", newest)
}
