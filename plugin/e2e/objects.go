//go:build unix

package e2e

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Kubectl runs kubectl as the administrator, and returns its output without the last newline. It must succeed.
func (e *Env) Kubectl(args ...string) string {
	e.T.Helper()
	return strings.TrimSuffix(e.Admin(args...).Run().Exits(0).Stdout, "\n")
}

// Admin prepares a run of kubectl as the administrator.
func (e *Env) Admin(args ...string) *Command {
	return e.Command(args...).Named("kubectl").Env("KUBECONFIG=" + e.adminKubeconfig)
}

// Apply runs "kubectl apply" on a manifest, with any further flags.
func (e *Env) Apply(manifest string, flags ...string) {
	e.T.Helper()
	e.Admin(append([]string{"apply", "--validate=false", "-f", "-"}, flags...)...).Stdin(manifest).Run().Exits(0)
}

// Get returns a live object such as "deployment/web", or nil if there is none. Flags go to kubectl.
func (e *Env) Get(ref string, flags ...string) *unstructured.Unstructured {
	e.T.Helper()
	text := e.Kubectl(append([]string{"get", ref, "--ignore-not-found", "--show-managed-fields", "-o", "json"}, flags...)...)
	if text == "" {
		return nil
	}
	var live unstructured.Unstructured
	e.Must(live.UnmarshalJSON([]byte(text)))
	return &live
}

// Exists reports whether there is such a live object.
func (e *Env) Exists(ref string, flags ...string) bool {
	e.T.Helper()
	return e.Get(ref, flags...) != nil
}

// Field returns a part of a live object, by a JSONPath such as ".spec.replicas".
func (e *Env) Field(ref, path string, flags ...string) string {
	e.T.Helper()
	return e.Kubectl(append([]string{"get", ref, "-o", "jsonpath={" + path + "}"}, flags...)...)
}

// WantField fails the test unless a Field has this value.
func (e *Env) WantField(ref, path, want string, flags ...string) {
	e.T.Helper()
	if got := e.Field(ref, path, flags...); got != e.Expand(want) {
		e.T.Fatalf("%s has %s = %q, want %q", ref, path, got, want)
	}
}

// Names returns the sorted names of the live objects of some kinds, such as "jobs,secrets".
func (e *Env) Names(kinds string, flags ...string) []string {
	e.T.Helper()
	return slices.Sorted(strings.FieldsSeq(e.Field(kinds, ".items[*].metadata.name", flags...)))
}
