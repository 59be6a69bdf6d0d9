package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Strategy varies how an operation is carried out. The empty one is the plain request.
type Strategy string

// The strategies, as annotations spell them.
const (
	FallbackOnUpdate       Strategy = "fallback-on-update"
	FallbackOnUpdateOrNoop Strategy = "fallback-on-update-or-noop"
	FallbackOnReplace      Strategy = "fallback-on-replace"
	AlwaysReplace          Strategy = "always-replace"
	Skip                   Strategy = "skip"
	Orphan                 Strategy = "orphan"
)

// CodeUnknownStrategy is the finding for a strategy that a change would use and that does not exist.
const CodeUnknownStrategy check.Code = "unknown-strategy"

var strategies = map[Op]struct {
	annotation string
	known      []Strategy
}{
	Create: {object.AnnotationCreateStrategy, []Strategy{FallbackOnUpdate, FallbackOnUpdateOrNoop}},
	Update: {object.AnnotationUpdateStrategy, []Strategy{FallbackOnReplace, AlwaysReplace, Skip}},
	Delete: {object.AnnotationDeleteStrategy, []Strategy{Orphan}},
}

// Suits reports whether the operation has such a strategy.
func (s Strategy) Suits(op Op) bool { return s == "" || slices.Contains(strategies[op].known, s) }

// StrategyTitle returns the "Op st." cell of the change's row.
func (c *Change) StrategyTitle() string {
	if !c.Strategy.Suits(c.Op) {
		return "???"
	}
	title := strings.ReplaceAll(string(c.Strategy), "-", " ")
	if c.Event() == "" {
		return title
	}
	return strings.TrimSuffix(string(c.Event())+" hook, "+strings.TrimPrefix(title, "always "), ", ")
}

// strategyOf reads the strategy for op from an object's annotations.
func strategyOf(o *object.Object, op Op, fallback Strategy) Strategy {
	if value, set := o.Annotation(strategies[op].annotation); set {
		return Strategy(value)
	}
	return fallback
}

// UnknownStrategies returns a finding for each change that cannot be carried out.
// They do not stop a plan from being shown, since kapp's table marks them with "???".
func (p *Plan) UnknownStrategies() check.Findings {
	var findings check.Findings
	for _, change := range p.Changes {
		if change.Strategy.Suits(change.Op) {
			continue
		}
		valid := strategies[change.Op]
		findings = append(findings, check.Finding{
			Code: CodeUnknownStrategy, Severity: check.Error,
			Position: change.Object().LocateAnnotation(valid.annotation),
			Message:  fmt.Sprintf("%s %s: Unknown %s strategy: %s", change.Op, change.Object(), change.Op, change.Strategy),
			Remedy:   fmt.Sprintf("set %s to one of %q, or remove it", valid.annotation, valid.known),
		})
	}
	return findings
}
