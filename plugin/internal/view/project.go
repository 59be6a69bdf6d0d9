package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/project"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
)

// Project shows the plan and the run of several apps. It is a project.UI, and must be closed.
type Project struct {
	*Console
	format PlanFormat
	// document is "json" or "markdown" if that is all that stdout gets.
	document string
	// asking lets one app at a time ask a question.
	asking sync.Mutex

	mu    sync.Mutex
	apps  map[project.Target]*projectApp
	shown bool
	// live is nil unless a run is drawn on a terminal.
	live *liveApps
}

// NewProject returns the view of a project. document is the value of -o.
func NewProject(console *Console, format PlanFormat, document string) *Project {
	return &Project{Console: console, format: format, document: document, apps: map[project.Target]*projectApp{}}
}

// App returns the view of one app.
func (p *Project) App(target project.Target, collect bool) report.UI {
	own := NewDeploy(p.For(target.Cluster, target.App), p.format)
	if !collect {
		return own
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.apps[target] == nil {
		p.apps[target] = &projectApp{Deploy: own, project: p, target: target}
	}
	return p.apps[target]
}

// ShowPlan prints the plans of the apps that change, then all remarks, and last an outline of the whole.
func (p *Project) ShowPlan(outline project.Outline, asks bool) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.shown = true
	p.live = newLiveApps(p.Console, outline)
	if asks && !p.opts.Approved {
		p.ExpectReader()
	}
	if !p.isMuted() {
		if err := p.printPlans(outline); err != nil {
			return err
		}
	}
	for _, cluster := range outline.Clusters {
		for _, a := range cluster.Apps {
			p.apps[a.Target].printRemarks()
		}
		for _, text := range project.DroppedWarnings(cluster.Name, cluster.Dropped) {
			p.Warn(text)
		}
	}
	switch p.document {
	case "json":
		return p.jsonBlock(p.jsonDocument(outline))
	case "markdown":
		p.rawBlock(p.markdown(outline))
		return nil
	}
	p.wholeTable(p.outlineTable(outline))
	return nil
}

// printPlans names each cluster, and unless a document takes their place, prints the plans of its apps that change.
func (p *Project) printPlans(outline project.Outline) error {
	for _, cluster := range outline.Clusters {
		p.Say(fmt.Sprintf("Target cluster '%s' (context: %s)", cluster.URL, cluster.Name))
		for _, a := range cluster.Apps {
			if !a.Changes || p.document != "" {
				continue
			}
			own := p.apps[a.Target]
			if err := own.Deploy.ShowPlan(own.plan, own.masker); err != nil {
				return err
			}
		}
	}
	return nil
}

func projectTitle(outline project.Outline, quote func(string) string) string {
	title := "project " + quote(outline.Project)
	if outline.Environment != "" {
		title += ", environment " + quote(outline.Environment)
	}
	return title
}

func (p *Project) outlineTable(outline project.Outline) Table {
	table := Table{
		Title: "Plan for " + projectTitle(outline, func(name string) string { return "'" + name + "'" }), Content: "apps", Repeat: true,
		Columns: []Column{column("Cluster"), column("App"), column("Namespace"), column("Changes"), column("Risks"), column("After")},
	}
	for _, cluster := range outline.Clusters {
		for _, a := range cluster.Apps {
			changes, risks := "none", ""
			if own := p.apps[a.Target].plan; a.Changes {
				changes, risks = briefCounts(own), riskSummary(assess(own))
			}
			if a.Deletes {
				changes = "delete the app"
			}
			table.Rows = append(table.Rows, []string{cluster.Name, a.App, a.Namespace, changes, risks, report.Abridge(a.After, 5)})
		}
		if len(cluster.Namespaces) > 0 {
			table.Notes = append(table.Notes, fmt.Sprintf("Namespaces to create on '%s': %s", cluster.Name, strings.Join(cluster.Namespaces, ", ")))
		}
	}
	return table
}

// briefCounts is such as "2 create, 1 wait".
func briefCounts(p *plan.Plan) string {
	counts := map[plan.Op]int{}
	for _, change := range p.Listed() {
		counts[change.Op]++
	}
	counts["wait"] = counts[plan.Noop] + counts[plan.Exists]
	var parts []string
	for _, op := range []plan.Op{plan.Create, plan.Update, plan.Delete, "wait"} {
		if counts[op] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[op], op))
		}
	}
	return strings.Join(parts, ", ")
}

// Update shows that an app has begun or ended.
func (p *Project) Update(result project.Result) {
	if p.live != nil {
		p.live.update(result)
		return
	}
	ended := result.State == project.Succeeded || result.State == project.Deleted || result.State == project.Failed
	if ended && !p.opts.Quiet {
		line := fmt.Sprintf("%s: ---- %s after %s ----", time.Now().Format(clockFormat), result.State, elapsed(result.Took))
		p.For(result.Cluster, result.App).lines(line)
	}
}

// Summarize says what succeeded, failed and was held back. After a run without changes the outline has said it all.
func (p *Project) Summarize(results []project.Result) {
	p.live.stop()
	if !slices.ContainsFunc(results, func(r project.Result) bool { return r.State != project.Unchanged }) && !p.opts.JSON {
		return
	}
	table := Table{
		Title: "Results", Content: "results", Repeat: true,
		Columns: []Column{column("Cluster"), column("App"), column("Namespace"), column("Result").styled(stateStyles), column("Took"), column("Detail")},
	}
	for _, r := range results {
		var took string
		if r.Took > 0 {
			took = elapsed(r.Took)
		}
		table.Rows = append(table.Rows, []string{r.Cluster, r.App, r.Namespace, string(r.State), took, r.Detail})
	}
	p.wholeTable(table)
}

var stateStyles = map[string]style{
	string(project.Succeeded): green, string(project.Deleted): green, string(project.Failed): red,
	string(project.HeldBack): yellow, string(project.NotStarted): yellow,
}

// Close prints the remarks of a plan that failed before it was shown.
func (p *Project) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shown {
		return
	}
	byName := func(a, b project.Target) int { return cmp.Compare(a.String(), b.String()) }
	for _, target := range slices.SortedFunc(maps.Keys(p.apps), byName) {
		p.apps[target].printRemarks()
	}
}
