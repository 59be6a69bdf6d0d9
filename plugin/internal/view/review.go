package view

import (
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
)

// appPlan is one app's plan, with all that a document says about it.
type appPlan struct {
	App, Namespace string
	// Cluster tells apart the plans of several clusters. It may be empty.
	Cluster string
	Plan    *plan.Plan
	// Masker hides secret values. A nil one hides nothing.
	Masker  *diff.Masker
	Remarks []remark
}

// remark is a note or warning that a reviewer should see too.
type remark struct {
	Text    string
	Warning bool
}

// String returns the remark as stderr shows it.
func (r remark) String() string {
	if r.Warning {
		return "Warning: " + r.Text
	}
	return "Note: " + r.Text
}

// Review is the view of a plan whose only output is one document, for a program
// or a pull request. It is a report.UI, and keeps the plan instead of printing it, since a check may still fail.
type Review struct {
	*Deploy
	kept appPlan
}

// NewReview returns a review. The console must not be decorated.
func NewReview(console *Console, format PlanFormat) *Review {
	return &Review{Deploy: NewDeploy(console, format)}
}

// ShowPlan keeps the plan for JSON or Markdown.
func (r *Review) ShowPlan(p *plan.Plan, masker *diff.Masker) error {
	r.kept.Plan, r.kept.Masker = p, masker
	return nil
}

// Note prints a note and keeps it for the document.
func (r *Review) Note(text string) {
	r.keep(remark{Text: text})
	r.Console.Note(text)
}

// Warn prints a warning and keeps it for the document.
func (r *Review) Warn(text string) {
	r.keep(remark{Text: text, Warning: true})
	r.Console.Warn(text)
}

func (r *Review) keep(said remark) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.kept.Remarks = append(r.kept.Remarks, said)
}

// Print prints the plan as "json", for a policy check, or else as a comment for a pull request.
func (r *Review) Print(format string, ref app.Ref) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.kept.App, r.kept.Namespace = ref.Name, ref.Namespace
	if format == "json" {
		return r.jsonBlock(r.kept.jsonDocument())
	}
	r.rawBlock(markdownComment([]appPlan{r.kept}, r.format.Context))
	return nil
}

// Folds is false, since a review lists every remark.
func (*Review) Folds() bool { return false }
