package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
)

const reportVersion = 1

// metric names a figure, and its unit.
type metric string

const (
	wall         metric = "wallSeconds"
	cpu          metric = "cpuSeconds"
	memory       metric = "peakMiB"
	requests     metric = "requests"
	writes       metric = "writes"
	downloaded   metric = "downloadedKiB" // only through the proxy
	planShare    metric = "planToInput"   // the size of a saved plan, divided by that of its input
	reactionTime metric = "reactionMilliseconds"
)

type figures map[metric]float64

// entry names a row of the results.
type entry struct {
	Case      string `json:"case"`
	Contender string `json:"contender"`
}

// result is the figures of one run or, in a report, their medians.
type result struct {
	entry
	Figures figures `json:"figures"`
}

// verdict is how a target fared. Value is a ratio if the target is against something.
type verdict struct {
	target
	Value float64 `json:"value"`
	Met   bool    `json:"met"`
}

type report struct {
	Version int    `json:"version"`
	Machine string `json:"machine"`
	Rounds  int    `json:"rounds"`
	// Peers holds the name and version of each other program that was timed.
	Peers    []string  `json:"peers,omitempty"`
	Results  []result  `json:"results"`
	Verdicts []verdict `json:"targets"` // only those whose figures were measured
}

func summarize(machine string, rounds int, samples []result) report {
	r := report{Version: reportVersion, Machine: machine, Rounds: rounds}
	byEntry := map[entry]map[metric][]float64{}
	for _, sample := range samples {
		if byEntry[sample.entry] == nil {
			byEntry[sample.entry] = map[metric][]float64{}
			r.Results = append(r.Results, result{sample.entry, figures{}})
		}
		for m, value := range sample.Figures {
			byEntry[sample.entry][m] = append(byEntry[sample.entry][m], value)
		}
	}
	for _, row := range r.Results {
		for m, values := range byEntry[row.entry] {
			row.Figures[m] = median(values)
		}
	}
	firstRun := func(row result) int {
		return slices.IndexFunc(samples, func(sample result) bool { return sample.Case == row.Case })
	}
	slices.SortStableFunc(r.Results, func(a, b result) int { return firstRun(a) - firstRun(b) })

	for _, t := range targets() {
		value, measured := r.figure(entry{t.Case, ours}, t.Metric)
		if measured && t.Against != nil {
			value, measured = r.ratio(entry{t.Case, ours}, *t.Against, t.Metric)
		}
		if measured {
			r.Verdicts = append(r.Verdicts, verdict{t, value, value <= t.AtMost})
		}
	}
	return r
}

// missed returns an error that counts the targets which were measured and not met, if there are any.
func (r report) missed() error {
	if count := len(slices.DeleteFunc(slices.Clone(r.Verdicts), func(v verdict) bool { return v.Met })); count > 0 {
		return fmt.Errorf("missed %d of %d targets", count, len(r.Verdicts))
	}
	return nil
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func load(path string) (r report, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return r, err
	}
	if err := json.Unmarshal(data, &r); err != nil {
		return r, fmt.Errorf("%s: %w", path, err)
	}
	if r.Version != reportVersion {
		return r, fmt.Errorf("%s has version %d, want %d", path, r.Version, reportVersion)
	}
	return r, nil
}

func (r report) figure(e entry, m metric) (value float64, measured bool) {
	if i := slices.IndexFunc(r.Results, func(row result) bool { return row.entry == e }); i >= 0 {
		value, measured = r.Results[i].Figures[m]
	}
	return value, measured
}

func (r report) ratio(e, base entry, m metric) (float64, bool) {
	value, measured := r.figure(e, m)
	divisor, _ := r.figure(base, m)
	return value / divisor, measured && divisor > 0
}

func (r report) print(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "Medians of %d rounds on %s, against %s\n\n", r.Rounds, r.Machine, cmp.Or(strings.Join(r.Peers, ", "), "no other program"))
	fmt.Fprintln(table, "CASE\tCONTENDER\tWALL\tCPU\tMEMORY\tREQUESTS\tWRITES\tREACTION\t× FLOOR\t× OURS")
	cell := func(format string, value float64, measured bool) string {
		if !measured {
			return "-"
		}
		return fmt.Sprintf(format, value)
	}
	for _, row := range r.Results {
		f := row.Figures
		reacted, hasReaction := f[reactionTime]
		toFloor, hasFloor := r.ratio(row.entry, entry{row.Case, floor}, wall)
		toOurs, hasOurs := r.ratio(row.entry, entry{row.Case, ours}, wall)
		fmt.Fprintf(table, "%s\t%s\t%.3f s\t%.3f s\t%.0f MiB\t%.0f\t%.0f\t%s\t%s\t%s\n",
			row.Case, row.Contender, f[wall], f[cpu], f[memory], f[requests], f[writes],
			cell("%.1f ms", reacted, hasReaction), cell("%.2f", toFloor, hasFloor), cell("%.2f", toOurs, hasOurs))
	}

	fmt.Fprintln(table, "\nTARGET\tMETRIC\tAS A MULTIPLE OF\tOURS\tAT MOST\tRESULT")
	met := 0
	for _, v := range r.Verdicts {
		base, outcome := "-", "MISSED"
		if v.Against != nil {
			base = v.Against.Contender + ", " + v.Against.Case
		}
		if v.Met {
			met, outcome = met+1, "met"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%.3g\t%.3g\t%s\n", v.Case, v.Metric, base, v.Value, v.AtMost, outcome)
	}
	fmt.Fprintf(table, "\n%d targets met, %d missed, %d not measured\n", met, len(r.Verdicts)-met, len(targets())-len(r.Verdicts))
	return table.Flush()
}
