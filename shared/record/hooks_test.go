package record

import (
	"errors"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestStoredHooksOpenAndAreWrittenBackAlike(t *testing.T) {
	for text, want := range map[string]Hooks{
		`{"version":1,"digest":"d"}`: {Digest: "d"},
		`{"version":1,"argo":true,"onDelete":true,"digest":"d","run":{"id":"7","action":"install","input":"i","succeeded":["pre-install shop/batch/Job/migrate"]}}`: {
			Argo: true, OnDelete: true, Digest: "d", Run: &HookRun{ID: "7", Action: "install", Input: "i", Succeeded: []string{"pre-install shop/batch/Job/migrate"}},
		},
	} {
		data := sample(t, "version-1.json")
		data["kubectl-kapp.hooks"] = text
		r, err := Decode(data)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, r.Hooks); diff != "" {
			t.Error(diff)
		}
		wantEncoding(t, r.Clone(), data)
		r.Hooks = Hooks{}
		wantEncoding(t, r, sample(t, "version-1.json"))
	}
}

func TestHooksThatAreNotUnderstoodSurvive(t *testing.T) {
	for text, newer := range map[string]bool{`{"version":2,"argo":true,"run":1}`: true, `{"version":1,"argo":true,"run":1}`: false, "{": false} {
		data := sample(t, "version-1.json")
		data[KeyHooks] = text
		r, err := Decode(data)
		if addition, is := errors.AsType[*AdditionError](err); !is || addition.Key != KeyHooks || errors.Is(err, ErrUnknownVersion) != newer || r.Hooks != (Hooks{}) {
			t.Fatalf("%s: %+v, %v", text, r, err)
		}
		wantEncoding(t, r, data)
	}
}

func TestARunIsNeverEdited(t *testing.T) {
	run := HookRun{Succeeded: append(make([]string, 0, 4), "a")}
	first, second := run.With("b"), run.With("c").With("a")
	if len(run.Succeeded) != 1 || !slices.Equal(first.Succeeded, []string{"a", "b"}) || !slices.Equal(second.Succeeded, []string{"a", "c"}) {
		t.Errorf("%v became %v and %v", run, first, second)
	}
}
