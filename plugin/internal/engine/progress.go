package engine

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const (
	// childrenDelay is how long no change must have finished before children are shown.
	// It spares a run that is making headway the watches whose only use is to show why one is not.
	childrenDelay = 1500 * time.Millisecond
	// reportInterval keeps a rollout of many pods from being reported once per pod. It delays no decision.
	reportInterval = 500 * time.Millisecond
)

// progress paces the news of an object that is not ready yet.
type progress struct {
	*waiter
	// showsChildren is set once the children are being watched.
	showsChildren bool
	last          time.Time
	state         ready.State
	children      []Child
}

// report passes on a state if it is news, and returns when to ask again even without any, or zero.
func (p *progress) report(ctx context.Context, current *object.Object, state ready.State) time.Duration {
	p.outcome.State = state
	if early := reportInterval - time.Since(p.last); early > 0 && state.Unblocks == p.state.Unblocks {
		return early
	}
	kinds := ready.ShownChildren(current)
	var wake time.Duration
	if len(kinds) > 0 && !p.showsChildren {
		if wake = max(0, childrenDelay-time.Since(*p.lastFinished.Load())); wake == 0 {
			p.showsChildren = true
			// Children are only shown, so being unable to see them is no failure.
			_ = p.observer.watchChildren(ctx, current, kinds)
		}
	}
	var children []Child
	if p.showsChildren {
		children = describe(p.observer.children(current), kinds)
	}
	if state.Message != p.state.Message || state.Phase != p.state.Phase || state.Unblocks != p.state.Unblocks ||
		!slices.EqualFunc(children, p.children, sameChild) {
		p.last, p.state, p.children = time.Now(), state, children
		p.observe(state, children)
	}
	return wake
}

// describe returns the children of the given kinds with their states.
func describe(children []*object.Object, kinds []schema.GroupKind) []Child {
	var shown []Child
	for _, child := range children {
		if child.Is(kinds...) {
			shown = append(shown, Child{child, ready.Checker{}.Check(child, ready.Wait{Now: time.Now()})})
		}
	}
	return shown
}

func sameChild(a, b Child) bool { return a.Object.UID() == b.Object.UID() && a.State == b.State }
