package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/plugin/bench/workload"
	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

// runner holds what all trials share.
type runner struct {
	options
	cluster    *testcluster.Cluster
	proxy      *testcluster.Proxy
	tools      string // holds floor and measure
	dir        string // scratch space
	namespaces int
	samples    []result
}

func benchmark(ctx context.Context, opts options) (_ report, err error) {
	chosen := slices.DeleteFunc(scenarios(opts.given), func(s scenario) bool { return len(s.selected(opts.cases)) == 0 })
	if len(chosen) == 0 {
		return report{}, fmt.Errorf("no case matches %q; -list names them", opts.cases)
	}
	self, err := os.Executable()
	if err != nil {
		return report{}, err
	}
	r := &runner{options: opts, tools: filepath.Dir(self)}
	contenders, err := findContenders(ctx, opts, r.tools)
	if err != nil {
		return report{}, err
	}
	if r.cluster, err = testcluster.Start(ctx, ""); err != nil {
		return report{}, err
	}
	defer func() { err = errors.Join(err, r.cluster.Stop()) }()
	r.dir = filepath.Join(r.cluster.Dir, "bench")
	if r.proxy, err = r.cluster.Proxy(r.cluster.Admin, remote); err != nil {
		return report{}, err
	}
	defer r.proxy.Close()
	server, err := r.cluster.Client.Discovery().ServerVersion()
	if err != nil {
		return report{}, err
	}

	if err := r.warmUp(ctx, contenders); err != nil {
		return report{}, err
	}
	for _, s := range chosen {
		if err := r.play(ctx, s, contenders); err != nil {
			return report{}, err
		}
	}
	machine := fmt.Sprintf("%d cores, %s/%s, Kubernetes %s", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, server.GitVersion)
	results := summarize(machine, opts.rounds, r.samples)
	results.Peers, err = r.versions(ctx, contenders)
	return results, err
}

// warmUp fills each contender's caches, as on any day but its user's first.
func (r *runner) warmUp(ctx context.Context, contenders []contender) error {
	small := manifests(func(int) workload.Workload { return workload.Wide(10, 1) })
	for _, s := range []scenario{
		{name: "warm-up", app: small},
		{name: "warm-up", app: small, remote: true},
		{name: "warm-up-project", app: &project{width: 1}, contenders: []string{helmfile}},
	} {
		if err := r.writeApp(s); err != nil {
			return err
		}
		for _, c := range contenders {
			if !s.admits(c, create) {
				continue
			}
			if _, err := r.try(ctx, s, c, []step{create}); err != nil {
				return err
			}
		}
	}
	return nil
}

// play runs a scenario's rounds. The contenders take turns, and a different one leads each round.
func (r *runner) play(ctx context.Context, s scenario, contenders []contender) error {
	contenders = slices.DeleteFunc(slices.Clone(contenders), func(c contender) bool {
		return !slices.ContainsFunc(s.steps, func(st step) bool { return s.admits(c, st) })
	})
	if len(contenders) == 0 {
		return nil
	}
	if err := r.writeApp(s); err != nil {
		return err
	}
	if s.crowded {
		if err := r.crowd(ctx); err != nil {
			return fmt.Errorf("crowding the cluster: %w", err)
		}
	}
	for round := range r.rounds {
		for i := range contenders {
			c := contenders[(round+i)%len(contenders)]
			steps := slices.DeleteFunc(s.selected(r.cases), func(st step) bool {
				return !s.admits(c, st) || s.large && !r.slow && c.takesMinutes(s, st)
			})
			samples, err := r.try(ctx, s, c, steps)
			if err != nil {
				return err
			}
			for _, sample := range samples {
				log.Printf("round %d: %s, %s: %.3f s", round+1, sample.Case, c.name, sample.Figures[wall])
			}
			r.samples = append(r.samples, samples...)
		}
	}
	return nil
}

func (r *runner) appDir(s scenario, revision int) string {
	return filepath.Join(r.dir, fmt.Sprintf("%s-%d", s.name, revision))
}

func (r *runner) writeApp(s scenario) error {
	for revision := 1; revision <= 2; revision++ {
		if err := s.app.files(revision).Write(r.appDir(s, revision)); err != nil {
			return err
		}
	}
	return nil
}
