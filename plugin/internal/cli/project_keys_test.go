package cli

import (
	"slices"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/projectfile"
)

func TestProjectKeys(t *testing.T) {
	keys := projectKeys()
	for _, want := range []projectfile.Key{
		{Name: "files", Flag: "file", Type: projectfile.List, Path: projectfile.PathOrURL, Appends: true},
		{Name: "chart", Flag: "chart", Path: projectfile.PathOrChart},
		{Name: "chartCaFile", Flag: "chart-ca-file", Path: projectfile.PathOrURL},
		{Name: "set", Flag: "set", Type: projectfile.TypedHelmPairs, Appends: true},
		{Name: "setFile", Flag: "set-file", Type: projectfile.HelmPairs, Path: projectfile.PathOrURL},
		{Name: "setJson", Flag: "set-json", Type: projectfile.List},
		{Name: "mapNs", Flag: "map-ns", Type: projectfile.Pairs},
		{Name: "waitTimeout", Flag: "wait-timeout"},
		{Name: "applyConcurrency", Flag: "apply-concurrency", Type: projectfile.Int},
		{Name: "validate", Flag: "validate", Type: projectfile.StringOrBool, Choices: []string{"warn", "strict", "none", "false", "ignore", "true"}},
		{Name: "diffFilter", Flag: "diff-filter"},
		{Name: "diffRun", Flag: "diff-run", Type: projectfile.Bool, CommandLine: true},
		{Name: "app", Flag: "app", CommandLine: true},
	} {
		i := slices.IndexFunc(keys, func(key projectfile.Key) bool { return key.Name == want.Name })
		if i < 0 {
			t.Errorf("there is no key %s", want.Name)
		} else if diff := gocmp.Diff(want, keys[i], cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s:\n%s", want.Name, diff)
		}
	}
}

func TestNoFlagHidesBehindAKeyOfTheApp(t *testing.T) {
	for _, key := range projectKeys() {
		if slices.Contains([]string{"name", "namespace", "needs", "enabled"}, key.Name) {
			t.Errorf("--%s needs another name in a project file", key.Flag)
		}
	}
}
