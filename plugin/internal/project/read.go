package project

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/crd"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/input"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// readAll reads the documents of every app. A chart can ask which APIs exist, and must see those that earlier apps
// will add to the served ones. So an app is read again for as long as the apps that it may follow bring it new APIs.
//
// It returns those APIs for each app, and the CRDs of all. read returns nothing if it fails.
func readAll(
	count int, served []string, mayFollow func(app, other int) bool, read func(app int, apis []string) []*object.Object,
) (apis [][]string, definitions []*object.Object) {
	apis = make([][]string, count)
	crds, brought := make([][]*object.Object, count), make([]sets.Set[string], count)
	known := sets.New(served...)
	pending := make([]int, count)
	for i := range pending {
		pending[i] = i
	}
	for len(pending) > 0 {
		_ = parallel.Each(pending, appsAtOnce, func(_, i int) error {
			crds[i] = ownCRDs(read(i, apis[i]))
			brought[i] = sets.New(crd.APIs(crds[i])...).Difference(known)
			return nil
		})
		pending = nil
		for i := range count {
			seen := sets.New(apis[i]...)
			for other := range count {
				if other != i && mayFollow(i, other) {
					seen.Insert(brought[other].UnsortedList()...)
				}
			}
			if len(seen) > len(apis[i]) {
				apis[i] = sets.List(seen)
				pending = append(pending, i)
			}
		}
	}
	for _, definition := range slices.Concat(crds...) {
		// Its own app goes on to edit the metadata, while the others read this.
		definitions = append(definitions, definition.CopyMetadata())
	}
	return apis, definitions
}

// ownCRDs returns the CRDs among some manifests, less those that an app only refers to.
func ownCRDs(manifests []*object.Object) (crds []*object.Object) {
	for _, o := range manifests {
		if o.Is(object.CustomResourceDefinition) && !o.IsReference() {
			crds = append(crds, o)
		}
	}
	return crds
}

// readInputs gives each of the file's apps its input.
func (p *clusterPlan) readInputs(ctx context.Context, client *kube.Client) error {
	_, served, err := client.Capabilities(ctx)
	if err != nil {
		return p.Fail(err)
	}
	nodes := p.nodes[:len(p.Apps)]
	parsers, parsed := make([]input.Parser, len(nodes)), make([]*input.Parsed, len(nodes))
	errs := make([]error, len(nodes))
	followers := followersIn(p.order)
	// An app of this run does not see the APIs of one that -a leaves out.
	mayFollow := func(i, other int) bool { return !followers[i][other] && (nodes[i].skipped || !nodes[other].skipped) }
	apis, definitions := readAll(len(nodes), served, mayFollow, func(i int, apis []string) []*object.Object {
		n := nodes[i]
		if n.staged == nil {
			opts := n.Options
			opts.Gather.CreateNamespace = false // The project creates it.
			n.staged, parsers[i], errs[i] = deploy.StageDeploy(ctx, client, p.uiOf(n), opts, n.record)
		}
		if parsers[i] == nil {
			return nil
		}
		if parsed[i], errs[i] = parsers[i](ctx, n.staged.App, apis); errs[i] != nil {
			return nil
		}
		return parsed[i].Documents
	})
	// Kinds are looked up only if every app could be read, since any may define one.
	if err := each(nodes, func(i int, n *node) error { return n.staged.Conclude(ctx, errs[i]) }); err != nil {
		return err
	}
	return each(nodes, func(i int, n *node) error {
		return n.staged.SetInput(ctx, parsed[i], definitions, parsers[i].Source(apis[i], definitions))
	})
}

func followersIn(g *graph.Graph) [][]bool {
	followers := make([][]bool, len(g.Nodes()))
	for i := range followers {
		followers[i] = g.Downstream(i)
	}
	return followers
}

func (p *clusterPlan) uiOf(n *node) report.UI {
	if n.skipped {
		return report.Silent()
	}
	return p.ui.App(n.target, true)
}
