package config

import (
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

func waitRule(code string) string {
	return "waitRules:\n- resourceMatchers: [allMatcher: {}]\n  ytt: {funcContractV1: {resource.star: " + strconv.Quote(code) + "}}\n"
}

func overlayRule(code string) string {
	const loads = "#@ load(\"@ytt:data\", \"data\")\n#@ load(\"@ytt:overlay\", \"overlay\")\n"
	return "rebaseRules:\n- resourceMatchers: [allMatcher: {}]\n  ytt: {overlayContractV1: {overlay.yml: " + strconv.Quote(loads+code) + "}}\n"
}

func isDone(body string) string { return "def is_done(r):\n" + body + "\nend\n" }

func runWait(t *testing.T, code, resource string) (WaitResult, error) {
	t.Helper()
	o := parse(t, resource)
	return mustRead(t, waitRule(code)).WaitRule(o).Script.Run(o, time.Unix(100, 0), time.Unix(130, 0))
}

const database = "{kind: Database, status: {phase: Up, replicas: 2, zones: [a, b]}}"

func TestWaitScript(t *testing.T) {
	for name, c := range map[string]struct {
		code string
		want WaitResult
	}{
		"all fields": {
			isDone(`return {"done": True, "successful": True, "unblockChanges": True, "message": r.status.phase}`),
			WaitResult{Done: true, Successful: true, UnblockChanges: true, Message: "Up"},
		},
		"nothing":  {isDone(`return`), WaitResult{}},
		"any case": {isDone(`return {"Done": True, "message": None, "other": 1}`), WaitResult{Done: true}},
		"index and hasattr": {
			isDone("if hasattr(r, \"spec\"):\nreturn {}\nend\nreturn {\"done\": r[\"status\"].replicas == 2}"), WaitResult{Done: true},
		},
		"modules": {
			"load(\"@ytt:json\", \"json\")\n" + isDone(`return {"message": json.encode(r.status.zones)}`), WaitResult{Message: `["a","b"]`},
		},
		"time":  {isDone(`return {"message": "%d %d" % (r.currentTime - r.startTime, currentTime - startTime)}`), WaitResult{Message: "30 30"}},
		"print": {isDone("print(r)\nreturn {\"done\": True}"), WaitResult{Done: true}},
		"guards keep the meaning": {
			isDone(`a = [1]
b = a
b += (2, 3)
n = 0
while n < 3:
n += 1
end
n *= 2
s = "x" + 2 * "y" + "z" * 2
s += "{}{k}".format(*[1], **{"k": 7 % 4})
return {"message": str([a[1:], a + [4], n * 1.5, s, sorted([z for z in r.status.zones if z], key=lambda z: -ord(z))])}`),
			WaitResult{Message: `[[2, 3], [1, 2, 3, 4], 9, "xyyzz13", ["b", "a"]]`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := runWait(t, c.code, database)
			if err != nil {
				t.Fatal(err)
			}
			wantEqual(t, got, c.want)
		})
	}
}

func TestWaitScriptFailures(t *testing.T) {
	const endless, deep, large = string(errTooLong), string(errTooDeep), string(errTooLarge)
	for name, c := range map[string]struct{ code, want string }{
		"missing field":  {isDone("return r.spec.x"), "resource.star (app.yml:5): line 2: struct has no .spec field"},
		"no dict":        {isDone("return True"), "must return a dict"},
		"wrong type":     {isDone(`return {"done": "yes"}`), "wrong type for done"},
		"wrong operands": {isDone(`return 1 + "a"`), "unknown binary op: int + string"},
		"read a file":    {"load(\"@ytt:data\", \"data\")\n" + isDone(`data.read("fixture_test.go")`), "cannot read files"},
		"while":          {isDone("while True:\ncontinue\nend"), endless},
		"at top level":   {"while True:\ncontinue\nend\n" + isDone("return"), endless},
		"nested for":     {isDone("for i in range(1000000000):\nfor j in range(1000000000):\ncontinue\nend\nend"), endless},
		"comprehension":  {isDone("[1 for i in range(1000000000) if False]"), endless},
		"caught": {
			"load(\"@ytt:assert\", \"assert\")\ndef spin():\nwhile True:\ncontinue\nend\nend\n" + isDone("assert.try_to(spin)\nreturn {}"), endless,
		},
		"recursion":   {isDone("return is_done(r)"), deep},
		"cyclic":      {"load(\"@ytt:json\", \"json\")\n" + isDone("l = []\nl.append(l)\njson.encode(l)"), deep},
		"cyclic end":  {isDone("d = {}\nd[\"d\"] = d\nreturn d"), deep},
		"doubling":    {isDone("s = \"x\"\nwhile True:\ns += s\nend"), large},
		"list growth": {isDone("l = [1]\nwhile True:\nl += l\nend"), large},
		"squaring":    {isDone("n = 3\nwhile True:\nn = n * n\nend"), large},
		"repeat":      {isDone(`[0] * 1000000000`), large},
		"range":       {isDone(`list(range(1000000000))`), large},
		"replace":     {isDone("s = \"x\" * 1000000\ns.replace(\"x\", s)"), large},
		"shared":      {isDone("l = []\nfor i in range(60):\nl = [l, l]\nend\nstr(l)"), large},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := runWait(t, c.code, database); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestUsesTime(t *testing.T) {
	for body, want := range map[string]bool{"return r.currentTime": true, "return r.status": false} {
		wantEqual(t, mustRead(t, waitRule(isDone(body))).waits[0].Script.UsesTime(), want)
	}
}

const matchAll = "#@overlay/match by=overlay.all\n---\n"

func TestOverlay(t *testing.T) {
	const (
		working = "{kind: Thing, spec: {size: 1, ports: [{port: 80}], empty: []}}"
		live    = "{kind: Thing, metadata: {annotations: {a: b, kapp.k14s.io/identity: x}}, spec: {size: 9007199254740993}}"
	)
	for name, c := range map[string]struct{ code, spec, failure string }{
		"nothing":  {code: "# a comment\n", spec: "{size: 1, ports: [{port: 80}], empty: []}"},
		"existing": {code: matchAll + "spec:\n  size: #@ data.values.existing.spec.size", spec: "{size: 9007199254740993, ports: [{port: 80}], empty: []}"},
		"new, current and no identity": {
			code: matchAll + "spec:\n  #@overlay/replace\n  size: #@ [data.values.new.spec.size, data.values._current.spec.size, dir(data.values.existing.metadata.annotations)]",
			spec: "{size: [5, 1, [a]], ports: [{port: 80}], empty: []}",
		},
		"match, remove and a function": {
			code: "#@ def more():\nname: web\n#@ end\n" + matchAll +
				"spec:\n  #@overlay/remove\n  empty:\n  ports:\n  #@overlay/match by=overlay.subset({\"port\": 80})\n  #@overlay/replace via=lambda left, right: more()\n  - x",
			spec: "{size: 1, ports: [{name: web}]}",
		},
		"no match":        {code: matchAll + "absent: 1", failure: "overlay.yml:5: Expected number of matched nodes to be 1, but was 0"},
		"missing field":   {code: matchAll + "spec: #@ data.values.existing.absent", failure: "overlay.yml (app.yml:5): line 5: struct has no .absent"},
		"second document": {code: "---\na: b", failure: "one document must result, but there are 2"},
		"removed":         {code: "#@overlay/match by=overlay.all\n#@overlay/remove\n---\n", failure: "one document must result, but there are 0"},
		"renamed":         {code: matchAll + "kind: Other", failure: "changed the object's kind"},
		"endless":         {code: "#@ while True:\n#@ continue\n#@ end", failure: string(errTooLong)},
		"endless matcher": {code: "#@ def f(i, l, r):\n#@ while True:\n#@ continue\n#@ end\n#@ end\n#@overlay/match by=f\n---\n", failure: string(errTooLong)},
	} {
		t.Run(name, func(t *testing.T) {
			cfg := mustRead(t, overlayRule(c.code))
			// The second run shows that the first left nothing behind in the compiled template.
			for range 2 {
				got, err := cfg.Rebase(parse(t, working), parse(t, "{kind: Thing, spec: {size: 5}}"), parse(t, live))
				if (err != nil) != (c.failure != "") || err != nil && !strings.Contains(err.Error(), c.failure) {
					t.Fatalf("got %v, want %q", err, c.failure)
				}
				if err == nil {
					wantEqual(t, got.Map("spec"), parse(t, c.spec).Content)
				}
			}
		})
	}
}

func TestOverlayRunsConcurrently(t *testing.T) {
	cfg := mustRead(t, overlayRule(matchAll+"size: #@ data.values.existing.size"))
	var group sync.WaitGroup
	for i := range 20 {
		working, live := parse(t, "size: 0"), parse(t, "size: "+strconv.Itoa(i))
		group.Go(func() {
			if got, err := cfg.Rebase(working, working, live); err != nil || got.Content["size"] != int64(i) {
				t.Errorf("run %d: got %v, %v", i, got, err)
			}
		})
	}
	group.Wait()
}

func TestScriptErrorsHideSecrets(t *testing.T) {
	const secret = "{apiVersion: v1, kind: Secret, data: {key: canary}}"
	for body, want := range map[string]string{
		"fail(r.data.key)":             "line 2: the script failed",
		"int(r.data.key.upper())":      "line 2: the script failed",
		"r.data.absent":                "line 2: there is no .absent field",
		"getattr(r, r.data.key)":       "line 2: the script failed",
		"while True:\ncontinue\nend\n": "endless loop",
	} {
		_, err := runWait(t, isDone(body), secret)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(strings.ToLower(err.Error()), "canary") {
			t.Errorf("%s: got %v, want %q", body, err, want)
		}
	}
	for code, want := range map[string]string{
		"data:\n  #@overlay/assert\n  key: other": "the script failed",
		"absent: 1": "overlay.yml:5: Expected number of matched nodes",
	} {
		_, err := mustRead(t, overlayRule(matchAll+code)).Rebase(parse(t, secret), parse(t, secret), parse(t, secret))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "canary") {
			t.Errorf("%s: got %v, want %q", code, err, want)
		}
	}
}
