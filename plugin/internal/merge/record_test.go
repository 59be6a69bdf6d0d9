package merge

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/objecttest"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

var recordOn = flag.String("record", "", "kubeconfig of a throwaway cluster on which to record the scenarios again")

// TestRecord is the tool that makes recorded.jsonl. It needs kubectl and
// the cluster of "make cluster". Scenarios that -run leaves out keep their recordings.
func TestRecord(t *testing.T) {
	if *recordOn == "" {
		t.Skip("runs only with -record")
	}
	kubectl(t, nil, "create", "namespace", testNamespace)
	kubectl(t, nil, "create", "-f", "testdata/widget.yaml")
	defer kubectl(t, nil, "delete", "-f", "testdata/widget.yaml")
	defer kubectl(t, nil, "delete", "namespace", testNamespace, "--timeout=5m")
	kubectl(t, nil, "wait", "--for=condition=Established", "-f", "testdata/widget.yaml")

	var lines bytes.Buffer
	recordings := loadRecordings(t)
	for _, s := range loadScenarios(t) {
		t.Run(s.Name, func(t *testing.T) { recordings[s.Name] = record(t, s) })
		fmt.Fprintln(&lines, encode(recordings[s.Name]))
	}
	if err := os.WriteFile("testdata/recorded.jsonl", lines.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
}

func record(t *testing.T, s scenario) recording {
	first, next := s.manifests()
	target := first.Kind() + "/" + first.Name()
	read := func() *object.Object {
		if first.Is(object.Deployment, object.StatefulSet) {
			generation := kubectl(t, nil, "get", target, "-o", "jsonpath={.metadata.generation}")
			kubectl(t, nil, "wait", target, "--for=jsonpath={.status.observedGeneration}="+generation)
		}
		return objecttest.Parse(t, kubectl(t, nil, "get", target, "-o", "json", "--show-managed-fields"))
	}
	put := func(manifest, live *object.Object) *object.Object {
		result := mustUpdate(t, manifest, live, s.options())
		if !result.Changed {
			return nil
		}
		object.Remove(result.Write.Content, "metadata", "resourceVersion") // Status updates go on meanwhile.
		return objecttest.Parse(t, kubectl(t, result.Write, "replace", "--field-manager=kubectl-kapp", "-o", "json", "--show-managed-fields"))
	}

	if s.By == nil {
		kubectl(t, Create(first, s.options()), "create", "--field-manager=kubectl-kapp")
	} else {
		kubectl(t, first, s.By...)
	}
	defer func() {
		kubectl(t, nil, "patch", target, "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
		kubectl(t, nil, "delete", target)
	}()
	for _, step := range s.Then {
		if step[0] == "deploy" {
			put(first, read())
		} else {
			kubectl(t, nil, append(append(strings.Fields(step[0]), target), step[1:]...)...)
		}
	}
	live := read()
	return recording{Name: s.Name, Live: live, Answer: put(next, live)}
}

func kubectl(t *testing.T, input *object.Object, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "kubectl", append([]string{"--kubeconfig", *recordOn, "-n", testNamespace}, args...)...)
	if input != nil {
		command.Args = append(command.Args, "--validate=false", "-f", "-")
		command.Stdin = strings.NewReader(encode(input.Content))
	}
	var problems bytes.Buffer
	command.Stderr = &problems
	output, err := command.Output()
	if err != nil {
		t.Fatalf("kubectl %v: %v\n%s", args, err, &problems)
	}
	return string(output)
}
