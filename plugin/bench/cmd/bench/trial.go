package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

// trial is one contender's pass through a scenario, in a namespace of its own.
type trial struct {
	*runner
	scenario   scenario
	contender  contender
	access     testcluster.Access
	kubeconfig string
	authority  string // a file with the server's CA
}

// try times the steps, and leaves the cluster as it found it.
func (r *runner) try(ctx context.Context, s scenario, c contender, steps []step) ([]result, error) {
	if len(steps) == 0 {
		return nil, nil
	}
	t, err := r.newTrial(ctx, s, c)
	if err != nil {
		return nil, err
	}
	var samples []result
	created := false
	for _, st := range steps {
		if st.needsApp() && !created {
			if _, err := t.execute(ctx, create); err != nil {
				return nil, err
			}
		}
		created = st != planNew
		measured, err := t.measure(ctx, st)
		if err != nil {
			return nil, err
		}
		samples = append(samples, result{entry{s.caseName(st), c.name}, measured})
	}
	if err := s.app.finish(ctx, t); err != nil {
		return nil, fmt.Errorf("%s, %s: %w", s.name, c.name, err)
	}
	return samples, r.empty(ctx, t.access.Namespace)
}

func (r *runner) newTrial(ctx context.Context, s scenario, c contender) (trial, error) {
	t := trial{
		runner: r, scenario: s, contender: c, access: r.cluster.Admin,
		kubeconfig: filepath.Join(r.dir, "kubeconfig"), authority: filepath.Join(r.dir, "ca.crt"),
	}
	if s.remote {
		t.access = r.proxy.Access
	}
	r.namespaces++
	t.access.Namespace = fmt.Sprintf("trial-%04d", r.namespaces)
	if err := t.access.WriteKubeconfig(t.kubeconfig); err != nil {
		return trial{}, err
	}
	if err := os.WriteFile(t.authority, t.access.Authority, 0o600); err != nil {
		return trial{}, err
	}
	return t, r.cluster.CreateNamespace(ctx, t.access.Namespace)
}

// measure runs a step on a quiet cluster, and adds what the server saw of it.
func (t trial) measure(ctx context.Context, st step) (figures, error) {
	if err := t.settle(ctx); err != nil {
		return nil, err
	}
	var links *chainWatch
	if st == reaction {
		var err error
		if links, err = t.watchChain(ctx); err != nil {
			return nil, err
		}
		defer links.Stop()
	}
	t.proxy.Reset()
	mark, err := t.cluster.Mark()
	if err != nil {
		return nil, err
	}
	measured, err := t.execute(ctx, st)
	if err != nil {
		return nil, err
	}
	sent, err := t.cluster.Requests(ctx, testcluster.Query{Since: mark, User: t.access.User})
	if err != nil {
		return nil, err
	}
	measured[requests], measured[writes] = float64(len(sent)), 0
	for _, request := range sent {
		if request.IsWrite() {
			measured[writes]++
		}
	}
	for _, call := range t.proxy.Calls() {
		measured[downloaded] += float64(call.Downloaded) / 1024
	}
	switch st {
	case reaction:
		measured[reactionTime], err = links.reactionTime(sent)
	case planNew, planNext:
		measured[planShare], err = sizeOfPlan(t.appDir(t.scenario, st.revision()), t.scenario.app.files(st.revision()))
	}
	return measured, err
}

// execute runs a step's process, and returns its times and memory.
func (t trial) execute(ctx context.Context, st step) (figures, error) {
	dir := t.appDir(t.scenario, st.revision())
	var output bytes.Buffer
	cmd := exec.CommandContext(ctx, filepath.Join(t.tools, "measure"), append([]string{t.contender.path}, t.scenario.app.arguments(t, st, dir)...)...)
	cmd.Stderr = &output
	if t.contender.name == floor {
		objects, err := os.Open(filepath.Join(dir, jsonFile))
		if err != nil {
			return nil, err
		}
		defer objects.Close()
		cmd.Stdin = objects
	}
	// Nothing is inherited, so the user's HELM_*, HELMFILE_* and KAPP_* settings have no say.
	cmd.Env = append([]string{"HOME=" + filepath.Join(t.dir, "home-"+t.contender.name), "KUBECONFIG=" + t.kubeconfig}, t.contender.env...)
	line, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s, %s: %w\n%s", t.scenario.caseName(st), t.contender.name, err, output.Bytes()[max(0, output.Len()-2000):])
	}
	var elapsed, used, peak float64
	_, err = fmt.Sscan(string(line), &elapsed, &used, &peak)
	return figures{wall: elapsed, cpu: used, memory: peak}, err
}
