package cli

import (
	"os"

	"github.com/spf13/pflag"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/view"
)

// diffFlags say how a plan is made and shown.
type diffFlags struct {
	format                            view.PlanFormat
	run, exitStatus, againstLast, web bool
	filter                            string
}

func (f *diffFlags) add(flags *pflag.FlagSet) {
	section(flags, "Diff", func(fs *pflag.FlagSet) { f.define(fs, "diff-") })
}

func (f *diffFlags) define(fs *pflag.FlagSet, prefix string) {
	fs.BoolVar(&f.run, prefix+"run", false, "Show the plan and stop, changing nothing")
	fs.BoolVar(&f.exitStatus, prefix+"exit-status", false, "With --diff-run, exit 2 if nothing is pending and 3 if something is")
	fs.BoolVarP(&f.format.Diffs, prefix+"changes", "c", false, "Show a text diff of each change")
	fs.BoolVar(&f.format.YAML, prefix+"changes-yaml", false, "Show the objects to be written, as YAML")
	fs.BoolVar(&f.format.Summary, prefix+"summary", true, "Show the table of changes")
	fs.IntVar(&f.format.Context, prefix+"context", 2, "Unchanged lines to show around a change; negative shows all")
	fs.BoolVar(&f.format.LineNumbers, prefix+"line-numbers", true, "Number the lines of text diffs")
	fs.BoolVar(&f.format.Mask, prefix+"mask", true, "Hide secret values in text diffs")
	fs.BoolVar(&f.againstLast, prefix+"against-last-applied", true,
		"Use what was last deployed to tell your changes from the cluster's; false compares with the live object alone")
	fs.StringVar(&f.filter, prefix+"filter", "", `Only the changes that match this JSON, such as {"ops":["add"]}`)
	fs.Bool(prefix+"anchored", false, "Accepted for kapp's scripts; diffs of large objects are always fast")
	fs.BoolVar(&f.web, prefix+"ui-alpha", false, "Serve the plan's order as a web page on a local port, and apply nothing")
	f.format.Reasons = os.Getenv("KAPP_DEBUG_RESOURCE_WITH_HISTORY") == "true"
}
