package manifest

import (
	"encoding/json"
	"fmt"
	"math/rand"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

// scalars are spellings on which YAML's versions and libraries disagree.
var scalars = strings.Split(`y|N|yes|No|ON|off|oN|true|FALSE|tRue|~|null|Null|nULL|'yes'|"1"|word|a long word|=|"<<"|`+
	`0|-0|+7|010|089|0o17|0x1F|-0x1f|0b101|0b-1|-0b11|1_000|_1|1:30|0x1p-2|+inf|1.|.5|._5|1.0|-0.0|1e3|1E+2|1e21|1e-7|1e999|1.10|1.2.3|`+
	`9007199254740993|9223372036854775807|9223372036854775808|18446744073709551616|9007199254740993.0|1234567890123456789.0|`+
	`.inf|-.INF|.nan|2001-12-14|2001-12-14T21:59:43Z|"\u00e9\x41\t"|!!str 1|!!str yes|!!int "3"|!!int x|!!float 3|!!bool yes|`+
	`!!null ""|!!binary aGk=|!!binary /w==|!!timestamp 2001-12-14|!custom 1|!!map x`, "|")

// compareWithKubectl reads the field "v" as we do and as kubectl does. It reports whether both could.
func compareWithKubectl(t *testing.T, value string) bool {
	t.Helper()
	text := head + "v: " + value
	objects, findings := parse(text)
	// kubectl lets a random one of two keys that read the same win, and has no limits.
	for _, f := range findings {
		if f.Code == CodeDuplicateKey || f.Code == CodeMissingSeparator || IsLimit(f.Code) {
			return false
		}
	}
	var want map[string]any
	encoded, err := yaml.YAMLToJSON([]byte(text))
	if err == nil {
		err = utiljson.Unmarshal(encoded, &want)
	}
	if err != nil || len(objects) != 1 {
		return false
	}
	if diff := cmp.Diff(want["v"], objects[0].Content["v"]); diff != "" {
		t.Errorf("%q (-kubectl +ours): %s", value, diff)
	}
	return true
}

func TestScalarsAsKubectlReadsThem(t *testing.T) {
	for _, scalar := range scalars {
		for _, value := range []string{scalar, "{" + scalar + " : 1}"} {
			_, err := yaml.YAMLToJSON([]byte("v: " + value))
			_, findings := parse(head + "v: " + value)
			if both := compareWithKubectl(t, value); !both && (err == nil || findings.Err() == nil) {
				t.Errorf("%q: kubectl says %v, and we say %v", value, err, findings)
			}
		}
	}
}

// generator writes random YAML with anchors, aliases and merges.
type generator struct {
	*rand.Rand
	anchors []string
}

func (g *generator) scalar() string {
	// We refuse infinity even where a merge replaces it.
	if known := scalars[g.Intn(len(scalars))]; g.Intn(2) == 0 && !slices.Contains([]string{".inf", "-.INF", ".nan"}, known) {
		return known
	}
	const alphabet = "0011789+-._eExob"
	number := []byte{alphabet[g.Intn(10)], '0'}
	for range g.Intn(5) {
		number = slices.Insert(number, 1, alphabet[g.Intn(len(alphabet))])
	}
	return string(number)
}

func (g *generator) alias() string { return "*" + g.anchors[g.Intn(len(g.anchors))] + " " }

func (g *generator) value(depth int) string {
	switch choice := g.Intn(6); {
	case depth == 0 || choice == 0:
		return g.scalar()
	case choice == 1 && len(g.anchors) > 0:
		return g.alias()
	case choice == 2:
		return "[" + g.value(depth-1) + ", " + g.value(depth-1) + "]"
	}
	var entries []string
	for _, key := range g.Perm(5)[:g.Intn(4)] {
		switch {
		case key == 0 && len(g.anchors) > 0:
			entries = append(entries, "<<: "+[]string{g.alias(), "[" + g.alias() + "," + g.alias() + "]"}[g.Intn(2)])
		default:
			entries = append(entries, fmt.Sprintf("k%d: %s", key, g.value(depth-1)))
		}
	}
	anchor := fmt.Sprint("a", len(g.anchors))
	g.anchors = append(g.anchors, anchor)
	return "&" + anchor + " {" + strings.Join(entries, ", ") + "}"
}

func TestRandomYAMLAsKubectlReadsIt(t *testing.T) {
	random := rand.New(rand.NewSource(1)) //nolint:gosec // A fixed seed makes the test repeatable.
	for range 3000 {
		value := (&generator{Rand: random}).value(4)
		if _, err := yaml.YAMLToJSON([]byte("v: " + value)); compareWithKubectl(t, value) != (err == nil) {
			t.Fatalf("only one reads %q; kubectl says %v", value, err)
		}
	}
}

func FuzzValues(f *testing.F) {
	for _, seed := range append(scalars, "|+\n  a\n\n", ">-\n  a\n  b\n", "\n- &x {a: 1}\n- {a: 2, <<: *x}\n", "\n  ? a\n  : b # c\n") {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		// These change where a document ends. A bare "!" is a tag that the parser does not pass on.
		for _, unlike := range []string{"---", "...", "%", byteOrderMark, "! ", "!\t", "!\n", "!\r", "!<"} {
			if strings.Contains(value+"\n", unlike) {
				t.Skip()
			}
		}
		compareWithKubectl(t, value)
	})
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		head + "a: &x [1]\nb: *x\n---\n" + head, jsonObject("a") + jsonObject("b"), "[" + jsonObject("a") + `, "\"", -1e3]`,
		"kind: PodList\napiVersion: v1\nitems:\n- metadata: {name: a}\n...\n", `{"items": [{"a": null}]}`, "\xff\xfea\x00:\x00", "&x {<<: *x}",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		objects, findings := Parse([]File{{Name: "f", Data: data}})
		for _, finding := range findings {
			if finding.Position.Line < 1 || finding.Code == "" || finding.Remedy == "" {
				t.Errorf("incomplete finding: %#v", finding)
			}
		}
		for _, o := range objects {
			if _, err := json.Marshal(o); err != nil || o.Kind() == "" || o.Locate("metadata", "name").Line < 1 {
				t.Errorf("bad object %s: %v", o, err)
			}
		}
	})
}
