// Package diagnose finds out why an object did not become ready or did not go, from
// its pods, events, logs and contents. It only reads, and skips what it may not read.
package diagnose

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// The bounds of a diagnosis.
const (
	timeout       = 10 * time.Second
	maxProblems   = 2 // different ones, for one object
	maxEvents     = 3 // for one pod, claim or controller
	logLines      = 10
	maxLineLength = 500
)

// Options say what a diagnosis may show.
type Options struct {
	// Logs allows the end of a failing container's log, and LogLines asks for more of it than usual.
	Logs     bool
	LogLines int
	// Redact removes secret values. It sees each text before that is cut or joined into one line.
	Redact func(string) string
}

// Cause is what was found out about one object.
type Cause struct {
	Object *object.Object
	// Lines are indented to show what belongs together. There are none if nothing was found.
	Lines []string
	// Faulty is set if something is wrong, rather than just slow or unreadable.
	Faulty bool
}

// Causes looks into live objects, all at once and for a few seconds at most.
func Causes(ctx context.Context, client *kube.Client, objects []*object.Object, opts Options) []Cause {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	causes := make([]Cause, len(objects))
	var group sync.WaitGroup
	for i, o := range objects {
		group.Go(func() {
			d := &diagnosis{Options: opts, client: client, Cause: Cause{Object: o}}
			d.examine(ctx)
			if len(d.unreadable) > 0 {
				d.add(0, "Could not read "+strings.Join(d.unreadable, ", "))
			}
			causes[i] = d.Cause
		})
	}
	group.Wait()
	return causes
}

// diagnosis builds the Cause of one object.
type diagnosis struct {
	Options
	Cause
	client *kube.Client
	// unreadable names what could not be read, and why.
	unreadable []string
}

func (d *diagnosis) examine(ctx context.Context) {
	switch o := d.Object; {
	case o.Terminating():
		d.addBlockers(ctx)
		d.addWarnings(ctx)
	case o.Is(object.Pod):
		d.addPods(ctx, []*object.Object{o})
	case o.Is(object.PersistentVolumeClaim):
		d.addClaim(ctx, 0, o)
	case o.Is(object.Deployment, object.ReplicaSet, object.StatefulSet, object.DaemonSet, object.Job):
		d.examineWorkload(ctx)
	default:
		d.addWarnings(ctx)
	}
}

// add records a statement on one line, so that text from the cluster cannot look like a line of ours.
func (d *diagnosis) add(depth int, text string) {
	d.addRedacted(depth, strings.Join(strings.Fields(d.Redact(text)), " "))
}

func (d *diagnosis) addRedacted(depth int, text string) {
	if len(text) > maxLineLength {
		text = strings.ToValidUTF8(text[:maxLineLength], "\uFFFD") + "..."
	}
	d.Lines = append(d.Lines, strings.Repeat("  ", depth)+text)
}

func (d *diagnosis) noteUnreadable(what string, err error) {
	why := "unavailable"
	switch {
	case apierrors.IsForbidden(err):
		why = "forbidden"
	case errors.Is(err, context.DeadlineExceeded):
		why = "timed out"
	}
	if note := fmt.Sprintf("%s (%s)", what, why); !slices.Contains(d.unreadable, note) {
		d.unreadable = append(d.unreadable, note)
	}
}

// list returns what can be seen of a kind.
func (d *diagnosis) list(ctx context.Context, r kube.Resource, query kube.Query) []*object.Object {
	listing, err := d.client.List(ctx, r, query)
	if err == nil {
		err = listing.Refusal
	}
	if err != nil {
		d.noteUnreadable(r.Plural, err)
		return nil
	}
	return listing.Objects
}

// condition returns the condition of a type if it has the status, and otherwise nil.
func condition(o *object.Object, kind, status string) map[string]any {
	for _, c := range o.Maps("status", "conditions") {
		if object.Text(c, "type") == kind && object.Text(c, "status") == status {
			return c
		}
	}
	return nil
}

// reasonAndMessage words a condition, a container's state or an event.
func reasonAndMessage(content map[string]any) string {
	return strings.Trim(object.Text(content, "reason")+": "+object.Text(content, "message"), ": ")
}
