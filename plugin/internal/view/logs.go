package view

import (
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
)

// PodLog prints a line of a container's log, or a marker. With tagged, the line names its pod and container.
func (c *Console) PodLog(event kube.LogEvent, tagged bool) { c.log("", tagged, event) }

func (c *Console) log(prefix string, tagged bool, event kube.LogEvent) {
	tag := event.Pod + " > " + event.Container
	switch event.Kind {
	case kube.Text:
		if tagged {
			prefix += tag + " | "
		}
		c.spool.throttle()
		c.Block(prefix + event.Text + "\n")
	case kube.Waiting:
		c.stream(prefix + "# waiting for '" + tag + "' logs to become available...")
	case kube.Starting:
		c.stream(prefix + "# starting tailing '" + tag + "' logs")
	case kube.Stopped:
		c.stream(prefix + "# container stopped '" + tag + "' logs")
	case kube.Ending:
		c.stream(prefix + "# ending tailing '" + tag + "' logs")
		if event.Text != "" {
			c.Warn("the log of '" + tag + "' could not be read: " + event.Text)
		}
	}
}
