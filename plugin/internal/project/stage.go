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

// droppedNames returns the apps whose objects a dropped app may take along. It is never nil.
// The guard goes by name alone, so a name that the file still has, in another namespace, is left out.
func (p *clusterPlan) droppedNames() []string {
	names := []string{}
	for _, n := range p.nodes {
		if n.dropped && !slices.ContainsFunc(p.nodes, func(kept *node) bool { return !kept.dropped && kept.Name == n.Name }) {
			names = append(names, n.Name)
		}
	}
	return names
}

// stageDeploy is the stager of a deploy.
func (p *clusterPlan) stageDeploy(ctx context.Context) error {
	if err := p.open(ctx); err != nil {
		return err
	}
	needs := declaredNeeds(p.specs())
	declared, findings := order(p.specs(), graph.Upsert, needs)
	if err := findings.Err(); err != nil {
		return err
	}
	client := p.share()
	// The input is read before the wait, so that no run is interrupted for one that cannot go on.
	if err := p.readInputs(ctx, client, declared); err != nil {
		return err
	}
	if err := p.awaitTurn(ctx); err != nil {
		return err
	}
	for _, n := range p.nodes[len(p.Apps):] {
		if n.staged = deploy.StageListing(client, n.Options, n.record); n.deletes {
			n.staged = deploy.StageDelete(client, p.uiOf(n), n.Options, n.record, p.droppedNames())
		}
	}
	if err := each(p.nodes, func(_ int, n *node) error { return n.staged.Gather(ctx) }); err != nil {
		return err
	}
	apps := p.contents()
	claims, findings := findClaims(apps[:len(p.Apps)], declared, p.owns)
	inferred := inferNeeds(apps[:len(p.Apps)], claims)
	var cycles check.Findings
	p.order, cycles = order(p.specs(), graph.Upsert, slices.Concat(needs, inferred, p.handOver(apps, claims), p.pruningNeeds(apps)))
	if err := slices.Concat(findings, cycles, p.unmetNeeds(inferred)).Err(); err != nil {
		return err
	}
	return p.findNamespaces(ctx, claims)
}

// stageDelete is the stager of a delete. It reads no manifest: the apps' live objects tell which needs which.
func (p *clusterPlan) stageDelete(ctx context.Context) error {
	if err := p.open(ctx); err != nil {
		return err
	}
	needs := declaredNeeds(p.specs())
	if _, findings := order(p.specs(), graph.Upsert, needs); findings.Err() != nil {
		return findings.Err()
	}
	if err := p.awaitTurn(ctx); err != nil {
		return err
	}
	client := p.share()
	err := each(p.nodes, func(_ int, n *node) error {
		if n.deletes, n.skipped = true, n.skipped || !n.record.Exists(); n.skipped {
			return nil
		}
		n.staged = deploy.StageDelete(client, p.uiOf(n), n.Options, n.record, nil)
		return n.staged.Gather(ctx)
	})
	if err != nil {
		return err
	}
	p.order, _ = order(p.specs(), graph.Delete, reversed(append(needs, deletionNeeds(p.contents())...)))
	return nil
}

func (p *clusterPlan) contents() []contents {
	apps := make([]contents, len(p.nodes))
	for i, n := range p.nodes {
		if apps[i].App = n.App.App; n.staged == nil {
			continue
		}
		live := n.staged.Live
		apps[i].recordNamespace, apps[i].live = n.target.Namespace, slices.Concat(live.Members, live.Others)
		if n.deletes {
			apps[i].objects = slices.DeleteFunc(slices.Clone(live.Members), func(o *object.Object) bool { return !o.HasOwnIdentity() })
		} else {
			apps[i].objects = n.staged.Desired.All()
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
			last.Later, dropped[i] = append(last.Later, i), apps[i]
		} else {
			last.Earlier = append(last.Earlier, i)
		}
	}
	return append(reversed(deletionNeeds(dropped)), last)
}

// unmetNeeds is for -a, which deploys no other app.
func (p *clusterPlan) unmetNeeds(inferred []graph.Need) (findings check.Findings) {
	for _, need := range inferred {
		if earlier, later := p.nodes[need.Earlier[0]], p.nodes[need.Later[0]]; !need.Optional && earlier.skipped && !later.skipped {
			findings = append(findings, check.Finding{
				Code: CodeUnmetNeed, Severity: check.Error, Position: need.Position,
				Message: fmt.Sprintf("App '%s' cannot be deployed alone on '%s': %s", later.Name, p.Name, need.Text),
				Remedy:  fmt.Sprintf("deploy app '%s' first, or the whole project", earlier.Name),
			})
		}
	}
	return findings
}
