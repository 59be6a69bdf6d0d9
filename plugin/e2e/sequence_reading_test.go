//go:build unix

package e2e

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

// This file checks the commands that only read: status, show and diff.

// read runs one of them, which must write nothing and print no password.
func (w *world) read(args ...string) Result {
	w.proxy.Reset()
	result := w.Run(args...)
	if slices.ContainsFunc(w.proxy.Calls(), testcluster.Call.IsWrite) {
		w.violated(noWriteWithoutLock, "%s writes", args[0])
	}
	if strings.Contains(result.Output, sequencePassword) {
		w.violated(secretsStayHidden, "%s prints a password", args[0])
	}
	return result
}

// wantStatus checks that an app in any state has a status, and that the app's line among all and its drift agree with that.
func (w *world) wantStatus(a *sequenceApp) {
	status := w.read(a.args("status", "--json")...)
	if exists := w.snapshot().label(a) != ""; exists == (status.Code == 1) {
		w.violated(historyIsTrue, "status exits %d:\n%s", status.Code, status.Output)
	} else if !exists {
		return
	}
	alone, lines := rowsIn(w.Env, status)[0], rowsIn(w.Env, w.read("status", "-n", a.home, "--json"))
	i := slices.IndexFunc(lines, func(line map[string]string) bool { return line["name"] == a.name })
	if i < 0 || lines[i]["revision"] != alone["revision"] || lines[i]["drift"] != alone["drift"] {
		w.violated(historyIsTrue, "the status is %v, but among all apps %v", alone, lines)
	}
	// A quota may have kept the last deploy from storing its revision.
	if alone["drift"] == "" && (a.hasGap || len(a.history()) == 0) {
		return
	}
	if drift := w.read(a.args("drift")...); drift.Code == 1 || (drift.Code == 0) != (alone["drift"] == "0") {
		w.violated(historyIsTrue, "status counts a drift of %q, but drift exits %d:\n%s", alone["drift"], drift.Code, drift.Output)
	}
}

// wantShown checks that the newest revision prints as the release, and as nothing else.
func (w *world) wantShown(a *sequenceApp, r release) {
	shown := w.read(a.args("show")...)
	w.wantSuccess(shown)
	// A chart's own items are templates.
	templated := a.objectName("chart")
	if difference := cmp.Diff(w.contents(a.input(r), templated), w.contents(shown.Stdout, templated)); difference != "" {
		w.violated(historyIsTrue, "show differs from the input:\n%s", difference)
	}
}

// contents returns that of each document by its name, except for the names with a prefix. Secrets have none, as they are masked.
func (w *world) contents(documents, except string) map[string]any {
	all := map[string]any{}
	for text := range strings.SplitSeq(documents, "---\n") {
		if strings.TrimSpace(text) == "" || strings.Contains(text, "name: "+except) {
			continue
		}
		o := &unstructured.Unstructured{}
		w.Must(yaml.Unmarshal([]byte(text), o))
		name := o.GetName() + o.GetGenerateName()
		if all[name] = content(o); o.GetKind() == "Secret" {
			all[name] = nil
		}
	}
	return all
}

// wantDiffs checks that a release does not differ from the cluster, and differs from the revision before where its items do.
func (w *world) wantDiffs(a *sequenceApp, r release, history []historyRow) {
	if r["migrate"] == 0 {
		if changed := w.changedBy(a.args("diff", a.file(r)...)); len(changed) > 0 {
			w.violated(historyIsTrue, "diff still shows %v", changed)
		}
	}
	i := slices.IndexFunc(history[1:], func(row historyRow) bool { return row.succeeded })
	if i < 0 {
		return
	}
	from := history[1+i].number
	changed := w.changedBy(a.args("diff", "--from", strconv.Itoa(from), "--to", strconv.Itoa(history[0].number)))
	if earlier := a.revisions[from]; !earlier.partial {
		for _, item := range []string{"plain", "login", "settings", "service", "reader", "bare"} {
			if differs := earlier.release[item] != r[item]; changed[a.objectName(item)] != differs {
				w.violated(historyIsTrue, "diff from %v to %v shows %v", earlier.release, r, slices.Sorted(maps.Keys(changed)))
			}
		}
	}
}

// changedBy returns the names of the objects that a diff shows.
func (w *world) changedBy(args []string) map[string]bool {
	var document struct{ Changes []struct{ Name string } }
	result := w.read(append(args, "-o", "json")...)
	w.wantSuccess(result)
	w.Must(json.Unmarshal([]byte(result.Stdout), &document))
	changed := map[string]bool{}
	for _, change := range document.Changes {
		changed[change.Name] = true
	}
	return changed
}
