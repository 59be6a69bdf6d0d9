package config

import (
	"time"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// WaitRule replaces the built-in readiness check of the objects that it matches.
type WaitRule struct {
	SupportsObservedGeneration bool
	ConditionMatchers          []ConditionMatcher
	// Script, if not nil, decides in place of the condition matchers.
	Script *WaitScript

	matchers anyOf
}

// ConditionMatcher says what one state of one status condition means.
type ConditionMatcher struct {
	Type, Status                     string
	Failure, Success, UnblockChanges bool
	SupportsObservedGeneration       bool
	// Timeout, if not zero, is how long the condition may match without a break.
	Timeout time.Duration
}

// WaitResult is a wait script's answer.
type WaitResult struct {
	Done, Successful, UnblockChanges bool
	Message                          string
}

// WaitRule returns the first wait rule that matches o, or nil.
func (c *Config) WaitRule(o *object.Object) *WaitRule {
	s := subjectOf(o)
	for _, rule := range c.waits {
		if rule.matchers.matches(s) {
			return rule
		}
	}
	return nil
}
