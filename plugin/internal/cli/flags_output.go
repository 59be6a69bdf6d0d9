package cli

import (
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/view"
)

const (
	ttyFlag  = "tty"
	ttyUsage = "Print titles, headers and messages even when stdout is no terminal"

	progressAuto  = "auto"
	progressQuiet = "quiet"
)

// outputFlags are the global flags that shape output and prompts.
type outputFlags struct {
	yes, json, color, warnings, debug bool
	columns                           []string
	progress                          string
}

func (f *outputFlags) add(flags *pflag.FlagSet) {
	section(flags, "Output", func(fs *pflag.FlagSet) {
		fs.BoolVarP(&f.yes, "yes", "y", false, "Go on without asking")
		fs.BoolVar(&f.json, "json", false, "Print one JSON document at the end, errors included")
		fs.Bool(ttyFlag, false, ttyUsage)
		fs.BoolVar(&f.color, "color", true, "Use colour on a terminal")
		choiceVar(fs, &f.progress, "progress", "How to show changes being applied; auto draws them live on a terminal, and quiet prints only counts, warnings and the outcome",
			progressAuto, "plain", progressQuiet)
		fs.StringSliceVar(&f.columns, "column", nil, "Show only these columns of a table, hidden ones included, named by their JSON keys")
		fs.BoolVar(&f.warnings, "warnings", true, "Show the warnings that the API server attaches to writes")
		fs.BoolVar(&f.debug, "debug", false, "Print a line for each API request, without its body")
	})
}

// decorateByDefault makes --tty true for one command.
func decorateByDefault(cmd *cobra.Command) { cmd.Flags().Bool(ttyFlag, true, ttyUsage) }

func (f *outputFlags) options(cmd *cobra.Command, streams genericiooptions.IOStreams) view.Options {
	terminal := printers.IsTerminal(streams.Out)
	width, _ := terminalSize(streams.Out)
	return view.Options{
		Out: streams.Out, Err: streams.ErrOut,
		JSON:      f.json,
		Decorated: terminal || cmd.Flag(ttyFlag).Value.String() == "true",
		Color:     f.color && wantsColor(streams),
		Quiet:     f.progress == progressQuiet,
		Width:     width,
		Window:    f.window(cmd.Context(), streams.Out),
		Columns:   f.columns, Approved: f.yes, ServerWarnings: f.warnings,
	}
}

// window returns nil unless out is a terminal that can be drawn on, and the flags allow that.
func (f *outputFlags) window(ctx context.Context, out io.Writer) *view.Window {
	columns, rows := terminalSize(out)
	if columns <= 0 || rows <= 0 || f.json || f.progress != progressAuto || !drawable(os.Getenv("TERM")) {
		return nil
	}
	return &view.Window{Size: func() (int, int) { return terminalSize(out) }, Interrupted: ctx.Done()}
}

// terminalSize returns zeros for what is no terminal.
func terminalSize(out io.Writer) (columns, rows int) {
	if file, isFile := out.(*os.File); isFile {
		if columns, rows, err := term.GetSize(int(file.Fd())); err == nil {
			return columns, rows
		}
	}
	return 0, 0
}

// drawable reports whether a kind of terminal moves its cursor on request. Of Windows' consoles, which name no kind, Windows Terminal does.
func drawable(kind string) bool {
	return kind != "dumb" && (kind != "" || os.Getenv("WT_SESSION") != "")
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
