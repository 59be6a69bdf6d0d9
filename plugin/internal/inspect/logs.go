package inspect

import (
	"context"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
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
	return c.Logs(ctx, kube.LogOptions{
		Selector: a.Selector(), Namespaces: namespaces(a, q.Namespace),
		Follow: q.Follow, Lines: q.Lines, Containers: q.containersOf,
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
