package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/shared/version"
)

func versionCommand(p *program) *cobra.Command {
	return p.command(&cobra.Command{
		Use:     "version",
		Short:   "Print the version, and the kapp release whose interface it offers",
		Example: "kapp version",
	}, printVersion)
}

func printVersion(_ context.Context, s *session) error {
	own := "kubectl-kapp version " + version.String() + "\n"
	if s.name == kappName {
		// Scripts take the third word for kapp's version.
		s.console.Block("kapp version " + config.KappVersion + "\n" + own)
	} else {
		s.console.Block(own + "Offers the interface of kapp " + config.KappVersion + "\n")
	}
	return nil
}
