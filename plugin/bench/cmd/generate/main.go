// Generate prints a benchmark workload, or writes the benchmark's Helm chart or project to a folder.
//
//	generate release|chain|wide|groups|large [SIZE] [--rev N] [--json]
//	generate chart DIR [--rev N]
//	generate project DIR
package main

import (
	"fmt"
	"log"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/kubectlkapp/kubectl-kapp/plugin/bench/workload"
)

func main() {
	log.SetFlags(0)
	revision := pflag.Int("rev", 1, "the app's revision")
	asJSON := pflag.Bool("json", false, "print one JSON object a line, not YAML")
	pflag.Parse()
	folders := map[string]func() workload.Files{
		"chart":   func() workload.Files { return workload.Chart(*revision) },
		"project": func() workload.Files { return workload.Project("shop-", 10) },
	}
	if files := folders[pflag.Arg(0)]; files != nil && pflag.NArg() == 2 {
		if err := files().Write(pflag.Arg(1)); err != nil {
			log.Fatal(err)
		}
		return
	}
	size := 10
	if pflag.NArg() > 1 {
		var err error
		if size, err = strconv.Atoi(pflag.Arg(1)); err != nil || size < 0 {
			log.Fatalf("%q is not a size", pflag.Arg(1))
		}
	}

	var w workload.Workload
	switch pflag.Arg(0) {
	case "release":
		w = workload.Release(*revision)
	case "chain":
		w = workload.Chain(size)
	case "wide":
		w = workload.Wide(size, *revision)
	case "groups":
		w = workload.Groups(size)
	case "large":
		w = workload.Large(size, *revision)
	default:
		log.Fatal("usage: generate release|chain|wide|groups|large [SIZE] [--rev N] [--json]\n       generate chart DIR [--rev N]\n       generate project DIR")
	}
	if *asJSON {
		fmt.Print(w.JSONLines())
	} else {
		fmt.Print(w.YAML())
	}
}
