package main

import (
	"encoding/xml"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestReportJudgesMedians(t *testing.T) {
	var samples []result
	add := func(name, contender string, seconds ...float64) {
		for _, s := range seconds {
			samples = append(samples, result{entry{name, contender}, figures{wall: s}})
		}
	}
	add("release/create", ours, 9, 2.125, 1)
	add("release/create", floor, 2, 2, 2)
	add("chain-10/create", ours, 2, 4)
	add("chain-10/create", floor, 1, 1)
	add("wide-1000/create", ours, 1) // Without the floor there is no verdict.
	r := summarize("a <test> machine", 3, samples)

	want := []verdict{{targets()[0], 1.0625, true}, {targets()[1], 3, false}}
	if diff := cmp.Diff(want, r.Verdicts, cmp.AllowUnexported(verdict{})); diff != "" {
		t.Errorf("verdicts (-want +got):\n%s", diff)
	}
	if err := r.missed(); err == nil || err.Error() != "missed 1 of 2 targets" {
		t.Errorf("the run ends with %v", err)
	}
	var chart struct {
		Texts []string `xml:"text"`
	}
	if err := xml.Unmarshal([]byte(r.chart()), &chart); err != nil {
		t.Fatal(err)
	}
	if texts := strings.Join(chart.Texts, "|"); !strings.Contains(texts, "kubectl kapp|2.12 s|bare requests|2.00 s") {
		t.Errorf("the chart reads %s", texts)
	}
}

func TestTargetsNameCases(t *testing.T) {
	known := map[string]bool{}
	for _, s := range scenarios(helmChart{}) {
		for _, st := range s.selected(regexp.MustCompile("")) {
			known[s.caseName(st)] = true
		}
	}
	for _, target := range targets() {
		if !known[target.Case] || target.Against != nil && !known[target.Against.Case] {
			t.Errorf("a case of %+v is never run", target)
		}
	}
}
