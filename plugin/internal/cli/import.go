package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
)

func importCommand(p *program) *cobra.Command {
	flags := newChangeFlags()
	var release string
	cmd := p.command(&cobra.Command{
		Use:   "import",
		Short: "Take over a Helm release as an app",
		Long: `Take over the newest deployed revision of a release that Helm 3 or 4 made. Only labels and
annotations are written: no hook runs, and no pod restarts. Helm's records are kept, but Helm no longer finds them.`,
		Example: `
			# Take over the release "web"
			kapp import -a web -n prod

			# See what that would write, under another name
			kapp import -a shop -n prod --release web --diff-run -c`,
	}, flags.action(func(ctx context.Context, s *session, client *kube.Client, opts deploy.Options) error {
		outcome, err := deploy.Import(ctx, client, flags.ui(s), opts, release)
		return flags.finish(ctx, s, err, outcome)
	}))
	fs := cmd.Flags()
	flags.addApp(fs)
	fs.StringVar(&release, "release", "", "Name of the release, if it is not the app's")
	decorateByDefault(cmd)
	flags.add(fs, "Deploy", historyFlags)
	flags.add(fs, "Diff", previewFlag, diffStatusFlag, displayFlags, maskFlag)
	flags.add(fs, "Apply", writeFlags)
	flags.add(fs, "Safety", overrideFlags)
	flags.add(fs, "Discovery", discoveryFlags)
	return cmd
}
