package cli

import (
	"github.com/spf13/pflag"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
)

// The groups of flags that say how a plan is compared and shown.

var diffFlags = []flagGroup{previewFlag, diffStatusFlag, displayFlags, maskFlag, compareFlags, webFlag}

func previewFlag(fs *pflag.FlagSet, f *changeFlags) {
	fs.BoolVar(&f.opts.Review.Preview, "diff-run", false, "Show the plan and stop, changing nothing")
}

func diffStatusFlag(fs *pflag.FlagSet, f *changeFlags) {
	fs.BoolVar(&f.diffExitStatus, "diff-exit-status", false, "With --diff-run, exit 2 if nothing is pending and 3 if something is")
}

func displayFlags(fs *pflag.FlagSet, f *changeFlags) {
	format := &f.format
	fs.BoolVarP(&format.Diffs, "diff-changes", "c", format.Diffs, "Show a text diff of each change")
	fs.BoolVar(&format.YAML, "diff-changes-yaml", false, "Show the objects to be written, as YAML")
	fs.BoolVar(&format.Summary, "diff-summary", format.Summary, "Show the table of changes")
	fs.IntVar(&format.Context, "diff-context", format.Context, "Unchanged lines to show around a change; negative shows all")
	fs.BoolVar(&format.LineNumbers, "diff-line-numbers", format.LineNumbers, "Number the lines of text diffs")
}

// leadWithRisk is displayFlags for the commands that kapp does not have, whose output is for people wherever it goes.
func leadWithRisk(fs *pflag.FlagSet, f *changeFlags) {
	f.format.ByRisk, f.format.Diffs = true, true
	displayFlags(fs, f)
}

func maskFlag(fs *pflag.FlagSet, f *changeFlags) {
	fs.BoolVar(&f.format.Mask, "diff-mask", f.format.Mask, "Hide secret values in text diffs")
}

func compareFlags(fs *pflag.FlagSet, f *changeFlags) {
	againstLast := fs.Bool("diff-against-last-applied", true,
		"Use what was last deployed to tell your changes from the cluster's; false compares with the live object alone")
	filter := fs.String("diff-filter", "", `Only the changes that match this JSON, such as {"ops":["add"]}`)
	fs.Bool("diff-anchored", false, "Accepted for kapp's scripts; diffs of large objects are always fast")
	f.parseLater(func(*session) (err error) {
		f.opts.Input.Settings.AgainstLive = !*againstLast
		f.opts.Plan.ChangeFilter, err = prepare.NewChangeFilter(*filter)
		return err
	})
}

func webFlag(fs *pflag.FlagSet, f *changeFlags) {
	fs.BoolVar(&f.web, "diff-ui-alpha", false, "Serve the plan's order as a web page on a local port, and apply nothing")
}
