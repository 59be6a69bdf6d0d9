package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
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
	var flags appFlags
	var after, before time.Time
	cmd := p.command(&cobra.Command{
		Use:     "list",
		Aliases: []string{"l", "ls"},
		Short:   "List an app's deploys, newest first",
		Example: "kapp app-change list -a shop --after 2024-03-01",
	}, func(ctx context.Context, s *session) error {
		_, changes, err := flags.changes(ctx, s)
		if err != nil {
			return err
		}
		changes = slices.DeleteFunc(changes, func(change app.Change) bool {
			return !after.IsZero() && !change.StartedAt.After(after) || !before.IsZero() && !change.StartedAt.Before(before)
		})
		return s.console.Table(view.AppChangesTable("App changes", changes))
	})
	fs := cmd.Flags()
	flags.add(fs)
	timeVar(fs, &after, "after", "Only deploys that started after this time (RFC 3339) or day (YYYY-MM-DD)")
	timeVar(fs, &before, "before", "Only deploys that started before this time (RFC 3339) or day (YYYY-MM-DD)")
	return cmd
}

func changeCollectCommand(p *program) *cobra.Command {
	var flags appFlags
	var limit int
	cmd := p.command(&cobra.Command{
		Use:     "garbage-collect",
		Aliases: []string{"gc"},
		Short:   "Delete the oldest entries of an app's log",
		Example: "kapp app-change gc -a shop --max 10",
	}, func(ctx context.Context, s *session) error {
		a, changes, err := flags.changes(ctx, s)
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
	flags.add(cmd.Flags())
	countVar(cmd.Flags(), &limit, "max", defaultKeptChanges, 0, "App changes to keep")
	return cmd
}
