package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
)

// completionTimeout keeps a tab from hanging on a cluster that does not answer.
const completionTimeout = 5 * time.Second

func completionCommand(p *program) *cobra.Command {
	return p.command(&cobra.Command{
		Use:   "completion bash|zsh|fish|powershell",
		Short: "Print a script that completes commands in a shell",
		Long: `Print a script that completes this program's commands, flags and app names in a shell.

The script serves the program under its own name. For "kubectl kapp", kubectl's own
completion asks an executable named kubectl_complete-kapp on your PATH.`,
		Example: `
			# Complete in the current bash session
			source <( kapp completion bash )`,
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
	}, func(_ context.Context, s *session) error {
		var script strings.Builder
		var err error
		switch root := s.cmd.Root(); s.args[0] {
		case "bash":
			err = root.GenBashCompletionV2(&script, true)
		case "zsh":
			err = root.GenZshCompletion(&script)
		case "fish":
			err = root.GenFishCompletion(&script, true)
		default:
			err = root.GenPowerShellCompletionWithDesc(&script)
		}
		s.silent = true
		s.console.Block(script.String())
		return err
	})
}

// completeFlags gives the flags of cmd and its subcommands their completions.
func (p *program) completeFlags(cmd *cobra.Command) {
	register := func(flag *pflag.Flag) {
		var complete cobra.CompletionFunc
		switch choices := flag.Annotations[choicesAnnotation]; {
		case choices != nil:
			complete = cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
		case flag.Name == "app" || flag.Name == "prev-app":
			complete = p.fromCluster(appNames)
		case strings.HasSuffix(flag.Name, "namespace") || flag.Name == "into-ns":
			complete = p.fromCluster(namespaceNames)
		case cmd == cmd.Root() && strings.HasSuffix(flag.Name, "context"):
			complete = p.contextNames
		default:
			return
		}
		// It fails only for a flag that is unknown or already has a completion.
		_ = cmd.RegisterFlagCompletionFunc(flag.Name, complete)
	}
	cmd.Flags().VisitAll(register)
	cmd.PersistentFlags().VisitAll(register)
	for _, sub := range cmd.Commands() {
		p.completeFlags(sub)
	}
}

// fromCluster completes with the names that list returns. A failure just offers nothing.
func (p *program) fromCluster(list func(context.Context, cluster) ([]string, error)) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		c, err := p.connection.open(kube.Options{})
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		if flag := cmd.Flag("app-namespace"); flag != nil && flag.Changed {
			c.namespace = flag.Value.String()
		}
		names, _ := list(ctx, c)
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

func appNames(ctx context.Context, c cluster) ([]string, error) {
	apps, err := app.List(ctx, c.Client, c.namespace, "")
	var names []string
	for _, a := range apps {
		names = append(names, a.Name())
	}
	return names, err
}

func namespaceNames(ctx context.Context, c cluster) ([]string, error) {
	listing, err := c.List(ctx, kube.Namespaces, kube.Query{MetadataOnly: true})
	if err != nil {
		return nil, err
	}
	var names []string
	for _, namespace := range listing.Objects {
		names = append(names, namespace.Name())
	}
	return names, nil
}

func (p *program) contextNames(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	loader, err := p.connection.loader()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	config, _ := loader.RawConfig()
	return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
}
