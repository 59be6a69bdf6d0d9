package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// gravity ranks what ails a pod.
type gravity int

const (
	// slow pods may yet do well, unless their events say otherwise.
	slow gravity = iota
	unready
	broken
)

// symptom is what a pod's status says is the matter with it.
type symptom struct {
	gravity gravity
	// reason is the same for pods that have the same trouble.
	reason, text string
	// container is the one whose log may say more, and previous picks its run before the present one.
	container string
	previous  bool
}

// symptomOf returns nil for a pod that has done all that is asked of it.
func symptomOf(pod *object.Object) *symptom {
	phase := pod.Text("status", "phase")
	if phase == "Succeeded" {
		return nil
	}
	if scheduling := condition(pod, "PodScheduled", "False"); scheduling != nil {
		return &symptom{gravity: broken, reason: object.Text(scheduling, "reason"), text: reasonAndMessage(scheduling)}
	}
	if reason := pod.Text("status", "reason"); reason != "" { // evicted, refused by its node, or out of time
		return &symptom{gravity: broken, reason: reason, text: reasonAndMessage(pod.Map("status"))}
	}
	var worst *symptom
	for _, status := range slices.Concat(pod.Maps("status", "initContainerStatuses"), pod.Maps("status", "containerStatuses")) {
		if s := containerSymptom(status); s != nil && (worst == nil || s.gravity > worst.gravity) {
			worst = s
		}
	}
	switch {
	case worst != nil:
		return worst
	case phase != "Running":
		return &symptom{reason: phase, text: phase}
	case pod.Text("spec", "restartPolicy") != "Always":
		running := &symptom{reason: phase, text: "still running"}
		if containers := pod.Maps("spec", "containers"); len(containers) > 0 {
			running.container = object.Text(containers[0], "name")
		}
		return running
	}
	if readiness := condition(pod, "Ready", "False"); readiness != nil { // a readiness gate, or a lost node
		return &symptom{gravity: unready, reason: "NotReady", text: cmp.Or(reasonAndMessage(readiness), "not ready")}
	}
	return nil
}

func containerSymptom(status map[string]any) *symptom {
	container := object.Text(status, "name")
	waiting, ended := object.Map(status, "state", "waiting"), object.Map(status, "state", "terminated")
	last := object.Map(status, "lastState", "terminated")
	restarts, _ := object.Int(status, "restartCount")
	s := &symptom{gravity: broken, reason: object.Text(waiting, "reason")}
	switch {
	case ended != nil:
		if code, _ := object.Int(ended, "exitCode"); code == 0 {
			return nil
		}
		s.reason, s.text, s.container = object.Text(ended, "reason"), describeExit(ended), container
	case object.Bool(status, "ready"):
		return nil
	case s.reason == "CrashLoopBackOff":
		// Between runs, the kubelet serves the last one's log as the present one.
		s.text, s.container = fmt.Sprintf("is in CrashLoopBackOff: it %s, and has restarted %d times", describeExit(last), restarts), container
	case s.reason == "ContainerCreating", s.reason == "PodInitializing":
		s.gravity, s.text = slow, "has not started: "+s.reason
	case waiting != nil:
		s.text = "cannot start: " + reasonAndMessage(waiting)
	case last != nil:
		s.reason, s.container, s.previous = "CrashLoopBackOff", container, true
		s.text = fmt.Sprintf("is not ready and has restarted %d times: it last %s", restarts, describeExit(last))
	default:
		s.gravity, s.reason, s.text, s.container = unready, "NotReady", "is running, but not ready", container
	}
	s.reason, s.text = container+"/"+s.reason, "container "+container+" "+s.text
	return s
}

func describeExit(terminated map[string]any) string {
	code, _ := object.Int(terminated, "exitCode")
	text := fmt.Sprintf("exited with code %d", code)
	if why := reasonAndMessage(terminated); why != "" {
		text += " (" + why + ")"
	}
	return text
}

// ailment is one symptom, the newest pod that has it, and how many others do.
type ailment struct {
	*symptom
	pod    *object.Object
	others int
}

// ailments returns the gravest symptoms among pods.
func ailments(pods []*object.Object) []*ailment {
	var found []*ailment
	for _, pod := range slices.SortedStableFunc(slices.Values(pods), func(a, b *object.Object) int { return b.Created().Compare(a.Created()) }) {
		s := symptomOf(pod)
		if s == nil {
			continue
		}
		if i := slices.IndexFunc(found, func(a *ailment) bool { return a.reason == s.reason }); i >= 0 {
			found[i].others++
		} else {
			found = append(found, &ailment{symptom: s, pod: pod})
		}
	}
	slices.SortStableFunc(found, func(a, b *ailment) int { return cmp.Compare(b.gravity, a.gravity) })
	if i := slices.IndexFunc(found, func(a *ailment) bool { return a.gravity < found[0].gravity }); i >= 0 {
		found = found[:i]
	}
	return found[:min(len(found), mostFaults)]
}

func (q *inquiry) addPods(ctx context.Context, pods []*object.Object) {
	for _, a := range ailments(pods) {
		subject := name(a.pod)
		if a.others > 0 {
			subject += fmt.Sprintf(" (and %d more)", a.others)
		}
		q.add(0, subject+": "+a.text)
		// The pod's own status has the scheduler's latest word.
		events := warnings(q.events(ctx, a.pod), "FailedScheduling")
		q.addEvents(1, events)
		q.Faulty = q.Faulty || a.gravity > slow || len(events) > 0
		if a.pod.Text("spec", "nodeName") == "" {
			q.addUnboundClaims(ctx, a.pod)
		}
		if a.container != "" && q.Logs {
			q.addLog(ctx, a)
		}
	}
}

func (q *inquiry) addUnboundClaims(ctx context.Context, pod *object.Object) {
	for _, volume := range pod.Maps("spec", "volumes") {
		claimName := object.Text(volume, "persistentVolumeClaim", "claimName")
		if object.Map(volume, "ephemeral") != nil {
			claimName = pod.Name() + "-" + object.Text(volume, "name")
		}
		if claimName == "" {
			continue
		}
		switch claim, err := q.client.Get(ctx, kube.PersistentVolumeClaims, pod.Namespace(), claimName); {
		case err != nil:
			q.missed(kube.PersistentVolumeClaims.Plural, err)
		case claim != nil && claim.Text("status", "phase") != "Bound": // The scheduler itself names a missing one.
			q.addClaim(ctx, 1, claim)
			return
		}
	}
}

func (q *inquiry) addLog(ctx context.Context, a *ailment) {
	lines, err := q.client.LastLines(ctx, a.pod, a.container, a.previous, logLines)
	if err != nil {
		q.missed("pods/log", err)
		return
	}
	if len(lines) == 0 {
		return
	}
	q.add(1, "End of the log of container "+a.container+":")
	for line := range strings.SplitSeq(q.Redact(strings.Join(lines[max(0, len(lines)-logLines):], "\n")), "\n") {
		q.addRedacted(1, "| "+line)
	}
}
