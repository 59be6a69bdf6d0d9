//go:build unix

package e2e

import (
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
)

// writeProject writes project.yaml, in which the apps begin on line 5, and returns its path.
// The project is named after the test's namespace, since its records are looked for in the whole cluster.
func writeProject(e *Env, apps string) string {
	return e.File("project.yaml", "apiVersion: kapp.k14s.io/v1alpha1\nkind: Project\nname: $NS\napps:\n"+strings.TrimPrefix(apps, "\n"))
}

// onProject prepares a command on project.yaml.
func onProject(e *Env, command string, flags ...string) *Command {
	return e.Command(append([]string{command, "--project", "project.yaml"}, flags...)...)
}

func deployProject(e *Env, flags ...string) Result {
	e.T.Helper()
	return onProject(e, "deploy", append(flags, "-y")...).Run()
}

// writeChart writes a chart with one template into a folder of its name.
func writeChart(e *Env, name, template string) {
	e.File(name+"/Chart.yaml", "{apiVersion: v2, name: "+name+", version: 1.0.0}")
	e.File(name+"/templates/all.yaml", template)
}

// addContext gives an Env's kubeconfig a context that leads where another Env's does.
func addContext(e *Env, name string, to *Env) {
	config, err := clientcmd.LoadFromFile(e.Kubeconfig)
	e.Must(err)
	other, err := clientcmd.LoadFromFile(to.Kubeconfig)
	e.Must(err)
	context := other.Contexts[other.CurrentContext]
	config.Clusters[name], config.AuthInfos[name] = other.Clusters[context.Cluster], other.AuthInfos[context.AuthInfo]
	context.Cluster, context.AuthInfo = name, name
	config.Contexts[name] = context
	e.Must(clientcmd.WriteToFile(*config, e.Kubeconfig))
}

// wantWrittenInOrder checks the order of some writes since the mark, each by its first attempt. The verb may be left out.
func wantWrittenInOrder(e *Env, want ...string) {
	e.T.Helper()
	writes, last := e.Writes().Strings(), -1
	for _, write := range want {
		i := slices.IndexFunc(writes, func(got string) bool { return strings.HasSuffix(got, e.Expand(write)) })
		if i <= last {
			e.T.Fatalf("%q is missing or early in %q", write, writes)
		}
		last = i
	}
}
