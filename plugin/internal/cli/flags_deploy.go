package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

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
	fs.BoolVar(&f.opts.Gather.CreateNamespace, "create-namespace", false, "Create the namespace of -n if it is missing; it does not join the app")
	fs.BoolVar(&in.Settings.DefaultScoping, "default-label-scoping-rules", true, "Add the app's label to the selectors of new workloads and Services; off with --chart")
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

var deployHookFlags = []flagGroup{hookChoiceFlags, skipHooksFlag, postHooksFlag}

func hookChoiceFlags(fs *pflag.FlagSet, f *changeFlags) {
	in := &f.opts.Input
	hookModeVar(fs, &in.HookMode)
	fs.BoolVar(&in.RerunHooks, "rerun-hooks", false, "Run the hooks even if nothing changes")
	f.parseLater(func(*session) error {
		if in.RerunHooks && in.SkipHooks {
			return errors.New("--rerun-hooks and --skip-hooks exclude each other")
		}
		return nil
	})
}

func skipHooksFlag(fs *pflag.FlagSet, f *changeFlags) {
	fs.BoolVar(&f.opts.Input.SkipHooks, "skip-hooks", false, "Run no hook this time")
}

func postHooksFlag(fs *pflag.FlagSet, f *changeFlags) {
	var when string
	choiceVar(fs, &when, "post-hooks", "Whether post- hooks start once the objects are ready, or once they are written", "ready", "written")
	f.parseLater(func(*session) error {
		f.opts.Plan.EarlyPostHooks = when == "written"
		return nil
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
