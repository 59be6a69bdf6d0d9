package report

import (
	"errors"
	"fmt"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/objecttest"
)

func TestConcludeKeepsEveryErrorOfAList(t *testing.T) {
	r := New(nil, Options{})
	r.Masker.Learn(objecttest.Parse(t, "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {key: long-enough-password}}"))
	first := errors.New("first")
	list := func(value string) error {
		return engine.Join([]error{first, engine.DetailedError{Err: fmt.Errorf("second has %s", value), Detail: "why"}})
	}

	if got := r.Conclude(t.Context(), list("nothing")); !errors.Is(got, first) {
		t.Errorf("%v does not unwrap to its items", got)
	}
	got, want := r.Conclude(t.Context(), list("long-enough-password")), list(r.Redact("long-enough-password"))
	if got.Error() != want.Error() || errors.Is(got, first) {
		t.Errorf("got %q, want %q with nothing to unwrap", got, want)
	}
}
