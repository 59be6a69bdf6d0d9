package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/fold"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// severity ranks the problems of pods.
type severity int

const (
	// slow pods may still become ready, unless their events say otherwise.
	slow severity = iota
	unready
	broken
)

// problem is what a pod's status says is wrong with it.
type problem struct {
	severity severity
	// reason is the same for pods that have the same problem.
	reason, text string
	// container is the one whose log may say more, and previous picks its run before the present one.
	container string
	previous  bool
}

// problemOf returns nil for a pod that has done all that is asked of it.
func problemOf(pod *object.Object) *problem {
	phase := pod.Text("status", "phase")
	if phase == "Succeeded" {
		return nil
	}
	if scheduling := condition(pod, "PodScheduled", "False"); scheduling != nil {
		return &problem{severity: broken, reason: object.Text(scheduling, "reason"), text: reasonAndMessage(scheduling)}
	}
	if reason := pod.Text("status", "reason"); reason != "" { // evicted, refused by its node, or out of time
		return &problem{severity: broken, reason: reason, text: reasonAndMessage(pod.Map("status"))}
	}
	var worst *problem
	for _, status := range slices.Concat(pod.Maps("status", "initContainerStatuses"), pod.Maps("status", "containerStatuses")) {
		if p := containerProblem(status); p != nil && (worst == nil || p.severity > worst.severity) {
			worst = p
		}
	}
	switch {
	case worst != nil:
		return worst
	case phase != "Running":
		return &problem{reason: phase, text: phase}
	case pod.Text("spec", "restartPolicy") != "Always":
		running := &problem{reason: phase, text: "still running"}
		if containers := pod.Maps("spec", "containers"); len(containers) > 0 {
			running.container = object.Text(containers[0], "name")
		}
		return running
	}
	if readiness := condition(pod, "Ready", "False"); readiness != nil { // a readiness gate, or a lost node
		return &problem{severity: unready, reason: "NotReady", text: cmp.Or(reasonAndMessage(readiness), "not ready")}
	}
	return nil
}

func containerProblem(status map[string]any) *problem {
	container := object.Text(status, "name")
	waiting, ended := object.Map(status, "state", "waiting"), object.Map(status, "state", "terminated")
	last := object.Map(status, "lastState", "terminated")
	restarts, _ := object.Int(status, "restartCount")
	p := &problem{severity: broken, reason: object.Text(waiting, "reason")}
	switch {
	case ended != nil:
		if code, _ := object.Int(ended, "exitCode"); code == 0 {
			return nil
		}
		p.reason, p.text, p.container = object.Text(ended, "reason"), describeExit(ended), container
	case object.Bool(status, "ready"):
		return nil
	case p.reason == "CrashLoopBackOff":
		// Between runs, the kubelet serves the last one's log as the present one.
		p.text, p.container = fmt.Sprintf("is in CrashLoopBackOff: it %s, and has restarted %d times", describeExit(last), restarts), container
	case p.reason == "ContainerCreating", p.reason == "PodInitializing":
		p.severity, p.text = slow, "has not started: "+p.reason
	case waiting != nil:
		p.text = "cannot start: " + reasonAndMessage(waiting)
	case last != nil:
		p.reason, p.container, p.previous = "CrashLoopBackOff", container, true
		p.text = fmt.Sprintf("is not ready and has restarted %d times: it last %s", restarts, describeExit(last))
	default:
		p.severity, p.reason, p.text, p.container = unready, "NotReady", "is running, but not ready", container
	}
	p.reason, p.text = container+"/"+p.reason, "container "+container+" "+p.text
	return p
}

func describeExit(terminated map[string]any) string {
	code, _ := object.Int(terminated, "exitCode")
	text := fmt.Sprintf("exited with code %d", code)
	if why := reasonAndMessage(terminated); why != "" {
		text += " (" + why + ")"
	}
	return text
}

// podGroup is one problem, the newest pod that has it, and how many others do.
type podGroup struct {
	*problem
	pod    *object.Object
	others int
}

// groupByProblem returns the most severe problems among pods.
func groupByProblem(pods []*object.Object) []*podGroup {
	var found []*podGroup
	for _, pod := range slices.SortedStableFunc(slices.Values(pods), func(a, b *object.Object) int { return b.Created().Compare(a.Created()) }) {
		p := problemOf(pod)
		if p == nil {
			continue
		}
		if i := slices.IndexFunc(found, func(g *podGroup) bool { return g.reason == p.reason }); i >= 0 {
			found[i].others++
		} else {
			found = append(found, &podGroup{problem: p, pod: pod})
		}
	}
	slices.SortStableFunc(found, func(a, b *podGroup) int { return cmp.Compare(b.severity, a.severity) })
	if i := slices.IndexFunc(found, func(g *podGroup) bool { return g.severity < found[0].severity }); i >= 0 {
		found = found[:i]
	}
	return found[:min(len(found), maxProblems)]
}

func (d *diagnosis) addPods(ctx context.Context, pods []*object.Object) {
	for _, g := range groupByProblem(pods) {
		subject := fold.Name(g.pod)
		if g.others > 0 {
			subject += fmt.Sprintf(" (and %d more)", g.others)
		}
		d.add(0, subject+": "+g.text)
		// The pod's own status already has the scheduler's latest message.
		events := warnings(d.events(ctx, g.pod), "FailedScheduling")
		d.addEvents(1, events)
		d.Faulty = d.Faulty || g.severity > slow || len(events) > 0
		if g.pod.Text("spec", "nodeName") == "" {
			d.addUnboundClaims(ctx, g.pod)
		}
		if g.container != "" && d.Logs {
			d.addLog(ctx, g)
		}
	}
}

func (d *diagnosis) addUnboundClaims(ctx context.Context, pod *object.Object) {
	for _, volume := range pod.Maps("spec", "volumes") {
		claimName := object.Text(volume, "persistentVolumeClaim", "claimName")
		if object.Map(volume, "ephemeral") != nil {
			claimName = pod.Name() + "-" + object.Text(volume, "name")
		}
		if claimName == "" {
			continue
		}
		switch claim, err := d.client.Get(ctx, kube.PersistentVolumeClaims, pod.Namespace(), claimName); {
		case err != nil:
			d.noteUnreadable(kube.PersistentVolumeClaims.Plural, err)
		case claim != nil && claim.Text("status", "phase") != "Bound": // The scheduler itself names a missing one.
			d.addClaim(ctx, 1, claim)
			return
		}
	}
}

func (d *diagnosis) addLog(ctx context.Context, g *podGroup) {
	wanted := max(logLines, d.LogLines)
	lines, err := d.client.LastLines(ctx, g.pod, g.container, g.previous, wanted)
	if err != nil {
		d.noteUnreadable("pods/log", err)
		return
	}
	if len(lines) == 0 {
		return
	}
	d.add(1, "End of the log of container "+g.container+":")
	text := d.Redact(strings.Join(lines[max(0, len(lines)-wanted):], "\n"))
	for line := range strings.SplitSeq(text, "\n") {
		d.addRedacted(1, "| "+line)
	}
}
