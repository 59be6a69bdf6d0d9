package projectfile

import (
	"strings"
	"testing"
)

func TestReadErrors(t *testing.T) {
	const apps = "apps: [{name: shop, chart: c}]\n"
	environments := func(lines string) string { return head + apps + "environments:\n" + lines }
	for name, test := range map[string]struct {
		text string
		want []string
	}{
		"empty":          {"# nothing\n", []string{"1: the file is empty"}},
		"not a map":      {"- a\n", []string{"1: the document is not a map"}},
		"two documents":  {head + apps + "---\na: b\n", []string{"6: the file has more than one document"}},
		"no header":      {apps, []string{"1: apiVersion is missing", "1: kind is missing", "1: the project name is missing"}},
		"a manifest":     {"apiVersion: v1\nkind: Pod\nspec: {}\n", []string{"1: apiVersion is not", "2: kind is not"}},
		"a map for kind": {strings.Replace(head, "Project", "{}", 1) + apps, []string{"2: kind is not"}},
		"project name":   {strings.Replace(head, "name: p", "name: a b", 1) + apps, []string{`3: invalid project name "a b"`}},
		"repeated key":   {head + apps + "name: q\n", []string{`5: duplicate key "name", first on line 3; remove one`}},
		"misspelt apps":  {head + "aps: []\n", []string{"1: the project has no apps", `4: unknown key "aps"; did you mean "apps"?`}},
		"empty apps":     {head + "apps: []\n", []string{"4: the project has no apps"}},
		"map of apps":    {head + "apps: {a: {}}\n", []string{"4: apps is a map"}},
		"null app":       {head + "apps:\n-\n", []string{"5: an item of apps is empty"}},
		"app names": {head + "apps:\n- {name: A, chart: c}\n- {chart: c}\n- {name: b, chart: c}\n- {name: b, chart: c}\n",
			[]string{`5: invalid app name "A"`, "6: the app name is missing", `8: duplicate app "b", first on line 7`}},
		"unknown need": {head + "apps:\n- {name: a, chart: c, needs: cert}\n- {name: certs, chart: c}\n", []string{`5: unknown app "cert"; did you mean "certs"?`}},
		"no input":     {oneApp("files: []"), []string{`5: app "a" has nothing to deploy;`}},
		"no input in one environment": {oneApp("") + "environments:\n- {name: e, contexts: c}\n- {name: f, contexts: c, apps: {a: {chart: c}}}\n",
			[]string{`5: app "a" has nothing to deploy in environment "e"`}},
		"null environments": {environments(""), []string{"5: environments is empty"}},
		"environment names": {environments("- {name: e, contexts: c}\n- {name: e, contexts: c}\n- {name: '', contexts: c}\n"),
			[]string{`7: duplicate environment "e"`, `8: invalid environment name ""`}},
		"contexts": {environments("- {name: e, context: c}\n- {name: f, contexts: []}\n- {name: g, contexts: [c, c]}\n"),
			[]string{`6: unknown key "context"; did you mean "contexts"?`, "6: the environment has no", "7: the environment has no", `8: duplicate context "c"`}},
		"overrides": {environments("- name: e\n  contexts: c\n  apps:\n    shp: {}\n    shop: {name: b}\n- {name: f, contexts: c, apps: {shop: null}}\n- {name: g, contexts: c, apps: [shop]}\n"),
			[]string{`9: unknown app "shp"; did you mean "shop"?`, `10: unknown key "name"`, "11: shop is empty", "12: apps is a list"}},
	} {
		t.Run(name, func(t *testing.T) {
			file, findings := read(t, test.text)
			checkErrors(t, findings, test.want...)
			if file != nil {
				t.Error("got a file in spite of errors")
			}
		})
	}
}

func TestErrorsOfAKey(t *testing.T) {
	for keys, want := range map[string]string{
		"file: a":                   `unknown key "file"; did you mean "files"?`,
		"chart-version: a":          `unknown key "chart-version"; did you mean "chartVersion"?`,
		"set: a=1,pw=hunter2":       `unknown key "pw"`,
		"diffRun: true":             "diffRun belongs on the command line; remove it, and pass --diff-run",
		"diff-run: true":            "diff-run belongs on the command line",
		"namespace: a.b":            `invalid namespace "a.b"`,
		"enabled: 'no'":             "enabled is a string; write true or false",
		"needs: null":               "needs is empty",
		"chartVersion: 1.10":        "chartVersion is a number; quote it",
		"chartVersion: null":        "chartVersion is empty",
		"chartVersion: [a]":         "chartVersion is a list; write a string",
		"waitConcurrency: '3'":      "waitConcurrency is a string; write a whole number",
		"maxDeletes: 1.5":           "maxDeletes is a number; write a whole number",
		"validate: hard":            `validate cannot be "hard"; write one of warn, strict`,
		"files: [[a]]":              "an item of files is a list",
		"files: ['']":               "an item of files is empty",
		"files: '-'":                "files cannot be standard input",
		"chart: '-'":                "chart cannot be standard input",
		"setFile: a=-":              "setFile cannot be standard input",
		"setFile: hunter2":          "an item of setFile is not key=path",
		"setFile: 'a={b,c}'":        "an item of setFile is not key=path",
		"set: {a: {b: hunter2}}":    "a value of set is a map; write each entry with its whole key",
		"set: {a: [hunter2]}":       "a value of set is a list; write each item with its index",
		"set: {a: 1.10}":            "a value of set is not a whole number",
		"set: {a=hunter2}":          `a key of set is empty or has "="`,
		"set: [{a: hunter2}]":       "an item of set is a map",
		"setString: {a: 1.0}":       "a value of setString is a number; quote it",
		"setString: {a: b,hunter2}": "a value of setString is empty",
	} {
		t.Run(keys, func(t *testing.T) {
			_, findings := read(t, oneApp(keys))
			checkErrors(t, findings, "6: "+want)
		})
	}
}

func TestReadNeedsAFile(t *testing.T) {
	for _, path := range []string{"", "-", "oci://user:hunter2@host/p", t.TempDir(), "missing.yaml"} {
		file, findings := Read(t.Context(), path, testKeys)
		if file != nil || len(findings) != 1 || strings.Contains(findings[0].String(), "hunter2") {
			t.Errorf("Read(%q) = %v, %q", path, file, findings)
		}
	}
}
