package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
)

func deployConfigCommand(p *program) *cobra.Command {
	return p.command(&cobra.Command{
		Use:     "deploy-config",
		Short:   "Print the built-in Config",
		Example: "kapp deploy-config",
	}, func(_ context.Context, s *session) error {
		s.console.Block(config.BuiltinYAML())
		return nil
	})
}
