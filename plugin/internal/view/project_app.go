package view

import (
	"context"
	"slices"
	"sync"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/project"
)

// projectApp is the view of one app of a project. It keeps the plan and the remarks until the project shows them all.
type projectApp struct {
	*Deploy
	project *Project
	target  project.Target

	mu      sync.Mutex
	plan    *plan.Plan
	masker  *diff.Masker
	remarks []remark
	// printed is set once those have been shown.
	printed bool
}

// ShowPlan keeps the first plan, and prints one that is made again at the app's turn.
func (a *projectApp) ShowPlan(p *plan.Plan, masker *diff.Masker) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.printed {
		return a.Deploy.ShowPlan(p, masker)
	}
	a.plan, a.masker = p, masker
	return nil
}

func (a *projectApp) Note(text string) { a.keep(remark{Text: text}) }
func (a *projectApp) Warn(text string) { a.keep(remark{Text: text, Warning: true}) }

// Folds is false for a document, which lists every remark.
func (a *projectApp) Folds() bool { return a.project.document == "" && a.Deploy.Folds() }

// keep drops what has been said, since an app may be read and planned more than once.
func (a *projectApp) keep(r remark) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if slices.Contains(a.remarks, r) {
		return
	}
	a.remarks = append(a.remarks, r)
	if a.printed {
		a.printRemark(r)
	}
}

func (a *projectApp) printRemark(r remark) {
	if r.Warning {
		a.Deploy.Warn(r.Text)
	} else {
		a.Deploy.Note(r.Text)
	}
}

func (a *projectApp) printRemarks() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.printed = true
	for _, r := range a.remarks {
		a.printRemark(r)
	}
}

// Confirm names the app, since others may have printed since its plan.
func (a *projectApp) Confirm(ctx context.Context) error {
	if a.opts.Approved {
		return nil
	}
	a.project.asking.Lock()
	defer a.project.asking.Unlock()
	a.Say("Its new plan needs your consent")
	return a.Deploy.Confirm(ctx)
}

// Progress goes into the app's line of the live view, if there is one.
func (a *projectApp) Progress(event engine.Event) {
	if live := a.project.live; live != nil {
		live.note(a.target, event)
	} else {
		a.Deploy.Progress(event)
	}
}
