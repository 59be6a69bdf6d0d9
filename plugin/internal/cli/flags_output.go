package cli

import (
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/view"
)

const (
	ttyFlag  = "tty"
	ttyUsage = "Print titles, headers and messages even when stdout is no terminal"
)

// outputFlags are the global flags that shape output and prompts.
type outputFlags struct {
	yes, json, color, warnings, debug bool
	columns                           []string
}

func (f *outputFlags) add(flags *pflag.FlagSet) {
	section(flags, "Output", func(fs *pflag.FlagSet) {
		fs.BoolVarP(&f.yes, "yes", "y", false, "Go on without asking")
		fs.BoolVar(&f.json, "json", false, "Print one JSON document at the end, errors included")
		fs.Bool(ttyFlag, false, ttyUsage)
		fs.BoolVar(&f.color, "color", true, "Use colour on a terminal")
		fs.StringSliceVar(&f.columns, "column", nil, "Show only these columns of a table, hidden ones included, named by their JSON keys")
		fs.BoolVar(&f.warnings, "warnings", true, "Show the warnings that the API server attaches to writes")
		fs.BoolVar(&f.debug, "debug", false, "Print a line for each API request, without its body")
	})
}

// decorateByDefault makes --tty true for one command.
func decorateByDefault(cmd *cobra.Command) { cmd.Flags().Bool(ttyFlag, true, ttyUsage) }

func (f *outputFlags) options(cmd *cobra.Command, streams genericiooptions.IOStreams) view.Options {
	terminal := printers.IsTerminal(streams.Out)
	return view.Options{
		Out: streams.Out, Err: streams.ErrOut,
		JSON:      f.json,
		Decorated: terminal || cmd.Flag(ttyFlag).Value.String() == "true",
		Color:     f.color && wantsColor(streams),
		Columns:   f.columns, Approved: f.yes, ServerWarnings: f.warnings,
	}
}

func wantsColor(streams genericiooptions.IOStreams) bool {
	switch os.Getenv("FORCE_COLOR") {
	case "0":
		return false
	case "1", "2", "3":
		return true
	}
	return printers.AllowsColorOutput(streams.Out)
}
