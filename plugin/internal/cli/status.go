package cli

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/inspect"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/project"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/view"
)

// watchInterval is the least time between two readings of --watch.
const watchInterval = 2 * time.Second

func statusCommand(p *program) *cobra.Command {
	flags := newChangeFlags()
	var apps *appsFlags
	var watch bool
	cmd := p.command(&cobra.Command{
		Use:   "status",
		Short: "Say whether an app is healthy, and why not",
		Long: `Say whether an app is healthy by the rules of a deploy, without any file: each unready object
with its root cause, who holds the lock and what that run awaits, the last revision, and the drift.
The exit status is 0 if every app is healthy, 3 if one is not, and 1 for an error.`,
		Example: `
			# Find out why an app is stuck
			kapp status -a shop
			# Keep an eye on every app of the cluster
			kapp status -A --watch`,
	}, flags.orProject(flags.action(func(ctx context.Context, s *session, client *kube.Client, opts deploy.Options) error {
		return s.reportStatus(ctx, watch, func(ctx context.Context) (statusReading, error) { return readStatus(ctx, client, apps, opts) })
	}), func(ctx context.Context, s *session) error {
		p, err := s.openProject(ctx, flags, s.ownKeys)
		if err != nil {
			return err
		}
		return s.reportStatus(ctx, watch, func(ctx context.Context) (statusReading, error) { return readProjectStatus(ctx, p, flags.app.name) })
	}))
	fs := cmd.Flags()
	apps = flags.addApps(fs)
	fs.BoolVarP(&watch, "watch", "w", false, "Keep the status up to date until Ctrl-C")
	fs.BoolVar(&flags.opts.Commit.Logs, "logs", true, "Show the end of a failing container's log")
	fs.BoolVar(&flags.opts.Plan.WaitCustomResources, "wait-custom-resources", false, "Judge custom resources by their status conditions, even if the last deploy did not")
	flags.parseLater(func(s *session) error {
		if watch && s.output.json {
			return errors.New("--json prints nothing until the end, so it cannot be used with --watch")
		}
		return nil
	})
	decorateByDefault(cmd)
	flags.add(fs, "Project", projectFileFlags)
	flags.add(fs, "Discovery", discoveryFlags)
	return cmd
}

// statusReading is the status of several apps under a title, or without one that of a single app on each of its clusters.
type statusReading struct {
	title    string
	statuses []deploy.Status
	warnings []string
}

func readStatus(ctx context.Context, client *kube.Client, apps *appsFlags, opts deploy.Options) (statusReading, error) {
	if !apps.single() {
		all, where, err := apps.list(ctx, client, opts.App)
		return statusReading{title: "Status of the apps " + where, statuses: deploy.Statuses(ctx, client, all, opts.ForAll, false)}, err
	}
	a, err := inspect.Open(ctx, client, opts.App)
	if err != nil {
		return statusReading{}, err
	}
	statuses := deploy.Statuses(ctx, client, []*app.App{a}, opts.ForAll, true)
	return statusReading{statuses: statuses}, statuses[0].Err
}

func readProjectStatus(ctx context.Context, p *project.Project, only string) (reading statusReading, _ error) {
	deployed, err := project.Open(ctx, p, only)
	if err != nil {
		return reading, err
	}
	if only == "" {
		reading.title = "Status of the apps of " + p.String()
	}
	for _, d := range deployed {
		for _, status := range deploy.Statuses(ctx, d.Client, d.Records, d.OptionsOf, only != "") {
			status.Cluster = d.Name
			reading.statuses = append(reading.statuses, status)
		}
		reading.warnings = append(reading.warnings, project.DroppedWarnings(d.Name, d.Dropped)...)
	}
	return reading, nil
}

func (r statusReading) print(c *view.Console, now time.Time) error {
	for _, warning := range r.warnings {
		c.Warn(warning)
	}
	if r.title != "" {
		return view.PrintStatuses(c, r.title, r.statuses, now)
	}
	for _, status := range r.statuses {
		if err := view.PrintStatus(c, status, now); err != nil {
			return err
		}
	}
	return nil
}

// reportStatus prints one reading, or with watch the latest, and gives the exit status of the last.
func (s *session) reportStatus(ctx context.Context, watch bool, read func(context.Context) (statusReading, error)) error {
	reading, err := read(ctx)
	if err != nil {
		return err
	}
	if watch {
		reading, err = s.watchStatus(ctx, reading, read)
	} else {
		err = reading.print(s.console, time.Now())
	}
	if err != nil {
		return err
	}
	var errs []error
	for _, status := range reading.statuses {
		if status.Err != nil {
			errs = append(errs, naming(status.App, status.Err))
		} else if status.Health != deploy.Healthy {
			s.verdict = exitWith(StatusChanges, "with an app that is not healthy")
		}
	}
	return engine.Join(errs)
}

// watchStatus goes on through errors, as when the cluster is out of reach for a moment. It returns the last reading.
func (s *session) watchStatus(ctx context.Context, reading statusReading, read func(context.Context) (statusReading, error)) (statusReading, error) {
	ctx, stop := s.console.WhileRead(ctx)
	defer stop()
	watch := view.NewWatch(s.console)
	defer watch.End()
	var failure error
	pause := watchInterval
	for {
		err := watch.Show(func(c *view.Console, now time.Time) error {
			if failure != nil {
				c.Warn("The status cannot be read: " + failure.Error())
				return nil
			}
			return reading.print(c, now)
		})
		if err != nil || parallel.Sleep(ctx, pause) != nil {
			return reading, cmp.Or(err, failure)
		}
		started := time.Now()
		next, err := read(ctx)
		if ctx.Err() != nil {
			return reading, failure
		}
		reading, failure = next, err
		// A large cluster is read less often.
		pause = max(watchInterval, 4*time.Since(started))
	}
}
