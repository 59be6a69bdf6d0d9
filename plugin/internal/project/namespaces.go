package project

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/workload"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// findNamespaces finds the namespaces to create: those that the apps use, and that neither the cluster nor any app has.
// One that the user may not read is taken to exist.
func (p *clusterPlan) findNamespaces(ctx context.Context, apps []contents, claims map[object.Key]claim) error {
	users := map[string][]*node{}
	wanted, known := sets.New[string](), sets.New("")
	for i, n := range p.nodes {
		if n.record.ConfigMap() != nil {
			known.Insert(n.record.ConfigMap().Namespace())
		}
		known.Insert(workload.Namespaces(n.staged.Live.Members)...)
		if n.skipped || n.deletes {
			continue
		}
		own := slices.DeleteFunc(slices.Clone(apps[i].objects), (*object.Object).IsReference)
		for _, name := range append(workload.Namespaces(own), n.target.Namespace) {
			users[name] = append(users[name], n)
			if n.Options.Gather.CreateNamespace {
				wanted.Insert(name)
			}
		}
	}
	for _, c := range claims {
		if c.manifest.IsNamespace() {
			known.Insert(c.manifest.Name())
		}
	}
	names := sets.List(wanted.Difference(known))
	missing := make([]bool, len(names))
	err := parallel.Each(names, appsAtOnce, func(i int, name string) error {
		namespace, err := p.Client.Get(ctx, kube.Namespaces, "", name)
		missing[i] = namespace == nil && err == nil
		switch {
		case apierrors.IsForbidden(err):
			return nil
		case namespace != nil && namespace.Terminating():
			return fmt.Errorf("Namespace '%s' is being deleted; deploy again once it is gone", name)
		}
		return err
	})
	for i, name := range names {
		if missing[i] {
			p.namespaces = append(p.namespaces, name)
			for _, n := range users[name] {
				n.among.Tentative = true
			}
		}
	}
	return p.Fail(err)
}

// createNamespaces needs no lock: the namespaces join no app, and another run may make them just as well.
func (p *clusterPlan) createNamespaces(ctx context.Context) error {
	return parallel.Each(p.namespaces, appsAtOnce, func(_ int, name string) error {
		_, err := p.Client.Create(ctx, kube.Namespaces, plan.NewNamespace(name), kube.WriteOptions{AwaitWebhook: true})
		if apierrors.IsAlreadyExists(err) {
			return nil
		}
		return err
	})
}
