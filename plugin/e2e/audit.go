//go:build unix

package e2e

import (
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

// Requests is a part of the audit log, in order.
type Requests []testcluster.Request

// Strings returns each request in the form "create configmaps/settings".
func (rs Requests) Strings() []string {
	texts := make([]string, len(rs))
	for i, r := range rs {
		texts[i] = r.String()
	}
	return texts
}

// With returns the requests whose string form contains the text.
func (rs Requests) With(text string) Requests {
	return slices.DeleteFunc(slices.Clone(rs), func(r testcluster.Request) bool { return !strings.Contains(r.String(), text) })
}

// Mark forgets the requests so far.
func (e *Env) Mark() {
	e.T.Helper()
	var err error
	e.mark, err = e.Cluster.Mark()
	e.Must(err)
}

// Requests returns what this Env's user has sent since the last Mark, failures included.
func (e *Env) Requests() Requests {
	e.T.Helper()
	requests, err := e.Cluster.Requests(e.T.Context(), testcluster.Query{Since: e.mark, User: e.Access.User})
	e.Must(err)
	return requests
}

// Writes returns the Requests that tried to change something.
func (e *Env) Writes() Requests {
	e.T.Helper()
	return slices.DeleteFunc(e.Requests(), func(r testcluster.Request) bool { return !r.IsWrite() })
}

// WantWrites fails the test unless the Writes are exactly these, in any order.
func (e *Env) WantWrites(want ...string) {
	e.T.Helper()
	got := e.Writes().Strings()
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		e.T.Fatalf("writes are %q, want %q", got, want)
	}
}
