package deploy

import (
	"errors"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
)

// redactingUI is the one door through which a deploy's text leaves, so that a
// secret value that a server, controller or pod echoes does not leave with it.
type redactingUI struct {
	UI
	masker   *diff.Masker
	unmasked bool
}

// hiding returns the masker, or nil if the user asked to see secret values.
func (u *redactingUI) hiding() *diff.Masker {
	if u.unmasked {
		return nil
	}
	return u.masker
}

func (u *redactingUI) redact(text string) string { return u.hiding().Redact(text) }

func (u *redactingUI) Note(text string) { u.UI.Note(u.redact(text)) }

func (u *redactingUI) Warn(text string) { u.UI.Warn(u.redact(text)) }

func (u *redactingUI) ServerWarning(text string) { u.UI.ServerWarning(u.redact(text)) }

func (u *redactingUI) Log(event kube.LogEvent) {
	event.Text = u.redact(event.Text)
	u.UI.Log(event)
}

func (u *redactingUI) Progress(event engine.Event) {
	switch typed := event.(type) {
	case engine.Retrying:
		typed.Err = u.redactError(typed.Err)
		event = typed
	case engine.Applied:
		typed.Err = u.redactError(typed.Err)
		event = typed
	case engine.Finished:
		typed.Err = u.redactError(typed.Err)
		event = typed
	case engine.Observed:
		typed.State.Message = u.redact(typed.State.Message)
		children := make([]engine.Child, len(typed.Children))
		for i, child := range typed.Children {
			child.State.Message = u.redact(child.State.Message)
			children[i] = child
		}
		typed.Children = children
		event = typed
	}
	u.UI.Progress(event)
}

// redactError returns err itself unless its text holds a secret value. It keeps
// the shapes that the view lays out, but nothing that could be unwrapped to the value.
func (u *redactingUI) redactError(err error) error {
	if err == nil || u.redact(err.Error()) == err.Error() {
		return err
	}
	if detailed, ok := errors.AsType[engine.DetailedError](err); ok {
		return engine.DetailedError{Err: u.redactError(detailed.Err), Detail: u.redact(detailed.Detail)}
	}
	if list, ok := errors.AsType[engine.ListError](err); ok {
		redacted := engine.ListError{Lead: list.Lead}
		for _, item := range list.Items {
			redacted.Items = append(redacted.Items, u.redact(item))
		}
		return redacted
	}
	return errors.New(u.redact(err.Error()))
}
