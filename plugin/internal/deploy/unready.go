package deploy

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diagnose"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/propose"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/revision"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Unready is an object that a deploy would wait for, or fail on.
type Unready struct {
	// Object is the manifest of one that does not exist.
	Object *object.Object
	State  ready.State
	// Cause holds the lines of the root cause, if one was looked for and found.
	Cause []string
}

// judgeObjects applies a deploy's rules to the app's objects, and to those that it should have or refers to.
func (e examiner) judgeObjects(ctx context.Context, s *Status, p *propose.Proposal, content *revision.Content) error {
	judge := func(o *object.Object, state ready.State) {
		s.Objects++
		state.Message = e.out.Redact(state.Message)
		if state.Phase != ready.OK {
			s.Unready = append(s.Unready, Unready{Object: o, State: state})
		} else if state.Note != "" {
			s.Notes = append(s.Notes, fmt.Sprintf("%s: %s", o, state.Note))
		}
	}
	manifests := map[*object.Object]*object.Object{}
	var references []*object.Object
	for _, change := range p.Changes {
		switch {
		case change.Op == plan.Exists, change.Op == plan.Create && change.Live == nil && !plan.Expires(change.Desired):
			judge(change.Desired, ready.State{Phase: ready.Failed, Message: "It does not exist"})
		case change.Desired == nil, change.Live == nil, change.Desired.HasAnnotation(object.AnnotationNoop):
		case change.Adopts:
			judge(change.Live, ready.State{Phase: ready.Failed, Message: "It does not belong to the app"})
		default:
			manifests[change.Live] = change.Desired
			if change.Desired.IsReference() && !slices.Contains(p.Live.Members, change.Live) {
				references = append(references, change.Live)
			}
		}
	}
	live := append(awaitedMembers(s.App, p.Live.Members, manifests, content), references...)
	needing := slices.DeleteFunc(slices.Clone(live), func(o *object.Object) bool { return len(ready.NeedsChildren(o)) == 0 })
	children, err := e.client.Children(ctx, needing, object.ReplicaSet)
	now := e.client.ServerTime()
	for _, o := range live {
		state := ready.State{Phase: ready.OK}
		if !cmp.Or(manifests[o], o).HasAnnotation(object.AnnotationDisableWait) {
			once := o.HasLabel(object.LabelSeries) || plan.IsLeftByHook(o)
			state = p.Checker.Check(o, ready.Wait{Instance: once, Started: now, Now: now, Children: children, Manifest: manifests[o]})
		}
		judge(o, state)
	}
	slices.SortFunc(s.Unready, func(a, b Unready) int { return a.Object.Key().Compare(b.Object.Key()) })
	return err
}

// awaitedMembers leaves out what no deploy waits for: what the cluster made, old versions and instances,
// what finished runs of hooks have left, and the Jobs that a rollback passed over.
func awaitedMembers(a *app.App, members []*object.Object, manifests map[*object.Object]*object.Object, content *revision.Content) []*object.Object {
	superseded, held := plan.Superseded(members), map[object.Key]bool{}
	for _, item := range content.Items {
		held[item.Manifest.Key()] = item.Held
	}
	return slices.DeleteFunc(slices.Clone(members), func(o *object.Object) bool {
		// Another writer may have removed an object's identity, and those of a label: app may never have had one.
		deployed := o.HasOwnIdentity() || manifests[o] != nil || !a.Recorded() && len(o.Owners()) == 0
		ofFinishedHook := plan.IsLeftByHook(o) && !plan.IsOfRun(o, a.Record().Hooks.Run)
		return !deployed || superseded[o] || ofFinishedHook || held[plan.ManifestKey(o)]
	})
}

// examinedAtOnce bounds the objects that are looked into at the same time.
const examinedAtOnce = 32

func (e examiner) findCauses(ctx context.Context, unready []Unready) {
	_ = parallel.Each(unready, examinedAtOnce, func(i int, u Unready) error {
		if u.Object.UID() != "" {
			opts := diagnose.Options{Logs: e.opts.Commit.Logs, Redact: e.out.Redact}
			unready[i].Cause = diagnose.Causes(ctx, e.client, []*object.Object{u.Object}, opts)[0].Lines
		}
		return nil
	})
}
