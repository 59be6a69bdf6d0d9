package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/inspect"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/view"
)

func appChangeCommand(p *program) *cobra.Command {
	return p.group(&cobra.Command{
		Use:     "app-change",
		Aliases: []string{"ac", "app-changes", "appchange", "appchanges"},
		Short:   "List or trim the log of an app's deploys",
	}, changeListCommand(p), changeCollectCommand(p))
}

func changeListCommand(p *program) *cobra.Command {
	var app appFlags
	var after, before time.Time
	cmd := p.command(&cobra.Command{
		Use:     "list",
		Aliases: []string{"l", "ls"},
		Short:   "List an app's deploys, newest first",
		Example: "kapp app-change list -a shop --after 2024-03-01",
	}, func(ctx context.Context, s *session) error {
		_, changes, err := app.changes(ctx, s)
		if err != nil {
			return err
		}
		return s.console.Table(view.AppChangesTable("App changes", inspect.Between(changes, after, before)))
	})
	fs := cmd.Flags()
	app.add(fs)
	timeVar(fs, &after, "after", "Only deploys that started after this time (RFC 3339) or day (YYYY-MM-DD)")
	timeVar(fs, &before, "before", "Only deploys that started before this time (RFC 3339) or day (YYYY-MM-DD)")
	return cmd
}

func changeCollectCommand(p *program) *cobra.Command {
	var app appFlags
	var limit int
	cmd := p.command(&cobra.Command{
		Use:     "garbage-collect",
		Aliases: []string{"gc"},
		Short:   "Delete the oldest entries of an app's log",
		Example: "kapp app-change gc -a shop --max 10",
	}, func(ctx context.Context, s *session) error {
		a, changes, err := app.changes(ctx, s)
		if err != nil {
			return err
		}
		kept := min(limit, len(changes))
		if surplus := changes[kept:]; len(surplus) > 0 {
			if err := s.console.Table(view.AppChangesTable("App changes to delete", surplus)); err != nil {
				return err
			}
			if err := s.console.Confirm(ctx); err != nil {
				return err
			}
			if err := a.History().DeleteChanges(ctx, surplus); err != nil {
				return err
			}
		}
		s.console.Say(fmt.Sprintf("Kept %d, deleted %d app changes", kept, len(changes)-kept))
		return nil
	})
	app.add(cmd.Flags())
	countVar(cmd.Flags(), &limit, "max", defaultKeptChanges, 0, "App changes to keep")
	return cmd
}
