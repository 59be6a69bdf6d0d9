//go:build unix

package e2e

import (
	"slices"
	"syscall"
	"testing"
)

func TestHarnessDrivesProcesses(t *testing.T) {
	e := New(t)
	shell := func(script string) *Command { return e.Command("-c", script).Named("sh") }

	shell(`printf "name? "; read name; echo "$GREETING $name" >&2; exit 3`).Env("GREETING=hello").Start().
		Answer("name? ", "you").Wait().Exits(3).Contains("hello you")
	shell(`cat; printf "sure? "; read answer </dev/tty; echo "got $answer"; stty size </dev/tty`).Stdin("piped $NS\n").Terminal(60, 20).Start().
		Answer("sure? ", "y").Wait().Exits(0).InOrder("piped $NS", "got y", "20 60")
	shell(`echo waiting; read line`).Start().Await("waiting").Signal(syscall.SIGKILL).Wait().Exits(-1)
}

func TestHarnessSeesObjectsAndWrites(t *testing.T) {
	e := New(t)
	e.Apply("{apiVersion: v1, kind: Secret, metadata: {name: first, labels: {in: $NS}}}")
	e.WantField("secret/first", ".metadata.labels.in", "$NS")

	proxied, proxy := e.Proxied()
	proxied.Command("create", "secret", "generic", "second").Named("kubectl").Run().Exits(0)
	e.WantWrites("create secrets/second")
	if len(proxy.Calls()) == 0 {
		t.Error("nothing went through the proxy")
	}
	if names := e.Names("secrets"); !slices.Equal(names, []string{"first", "second"}) || !e.Exists("secret/first") || e.Exists("secret/third") {
		t.Errorf("the Secrets are %q, want first and second", names)
	}
}
