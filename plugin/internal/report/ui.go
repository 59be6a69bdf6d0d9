package report

import (
	"context"
	"errors"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
)

// Silent is the UI of a command that plans only in order to read the plan itself. It agrees to nothing.
type Silent struct{}

// Say does nothing.
func (Silent) Say(string) {}

// Note does nothing.
func (Silent) Note(string) {}

// Warn does nothing.
func (Silent) Warn(string) {}

// ServerWarning does nothing.
func (Silent) ServerWarning(string) {}

// ShowPlan does nothing.
func (Silent) ShowPlan(*plan.Plan, *diff.Masker) error { return nil }

// Confirm fails.
func (Silent) Confirm(context.Context) error { return errors.ErrUnsupported }

// Progress does nothing.
func (Silent) Progress(engine.Event) {}

// Log does nothing.
func (Silent) Log(kube.LogEvent) {}

// Folds is false.
func (Silent) Folds() bool { return false }

// ExpectReader does nothing.
func (Silent) ExpectReader() {}
