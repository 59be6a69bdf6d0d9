package record

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func readSample(t testing.TB, name string) []byte {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func sample(t testing.TB, name string) (data map[string]string) {
	t.Helper()
	if err := json.Unmarshal(readSample(t, name), &data); err != nil {
		t.Fatal(err)
	}
	return data
}

func wantEncoding(t *testing.T, r *Record, want map[string]string) {
	t.Helper()
	got, err := r.Encode()
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("Encode: %v\n%s", err, diff)
	}
}

func TestStoredRecordsOpenAndAreWrittenBackAlike(t *testing.T) {
	for name, understood := range map[string]func(*Record) bool{
		"kapp-0.60.json": func(r *Record) bool {
			return r.Spec.Label().String() == "kapp.k14s.io/app=1798195272620747340" && len(*r.Spec.UsedGKs) == 12 && *r.Spec.LastChange.Successful
		},
		"version-1.json": func(r *Record) bool {
			return r.Spec.LastChange.IsOpen() && len(r.Configs) == 1 && len(r.Summary.Classes) == 1 && r.Series["shop/batch/Job/migrate-*"].Outcome == Succeeded
		},
	} {
		data := sample(t, name)
		r, err := Decode(data)
		if err != nil || !understood(r) {
			t.Fatalf("%s: %+v, %v", name, r, err)
		}
		wantEncoding(t, r.Clone(), data)
	}
}

func TestStoredChangeAndLockOpen(t *testing.T) {
	data := sample(t, "change.json")
	change, err := DecodeChange(data)
	if text, _ := json.Marshal(change); err != nil || string(text) != data[KeySpec] {
		t.Errorf("the change came back as %s: %v", text, err)
	}

	stored := strings.TrimSpace(string(readSample(t, "lock-1.json")))
	lock, err := DecodeLock(stored)
	if text, _ := lock.Encode(); err != nil || text != stored {
		t.Errorf("the lock came back as %s: %v", text, err)
	}
}

func TestSpecIsWrittenAsKappWritesIt(t *testing.T) {
	const label = `{"labelKey":"k","labelValue":"v",`
	wantEncoding(t, &Record{Spec: Spec{LabelKey: "k", LabelValue: "v", UsedGKs: new([]schema.GroupKind)}}, map[string]string{
		KeySpec: label + `"lastChange":{"startedAt":"0001-01-01T00:00:00Z","finishedAt":"0001-01-01T00:00:00Z"},"usedGKs":[]}`,
	})
	wantEncoding(t, &Record{Spec: Spec{
		LabelKey: "k", LabelValue: "v",
		LastChange: Change{StartedAt: time.Unix(0, 0).In(time.FixedZone("", 3600)), Namespaces: []string{"b", ClusterScope, "b"}},
		UsedGVs:    []schema.GroupVersion{{Version: "v1"}, {Group: "apps", Version: "v1"}, {Version: "v1"}},
	}}, map[string]string{
		KeySpec: label + `"lastChange":{"startedAt":"1970-01-01T00:00:00Z","finishedAt":"0001-01-01T00:00:00Z","namespaces":["(cluster)","b"]},` +
			`"usedGVs":[{"Group":"apps","Version":"v1"},{"Group":"","Version":"v1"}]}`,
	})
}

func TestWhatIsNotUnderstoodSurvives(t *testing.T) {
	for _, key := range []string{KeySummary, KeyConfig, KeySeries} {
		for text, newer := range map[string]bool{`{"version":2,"classes":1,"documents":1,"series":1}`: true, "{": false} {
			data := sample(t, "version-1.json")
			data[key], data["theirs"] = text, "kept"
			r, err := Decode(data)
			if addition, is := errors.AsType[*AdditionError](err); !is || addition.Key != key || errors.Is(err, ErrUnknownVersion) != newer {
				t.Fatalf("%s = %s: %v", key, text, err)
			}
			wantEncoding(t, r, data)
		}
	}
}

func TestBadSpecGivesNoRecord(t *testing.T) {
	for _, spec := range []string{"", "null", "{}", "[]", "replicas: 3", `{"labelKey":"k"}`, `{"labelKey":"k!","labelValue":"v"}`, `{"labelKey":"k","labelValue":1}`} {
		r, err := Decode(map[string]string{KeySpec: spec})
		if _, is := errors.AsType[*SpecError](err); !is || r != nil {
			t.Errorf("%q: %v, %v", spec, r, err)
		}
	}
}

// FuzzRecord checks that whatever opens can be stored, and then no longer changes.
func FuzzRecord(f *testing.F) {
	data := sample(f, "version-1.json")
	f.Add(data[KeySpec], data[KeySummary], data[KeyConfig], data[KeySeries])
	f.Add(sample(f, "kapp-0.60.json")[KeySpec], "", `{"version":2}`, "null")
	f.Fuzz(func(t *testing.T, spec, summary, config, series string) {
		r, _ := Decode(map[string]string{KeySpec: spec, KeySummary: summary, KeyConfig: config, KeySeries: series})
		if r == nil {
			return
		}
		first, err := r.Encode()
		if err != nil {
			t.Fatal(err)
		}
		if r, err = Decode(first); r == nil {
			t.Fatal(err)
		}
		if second, err := r.Encode(); err != nil || !maps.Equal(first, second) {
			t.Fatalf("%q became %q: %v", first, second, err)
		}
	})
}
