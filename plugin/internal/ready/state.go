// Package ready decides from an object alone whether it is done, still on its
// way, or has failed. Messages start with kapp's words, which scripts match.
package ready

import (
	"fmt"
	"time"
)

// Phase is how far an object has come, in the words of kapp's "Rs" column.
type Phase string

// The phases. Only Ongoing is worth waiting on.
const (
	OK      Phase = "ok"
	Ongoing Phase = "ongoing"
	Failed  Phase = "fail"
	// Errored means that the question could not be answered.
	Errored Phase = "error"
)

// State is the answer for one object at one moment.
type State struct {
	Phase   Phase
	Message string
	// Unblocks lets dependents start although the object is still awaited.
	Unblocks bool
	// Note says what a user should know about an object that counts as done. It
	// is a phrase to follow the object's name and a colon.
	Note string
	// Recheck is positive when time alone can change the answer: check again
	// after at most that long.
	Recheck time.Duration
}

func done(message string) State { return State{Phase: OK, Message: message} }

func noted(format string, args ...any) State {
	return State{Phase: OK, Note: fmt.Sprintf(format, args...)}
}

func waiting(format string, args ...any) State {
	return State{Phase: Ongoing, Message: fmt.Sprintf(format, args...)}
}

func failed(format string, args ...any) State {
	return State{Phase: Failed, Message: fmt.Sprintf(format, args...)}
}

// recheckAfter rounds up to a second, so that states stay equal between close checks.
func recheckAfter(remaining time.Duration) time.Duration {
	return (remaining + time.Second - 1).Truncate(time.Second)
}
