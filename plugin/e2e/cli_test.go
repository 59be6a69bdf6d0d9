//go:build unix

package e2e

import (
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const cliSettings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}\n"

func TestPromptReadsTheTerminalWhenManifestsArePiped(t *testing.T) {
	e := New(t)
	deploy := func() *Command { return e.Command("deploy", "-a", "app", "-f", "-").Stdin(cliSettings) }
	deploy().Run().Exits(1).Contains("Asking for confirmation", "EOF", "--yes")
	e.WantWrites()
	deploy().Terminal(120, 40).Start().Answer("Continue? [yN]: ", "y").Wait().Exits(0).Contains("Succeeded")
	e.Get("configmap/settings")
}

func TestASignalEndsThePrompt(t *testing.T) {
	e := New(t)
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		e.Command("deploy", "-a", "app", "-f", e.File("app.yaml", cliSettings)).Start().
			Await("Continue?").Signal(signal).Wait().Exits(1).Contains("Interrupted")
	}
	e.WantWrites()
}

func TestATerminalGetsDecorationAndColour(t *testing.T) {
	e := New(t)
	list := func(variable string, flags ...string) Result {
		return e.Command(append([]string{"list", "--tty=false"}, flags...)...).Terminal(120, 40).Env(variable).Run().
			Exits(0).Contains("Target cluster", "0 apps")
	}
	const escape = "\x1b["
	list("A=b").Contains(escape)
	list("A=b", "--color=false").Lacks(escape)
	for _, variable := range []string{"NO_COLOR=1", "TERM=dumb", "FORCE_COLOR=0"} {
		list(variable).Lacks(escape)
	}
}

func TestAClosedStdoutDoesNotStopADeploy(t *testing.T) {
	e := New(t)
	reader, writer, err := os.Pipe()
	e.Must(err)
	e.Must(reader.Close())
	defer writer.Close()
	cmd := exec.CommandContext(t.Context(), Path("kapp"), "deploy", "-a", "app", "-f", "-", "-y")
	cmd.Env, cmd.Stdin, cmd.Stdout = e.variables, strings.NewReader(cliSettings), writer
	e.Must(cmd.Run())
	e.Kapp("list", "--column", "name,lcs").Contains("app\ttrue\t")
}

func TestFollowedLogsEndWithASignal(t *testing.T) {
	e := New(t)
	e.Deploy(cliSettings).Run().Exits(0)
	logs := e.Command("logs", "-a", "app", "-f", "--lines", "-1").Start()
	e.Deploy(`{apiVersion: v1, kind: Pod, metadata: {name: web, annotations: {testcluster/log: "\e[2Jhello"}},
  spec: {containers: [{name: main, image: web}]}}`).Run().Exits(0)
	logs.Await(`web > main | \x1b[2Jhello`).Signal(os.Interrupt).Wait().Exits(0)
}

func TestDiffUIServesTheOrderAndAppliesNothing(t *testing.T) {
	e := New(t)
	server := e.Deploy(cliSettings, "--diff-ui-alpha").Start().Await("Ctrl-C").Await("Diff UI server")
	address := regexp.MustCompile(`http://127\.0\.0\.1:\d+/`).FindString(server.Output())
	response, err := http.Get(address)
	e.Must(err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	e.Must(err)
	if !strings.Contains(string(page), "settings") {
		t.Errorf("the page lacks the object:\n%s", page)
	}
	server.Signal(os.Interrupt).Wait().Exits(0)
	e.WantWrites()
}

func TestConnectionFlagsAndVariables(t *testing.T) {
	e := New(t)
	config, err := clientcmd.LoadFromFile(e.Kubeconfig)
	e.Must(err)
	current := config.Contexts[config.CurrentContext]
	config.Contexts["second"] = &clientcmdapi.Context{Cluster: current.Cluster, AuthInfo: current.AuthInfo, Namespace: "second"}
	content, err := clientcmd.Write(*config)
	e.Must(err)
	file, inline := e.File("two-contexts", string(content)), string(content)
	server, err := url.Parse(config.Clusters[current.Cluster].Server)
	e.Must(err)
	host, port, err := net.SplitHostPort(server.Host)
	e.Must(err)
	inCluster := strings.ReplaceAll(inline, server.Host, "${KAPP_KUBERNETES_SERVICE_HOST_PORT}")

	type words = []string
	const own, second, refused = "Apps in namespace '$NS'", "Apps in namespace 'second'", `User "nobody" cannot list`
	for _, test := range []struct {
		flags, variables words
		want             string
	}{
		{words{"--kubeconfig", file}, nil, own},
		{nil, words{"KAPP_KUBECONFIG=" + file}, own},
		{words{"--kubeconfig", file}, words{"KAPP_KUBECONFIG=absent"}, own},
		{words{"--kubeconfig", file, "--kubeconfig-context", "second"}, words{"KAPP_KUBECONFIG_CONTEXT=absent"}, second},
		{words{"--kubeconfig", file, "--context", "second"}, words{"KAPP_KUBECONFIG_CONTEXT=absent"}, second},
		{words{"--kubeconfig", file}, words{"KAPP_KUBECONFIG_CONTEXT=second"}, second},
		{words{"--kubeconfig", file, "--context", "a", "--kubeconfig-context", "b"}, nil, "name different contexts"},
		{words{"--kubeconfig", file, "--as", "nobody"}, nil, refused},
		{words{"--kubeconfig-yaml", inline, "--kubeconfig", "absent", "--kubeconfig-context", "second"}, nil, own},
		{words{"--kubeconfig-yaml", inline, "--as", "nobody"}, nil, refused},
		{words{"-n", "second"}, words{"KAPP_KUBECONFIG_YAML=" + inline}, second},
		{words{"--kubeconfig-yaml", inCluster}, words{"KUBERNETES_SERVICE_HOST=" + host, "KUBERNETES_SERVICE_PORT=" + port}, own},
		{words{"--kubeconfig-yaml", inCluster}, words{"KUBERNETES_SERVICE_HOST=" + server.Host}, own},
		{words{"--kubeconfig-yaml", "{"}, nil, "reading --kubeconfig-yaml"},
	} {
		e.Command(append(words{"list", "--tty"}, test.flags...)...).Env(append(test.variables, "KUBECONFIG=absent")...).Run().Contains(test.want)
	}
	e.Kapp("__complete", "list", "--kubeconfig", file, "--context", "").Contains("second\n")
}

func TestDiscoveryIsCachedWhereKubectlCachesIt(t *testing.T) {
	e := New(t)
	for directory, command := range map[string]*Command{
		e.Home + "/.kube/cache": e.Deploy(cliSettings, "--diff-run"),
		e.Dir + "/variable":     e.Deploy(cliSettings, "--diff-run").Env("KUBECACHEDIR=variable"),
		e.Dir + "/flag":         e.Deploy(cliSettings, "--diff-run", "--cache-dir", "flag"),
	} {
		command.Run().Exits(0)
		_, err := os.Stat(directory + "/discovery")
		e.Must(err)
	}
}
