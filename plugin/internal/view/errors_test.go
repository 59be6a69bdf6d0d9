package view

import (
	"errors"
	"fmt"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/fold"
)

func TestExplain(t *testing.T) {
	timeout := engine.ListError{Lead: "Timed out waiting after 1s for resources", Items: []fold.Line{{Text: "job/a"}, {Text: "job/b: One, two"}}}
	for name, test := range map[string]struct {
		err  error
		want string
	}{
		"causes": {
			errors.New("create pod/a (v1) namespace: x: Creating resource: API server says: No (reason: Invalid) {a: B}"),
			"create pod/a (v1) namespace: x:\n  Creating resource:\n    API server says:\n      No (reason: Invalid) {a: B}",
		},
		"only the first line": {errors.New("Errors: First\n- Second: Third"), "Errors:\n  First\n- Second: Third"},
		"stray bracket":       {errors.New("a): B"), "a):\n  B"},
		"list of one":         {engine.ListError{Lead: "Timed out", Items: []fold.Line{{Text: "job/a: B"}}}, "Timed out: [job/a: B]"},
		"list": {
			fmt.Errorf("Deploying: %w", timeout),
			"Deploying:\n  Timed out waiting after 1s for resources: \n\n  - job/a\n\n  - job/b: One, two",
		},
		"list with detail": {
			engine.DetailedError{Err: timeout, Detail: "Held back: Everything"},
			"Timed out waiting after 1s for resources: \n\n  - job/a\n\n  - job/b: One, two\n\nHeld back: Everything",
		},
		"field errors": {
			errors.New(`API server says: Job "a" is invalid: [spec.x[0]: Invalid value: {"a":1, b: C}: must be a, b or c, spec.y: Required value] (reason: Invalid)`),
			"API server says:\n  Job \"a\" is invalid: \n\n" +
				"  - spec.x[0]: Invalid value: {\"a\":1, b: C}: must be a, b or c\n\n  - spec.y: Required value\n\n (reason: Invalid)",
		},
		"a value that is a list": {
			errors.New("API server says: spec.x: Invalid value: [1, 2] (reason: Invalid)"),
			"API server says: spec.x:\n  Invalid value: [1, 2] (reason: Invalid)",
		},
	} {
		t.Run(name, func(t *testing.T) { wantText(t, explain(test.err, true), test.want) })
	}
}
