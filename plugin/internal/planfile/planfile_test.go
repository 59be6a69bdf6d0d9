package planfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
)

// sample returns a file that the first release wrote.
func sample(t testing.TB) []byte { return fixture(t, "v1.plan") }

// fixture returns a file as its version was first written. It is never to be regenerated.
func fixture(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestVersion1StillOpens(t *testing.T) {
	file, err := Decode(sample(t))
	if err != nil {
		t.Fatal(err)
	}
	p := file.Plan()
	var got []string
	for _, change := range p.Changes {
		got = append(got, fmt.Sprint(change.Op, " ", change.Object().DisplayName(), " ", change.Object().Source.Position))
	}
	want := []string{"create settings-ver-2 two.yml:5", "update login two.yml:12", "create worker two.yml:17", "create report-* two.yml:21", "delete runner "}
	if !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
	if file.App.Name != "shop" || !file.App.Exists || file.Cluster.SystemUID == "" || len(file.Input.Configs) != 1 || len(p.Untouched) != 2 ||
		p.Changes[1].Write.ResourceVersion() == "" || p.Changes[3].Series == nil {
		t.Errorf("a part was lost: %+v", file)
	}
	if findings := p.Order(nil, plan.Policy{}); len(findings) > 0 {
		t.Error(findings)
	}
}

func TestAPlanSurvivesItsFile(t *testing.T) {
	file, err := Decode(sample(t))
	if err != nil {
		t.Fatal(err)
	}
	before, err := file.Encode()
	if err != nil {
		t.Fatal(err)
	}
	file.SetPlan(file.Plan())
	if after, err := file.Encode(); err != nil || !bytes.Equal(before, after) {
		t.Errorf("the plan changed, or %v", err)
	}
}

func TestDamageIsRefused(t *testing.T) {
	for _, name := range []string{"v1.plan", "v3.plan"} {
		data := bytes.TrimSpace(fixture(t, name))
		for at := 0; at < len(data); at += 97 {
			flipped := bytes.Clone(data)
			flipped[at] ^= 1
			for how, damaged := range map[string][]byte{"cut": data[:at], "flipped": flipped} {
				if _, err := Decode(damaged); !errors.Is(err, ErrDamaged) {
					t.Fatalf("%s %s at %d: got %v", name, how, at, err)
				}
			}
		}
	}
	if _, err := Decode(bytes.Replace(sample(t), []byte(`"version":1`), []byte(`"version":4`), 1)); !errors.Is(err, ErrUnknownVersion) {
		t.Errorf("version 4: got %v", err)
	}
}

func TestSameCluster(t *testing.T) {
	for name, c := range map[string]struct {
		a, b Cluster
		want bool
	}{
		"another URL":           {Cluster{URL: "a", SystemUID: "1"}, Cluster{URL: "b", SystemUID: "1"}, true},
		"rebuilt at one URL":    {Cluster{URL: "a", SystemUID: "1"}, Cluster{URL: "a", SystemUID: "2"}, false},
		"namespace made again":  {Cluster{SystemUID: "1", RootCAUID: "1"}, Cluster{SystemUID: "1", RootCAUID: "2"}, true},
		"restricted":            {Cluster{URL: "a", SystemUID: "1", RootCAUID: "1"}, Cluster{URL: "b", RootCAUID: "1"}, true},
		"restricted, elsewhere": {Cluster{URL: "a", RootCAUID: "1"}, Cluster{URL: "a", RootCAUID: "2"}, false},
		"only the record":       {Cluster{URL: "a", RecordUID: "1"}, Cluster{URL: "b", RecordUID: "1"}, true},
		"only the URL":          {Cluster{URL: "a", SystemUID: "1"}, Cluster{URL: "b"}, false},
	} {
		if c.a.Same(c.b) != c.want || c.b.Same(c.a) != c.want {
			t.Errorf("%s: want %v", name, c.want)
		}
	}
}

// FuzzDecode also seals its input, to get past the checksum.
func FuzzDecode(f *testing.F) {
	var sealed envelope
	if err := json.Unmarshal(sample(f), &sealed); err != nil {
		f.Fatal(err)
	}
	f.Add([]byte(sealed.Plan))
	f.Add([]byte(`{"id":"x","app":{"name":"a","label":{"key":"k","value":"v"}},"changes":[{"op":"noop","wait":"noop","live":{}}]}`))
	f.Add([]byte(withParts(`["a"]`, `{"a":[0],"b":[0]}`)))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = Decode(data)
		_, _ = Decode(packed(t, bytes.NewReader(data)))
		file, err := Decode(wrap(appFormat.kind, appFormat.lastPlain, data))
		if err != nil {
			return
		}
		file.Plan().Order(nil, plan.Policy{PruneFirst: file.Settings.PruneFirst})
		again, err := file.Encode()
		if err != nil {
			return // Go reads some times that it does not write.
		}
		if _, err := Decode(again); err != nil {
			t.Errorf("what was read cannot be read again: %v", err)
		}
	})
}
