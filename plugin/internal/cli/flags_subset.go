package cli

import (
	"slices"

	"github.com/spf13/pflag"
)

// The flags of a deploy, by the step that reads them. Those that are not here decide what the plan is.
var (
	// displayFlags say how a plan is shown.
	displayFlags = []string{"diff-changes", "diff-changes-yaml", "diff-summary", "diff-context", "diff-line-numbers", "diff-mask"}
	// checkFlags can refuse a plan.
	checkFlags = []string{"validate", "preflight", "max-deletes"}
	// discoveryFlags say where the app's objects are looked for.
	discoveryFlags = []string{"dangerous-ignore-failing-api-services", "dangerous-scope-to-fallback-allowed-namespaces"}
	// runFlags say how a plan is carried out and recorded.
	runFlags = []string{
		"apply-concurrency", "apply-timeout", "apply-check-interval", "apply-exit-status", "exit-early-on-apply-error",
		"wait-timeout", "wait-resource-timeout", "wait-check-interval", "wait-concurrency", "exit-early-on-wait-error",
		"logs", "logs-all", "app-changes-max-to-keep", "revisions-max-to-keep", "app-metadata-file-output",
	}
)

// addSome gives a command those of a deploy's flags that it has a use for. The others keep their defaults.
func (f *deployFlags) addSome(flags *pflag.FlagSet, wanted func(name string) bool) {
	all := pflag.NewFlagSet("", pflag.ContinueOnError)
	all.SortFlags = false
	f.add(all)
	all.VisitAll(func(flag *pflag.Flag) {
		if wanted(flag.Name) {
			flags.AddFlag(flag)
		}
	})
}

// addOnly is addSome for the flags in these lists.
func (f *deployFlags) addOnly(flags *pflag.FlagSet, lists ...[]string) {
	names := slices.Concat(lists...)
	f.addSome(flags, func(name string) bool { return slices.Contains(names, name) })
}
