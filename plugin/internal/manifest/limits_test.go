package manifest

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func nested(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }

// aliased is an object that holds a string of size bytes, copies times over.
func aliased(size, copies int) string {
	return head + "a: &x " + strings.Repeat("x", size) + "\nb: [" + strings.Repeat("*x,", copies-1) + "]\n"
}

func laughs() string {
	text := head + "l0: &l0 [x]\n"
	for i := range 70 {
		text += fmt.Sprintf("l%d: &l%[1]d [*l%d, *l%[2]d]\n", i+1, i)
	}
	return text
}

func TestLimits(t *testing.T) {
	withJSON := func(value string) string { return `{"a":` + value + "," + jsonObject("a")[1:] }
	dense := "[" + strings.Repeat("1,", maxObject) + "1]"
	for name, test := range map[string]struct{ text, want string }{
		"500 levels":                 {head + "a: " + nested(499), ""},
		"501 levels":                 {head + "a: " + nested(500), "nesting-too-deep:1"},
		"500 levels in a List":       {"items:\n- " + withJSON(nested(499)), ""},
		"501 levels in JSON":         {withJSON(nested(500)), "nesting-too-deep:1"},
		"past the JSON parser":       {withJSON(nested(maxObject)), "nesting-too-deep:1"},
		"past the YAML parser":       {head + "a: " + nested(20_000), "nesting-too-deep:1"},
		"deep through an alias":      {head + "a: &x " + nested(300) + "\nb: " + strings.Replace(nested(300), "[]", "[*x]", 1), "nesting-too-deep:1"},
		"an anchor inside itself":    {"&x {<<: *x, items: [*x]}", "nesting-too-deep:1"},
		"aliases within the limit":   {aliased(1<<20-100, 3), ""},
		"aliases past the limit":     {aliased(200_000, 8100), "object-too-large:1"},
		"doubling aliases":           {laughs(), "object-too-large:1"},
		"aliases beside the items":   {"kind: List\nitems: []\n" + laughs()[len(head):], "object-too-large:1"},
		"documents that add up":      {strings.Repeat(aliased(1<<10, 2<<10)+"---\n", 70), "input-too-large:442"},
		"dense YAML":                 {head + "a: " + dense, "object-too-large:1"},
		"dense JSON":                 {withJSON(dense), "object-too-large:1"},
		"a dense item":               {"items:\n- " + jsonObject("a") + "\n- " + withJSON(dense), "object-too-large:3"},
		"a dense item in JSON":       {`{"items":[` + jsonObject("a") + ",\n" + withJSON(dense) + "]}", "object-too-large:2"},
		"a large object with items":  {head + "items:\n" + strings.Repeat("- 1\n", maxObject), "object-too-large:1"},
		"long only through comments": {head + strings.Repeat("# "+strings.Repeat("x", 1000)+"\n", 4000), ""},
	} {
		t.Run(name, func(t *testing.T) {
			if _, findings := parse(test.text); summary(findings) != test.want {
				t.Errorf("got %.200s, want %s", summary(findings), test.want)
			}
		})
	}
}

func TestDenseInputIsRefusedWithoutParsing(t *testing.T) {
	text := head + "a: [" + strings.Repeat("1,", maxObject) + "1]"
	if allocations := testing.AllocsPerRun(1, func() { parse(text) }); allocations > 1000 {
		t.Errorf("it took %v allocations", allocations)
	}
}

func TestObjectLimitIsTheLengthAsJSON(t *testing.T) {
	padded := func(n int) string { return head + "a: [1, true, {}, '" + strings.Repeat("x", n) + "']\n" }
	encoded, err := json.Marshal(mustParse(t, padded(0))[0])
	if err != nil {
		t.Fatal(err)
	}
	mustParse(t, padded(maxObject-len(encoded)))
	if _, findings := parse(padded(maxObject - len(encoded) + 1)); len(findings) != 1 || !strings.Contains(findings[0].Message, "3 MiB") {
		t.Errorf("got %v", findings)
	}
}

func TestFilesAddUp(t *testing.T) {
	half := make([]byte, MaxInput/2+1)
	_, findings := Parse([]File{{Name: "a", Data: half}, {Name: "b", Data: half}})
	if len(findings) != 1 || !strings.HasPrefix(findings[0].String(), "b: the input is larger than the limit of 128 MiB") {
		t.Errorf("got %v", findings)
	}
}

func TestEndlessErrorsStop(t *testing.T) {
	_, findings := parse(strings.Repeat("x\n---\n", 10*maxErrors))
	if len(findings) > 2*maxErrors || findings[len(findings)-1].Code != CodeTooManyErrors {
		t.Errorf("got %d findings, the last %s", len(findings), findings[len(findings)-1])
	}
}

func TestLargeLists(t *testing.T) {
	const count = 400
	// The commas make the text dense enough to be read item by item.
	for _, filler := range []string{strings.Repeat("x", 10_000), strings.Repeat("x,", 5000)} {
		yamlItem := "- metadata: {name: a}\n  data: " + filler + "\n"
		jsonItem := `{"metadata": {"name": "a"},` + "\n" + `"data": "` + filler + `"}`
		jsonItems := strings.Repeat(jsonItem+",\n", count-1) + jsonItem
		for name, text := range map[string]string{
			"YAML":          "apiVersion: v1\nitems:\n" + strings.Repeat(yamlItem, count) + "kind: SecretList\n",
			"indented YAML": "items: # x\n\n" + strings.Repeat("  "+strings.Replace(yamlItem, "\n", "\n  ", 1), count) + "kind: SecretList\napiVersion: v1",
			"a sequence":    "\n\n" + strings.Repeat("- {kind: Secret, apiVersion: v1, metadata: {name: a},\n  data: '"+filler+"'}\n", count),
			"JSON":          `{"apiVersion": "v1",` + "\n" + `"items": [` + "\n" + jsonItems + `], "kind": "SecretList"}`,
			"a JSON array":  "[\n\n" + strings.ReplaceAll(jsonItems, `{"metadata"`, `{"kind": "Secret", "apiVersion": "v1", "metadata"`) + "]",
		} {
			objects, findings := parse(text)
			if len(objects) != count || len(findings) > 0 {
				t.Fatalf("%s: got %d objects and %.200s", name, len(objects), summary(findings))
			}
			last := objects[count-1]
			if line := last.Locate("data").Line; last.Kind() != "Secret" || last.Text("data") != filler || line != 2+2*count {
				t.Errorf("%s: the last item is %s, with its data on line %d", name, last, line)
			}
		}
	}
}
