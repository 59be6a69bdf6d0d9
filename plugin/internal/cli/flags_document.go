package cli

import (
	"errors"

	"github.com/spf13/pflag"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/view"
)

// documentFlags are -o, which prints a plan as one document and nothing else.
type documentFlags struct {
	format string
	review *view.Review
}

func (d *documentFlags) add(fs *pflag.FlagSet, f *changeFlags) {
	outputVar(fs, &d.format, "", "json", "markdown")
	fs.Lookup("output").Usage = "Print only a document, for a policy check or a pull request: json, markdown"
	f.parseLater(func(s *session) error {
		// A document gets posted for others to read.
		f.format.Mask = f.format.Mask || d.format != ""
		return s.leaveStdoutTo(d.format)
	})
}

// ui returns the view that keeps a plan for print, or without -o the one that shows it at once.
func (d *documentFlags) ui(s *session, f *changeFlags) report.UI {
	if d.format == "" {
		return f.ui(s)
	}
	d.review = view.NewReview(s.console, f.format)
	return d.review
}

func (d *documentFlags) print(ref app.Ref) error {
	if d.format == "" {
		return nil
	}
	return d.review.Print(d.format, ref)
}

// leaveStdoutTo keeps stdout for one document, if a format is given, even on a terminal.
func (s *session) leaveStdoutTo(format string) error {
	if format == "" {
		return nil
	}
	if s.output.json {
		return errors.New("--output and --json each take the whole of stdout; give one of them")
	}
	s.decorate(false)
	return nil
}
