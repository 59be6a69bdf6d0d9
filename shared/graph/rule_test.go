package graph

import (
	"strings"
	"testing"
)

func TestReadRule(t *testing.T) {
	o := node("ConfigMap", "cm").Object
	for text, wantErr := range map[string]string{
		"upsert after upserting a":                           "",
		"delete before deleting example.com/A_b.c-{name}":    "",
		"upsert after upserting " + strings.Repeat("x", 300): "",
		"":                                       "four words",
		"upsert  after upserting a":              "four words",
		"upsert after upserting a ":              "four words",
		"Upsert after upserting a":               `word 1 to be "upsert" or "delete"`,
		"upsert behind upserting a":              "word 2",
		"upsert after upsert a":                  "word 3",
		"upsert after upserting ":                "qualified name",
		"upsert after upserting -a":              "qualified name",
		"upsert after upserting a\n":             "qualified name",
		"upsert after upserting a/b/c":           "qualified name",
		"upsert after upserting a,b":             "qualified name",
		"upsert after upserting a{name":          "qualified name",
		"upsert after upserting /a":              "DNS name",
		"upsert after upserting Example.com/a":   "DNS name",
		"upsert after upserting {nome}":          `placeholder "{nome}" to be one of`,
		"upsert after upserting a-{api-group}-b": "{api-group} to have a value",
		"upsert after upserting a-{crd-kind}-b":  "{crd-kind} to have a value",
	} {
		_, err := readRule(text, o)
		if (err == nil) != (wantErr == "") || err != nil && !strings.Contains(err.Error(), wantErr) {
			t.Errorf("%q: got error %v, want %q", text, err, wantErr)
		}
	}
}

func TestValidateBinding(t *testing.T) {
	good := Binding{Group: "{api-group}/{crd-group}-{crd-kind}", Rules: []string{"delete after deleting {namespace}/{kind}-{name}"}}
	if mistakes := good.Validate(); mistakes != nil {
		t.Errorf("a good binding has mistakes: %v", mistakes)
	}
	if mistakes := (Binding{Group: "a b", Rules: []string{"after a", "upsert after upserting {x}"}}).Validate(); len(mistakes) != 3 {
		t.Errorf("want three mistakes, got %v", mistakes)
	}
}

func FuzzRule(f *testing.F) {
	f.Add("example.com/{name}", "upsert after upserting example.com/{name}")
	f.Add("{", "delete before deleting {crd-kind}}")
	f.Fuzz(func(t *testing.T, group, text string) {
		if parsed, err := ParseRule(text); err == nil && parsed.String() != text {
			t.Errorf("%q is written back as %q", text, parsed)
		}
		nodes := []Node{node("Job", "a", in(group), rule(text)), node("ConfigMap", "b", in(group)), node("Job", "c", rule(text), deleted)}
		g, _ := Build(nodes, Options{})
		if walkAll(g) != len(nodes) {
			t.Error("the graph cannot be walked")
		}
		for _, problem := range g.Summary().Review(nil) {
			if problem.Err != nil {
				t.Errorf("our own summary is malformed: %v", problem.Err)
			}
		}
	})
}
