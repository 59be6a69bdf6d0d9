package plan

import (
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Compare returns the changes that turn one set of manifests into another, as they
// are written: without a cluster there is nothing to merge, order or await, so the
// plan can be shown but not run. Where a set repeats an object, the last one counts.
func Compare(desired, previous []*object.Object, filter *prepare.ChangeFilter) *Plan {
	wanted, old := lastOfEachKey(desired), lastOfEachKey(previous)
	p := &Plan{}
	add := func(op Op, filterOp string, after, before *object.Object) {
		if !filter.Matches(filterOp, after, before) {
			return
		}
		change := &Change{Op: op, Wait: WaitNothing, Desired: after, Live: before, Before: before, After: after}
		if before != nil {
			change.State = ready.Checker{}.Check(before, ready.Wait{})
		}
		p.Changes = append(p.Changes, change)
	}
	for _, o := range desired {
		switch before := old[o.Key()]; {
		case wanted[o.Key()] != o:
		case before == nil:
			add(Create, "add", o, nil)
		case !object.Equal(before.Content, o.Content):
			add(Update, "update", o, before)
		}
	}
	for _, o := range previous {
		if wanted[o.Key()] == nil && old[o.Key()] == o {
			add(Delete, "delete", nil, o)
		}
	}
	return p
}

func lastOfEachKey(objects []*object.Object) map[object.Key]*object.Object {
	byKey := make(map[object.Key]*object.Object, len(objects))
	for _, o := range objects {
		byKey[o.Key()] = o
	}
	return byKey
}
