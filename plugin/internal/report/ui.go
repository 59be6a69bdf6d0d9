package report

import (
	"context"
	"errors"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
)

// Silent returns the UI of a command that plans only in order to read the plan itself. It agrees to nothing.
func Silent() UI { return silent{} }

type silent struct{}

func (silent) Say(string)                              {}
func (silent) Note(string)                             {}
func (silent) Warn(string)                             {}
func (silent) ServerWarning(string)                    {}
func (silent) Folds() bool                             { return false }
func (silent) ExpectReader()                           {}
func (silent) ShowPlan(*plan.Plan, *diff.Masker) error { return nil }
func (silent) Confirm(context.Context) error           { return errors.ErrUnsupported }
func (silent) Progress(engine.Event)                   {}
func (silent) Log(kube.LogEvent)                       {}
