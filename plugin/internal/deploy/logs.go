package deploy

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/workload"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// podLogs follows the logs that pods ask for while a deploy runs. A nil one does nothing.
type podLogs struct {
	deployment *deployment
	members    kube.Query
	// unlabelled are the workloads that ask for logs, and whose pods lack the app's label.
	unlabelled []*object.Object
	// existing gets the UIDs of the pods from before the deploy.
	existing chan map[string]bool
}

// prepareLogs starts to list the pods that are there already, beside the write that takes the lock.
func (d *deployment) prepareLogs(ctx context.Context, p *proposal) *podLogs {
	if !d.Logs {
		return nil
	}
	logs := &podLogs{deployment: d, members: d.cluster.Members, existing: make(chan map[string]bool, 1)}
	logs.unlabelled = slices.DeleteFunc(d.unlabelled(desiredObjects(p.Plan)), func(o *object.Object) bool {
		return !d.AllLogs && !object.New(o.PodTemplate()).HasAnnotation(object.AnnotationDeployLogs)
	})
	isNew := d.isNew()
	go func() {
		// A failure here is met again, and reported, when following starts.
		pods, _ := d.client.Children(ctx, logs.unlabelled, object.Pod)
		if !isNew {
			query := logs.members
			query.MetadataOnly = true
			if listing, err := d.client.List(ctx, kube.Pods, query); err == nil {
				pods = append(pods, listing.Objects...)
			}
		}
		uids := map[string]bool{}
		for _, pod := range pods {
			uids[pod.UID()] = true
		}
		logs.existing <- uids
	}()
	return logs
}

// follow streams logs until the returned function is called.
func (l *podLogs) follow(ctx context.Context) (stop func()) {
	if l == nil {
		return func() {}
	}
	d, existing := l.deployment, <-l.existing
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		err := d.client.Logs(ctx, kube.LogOptions{
			Selector: l.members.Labels, Namespaces: l.members.Fallback, WholeNamespaces: workload.Namespaces(l.unlabelled),
			Follow: true, Lines: -1,
			Containers: func(pod *object.Object) []string {
				if !l.covers(pod) {
					return nil
				}
				return loggedContainers(pod, existing[pod.UID()], d.AllLogs)
			},
		}, d.ui.Log)
		if err != nil && !errors.Is(err, context.Canceled) {
			d.ui.Say("Pod watching error: " + err.Error())
		}
	}()
	return func() {
		cancel()
		<-done
	}
}

func (l *podLogs) covers(pod *object.Object) bool {
	maker, _ := workload.Of(pod)
	return len(l.unlabelled) == 0 || l.deployment.label.Marks(pod) ||
		slices.ContainsFunc(l.unlabelled, func(o *object.Object) bool { return o.Key() == maker })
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
