package project

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/projectfile"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// The codes of this package's findings.
const (
	CodeClaimedTwice check.Code = "claimed-twice"
	CodeUnmetNeed    check.Code = "unmet-need"
)

// contents is what one app has, as far as other apps are concerned.
type contents struct {
	projectfile.App
	// recordNamespace is where its record goes.
	recordNamespace string
	// objects are its manifests and hooks, or for a delete its live objects.
	objects []*object.Object
	// filteredOut are those that its filter leaves out.
	filteredOut []*object.Object
	// live holds the objects that it has or that it adopts. It is nil without a cluster.
	live []*object.Object
}

func (c *contents) setManifests(manifests []*object.Object, filter *prepare.Filter) {
	for _, o := range manifests {
		if filter.Matches(o) {
			c.objects = append(c.objects, o)
		} else {
			c.filteredOut = append(c.filteredOut, o)
		}
	}
}

func (c contents) has(key object.Key) bool {
	return slices.ContainsFunc(c.live, func(o *object.Object) bool { return o.Key() == key })
}

// declaredNeeds returns those that the file gives.
func declaredNeeds(apps []projectfile.App) (needs []graph.Need) {
	for i, a := range apps {
		for _, need := range a.Needs {
			needed := slices.IndexFunc(apps, func(other projectfile.App) bool { return other.Name == need.Name })
			needs = append(needs, graph.Need{
				Earlier: []int{needed}, Later: []int{i},
				Origin: graph.FromProject, Text: "needs " + need.Name, Position: need.Position,
			})
		}
	}
	return needs
}

// claim is the manifest by which an app owns an object.
type claim struct {
	app      int
	manifest *object.Object
}

// findClaims gives each object to one app. Only a chart's crds/ may have what another app has too, and then gives way.
// owns reports whether a live object is an app's, and declared has the needs that the file gives.
func findClaims(apps []contents, declared *graph.Graph, owns func(app int, key object.Key) bool) (map[object.Key]claim, check.Findings) {
	claims := map[object.Key]claim{}
	var findings check.Findings
	givesWay := func(o *object.Object) bool { return o.HasAnnotation(object.AnnotationChartCRD) }
	for i, a := range apps {
		for _, o := range a.objects {
			switch first, claimed := claims[o.Key()]; {
			case o.IsReference(), o.Generated():
			case !claimed:
				claims[o.Key()] = claim{i, o}
			case first.app == i:
			case givesWay(first.manifest):
				// Of two charts with one CRD, the one that has it keeps it. Otherwise it goes to the one that deploys first.
				if !givesWay(o) || owns(i, o.Key()) || declared.Downstream(i)[first.app] && !owns(first.app, o.Key()) {
					claims[o.Key()] = claim{i, o}
				}
			case !givesWay(o):
				findings = append(findings, check.Finding{
					Code: CodeClaimedTwice, Severity: check.Error, Position: a.Position,
					Message: fmt.Sprintf("Apps '%s' and '%s' both have %s, at %s and at %s",
						apps[first.app].Name, a.Name, o, first.manifest.Source.Position, o.Source.Position),
					Remedy: "keep it in one, and annotate it with " + object.AnnotationExists + " in the other if that has to wait for it",
				})
			}
		}
	}
	// What has moved to an app whose filter leaves it out must not be pruned by the app that had it.
	for i, a := range apps {
		for _, o := range a.filteredOut {
			if _, claimed := claims[o.Key()]; !claimed && !o.IsReference() && !o.Generated() {
				claims[o.Key()] = claim{i, o}
			}
		}
	}
	return claims, findings
}

// inferNeeds puts each app after those that bring the CRDs of its objects, or its namespaces.
// A need is optional if what it is about exists already, since the app can then go first.
func inferNeeds(apps []contents, claims map[object.Key]claim) (needs []graph.Need) {
	namespaces, kinds := map[string]claim{}, map[schema.GroupKind]claim{}
	for _, c := range claims {
		if kind, defines := c.manifest.DefinedKind(); defines {
			kinds[kind] = c
		} else if c.manifest.IsNamespace() {
			namespaces[c.manifest.Name()] = c
		}
	}
	for i, a := range apps {
		seen := map[*object.Object]bool{}
		need := func(c claim, position object.Position, optional bool, format, name string) {
			if c.manifest != nil && c.app != i && !seen[c.manifest] {
				seen[c.manifest] = true
				needs = append(needs, graph.Need{
					Earlier: []int{c.app}, Later: []int{i}, Optional: optional || apps[c.app].has(c.manifest.Key()),
					Origin: graph.Inferred, Text: fmt.Sprintf(format, name, apps[c.app].Name), Position: position,
				})
			}
		}
		const inNamespace, ofKind = "it uses namespace %s, which %s makes", "it uses the kind %s, which %s defines"
		need(namespaces[a.recordNamespace], a.Position, false, inNamespace, a.recordNamespace)
		for _, o := range a.objects {
			// What an app only refers to is awaited in any case.
			need(namespaces[o.Namespace()], o.Source.Position, o.IsReference(), inNamespace, o.Namespace())
			need(kinds[o.GroupKind()], o.Source.Position, o.IsReference(), ofKind, o.Kind())
			if kind, defines := o.DefinedKind(); defines {
				need(kinds[kind], o.Source.Position, true, ofKind, kind.Kind)
			}
		}
	}
	return needs
}

// reversed returns the needs of a delete.
func reversed(needs []graph.Need) []graph.Need {
	needs = slices.Clone(needs)
	for i, need := range needs {
		needs[i].Earlier, needs[i].Later = need.Later, need.Earlier
	}
	return needs
}

// order makes a node of each app, and reports the cycles among the needs.
func order(apps []projectfile.App, action graph.Action, needs []graph.Need) (*graph.Graph, check.Findings) {
	nodes := make([]graph.Node, len(apps))
	names := map[string]string{}
	for i, a := range apps {
		o := object.New(map[string]any{"apiVersion": "kapp.k14s.io/v1alpha1", "kind": "App"})
		o.SetName(a.Name)
		o.SetNamespace(a.Namespace)
		o.Source.Position = a.Position
		nodes[i] = graph.Node{Object: o, Action: action}
		names[o.String()] = a.Name
	}
	g, problems := graph.Build(nodes, graph.Options{Needs: needs})
	var findings check.Findings
	for _, problem := range problems {
		var loop, hops []string
		for _, step := range problem.Loop {
			loop = append(loop, names[step.Subject])
			hops = append(hops, fmt.Sprintf("  %s: %s: %s", step.Reason.Position(), names[step.Subject], step.Reason.Text))
		}
		findings = append(findings, check.Finding{
			Code: check.CodeCycle, Severity: check.Error, Position: problem.Loop[0].Reason.Position(),
			Message: fmt.Sprintf("The apps need each other in a cycle: %s -> %s\n%s", strings.Join(loop, " -> "), loop[0], strings.Join(hops, "\n")),
			Remedy:  "Remove one of these needs, or move the CRD or Namespace to an app of its own",
		})
	}
	return g, findings
}
