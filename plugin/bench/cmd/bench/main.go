// Bench times the plugin against the floor, kubectl, Helm, Helmfile and kapp on a cluster of its own.
// "make bench" builds and runs it; the programs floor and measure must lie beside it. It exits 1 if a target is missed.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
)

type options struct {
	plugin     string
	cases      *regexp.Regexp
	contenders []string
	rounds     int
	slow       bool
	given      helmChart // timed in place of the usual cases, if it has a path
}

func main() {
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

func run(ctx context.Context) error {
	opts := options{cases: regexp.MustCompile("")}
	flag.StringVar(&opts.plugin, "plugin", "bin/kubectl-kapp", "the binary to time")
	flag.TextVar(opts.cases, "cases", opts.cases, "run only the cases that match this `regexp`")
	flag.IntVar(&opts.rounds, "rounds", 3, "how often to run each case")
	flag.BoolVar(&opts.slow, "slow", false, "also run what takes minutes: on the large app, kubectl's delete, and kubectl and Helm at 30 ms")
	flag.Func("helm-chart", "time only the chart at this `path`, an archive or a folder, against Helm", func(path string) (err error) {
		if _, err = os.Stat(path); err == nil {
			opts.given.path, err = filepath.Abs(path)
		}
		return err
	})
	flag.Func("set", "give that chart this `key=value`; may be repeated", func(value string) error {
		opts.given.set = append(opts.given.set, value)
		return nil
	})
	contenders := flag.String("contenders", "ours,floor,kubectl,helm,helmfile,kapp", "whom to time; kapp only if it is on PATH")
	list := flag.Bool("list", false, "print the cases' names and run nothing")
	from := flag.String("from", "", "report the results in this `file` and run nothing")
	jsonPath := flag.String("json", "", "write the results to this `file`")
	chartPath := flag.String("chart", "", "draw the results in this SVG `file`")
	flag.Parse()
	opts.contenders = strings.Split(*contenders, ",")

	var results report
	var err error
	switch {
	case opts.rounds < 1 || flag.NArg() > 0:
		return errors.New("want at least one round, and nothing but flags")
	case opts.given.set != nil && opts.given.path == "":
		return errors.New("-set needs -helm-chart")
	case *list:
		for _, s := range scenarios(opts.given) {
			for _, step := range s.selected(opts.cases) {
				fmt.Println(s.caseName(step))
			}
		}
		return nil
	case *from != "":
		results, err = load(*from)
	default:
		results, err = benchmark(ctx, opts)
	}
	if err != nil {
		return err
	}
	if err := results.print(os.Stdout); err != nil {
		return err
	}
	if *chartPath != "" {
		if err := os.WriteFile(*chartPath, []byte(results.chart()), 0o644); err != nil {
			return err
		}
	}
	if *jsonPath != "" {
		data, err := json.MarshalIndent(results, "", "  ")
		if err == nil {
			err = os.WriteFile(*jsonPath, append(data, '\n'), 0o644)
		}
		if err != nil {
			return err
		}
	}
	return results.missed()
}
