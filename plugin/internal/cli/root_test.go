package cli

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"
)

func TestAliases(t *testing.T) {
	for want, spellings := range map[string]string{
		"deploy":                     "d, dep",
		"list":                       "ls, l",
		"inspect":                    "i, is, insp",
		"app-change list":            "ac l, app-changes ls, appchange list, appchanges list",
		"app-change garbage-collect": "ac gc",
		"app-group deploy":           "ag d, appgroup dep",
		"config-map list":            "cm l, cfg ls, config-maps list, configmap list, configmaps list",
		"service-account list":       "sa l, service-accounts ls, serviceccounts list, serviceaccount list",
		"tools inspect":              "t i",
		"tools list-labels":          "t ls-labels",
	} {
		for spelling := range strings.SplitSeq(spellings, ", ") {
			cmd, _, err := (&program{name: pluginName}).root().Find(strings.Fields(spelling))
			if err != nil || title(cmd) != want {
				t.Errorf("%q is %q (%v), want %q", spelling, title(cmd), err, want)
			}
		}
	}
}

// Merging a command's flags with the global ones panics if two share a letter.
func TestEveryCommandHasHelpWithAnExample(t *testing.T) {
	for _, cmd := range leaves((&program{name: pluginName}).root()) {
		streams, _, out, _ := genericiooptions.NewTestIOStreams()
		args := append([]string{"/bin/kubectl-kapp", "help"}, strings.Fields(title(cmd))...)
		if status := Run(t.Context(), args, streams); status != StatusOK || !hasExample(cmd, out.String()) {
			t.Errorf("help for %s gave status %d and:\n%s", title(cmd), status, out)
		}
	}
}

func hasExample(cmd *cobra.Command, help string) bool {
	_, examples, _ := strings.Cut(help, "Examples:\n")
	return strings.Contains(examples, " "+pluginName+" "+strings.Fields(title(cmd))[0])
}

// No cluster is configured, so each value has to be refused before one is needed.
func TestBadValuesAreNamed(t *testing.T) {
	t.Setenv("KAPP_KUBECONFIG", filepath.Join(t.TempDir(), "absent"))
	t.Setenv("KAPP_KUBECONFIG_YAML", "")
	t.Setenv("KAPP_MAX_DELETES", "")
	const deploy = "deploy -a app -f app.yaml "
	for line, want := range map[string]string{
		deploy + "--apply-concurrency 0":                                "--apply-concurrency",
		deploy + "--wait-concurrency -1":                                "--wait-concurrency",
		deploy + "--existing-non-labeled-resources-check-concurrency 0": "check-concurrency",
		deploy + "--wait-timeout 5":                                     "--wait-timeout",
		deploy + "--apply-timeout -5s":                                  "--apply-timeout",
		deploy + "--app-changes-max-to-keep -1":                         "--app-changes-max-to-keep",
		deploy + "--apply-default-update-strategy replace":              "fallback-on-replace, always-replace, skip",
		deploy + "--validate=loose":                                     "warn, strict, none",
		deploy + "--foreign-fields=drop":                                "keep, revert",
		deploy + "--prune=never":                                        "last, first",
		deploy + "--max-deletes some":                                   "--max-deletes",
		deploy + "--labels team":                                        "--labels",
		deploy + "--labels team=a/b":                                    "--labels",
		deploy + "--labels a=1,a=2":                                     "--labels",
		deploy + "--map-ns a":                                           "--map-ns",
		deploy + "--map-ns a=":                                          "--map-ns",
		deploy + "--into-ns Shop":                                       "--into-ns",
		deploy + "--preflight Nonsense":                                 "Nonsense",
		deploy + "--filter {":                                           "--filter",
		deploy + "--diff-filter {":                                      "--diff-filter",
		deploy + "--filter-labels a===b":                                "--filter-labels",
		deploy + "--ownership-override-allowed-apps old":                "needs --dangerous-override",
		deploy + "--kube-api-qps fast":                                  "--kube-api-qps",
		deploy + "--kube-api-qps NaN":                                   "--kube-api-qps",
		"list --filter-age 5m":                                          "filter-age",
		"list --filter-labels team":                                     "--filter-labels",
		"app-change list -a app --after yesterday":                      "--after",
		"app-change gc -a app --max -1":                                 "--max",
		"tools list-labels --accessor names":                            "--accessor",
		"version --profile disk":                                        "--profile",
	} {
		streams, _, _, errOut := genericiooptions.NewTestIOStreams()
		status := Run(t.Context(), append([]string{"kapp"}, strings.Fields(line)...), streams)
		if status != StatusFailed || !strings.Contains(errOut.String(), want) {
			t.Errorf("%s: status %d, and no %q in: %s", line, status, want, errOut)
		}
	}
}

func TestValidateTakesKubectlsValues(t *testing.T) {
	for given, want := range map[string]string{"true": "strict", "false": "none", "ignore": "none", "warn": "warn"} {
		flag := deployCommand(&program{}).Flag("validate")
		if err := flag.Value.Set(given); err != nil || flag.Value.String() != want {
			t.Errorf("--validate=%s is %s (%v), want %s", given, flag.Value, err, want)
		}
	}
}
