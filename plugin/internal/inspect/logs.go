package inspect

import (
	"context"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/workload"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// LogQuery says which logs of an app to read.
type LogQuery struct {
	App app.Ref
	// Namespace is as in Query.
	Namespace string
	// Pod is a glob, and Containers are globs. Empty matches all.
	Pod        string
	Containers []string
	Follow     bool
	// Lines is how many old lines to begin with. Negative means all.
	Lines int64
}

// Logs delivers the logs of an app's pods. When following, it runs until ctx ends.
func Logs(ctx context.Context, c *kube.Client, q LogQuery, deliver func(kube.LogEvent)) error {
	a, err := Open(ctx, c, q.App)
	if err != nil {
		return err
	}
	search := kube.Search{Selector: a.Selector(), Fallback: namespaces(a, q.Namespace)}
	for _, kind := range workload.Kinds {
		search.Kinds = append(search.Kinds, kind.WithVersion(""))
	}
	found, err := c.Search(ctx, search)
	if err != nil {
		return err
	}
	members, err := newMembership(c, a.Selector(), found.Objects)
	if err != nil {
		return err
	}
	unlabelled := slices.DeleteFunc(slices.Clone(members.workloads), func(o *object.Object) bool { return !workload.Unlabelled(o, members.selector) })
	return c.Logs(ctx, kube.LogOptions{
		Selector: search.Selector, Namespaces: search.Fallback, WholeNamespaces: workload.Namespaces(unlabelled),
		Follow: q.Follow, Lines: q.Lines,
		Containers: func(pod *object.Object) []string {
			if !members.has(ctx, pod) {
				return nil
			}
			return q.containersOf(pod)
		},
	}, deliver)
}

func (q LogQuery) containersOf(pod *object.Object) []string {
	if q.Pod != "" && !prepare.Glob(q.Pod, pod.Name()) {
		return nil
	}
	return slices.DeleteFunc(kube.ContainerNames(pod), func(name string) bool {
		return len(q.Containers) > 0 && !slices.ContainsFunc(q.Containers, func(glob string) bool { return prepare.Glob(glob, name) })
	})
}
