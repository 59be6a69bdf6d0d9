//go:build unix

package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/kubectlkapp/kubectl-kapp/plugin/e2e/screen"
)

// heldRelease stops at its Job, which holds back a Service.
const heldRelease = `
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations: {kapp.k14s.io/change-group: migrations}
spec:
  backoffLimit: 0
  template:
    metadata:
      annotations: {kapp.k14s.io/deploy-logs: "", testcluster/log: "adding a column\n"}
    spec: {restartPolicy: Never, containers: [{name: main, image: hold}]}
---
apiVersion: v1
kind: Service
metadata:
  name: web
  annotations: {kapp.k14s.io/change-rule: upsert after upserting migrations}
spec: {ports: [{port: 80}]}
`

// liveRun is a deploy on a pseudo-terminal.
type liveRun struct {
	*Process
	columns, rows int
}

func startLive(c *Command, columns, rows uint16, variables ...string) *liveRun {
	return &liveRun{c.Terminal(columns, rows).Env(variables...).Start(), int(columns), int(rows)}
}

func (r *liveRun) screen() *screen.Screen {
	s, err := screen.Play(r.Output(), r.columns, r.rows)
	r.env.Must(err)
	return s
}

// awaitFooter waits until all that is below the cursor matches a pattern.
func (r *liveRun) awaitFooter(pattern string) *screen.Screen {
	r.env.T.Helper()
	var s *screen.Screen
	whole := regexp.MustCompile(`\A` + pattern + `\z`)
	if !eventually(func() bool { s = r.screen(); return whole.MatchString(s.Below()) || !r.Running() }) || !whole.MatchString(s.Below()) {
		r.env.T.Fatalf("the footer never matched %q:\n%s\n[cursor]\n%s", pattern, s.Above(), s.Below())
	}
	return s
}

// end waits for the exit, checks that the terminal is left as it was found, and returns its text.
func (r *liveRun) end(code int) string {
	r.env.T.Helper()
	r.Wait().Exits(code)
	s := r.screen()
	if s.Below() != "" || s.Column != 0 || s.Style != "" || s.NoWrap || strings.Contains(s.Above(), " done in ") {
		r.env.T.Fatalf("the terminal is left in column %d, style %q, no wrap %v, with:\n%s\n[cursor]\n%s", s.Column, s.Style, s.NoWrap, s.Above(), s.Below())
	}
	return s.Above()
}

func wantMatch(t *testing.T, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		t.Errorf("no match for %q in:\n%s", pattern, text)
	}
}

const heldFooter = `█+░+ 1/3 done in \S+, 1 waiting, 1 blocked
. +\S+s  create job/migrate  Waiting to complete.*
 blocked  service/web waits for job/migrate`

func TestLiveView(t *testing.T) {
	e := New(t)
	run := startLive(e.Deploy(heldRelease, "--yes=false"), 120, 40)
	run.Answer("Continue? [yN]: ", "y").Await("adding a column")
	run.awaitFooter(heldFooter)
	run.Type("\n")
	e.FinishJob("migrate", true)
	text := run.end(0)
	wantMatch(t, text, `(?s)Continue\? \[yN\]: y\n\n✓ +\S+  create configmap/settings\n.*\nlogs \| migrate-\w+ > main \| adding a column\n.*✓ +\S+  create job/migrate  Completed\n`)
	wantMatch(t, text, `\nCritical path: 3 of 3 changes, \S+s\n +\S+s +━+ +create configmap/settings\n +\S+s +━+ +create job/migrate\n +\S+s +━+ +create service/web\n(?s:.*)\nSucceeded\z`)
	wantMatch(t, run.Output(), "\x1b\\[32m✓")
}

func TestLiveViewOfAFailure(t *testing.T) {
	e := New(t)
	run := startLive(e.Deploy(heldRelease), 120, 40)
	run.awaitFooter(heldFooter)
	e.FinishJob("migrate", false)
	wantMatch(t, run.end(1), `(?s)\n✗ +\S+  create job/migrate  Failed.*\nRoot cause for job/migrate.*\(waits for job/migrate\)\z`)
}

func TestLiveViewAfterCtrlC(t *testing.T) {
	e := New(t)
	run := startLive(e.Deploy(heldRelease), 120, 40)
	run.awaitFooter(heldFooter)
	run.Type("\x03")
	wantMatch(t, run.end(1), `\nkapp: Error: Interrupted\n`)
}

func TestLiveViewFollowsTheWindow(t *testing.T) {
	e := New(t)
	run := startLive(e.Deploy(heldRelease), 120, 40)
	run.awaitFooter(heldFooter)
	run.Resize(30, 40)
	for line := range strings.SplitSeq(run.awaitFooter(`█+░+ 1/3 done .*\n.*create job/migrate…?\n blocked  service/web waits …`).Below(), "\n") {
		if utf8.RuneCountInString(line) >= 30 {
			t.Errorf("%q does not fit in 30 columns", line)
		}
	}
	run.Resize(120, 3)
	run.awaitFooter(`█+░+ 1/3 done in \S+, 1 waiting, 1 blocked`)
	run.Resize(120, 40)
	run.awaitFooter(heldFooter)
	e.FinishJob("migrate", true)
	run.end(0)
}

func TestLiveViewInASmallWindow(t *testing.T) {
	e := New(t)
	var manifest strings.Builder
	for i := range 20 {
		fmt.Fprintf(&manifest, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: absent-%d, annotations: {kapp.k14s.io/exists: ''}}}\n", i)
	}
	run := startLive(e.Deploy(manifest.String()), 40, 6)
	run.awaitFooter(`░+ 0/20 done .*\n(.* await  configmap/absent-\d.*\n){2} +and 18 more`)
	run.Type("\x03")
	run.end(1)
}

func TestLiveViewWithoutColour(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ flag, variable string }{
		"NO_COLOR": {"--color=true", "NO_COLOR=1"},
		"flag":     {"--color=false", "NO_COLOR_IS=unset"},
	} {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			run := startLive(e.Deploy(heldRelease, c.flag), 120, 40, c.variable)
			run.awaitFooter(heldFooter)
			e.FinishJob("migrate", true)
			if run.end(0); regexp.MustCompile("\x1b\\[[0-9;]*m").MatchString(run.Output()) {
				t.Errorf("there is colour in %q", run.Output())
			}
		})
	}
}

func TestPlainProgress(t *testing.T) {
	e := New(t)
	for name, prepare := range map[string]func(deploy func(...string) *Command) *Command{
		"asked": func(deploy func(...string) *Command) *Command {
			return deploy("--progress=plain", "--color=false").Terminal(120, 40)
		},
		"dumb":    func(deploy func(...string) *Command) *Command { return deploy().Terminal(120, 40).Env("TERM=dumb") },
		"no-size": func(deploy func(...string) *Command) *Command { return deploy("--color=false").Terminal(0, 0) },
		"json":    func(deploy func(...string) *Command) *Command { return deploy("--json").Terminal(120, 40) },
		"piped":   func(deploy func(...string) *Command) *Command { return deploy("--tty").Env("TERM=xterm") },
	} {
		prepare(func(flags ...string) *Command {
			return e.Deploy("{apiVersion: v1, kind: ConfigMap, metadata: {name: c-"+name+"}}", append(flags, "-a", name)...)
		}).Run().Exits(0).Contains("---- applying 1 changes [0/1 done] ----").Lacks("\x1b", "✓")
	}
}
