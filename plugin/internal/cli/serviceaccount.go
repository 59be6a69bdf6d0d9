package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/inspect"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/view"
)

func serviceAccountCommand(p *program) *cobra.Command {
	var app appFlags
	list := p.command(&cobra.Command{
		Use:     "list",
		Aliases: []string{"l", "ls"},
		Short:   "List an app's service accounts with their bindings and roles",
		Long:    `List an app's service accounts with their bindings and roles. A "?" stands for a part that is not in the app.`,
		Example: "kapp service-account list -a shop",
	}, func(ctx context.Context, s *session) error {
		found, err := app.find(ctx, s, kube.Options{}, inspect.Query{Kinds: inspect.GrantKinds()})
		if err != nil {
			return err
		}
		return s.console.Table(view.AccountsTable(inspect.Grants(found.Objects)))
	})
	app.add(list.Flags())
	return p.group(&cobra.Command{
		Use: "service-account",
		// kapp misspells one of these, and scripts may follow it.
		Aliases: []string{"sa", "service-accounts", "serviceaccount", "serviceaccounts", "serviceccounts"},
		Short:   "Show an app's service accounts",
	}, list)
}
