package merge

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// longestValue is how much of a value a report shows. The diff above it has the rest.
const longestValue = 200

// Report explains the conflict, from kapp's "Recalculated diff:" on.
func (c *Conflict) Report(m *diff.Masker) string {
	var out strings.Builder
	out.WriteString("Recalculated diff:\n")
	before := m.Mask(c.Before)
	out.WriteString(diff.Minimal(diff.Lines(before, m.Mask(c.After))))
	out.WriteString("\nThese fields changed after the plan was made:\n")
	out.WriteString(c.Moves(m))
	out.WriteString("\nDeploy again to overwrite them. To let the cluster's values win, add this to your manifests:\n\n")
	out.WriteString(c.Rule())
	return out.String()
}

// Moves lists each field with its values and its writer.
func (c *Conflict) Moves(m *diff.Masker) string {
	masked := map[*object.Object]*object.Object{}
	for _, o := range []*object.Object{c.Before, c.After, c.planned, c.approved} {
		masked[o] = m.Mask(o)
	}
	var out strings.Builder
	for _, f := range c.Fields {
		fmt.Fprintf(&out, "\n  %s\n    planned: %s\n    current: %s\n    wanted:  %s\n    %s\n", f.Path,
			showValue(f.steps, masked[c.planned]), showValue(f.steps, masked[c.Before]),
			showValue(f.steps, masked[f.wantedIn]), f.writer())
	}
	return out.String()
}

func (f FieldConflict) writer() string {
	switch {
	case f.Current == nil:
		return "removed; the server does not record by whom"
	case f.Manager == "":
		return "the server has not recorded who wrote it"
	case f.Time.IsZero():
		// The server records no time for a write to the scale subresource.
		return "written by " + f.Manager + " after the plan was made; the server has not recorded the time"
	}
	return "written by " + f.Manager + " at " + f.Time.UTC().Format(time.RFC3339)
}

func showValue(path diff.Path, o *object.Object) string {
	if value, found := path.Find(o.Content); found {
		return diff.Value(value, longestValue)
	}
	return "(not set)"
}

// Rule returns a Config document under which the conflicting fields keep the cluster's values.
func (c *Conflict) Rule() string {
	paths := make([]diff.Path, len(c.Fields))
	for i, f := range c.Fields {
		paths[i] = f.steps
	}
	return keepRule(c.Before, c.After, paths)
}

// OverwriteWarning returns a warning that the write replaces values set by controllers, or "".
func (r *Result) OverwriteWarning() string {
	var fields []string
	var paths []diff.Path
	for _, drift := range r.Drift {
		if drift.fromController {
			fields, paths = append(fields, drift.Path+" (by "+drift.Manager+")"), append(paths, drift.steps)
		}
	}
	if len(paths) == 0 {
		return ""
	}
	return fmt.Sprintf("The manifest of %s replaces what seems to be a controller's: %s. To let the cluster's values win, add this to your manifests:\n\n%s",
		r.Before, strings.Join(fields, ", "), keepRule(r.Before, r.After, paths))
}

// keepRule returns a Config document under which some fields stay as they are before the write.
func keepRule(before, after *object.Object, paths []diff.Path) string {
	matcher := "kind: " + yamlText(before.Kind())
	if namespace := before.Namespace(); namespace != "" {
		matcher += ", namespace: " + yamlText(namespace)
	}
	matcher = "  resourceMatchers:\n  - kindNamespaceNameMatcher: {" + matcher + ", name: " + yamlText(before.Name()) + "}\n"

	var rules []string
	for _, path := range paths {
		path = copyablePath(before, after, path)
		head := "- path: " + yamlPath(path) + "\n"
		rule := head + "  type: copy\n  sources: [existing, new]\n" + matcher
		if _, present := path.Find(before.Content); !present {
			// A copy cannot carry over an absence.
			rule = head + "  type: remove\n" + matcher + head + "  type: copy\n  sources: [existing]\n" + matcher
		}
		if !slices.Contains(rules, rule) {
			rules = append(rules, rule)
		}
	}
	return "---\napiVersion: kapp.k14s.io/v1alpha1\nkind: Config\nrebaseRules:\n" + strings.Join(rules, "")
}

// copyablePath shortens a path until a rebase rule can follow it: rules pair
// list items by index and must end in a key.
func copyablePath(before, after *object.Object, path diff.Path) diff.Path {
	for i, step := range path {
		if !step.Item {
			continue
		}
		for _, o := range []*object.Object{before, after} {
			value, _ := path[:i].Find(o.Content)
			items, _ := value.([]any)
			if step.Index >= len(items) || step.Key != "" && diff.ItemName(items[step.Index]) != step.Key {
				return copyablePath(before, after, path[:i])
			}
		}
	}
	for path[len(path)-1].Item {
		path = path[:len(path)-1]
	}
	return path
}

func yamlPath(path diff.Path) string {
	steps := make([]string, len(path))
	for i, step := range path {
		steps[i] = yamlText(step.Key)
		if step.Item {
			steps[i] = fmt.Sprintf("{index: %d}", step.Index)
		}
	}
	return "[" + strings.Join(steps, ", ") + "]"
}

// yamlText quotes a string unless YAML reads it back as it is.
func yamlText(value string) string {
	var read []any
	if !strings.ContainsAny(value, ":?") && yaml.Unmarshal([]byte("["+value+"]"), &read) == nil && len(read) == 1 && read[0] == value {
		return value
	}
	return strconv.Quote(value)
}
