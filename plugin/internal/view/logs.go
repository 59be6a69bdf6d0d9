package view

import "github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"

// PrintLog prints a line of a container's log, or a change in the log's state. With tagged, the line names its pod and container.
func PrintLog(c *Console, event kube.LogEvent, tagged bool) { printLog(c, "", event, tagged) }

func printLog(c *Console, prefix string, event kube.LogEvent, tagged bool) {
	tag := event.Pod + " > " + event.Container
	switch event.Kind {
	case kube.Text:
		if tagged {
			prefix += tag + " | "
		}
		c.writer.throttle()
		c.Block(c.named(prefix+event.Text) + "\n")
	case kube.Waiting:
		c.lines(prefix + "# waiting for '" + tag + "' logs to become available...")
	case kube.Starting:
		c.lines(prefix + "# starting tailing '" + tag + "' logs")
	case kube.Stopped:
		c.lines(prefix + "# container stopped '" + tag + "' logs")
	case kube.Ending:
		c.lines(prefix + "# ending tailing '" + tag + "' logs")
		if event.Text != "" {
			c.Warn("the log of '" + tag + "' could not be read: " + event.Text)
		}
	}
}
