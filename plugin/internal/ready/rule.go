package ready

import (
	"fmt"
	"strings"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const unblockedPrefix = "Allowing blocked changes to proceed: "

// clockRecheck is the longest pause before a script that reads the clock runs again.
const clockRecheck = time.Minute

// Memory carries what one check of an object leaves for the next. Its zero value is ready to use.
type Memory struct {
	// matchedSince holds, by index, the matchers with a timeout that matched at the last check.
	matchedSince map[int]time.Time
}

func checkRule(o *object.Object, rule *config.WaitRule, w Wait) State {
	state, err := applyRule(o, rule, w)
	if err != nil {
		return failed("Error: Applying ytt wait rule: %s", err)
	}
	return state
}

func applyRule(o *object.Object, rule *config.WaitRule, w Wait) (State, error) {
	if w.Memory == nil {
		w.Memory = &Memory{}
	}
	switch {
	case rule.SupportsObservedGeneration && !isObserved(o):
		w.Memory.matchedSince = nil
		return awaitGeneration(o), nil
	case rule.Script != nil:
		return runScript(o, rule.Script, w)
	}
	return matchConditions(o, rule.ConditionMatchers, w), nil
}

func runScript(o *object.Object, script *config.WaitScript, w Wait) (State, error) {
	result, err := script.Run(o, w.Started, w.Now)
	switch {
	case err != nil:
		return State{}, err
	case result.Done && result.Successful:
		return done(result.Message), nil
	case result.Done:
		return failed("%s", result.Message), nil
	}
	state := State{Phase: Ongoing, Message: result.Message, Unblocks: result.UnblockChanges}
	if state.Unblocks {
		state.Message = unblockedPrefix + state.Message
	}
	if script.UsesTime() {
		state.Recheck = clockRecheck
	}
	return state, nil
}

func matchConditions(o *object.Object, matchers []config.ConditionMatcher, w Wait) State {
	var success, unblocking, failing condition
	var stale bool
	var recheck time.Duration
	earlier := w.Memory.matchedSince
	w.Memory.matchedSince = map[int]time.Time{}

	for i, matcher := range matchers {
		found := findCondition(o, matcher.Type)
		if found == nil || found.status() != matcher.Status {
			continue
		}
		if observed, _ := object.Int(found, "observedGeneration"); matcher.SupportsObservedGeneration && observed != o.Generation() {
			stale = true
			continue
		}
		if matcher.Timeout > 0 {
			since, matched := earlier[i]
			if !matched {
				since = w.Now
			}
			w.Memory.matchedSince[i] = since
			remaining := matcher.Timeout - w.Now.Sub(since)
			if remaining <= 0 {
				return failed("%s continuously for %s duration", found.encountered("failure"), shortDuration(matcher.Timeout))
			}
			if recheck == 0 || remaining < recheck {
				recheck = remaining
			}
		}
		switch {
		case matcher.Failure && matcher.Timeout == 0:
			return failed("%s", found.encountered("failure"))
		case matcher.Failure:
			failing = found
		case matcher.Success && success == nil:
			success = found
		case matcher.UnblockChanges && unblocking == nil:
			unblocking = found
		}
	}

	state := waiting("No failing or successful conditions found")
	switch {
	case failing != nil:
		state = waiting("%s: %s", failing.kind(), failing.cause())
	case success != nil:
		return done(success.encountered("successful"))
	case stale:
		state = awaitGeneration(o)
	case unblocking != nil:
		state = waiting("%sEncountered condition %s == %s: %s", unblockedPrefix, unblocking.kind(), unblocking.status(), unblocking.reason())
		state.Unblocks = true
	}
	state.Recheck = recheckAfter(recheck)
	return state
}

func (c condition) encountered(outcome string) string {
	return fmt.Sprintf("Encountered %s condition %s == %s: %s", outcome, c.kind(), c.status(), c.cause())
}

// shortDuration writes 5m as users do, not as 5m0s.
func shortDuration(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}
