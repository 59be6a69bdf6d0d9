package view

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/hook"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Review is the view of a plan whose only output is one document, for a program
// or a pull request. It is a report.UI, and keeps the plan instead of printing it, since a check may still fail.
type Review struct {
	*Deploy
	plan   *plan.Plan
	masker *diff.Masker
	// remarks are the notes and warnings, which a reviewer should see too.
	remarks []string
}

// NewReview returns a review. The console must not be decorated.
func NewReview(console *Console, format PlanFormat) *Review {
	return &Review{Deploy: NewDeploy(console, format)}
}

// ShowPlan keeps the plan for JSON or Markdown.
func (r *Review) ShowPlan(p *plan.Plan, masker *diff.Masker) error {
	r.plan, r.masker = p, masker
	return nil
}

// Note prints a note and keeps it for the document.
func (r *Review) Note(text string) {
	r.keep("Note: " + text)
	r.Console.Note(text)
}

// Warn prints a warning and keeps it for the document.
func (r *Review) Warn(text string) {
	r.keep("Warning: " + text)
	r.Console.Warn(text)
}

func (r *Review) keep(remark string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.remarks = append(r.remarks, remark)
}

// reviewVersion is the version of the JSON document. Adding a key does not change it.
const reviewVersion = 1

type reviewDocument struct {
	Version   int             `json:"version"`
	App       string          `json:"app"`
	Namespace string          `json:"namespace"`
	Summary   map[plan.Op]int `json:"summary"`
	Changes   []reviewChange  `json:"changes"`
	Remarks   []string        `json:"remarks"`
}

type reviewChange struct {
	Op         plan.Op       `json:"op"`
	Strategy   plan.Strategy `json:"strategy,omitempty"`
	Wait       plan.Wait     `json:"wait"`
	Hook       hook.Event    `json:"hook,omitempty"`
	APIVersion string        `json:"apiVersion"`
	Kind       string        `json:"kind"`
	Namespace  string        `json:"namespace,omitempty"`
	Name       string        `json:"name"`
	Fields     []reviewField `json:"fields"`
	// Object is the result of a create or update.
	Object map[string]any `json:"object,omitempty"`
}

type reviewField struct {
	Path   string `json:"path"`
	Change string `json:"change"`
	Before any    `json:"before"`
	After  any    `json:"after"`
}

// JSON prints the operations and the changed fields.
func (r *Review) JSON(ref app.Ref) error {
	document := reviewDocument{
		Version: reviewVersion, App: ref.Name, Namespace: ref.Namespace,
		Summary: map[plan.Op]int{plan.Create: 0, plan.Update: 0, plan.Delete: 0, plan.Exists: 0, plan.Noop: 0},
		Changes: []reviewChange{}, Remarks: append([]string{}, r.remarks...),
	}
	for _, change := range r.plan.Listed() {
		o := change.Object()
		item := reviewChange{
			Op: change.Op, Strategy: change.Strategy, Wait: change.Wait, Hook: change.Event(), Fields: []reviewField{},
			APIVersion: o.APIVersion(), Kind: o.Kind(), Namespace: o.Namespace(), Name: o.DisplayName(),
		}
		if change.Op == plan.Create || change.Op == plan.Update {
			before, after := r.sides(change)
			for _, field := range diff.Fields(before, after) {
				item.Fields = append(item.Fields, reviewField{field.Path, field.Kind.String(), field.Before, field.After})
			}
			if change.Op == plan.Create {
				// A new version's diff is against the one before it, and has that one's name.
				after = r.masker.Mask(change.Desired)
			}
			item.Object = after.Content
		}
		document.Summary[change.Op]++
		document.Changes = append(document.Changes, item)
	}
	return r.jsonBlock(document)
}

// sides returns the masked sides of a change's diff, either of which may be nil.
func (r *Review) sides(change *plan.Change) (before, after *object.Object) {
	if change.Before != nil {
		before = withoutBookkeeping(r.masker.Mask(change.Before), false)
	}
	if change.After != nil {
		after = withoutBookkeeping(r.masker.Mask(change.After), false)
	}
	return before, after
}

// maxComment stays under the 65,536 characters of a comment on GitHub, and maxTable leaves some of it to diffs.
const (
	maxComment = 60_000
	maxTable   = 45_000
)

// Markdown prints a comment for a pull request.
func (r *Review) Markdown(ref app.Ref) {
	var out strings.Builder
	fmt.Fprintf(&out, "### Plan for app %s in namespace %s\n\n", inlineCode(ref.Name), inlineCode(ref.Namespace))
	changes := r.plan.Listed()
	if operations, _ := r.plan.Counts(); len(changes) == 0 {
		out.WriteString("No changes.\n")
	} else {
		out.WriteString(operations + "\n")
	}
	if remarks := fenced("text", strings.Join(r.remarks, "\n")); len(r.remarks) > 0 && len(remarks) < maxComment-maxTable {
		out.WriteString("\n" + remarks)
	}
	if len(changes) > 0 {
		out.WriteString("\n| Op | Kind | Namespace | Name |\n|---|---|---|---|\n")
	}
	var rowsLeftOut, diffsLeftOut int
	for _, change := range changes {
		if out.Len() > maxTable {
			rowsLeftOut++
			continue
		}
		o, op := change.Object(), string(change.Op)
		if title := change.StrategyTitle(); title != "" {
			op += " (" + title + ")"
		}
		fmt.Fprintf(&out, "| %s | %s | %s | %s |\n", op, inlineCode(o.Kind()), inlineCode(namespaceCell(o.Namespace())), inlineCode(o.DisplayName()))
	}
	for _, change := range changes {
		if change.Op == plan.Noop {
			continue
		}
		lines := diff.Lines(r.sides(change))
		block := fmt.Sprintf("\n<details><summary>%s %s</summary>\n\n%s\n</details>\n",
			change.Op, inlineCode(change.Object().String()), fenced("diff", diff.Format{Context: r.format.Context}.Render(lines)))
		if out.Len()+len(block) > maxComment {
			diffsLeftOut++
			continue
		}
		out.WriteString(block)
	}
	if rowsLeftOut+diffsLeftOut > 0 {
		fmt.Fprintf(&out, "\n**Not shown, to fit a comment: %d rows and %d diffs.**\n", rowsLeftOut, diffsLeftOut)
	}
	r.rawBlock(out.String())
}

// inlineCode escapes text so that neither Markdown nor HTML interprets it, even inside a table.
func inlineCode(text string) string {
	var out strings.Builder
	for _, r := range printable(text) {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" -./:()", r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "&#%d;", r)
		}
	}
	return "<code>" + out.String() + "</code>"
}

// fenced puts text in a block that nothing in it can close.
func fenced(language, text string) string {
	longest, run := 2, 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + language + "\n" + strings.TrimRight(printable(text), "\n") + "\n" + fence + "\n"
}
