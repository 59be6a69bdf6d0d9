package planfile

import (
	"bytes"
	"fmt"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
)

// The file is as version 2 was first written. It is never to be regenerated.
func TestVersion2StillOpens(t *testing.T) {
	data, err := os.ReadFile("testdata/v2.plan")
	if err != nil {
		t.Fatal(err)
	}
	file, err := Decode(data)
	if err != nil {
		t.Fatal(err)
	}
	p := file.Plan()
	var got []string
	for _, change := range append(p.Changes, p.OnFailure...) {
		got = append(got, fmt.Sprint(change.Op, " ", change.Object().Name(), " ", change.Stage, " ", change.Hook, " ", change.Held))
	}
	want := []string{
		"create login {0 0 0} <nil> false",
		"noop backups.example.com {-2 0 0} <nil> true",
		"create migrate {-1 5 1} &{pre-install true true true} false",
		"delete migrate {-1 2147483647 2147483646} &{pre-install false false false} false",
		"create alert {-1 0 1} &{failure true false false} false",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if p.HookRun.ID != "7" || file.Input.Chart.Name != "db" || len(file.Input.Hooks) != 2 || !file.Settings.EarlyPostHooks {
		t.Errorf("a part was lost: %+v", file)
	}
	if findings := p.Order(nil, plan.Policy{}); len(findings) > 0 {
		t.Error(findings)
	}
	if again, err := file.Encode(); err != nil || !bytes.Equal(data, again) {
		t.Errorf("it is not written back alike, or %v", err)
	}
}

func TestAPlanWithoutChartOrHooksIsWrittenAsVersion1(t *testing.T) {
	file, err := Decode(sample(t))
	if err != nil {
		t.Fatal(err)
	}
	file.SetPlan(file.Plan())
	data, err := file.Encode()
	if err != nil || !bytes.HasPrefix(data, []byte(`{"kind":"kubectl-kapp plan","version":1,`)) {
		t.Fatalf("got %.60s, %v", data, err)
	}
	for _, key := range []string{"chart", "hooks", "hook", "hookRun", "onFailure", "stage"} {
		if bytes.Contains(data, fmt.Appendf(nil, "%q:", key)) {
			t.Errorf("it has the key %q", key)
		}
	}
}
