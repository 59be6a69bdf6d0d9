package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Codes of findings about change groups and rules.
const (
	CodeMalformedGroup Code = "malformed-group"
	CodeMalformedRule  Code = "malformed-rule"
	CodeCycle          Code = "cycle"
	CodeDeleteCycle    Code = "delete-cycle"
	CodeDanglingGroup  Code = "dangling-group"
)

// Order builds the graph of a deploy. It may be deployed unless a finding is an error.
func Order(nodes []graph.Node, opts graph.Options) (*graph.Graph, Findings) {
	g, problems := graph.Build(nodes, opts)
	return g, explain(problems, g.Declared)
}

// DanglingDeletions warns of the rules that name the deletions of an undeclared group, as Summary does, but with their positions.
func DanglingDeletions(g *graph.Graph) Findings { return explain(g.DanglingDeletions(), g.Declared) }

// explain puts problems into words. It calls declared only to suggest a name.
func explain(problems []graph.Problem, declared func() []string) Findings {
	var findings Findings
	groups := suggester{known: declared}
	type site struct {
		kind     graph.ProblemKind
		warning  bool
		position object.Position
		text     string
	}
	seen := map[site]bool{}
	for _, problem := range problems {
		// A binding's mistake is one mistake, however many objects it matches.
		if problem.Reason.Origin == graph.FromBinding {
			at := site{problem.Kind, problem.Warning, problem.Reason.Position(), problem.Reason.Text}
			if seen[at] {
				continue
			}
			seen[at] = true
		}
		var finding Finding
		switch problem.Kind {
		case graph.MalformedGroup, graph.MalformedRule:
			finding = explainMalformed(problem)
		case graph.Cycle:
			finding = explainCycle(problem)
		case graph.DeleteCycle:
			finding = Finding{
				Code:     CodeDeleteCycle,
				Position: problem.Reason.Position(),
				Message:  fmt.Sprintf("Change rule %s names the object's own group, so deleting it will fail with a cycle", quoteAndLocate(problem)),
				Remedy:   "remove the rule, or take the object out of that group",
			}
		case graph.Dangling:
			finding = explainDangling(problem, groups.nearest(problem.Group))
		}
		finding.Severity = Error
		if problem.Warning {
			finding.Severity = Warning
		}
		findings = append(findings, finding)
	}
	return findings
}

// quoteAndLocate quotes a group or rule, and says where it is.
func quoteAndLocate(problem graph.Problem) string {
	switch reason := problem.Reason; reason.Origin {
	case graph.FromAnnotation:
		return fmt.Sprintf("%q in annotation %s on resource '%s'", reason.Text, reason.Annotation, problem.Object)
	case graph.FromBinding:
		return fmt.Sprintf("%q in a Config binding that matches resource '%s'", reason.Text, problem.Object)
	default:
		return fmt.Sprintf("%q", reason.Text)
	}
}

func explainMalformed(problem graph.Problem) Finding {
	code, noun, remedy := CodeMalformedRule, "rule", "write it as 'upsert|delete before|after upserting|deleting GROUP'"
	if problem.Kind == graph.MalformedGroup {
		code, noun, remedy = CodeMalformedGroup, "group", "give one name for each group, such as 'example.com/database'"
	}
	if problem.Warning {
		remedy = "it is ignored, since the object is being deleted"
	}
	return Finding{
		Code:     code,
		Position: problem.Reason.Position(),
		Message:  fmt.Sprintf("Malformed change %s %s: %v", noun, quoteAndLocate(problem), problem.Err),
		Remedy:   remedy,
	}
}

func explainDangling(problem graph.Problem, nearest string) Finding {
	remedy := "declare it with " + object.AnnotationChangeGroup + ", or list it in " + object.AnnotationOptionalGroups
	if nearest != "" {
		remedy = fmt.Sprintf("did you mean %q? Otherwise %s", nearest, remedy)
	}
	return Finding{
		Code:     CodeDanglingGroup,
		Position: problem.Reason.Position(),
		Message:  fmt.Sprintf("Change group %q is not declared, but is named by rule %s", problem.Group, quoteAndLocate(problem)),
		Remedy:   remedy,
	}
}

// explainCycle gives kapp's line, which scripts match, and then a line for each hop.
func explainCycle(problem graph.Problem) Finding {
	finding := Finding{Code: CodeCycle, Remedy: "Remove one of these rules, or move it to a Config binding with ignoreIfCyclical"}
	if problem.Warning {
		finding.Remedy = "The cycle is ignored while one of its objects is unchanged and ready, but a fresh deploy would fail. " + finding.Remedy
	}
	var loop, hops strings.Builder
	for i, step := range problem.Loop {
		next := problem.Loop[(i+1)%len(problem.Loop)]
		fmt.Fprintf(&loop, "[%s] -> ", step.Subject)
		fmt.Fprintf(&hops, "\n  %s %s waits for %s %s: %s", step.Action, step.Subject, next.Action, next.Subject, step.Reason)
		if position := step.Reason.Position(); position.File != "" {
			fmt.Fprintf(&hops, " at %s", position)
			if finding.Position.File == "" {
				finding.Position = position
			}
		}
	}
	first := problem.Loop[0].Subject
	finding.Message = fmt.Sprintf("Detected cycle while ordering changes: %s[%s] (found repeated: %s)%s", &loop, first, first, &hops)
	return finding
}

// Rules checks the groups and rules of one object by themselves. It leaves out
// what was wrong with old already; old may be nil.
func Rules(o, old *object.Object) Findings {
	problems := graph.Inspect(o)
	if old != nil && len(problems) > 0 {
		// Moving a mistake to another annotation does not make it new.
		type mistake struct {
			kind graph.ProblemKind
			text string
		}
		identify := func(p graph.Problem) mistake {
			if p.Kind == graph.Cycle {
				return mistake{p.Kind, p.Loop[0].Reason.Text}
			}
			return mistake{p.Kind, p.Reason.Text}
		}
		known := map[mistake]bool{}
		for _, p := range graph.Inspect(old) {
			known[identify(p)] = true
		}
		problems = slices.DeleteFunc(problems, func(p graph.Problem) bool { return known[identify(p)] })
	}
	return explain(problems, nil)
}

// Summary checks the summary that a deploy is about to store in place of old, which may be nil.
func Summary(s, old *graph.Summary) Findings {
	if s == nil || s.Equal(old) {
		return nil
	}
	return explain(s.Review(old), func() []string { return graph.Groups(s) })
}

// AgainstSummary checks what o adds to old, which may be nil, against the summary of its app.
func AgainstSummary(o, old *object.Object, s *graph.Summary) Findings {
	if s == nil {
		return nil
	}
	return explain(s.Admit(o, old), func() []string { return graph.Groups(s) })
}

// AgainstNamespace warns of the rules that o, which is in no app, adds to
// old and whose group none of the apps in its namespace declares. old may be nil.
func AgainstNamespace(o, old *object.Object, summaries []*graph.Summary) Findings {
	return explain(graph.Undeclared(o, old, summaries), func() []string { return graph.Groups(summaries...) })
}

const provisional = "Unless a deploy first updates the app's record: "

// Provisional words a finding of AgainstSummary for a dry run, which a deploy
// makes before it stores its new summary.
func Provisional(f Finding) string { return provisional + f.OneLine() }

// SettledBySummary recognises a warning made by Provisional. A deploy drops it,
// because Order has checked the same rules against the new summary.
func SettledBySummary(warning string) bool { return strings.Contains(warning, provisional) }
