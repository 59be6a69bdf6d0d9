package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
)

func testCommand(p *program) *cobra.Command {
	flags := newChangeFlags()
	flags.opts.Commit.Logs = true
	cmd := p.command(&cobra.Command{
		Use:   "test",
		Short: "Run an app's test hooks",
		Long: `Run the test hooks that the app's last deploy stored, in order and without asking.
It stops at one that fails, shows its logs, and exits 1.`,
		Example: "kapp test -a web -n prod",
	}, flags.action(func(ctx context.Context, s *session, client *kube.Client, opts deploy.Options) error {
		return deploy.Test(ctx, client, flags.ui(s), opts)
	}))
	fs := cmd.Flags()
	flags.addApp(fs)
	decorateByDefault(cmd)
	flags.add(fs, "Apply", waitTimeFlags)
	flags.add(fs, "Discovery", discoveryFlags)
	return cmd
}
