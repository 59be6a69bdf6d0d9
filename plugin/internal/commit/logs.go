package commit

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/workload"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// prepareLogs starts to list the pods that are there already, so that this overlaps the write that
// takes the lock. follow then streams the logs that pods ask for, until stop is called.
func (c committer) prepareLogs(ctx context.Context) (follow func() (stop func())) {
	if !c.opts.Logs {
		return func() func() { return func() {} }
	}
	existing := map[string]bool{}
	open := sync.OnceValues(func() (*kube.LogReader, error) { return c.Live.Client.OpenLogs(ctx, c.logOptions(existing)) })
	go func() { _, _ = open() }()
	return func() func() {
		reader, err := open()
		for _, pod := range reader.Pods {
			existing[pod.UID()] = true
		}
		ctx, cancel := context.WithCancel(ctx)
		var following sync.WaitGroup
		following.Go(func() {
			if err == nil {
				err = reader.Read(ctx, c.out.Log)
			}
			if err != nil && !errors.Is(err, context.Canceled) {
				c.out.Say("Pod watching error: " + err.Error())
			}
		})
		return func() {
			cancel()
			following.Wait()
		}
	}
}

// logOptions takes the UIDs of the pods that are older than the run.
func (c committer) logOptions(existing map[string]bool) kube.LogOptions {
	// These workloads ask for logs, and their pods lack the app's label.
	unlabelled := slices.DeleteFunc(c.Live.Unlabelled(c.Manifests()), func(o *object.Object) bool {
		return !c.opts.AllLogs && !object.New(o.PodTemplate()).HasAnnotation(object.AnnotationDeployLogs)
	})
	return kube.LogOptions{
		Selector: c.Live.Query.Labels, Namespaces: c.Live.Query.Fallback, WholeNamespaces: workload.Namespaces(unlabelled),
		Follow: true, Lines: -1,
		Containers: func(pod *object.Object) []string {
			maker, _ := workload.Of(pod)
			if len(unlabelled) > 0 && !c.Live.App.Label().Marks(pod) && !slices.ContainsFunc(unlabelled, func(o *object.Object) bool { return o.Key() == maker }) {
				return nil
			}
			return loggedContainers(pod, existing[pod.UID()], c.opts.AllLogs)
		},
	}
}

// loggedContainers returns the containers whose logs a pod's annotations ask for.
func loggedContainers(pod *object.Object, existing, all bool) []string {
	when, asked := pod.Annotation(object.AnnotationDeployLogs)
	wanted := asked && (when == "for-new-or-existing" || existing == (when == "for-existing"))
	if !wanted && !all {
		return nil
	}
	patterns, _ := pod.Annotation(object.AnnotationDeployLogsContainers)
	return slices.DeleteFunc(kube.ContainerNames(pod), func(name string) bool {
		matches := func(pattern string) bool { return prepare.Glob(strings.TrimSpace(pattern), name) }
		return patterns != "" && !slices.ContainsFunc(strings.Split(patterns, ","), matches)
	})
}
