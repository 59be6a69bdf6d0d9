package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/input"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
)

// The groups of flags that say what a deploy's manifests mean.

func manifestFlags(fs *pflag.FlagSet, f *changeFlags) {
	in := &f.opts.Input
	fs.BoolVarP(&in.Patch, "patch", "p", false, "Only add and update the objects in the input, deleting nothing")
	fs.StringVar(&in.IntoNamespace, "into-ns", "", "Put every namespaced object into this namespace")
	mapping := fs.StringSlice("map-ns", nil, "Move objects between namespaces, as from=to; each namespace needs an entry")
	labels := fs.StringSlice("labels", nil, "Labels for the app's record, as key=value")
	choiceVar(fs, &in.Settings.Foreign, "foreign-fields",
		"What becomes of fields that others set; by default controllers' are kept and hand edits reverted", "", merge.Keep, merge.Revert)
	choiceVar(fs, &in.Hooks, "hooks",
		"With none, all hooks of Helm and Argo CD are ordinary objects; by default those for delete, rollback, failure or test are left out", "", input.HooksNone)
	fs.BoolVar(&in.Settings.DefaultScoping, "default-label-scoping-rules", true, "Add the app's label to the selectors of new workloads and Services")
	f.parseLater(func(*session) (err error) {
		if in.Labels, err = parseLabels("labels", *labels); err != nil {
			return err
		}
		if in.MapNamespaces, err = parsePairs("map-ns", *mapping); err != nil {
			return err
		}
		for _, target := range in.MapNamespaces {
			if err := checkNamespace("map-ns", target); err != nil {
				return err
			}
		}
		if in.IntoNamespace == "" {
			return nil
		}
		return checkNamespace("into-ns", in.IntoNamespace)
	})
}

func sequenceFlags(fs *pflag.FlagSet, f *changeFlags) {
	var prune string
	choiceVar(fs, &prune, "prune", "Whether dropped objects are deleted after the others are ready, or before", "last", "first")
	fs.BoolVar(&f.opts.Plan.WaitCustomResources, "wait-custom-resources", false, "Wait for custom resources by their status conditions")
	f.parseLater(func(*session) error {
		f.opts.Plan.PruneFirst = prune == "first"
		return nil
	})
}

func parseLabels(flag string, pairs []string) (map[string]string, error) {
	labels, err := parsePairs(flag, pairs)
	for key, value := range labels {
		if problems := slices.Concat(validation.IsQualifiedName(key), validation.IsValidLabelValue(value)); len(problems) > 0 {
			return nil, fmt.Errorf("invalid --%s %q: %s", flag, key+"="+value, problems[0])
		}
	}
	return labels, err
}

func checkNamespace(flag, name string) error {
	if problems := validation.IsDNS1123Label(name); len(problems) > 0 {
		return fmt.Errorf("invalid namespace %q in --%s: %s", name, flag, problems[0])
	}
	return nil
}
