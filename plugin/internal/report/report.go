// Package report is the one way by which a command's text reaches its user, so that a
// secret value that a server, controller or pod echoes does not leave with it.
package report

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/fold"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
)

// UI is how a deploy talks to its user. Its methods may be called concurrently.
// Text arrives with secret values removed, but may hold control characters.
type UI interface {
	// Say prints one of kapp's own messages.
	Say(line string)
	// Note and Warn print our own remarks, which stay out of piped stdout.
	Note(text string)
	Warn(text string)
	// ServerWarning prints a warning that the API server attached to a write.
	ServerWarning(text string)
	// Folds reports whether lines that say the same of many objects become one.
	Folds() bool
	// ExpectReader says that the next plan is a preview, or needs consent.
	ExpectReader()
	// ShowPlan prints the diffs and the table. The masker is never nil.
	ShowPlan(p *plan.Plan, masker *diff.Masker) error
	// Confirm returns nil once the user agrees, and at once under --yes.
	Confirm(ctx context.Context) error
	Progress(event engine.Event)
	Log(event kube.LogEvent)
}

// Options say how strict and how open a Reporter is.
type Options struct {
	// Unmasked shows secret values.
	Unmasked bool
	// Strict makes errors of findings that are warnings.
	Strict bool
}

// Reporter removes secret values from what it passes to a UI. It is safe for concurrent use.
type Reporter struct {
	UI
	// Masker hides more as the stages give it rules and objects.
	Masker *diff.Masker
	opts   Options
	// warned holds the warnings already given, which planning again would repeat.
	warned sync.Map
	held   held
}

// New returns a Reporter that knows the built-in mask rules.
func New(ui UI, opts Options) *Reporter {
	return &Reporter{UI: ui, Masker: diff.NewMasker(config.Builtin()), opts: opts}
}

// Lenient returns a Reporter that hides the same values, but is not strict.
func (r *Reporter) Lenient() *Reporter {
	return &Reporter{UI: r.UI, Masker: r.Masker, opts: Options{Unmasked: r.opts.Unmasked}}
}

// ActiveMasker returns the Masker, or nil if the user asked to see secret values.
func (r *Reporter) ActiveMasker() *diff.Masker {
	if r.opts.Unmasked {
		return nil
	}
	return r.Masker
}

// Redact removes secret values from a text.
func (r *Reporter) Redact(text string) string { return r.ActiveMasker().Redact(text) }

// Say prints one of kapp's own messages.
func (r *Reporter) Say(line string) { r.UI.Say(r.Redact(line)) }

// Note prints a remark.
func (r *Reporter) Note(text string) { r.UI.Note(r.Redact(text)) }

// Warn prints a warning, unless it already has.
func (r *Reporter) Warn(text string) {
	if r.isNewWarning(text) {
		r.UI.Warn(r.Redact(text))
	}
}

func (r *Reporter) isNewWarning(text string) bool {
	_, repeated := r.warned.LoadOrStore(text, true)
	return !repeated
}

// ServerWarning prints a warning of the API server.
func (r *Reporter) ServerWarning(text string) { r.UI.ServerWarning(r.Redact(text)) }

// Findings prints the warnings among findings and returns the errors.
func (r *Reporter) Findings(findings check.Findings) error {
	if r.opts.Strict {
		findings = findings.Strict()
	}
	findings = findings.Sorted()
	for _, warning := range findings.Of(check.Warning) {
		r.Warn(warning.String())
	}
	return findings.Err()
}

// Log prints what a pod wrote.
func (r *Reporter) Log(event kube.LogEvent) {
	event.Text = r.Redact(event.Text)
	r.UI.Log(event)
}

// Progress shows an event of the engine.
func (r *Reporter) Progress(event engine.Event) {
	switch typed := event.(type) {
	case engine.Retrying:
		typed.Err = r.redactError(typed.Err)
		event = typed
	case engine.Applied:
		typed.Err = r.redactError(typed.Err)
		event = typed
	case engine.Finished:
		typed.Err = r.redactError(typed.Err)
		event = typed
	case engine.Observed:
		typed.State.Message = r.Redact(typed.State.Message)
		children := make([]engine.Child, len(typed.Children))
		for i, child := range typed.Children {
			child.State.Message = r.Redact(child.State.Message)
			children[i] = child
		}
		typed.Children = children
		event = typed
	}
	r.UI.Progress(event)
}

// ErrInterrupted stands for whatever a stage made of being cancelled.
var ErrInterrupted = errors.New("Interrupted")

// Conclude returns a command's error in the form in which it may be printed.
func (r *Reporter) Conclude(ctx context.Context, err error) error {
	_, explained := errors.AsType[engine.DetailedError](err)
	if ctx.Err() != nil && errors.Is(err, context.Canceled) && !explained {
		return ErrInterrupted
	}
	return r.redactError(err)
}

// redactError returns err itself unless its text holds a secret value. It keeps
// the shapes that the view lays out, but nothing that could be unwrapped to the value.
func (r *Reporter) redactError(err error) error {
	if err == nil || r.Redact(err.Error()) == err.Error() {
		return err
	}
	if detailed, ok := errors.AsType[engine.DetailedError](err); ok && detailed.Error() == err.Error() {
		return engine.DetailedError{Err: r.redactError(detailed.Err), Detail: r.Redact(detailed.Detail)}
	}
	if list, ok := errors.AsType[engine.ListError](err); ok {
		redacted := engine.ListError{Lead: list.Lead}
		for _, item := range list.Items {
			redacted.Items = append(redacted.Items, fold.Line{Text: r.Redact(item.Text), Gist: r.Redact(item.Gist), Name: r.Redact(item.Name)})
		}
		return redacted
	}
	return errors.New(r.Redact(err.Error()))
}

// Waiter waits for an app's lock, and tells the user who holds it. interruptFor is as in app.Waiter.
func (r *Reporter) Waiter(a *app.App, interruptFor string) app.Waiter {
	doing := "waiting"
	if interruptFor != "" {
		doing = "asking it to stop"
	}
	return app.Waiter{
		InterruptFor: interruptFor,
		OnWait:       func(holder string) { r.Note(fmt.Sprintf("%s is locked by %s; %s", a, holder, doing)) },
	}
}
