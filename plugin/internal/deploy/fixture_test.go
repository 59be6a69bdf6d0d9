package deploy

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/commit"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/gather"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/input"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kubetest"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/objecttest"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/propose"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/review"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/source"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// fixture runs commands through every stage against a server in memory. It is their UI too.
type fixture struct {
	*testing.T
	*kubetest.Server
	opts Options
	// answer is the user's answer to a prompt.
	answer func() error

	mu sync.Mutex
	// said holds all that the commands have told the user, with "plan" for a plan and "question" for a prompt.
	said []string
}

func scenario(t *testing.T, name string, play func(f *fixture)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			f := &fixture{T: t, Server: kubetest.New(t), answer: func() error { return nil }, opts: Options{
				App: app.Ref{Name: "shop", Namespace: "prod"}, Input: input.Options{Namespace: "prod"},
				Gather: gather.Options{CheckExisting: true},
				Plan:   propose.Options{Policy: plan.Policy{Wait: true}, Concurrency: 1},
				Review: review.Options{Concurrency: 1},
				Commit: commit.Options{KeepChanges: 10, KeepRevisions: 10, Logs: true, Limits: engine.Limits{
					Concurrency: 1, WaitConcurrency: 1, ApplyTimeout: time.Minute, ApplyInterval: time.Second, WaitTimeout: time.Minute,
					ExitOnApplyError: true, ExitOnWaitError: true,
				}},
			}}
			f.Put(objecttest.Parse(t, namespace("prod")))
			play(f)
		})
	})
}

func (f *fixture) Say(line string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.said = append(f.said, line)
}

func (f *fixture) Note(text string)          { f.Say(text) }
func (f *fixture) Warn(text string)          { f.Say(text) }
func (f *fixture) ServerWarning(text string) { f.Say(text) }
func (f *fixture) Progress(engine.Event)     {}
func (f *fixture) Log(kube.LogEvent)         {}

func (f *fixture) Folds() bool { return false }

func (f *fixture) ExpectReader() {}

func (f *fixture) ShowPlan(*plan.Plan, *diff.Masker) error {
	f.Say("plan")
	return nil
}

func (f *fixture) Confirm(context.Context) error {
	f.Say("question")
	return f.answer()
}

func namespace(name string) string {
	return "{apiVersion: v1, kind: Namespace, metadata: {name: " + name + "}}"
}

func service(name, port string) string {
	return "{apiVersion: v1, kind: Service, metadata: {name: " + name + "}, spec: {clusterIP: None, ports: [{port: " + port + "}]}}"
}

const job = "{apiVersion: batch/v1, kind: Job, metadata: {name: migrate}, spec: {template: {spec: {containers: [{name: main, image: a}]}}}}"

func key(kind schema.GroupKind, name string) object.Key {
	return object.Key{Namespace: "prod", Group: kind.Group, Kind: kind.Kind, Name: name}
}

func withFiles(opts Options, manifests ...string) Options {
	opts.Files = source.Options{Files: []string{"-"}, Stdin: strings.NewReader("---\n" + strings.Join(manifests, "\n---\n"))}
	return opts
}

func (f *fixture) deploy(manifests ...string) error {
	_, err := Deploy(f.Context(), f.Client, f, withFiles(f.opts, manifests...))
	return err
}

// given deploys the manifests, and forgets what that wrote and said.
func (f *fixture) given(manifests ...string) {
	f.Helper()
	f.wantError(f.deploy(manifests...), "")
	f.Writes()
	f.said = nil
}

// wantError wants none for the empty text.
func (f *fixture) wantError(err error, text string) {
	f.Helper()
	if (err == nil) != (text == "") || err != nil && !strings.Contains(err.Error(), text) {
		f.Fatalf("the error is %v, want %q", err, text)
	}
}

// wantWrites leaves out the record and its history, which are ConfigMaps and Secrets.
func (f *fixture) wantWrites(want ...string) {
	f.Helper()
	got := slices.DeleteFunc(f.Writes(), func(write string) bool {
		return strings.Contains(write, " configmaps/") || strings.Contains(write, " secrets/")
	})
	if !slices.Equal(got, want) {
		f.Errorf("the writes are %q, want %q", got, want)
	}
}

// wantSaid checks how each line begins.
func (f *fixture) wantSaid(want ...string) {
	f.Helper()
	if !slices.EqualFunc(f.said, want, strings.HasPrefix) {
		f.Errorf("the user was told %q, want %q", f.said, want)
	}
	f.said = nil
}
