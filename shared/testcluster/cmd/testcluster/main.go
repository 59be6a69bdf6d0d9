//go:build unix

// Testcluster runs the test cluster outside of tests.
//
//	testcluster install        fetch or build its programs, helm and sops, and print kubectl's path
//	testcluster start DIR      leave one running in DIR, and print its kubeconfig's path
//	testcluster stop DIR       stop that one
//	testcluster serve DIR      run one in the foreground
//	testcluster run COMMAND... run a command with a cluster of its own, and kubectl on its PATH
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

func main() {
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := dispatch(ctx, os.Args[1:])
	stop()
	if err != nil {
		log.Fatal("testcluster: ", err)
	}
}

func dispatch(ctx context.Context, args []string) error {
	inDirectory := map[string]func(context.Context, daemon) error{"start": start, "stop": stop, "serve": serve}
	switch {
	case len(args) == 1 && args[0] == "install":
		kubectl, err := install(ctx, testcluster.Helm, testcluster.Sops)
		if err == nil {
			fmt.Println(kubectl)
		}
		return err
	case len(args) > 1 && args[0] == "run":
		return run(ctx, args[1], args[2:])
	case len(args) == 2 && inDirectory[args[0]] != nil:
		dir, err := filepath.Abs(args[1])
		if err != nil {
			return err
		}
		return inDirectory[args[0]](ctx, daemon(dir))
	}
	return errors.New("usage: testcluster install | start DIR | stop DIR | serve DIR | run COMMAND [ARG...]")
}

func install(ctx context.Context, others ...testcluster.Program) (kubectl string, err error) {
	for _, p := range append(others, testcluster.Etcd, testcluster.APIServer, testcluster.ControllerManager, testcluster.Scheduler) {
		if _, err := testcluster.Install(ctx, p); err != nil {
			return "", err
		}
	}
	return testcluster.Install(ctx, testcluster.Kubectl)
}

func run(ctx context.Context, name string, args []string) error {
	kubectl, err := install(ctx)
	if err != nil {
		return err
	}
	cluster, err := testcluster.Open(ctx)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(),
		"KUBECONFIG="+cluster.Kubeconfig(),
		"KUBECACHEDIR="+filepath.Join(cluster.Dir, "cache"),
		testcluster.AttachVariable+"="+cluster.Dir,
		"PATH="+filepath.Dir(kubectl)+":"+os.Getenv("PATH"))
	return errors.Join(cmd.Run(), cluster.Stop())
}
