package diagnose

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/fields"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/fold"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// events returns those of an object, oldest first. The UID keeps out the events of an earlier object of that name.
func (d *diagnosis) events(ctx context.Context, o *object.Object) []*object.Object {
	events := d.list(ctx, kube.Events, kube.Query{
		Namespace: cmp.Or(o.Namespace(), "default"), // where those of cluster-scoped objects go
		Fields:    fields.OneTermEqualSelector("involvedObject.uid", o.UID()).String(),
	})
	slices.SortStableFunc(events, func(a, b *object.Object) int { return lastSeen(a).Compare(lastSeen(b)) })
	return events
}

func lastSeen(event *object.Object) time.Time {
	at, err := time.Parse(time.RFC3339, cmp.Or(event.Text("series", "lastObservedTime"), event.Text("lastTimestamp"), event.Text("eventTime")))
	if err != nil {
		return event.Created()
	}
	return at
}

// warnings keeps the warnings among events, except those with one of the reasons.
func warnings(events []*object.Object, except ...string) []*object.Object {
	return slices.DeleteFunc(events, func(event *object.Object) bool {
		return event.Text("type") != "Warning" || slices.Contains(except, event.Text("reason"))
	})
}

// addEvents adds the latest few different events.
func (d *diagnosis) addEvents(depth int, events []*object.Object) {
	var texts []string
	for _, event := range slices.Backward(events) {
		if text := reasonAndMessage(event.Content); len(texts) < maxEvents && !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	for _, text := range slices.Backward(texts) {
		d.add(depth, "Event "+text)
	}
}

// addWarnings is all that can be said of an object that has no pods to look at.
func (d *diagnosis) addWarnings(ctx context.Context, except ...string) {
	events := warnings(d.events(ctx, d.Object), except...)
	d.Faulty = d.Faulty || len(events) > 0
	d.addEvents(0, events)
}

// addClaim says why a claim has no volume. Its events count whatever their type, since FailedBinding is a normal one.
func (d *diagnosis) addClaim(ctx context.Context, depth int, claim *object.Object) {
	text := fold.Name(claim) + " is not bound"
	if class := claim.Text("spec", "storageClassName"); class != "" {
		text += " (storage class " + class + ")"
	}
	d.Faulty = true
	d.add(depth, text)
	d.addEvents(depth+1, d.events(ctx, claim))
}
