package deploy

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// podLogs follows the logs that pods ask for while a deploy runs. A nil one does nothing.
type podLogs struct {
	deployment *deployment
	// existing gets the UIDs of the pods from before the deploy.
	existing chan map[string]bool
}

// prepareLogs starts to list the pods that are there already, beside the write that takes the lock.
func (d *deployment) prepareLogs(ctx context.Context) *podLogs {
	if !d.Logs {
		return nil
	}
	logs := &podLogs{deployment: d, existing: make(chan map[string]bool, 1)}
	isNew := d.isNew()
	go func() {
		uids := map[string]bool{}
		defer func() { logs.existing <- uids }()
		if isNew {
			return
		}
		// A failure here is met again, and reported, when following starts.
		if listing, err := d.listMembers(ctx, kube.Pods.GroupVersionKind, true); err == nil {
			for _, pod := range listing.Objects {
				uids[pod.UID()] = true
			}
		}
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
			Selector: d.cluster.Members.Labels, Namespaces: d.cluster.Members.Fallback, Follow: true, Lines: -1,
			Containers: func(pod *object.Object) []string { return loggedContainers(pod, existing[pod.UID()], d.AllLogs) },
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
