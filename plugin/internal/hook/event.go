package hook

import (
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Event is a moment at which hooks run, in Helm's words where it has them.
type Event string

// The events that are not a "pre-" or "post-" before an Action.
const (
	// Sync is Argo CD's, among the ordinary objects of a wave.
	Sync Event = "sync"
	// Failure follows a deploy or rollback that has failed.
	Failure Event = "failure"
)

// Action is what a command does to an app. The empty one runs no hooks.
type Action string

// The actions.
const (
	Install  Action = "install"
	Upgrade  Action = "upgrade"
	Rollback Action = "rollback"
	Delete   Action = "delete"
	Test     Action = "test"
)

func (a Action) pre() Event { return Event("pre-" + a) }

// Post returns the event that follows an action's objects.
func (a Action) Post() Event { return Event("post-" + a) }

// Events returns the events of an action that succeeds, in order.
func (a Action) Events() []Event {
	switch a {
	case "":
		return nil
	case Install, Upgrade:
		return []Event{a.pre(), Sync, a.Post()}
	case Test:
		return []Event{Event(Test)}
	}
	return []Event{a.pre(), a.Post()}
}

// OnFailure returns the events that follow an action's failure.
func (a Action) OnFailure() []Event {
	if a == Install || a == Upgrade || a == Rollback {
		return []Event{Failure}
	}
	return nil
}

// Phase returns the part of a run in which an event's hooks are written.
func (e Event) Phase() graph.Phase {
	switch {
	case e == Sync:
		return graph.Objects
	case strings.HasPrefix(string(e), "post-"):
		return graph.PostHooks
	}
	return graph.PreHooks
}

// eventsOf returns what a word of a hook annotation stands for, or nil.
func eventsOf(word, prefix string) []Event {
	if prefix == argoPrefix {
		return map[string][]Event{
			"presync": {Install.pre(), Upgrade.pre()}, "sync": {Sync}, "postsync": {Install.Post(), Upgrade.Post()},
			"predelete": {Delete.pre()}, "postdelete": {Delete.Post()}, "syncfail": {Failure},
		}[word]
	}
	switch {
	case word == "test-success":
		return Test.Events()
	case check.IsHookEvent(word) && (Event(word) != Failure || prefix == object.Prefix):
		return []Event{Event(word)}
	}
	return nil
}
