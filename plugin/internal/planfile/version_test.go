package planfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
)

func TestVersion2StillOpens(t *testing.T) {
	file, err := Decode(fixture(t, "v2.plan"))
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
}

func TestVersion3HoldsWhatEarlierOnesDo(t *testing.T) {
	for _, name := range []string{"v1.plan", "v2.plan"} {
		want := must(Decode(fixture(t, name)))
		data := must(want.Encode())
		// An earlier release goes by these.
		if !bytes.HasPrefix(data, []byte(`{"kind":"kubectl-kapp plan","version":3,`)) || !json.Valid(data) {
			t.Errorf("got %.60s", data)
		}
		if diff := cmp.Diff(must(Decode(fixture(t, name))), want); diff != "" {
			t.Errorf("%s was modified by writing it: %s", name, diff)
		}
		if diff := cmp.Diff(want, must(Decode(data))); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestVersion3StillOpens(t *testing.T) {
	if diff := cmp.Diff(must(Decode(fixture(t, "v2.plan"))), must(Decode(fixture(t, "v3.plan")))); diff != "" {
		t.Error(diff)
	}
}

func TestAProjectsPlansStillOpen(t *testing.T) {
	want := must(DecodeProject(fixture(t, "project-v1.plan")))
	apps := want.Clusters[0].Apps
	if len(apps) != 2 || apps[1].Plan.App.Name != "web" || len(apps[1].After) != 1 || apps[1].Plan.Changes[0].Write.Name() != "web" {
		t.Fatalf("a part was lost: %+v", apps)
	}
	for _, data := range [][]byte{fixture(t, "project-v2.plan"), must(want.Encode())} {
		if !IsProject(data) || !bytes.HasPrefix(data, []byte(`{"kind":"kubectl-kapp project plan","version":2,`)) {
			t.Errorf("got %.60s", data)
		}
		if diff := cmp.Diff(want, must(DecodeProject(data))); diff != "" {
			t.Error(diff)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
