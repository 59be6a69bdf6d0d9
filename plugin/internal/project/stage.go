package project

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/projectfile"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// specs returns the apps as the file has them, and the dropped ones.
func (p *clusterPlan) specs() []projectfile.App {
	specs := make([]projectfile.App, len(p.nodes))
	for i, n := range p.nodes {
		specs[i] = n.App.App
		specs[i].Namespace = n.target.Namespace
	}
	return specs
}

// droppedNames returns the apps whose objects a dropped app may take along.
// The guard goes by name alone, so a name that the file still has, in another namespace, is left out.
func (p *clusterPlan) droppedNames() (names []string) {
	for _, n := range p.nodes {
		if n.dropped && !slices.ContainsFunc(p.nodes, func(kept *node) bool { return !kept.dropped && kept.Name == n.Name }) {
			names = append(names, n.Name)
		}
	}
	return names
}

// open makes the nodes, and orders them by the needs that the file gives.
func (p *clusterPlan) open(ctx context.Context) (err error) {
	if p.nodes, p.dropped, err = p.project.open(ctx, p.Cluster, p.opts); err != nil {
		return err
	}
	var cycles check.Findings
	p.order, cycles = order(p.specs(), graph.Upsert, declaredNeeds(p.specs()))
	return cycles.Err()
}

// stageDeploy reads the apps' input and live objects, and adds to their order what follows from those.
func (p *clusterPlan) stageDeploy(ctx context.Context) error {
	client := p.share()
	if err := p.readInputs(ctx, client); err != nil {
		return err
	}
	for _, n := range p.nodes[len(p.Apps):] {
		if n.deletes {
			n.staged = deploy.StagePrune(client, p.uiOf(n), n.Options, n.record, p.droppedNames())
		} else {
			n.staged = deploy.StageListing(client, n.Options, n.record)
		}
	}
	if err := each(p.nodes, func(_ int, n *node) error { return n.staged.Gather(ctx) }); err != nil {
		return err
	}
	apps := p.contents()
	claims, findings := findClaims(apps[:len(p.Apps)], p.order, p.owns)
	inferred := inferNeeds(apps[:len(p.Apps)], claims)
	needs := slices.Concat(declaredNeeds(p.specs()), inferred, p.handOver(apps, claims), p.pruningNeeds(apps))
	var cycles check.Findings
	p.order, cycles = order(p.specs(), graph.Upsert, needs)
	if err := slices.Concat(findings, cycles, p.unmetNeeds(inferred)).Err(); err != nil {
		return err
	}
	return p.findNamespaces(ctx, apps, claims)
}

// stageDelete reads no manifest: the apps' live objects tell which needs which.
func (p *clusterPlan) stageDelete(ctx context.Context) error {
	client := p.share()
	err := each(p.nodes, func(_ int, n *node) error {
		n.deletes = true
		n.skipped = n.skipped || !n.record.Exists()
		if n.skipped {
			return nil
		}
		n.staged = deploy.StageDelete(client, p.uiOf(n), n.Options, n.record)
		return n.staged.Gather(ctx)
	})
	if err != nil {
		return err
	}
	needs := slices.Concat(declaredNeeds(p.specs()), deletionNeeds(p.contents()))
	p.order, _ = order(p.specs(), graph.Delete, reversed(needs))
	return nil
}

func (p *clusterPlan) contents() []contents {
	apps := make([]contents, len(p.nodes))
	for i, n := range p.nodes {
		apps[i].App = n.App.App
		if n.staged == nil {
			continue
		}
		live := n.staged.Live
		apps[i].recordNamespace = n.target.Namespace
		apps[i].live = slices.Concat(live.Members, live.Others)
		if n.deletes {
			apps[i].objects = slices.DeleteFunc(slices.Clone(live.Members), func(o *object.Object) bool { return !o.HasOwnIdentity() })
		} else {
			apps[i].setManifests(n.staged.Desired.All(), n.staged.Desired.Filter)
		}
	}
	return apps
}

func (p *clusterPlan) owns(i int, key object.Key) bool {
	return contents{live: p.nodes[i].staged.Live.Members}.has(key)
}

// deletionNeeds infers needs from live objects. All are optional, since all they are about exists.
func deletionNeeds(apps []contents) []graph.Need {
	claims := map[object.Key]claim{}
	for i, a := range apps {
		for _, o := range a.objects {
			claims[o.Key()] = claim{i, o}
		}
	}
	return inferNeeds(apps, claims)
}

// pruningNeeds deletes the dropped apps once all others are ready, each before those that it needs.
func (p *clusterPlan) pruningNeeds(apps []contents) []graph.Need {
	last := graph.Need{Origin: graph.BuiltIn, Text: "dropped apps go last"}
	dropped := make([]contents, len(apps))
	for i, n := range p.nodes {
		if n.dropped {
			dropped[i] = apps[i]
			last.Later = append(last.Later, i)
		} else {
			last.Earlier = append(last.Earlier, i)
		}
	}
	return append(reversed(deletionNeeds(dropped)), last)
}

// unmetNeeds reports what the app of -a cannot do without, since no other app is deployed.
func (p *clusterPlan) unmetNeeds(inferred []graph.Need) (findings check.Findings) {
	for _, need := range inferred {
		earlier, later := p.nodes[need.Earlier[0]], p.nodes[need.Later[0]]
		if !need.Optional && earlier.skipped && !later.skipped {
			findings = append(findings, check.Finding{
				Code: CodeUnmetNeed, Severity: check.Error, Position: need.Position,
				Message: fmt.Sprintf("App '%s' cannot be deployed alone on '%s': %s", later.Name, p.Name, need.Text),
				Remedy:  fmt.Sprintf("deploy app '%s' first, or the whole project", earlier.Name),
			})
		}
	}
	return findings
}
