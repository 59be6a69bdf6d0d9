package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/input"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/planfile"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/project"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/projectfile"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/view"
)

// projectCommand is project.Deploy or project.Delete.
type projectCommand func(context.Context, *project.Project, project.UI, project.Options) (changed bool, _ error)

// changeProject returns the action that takes a project through a command. document is -o, and may be nil.
func (f *changeFlags) changeProject(takes keyFilter, document *documentFlags, run projectCommand) action {
	return func(ctx context.Context, s *session) error {
		p, err := s.openProject(ctx, f, takes)
		if err != nil {
			return err
		}
		return f.runProject(ctx, s, p, cmp.Or(document, &documentFlags{}).format, run)
	}
}

func (f *changeFlags) runProject(ctx context.Context, s *session, p *project.Project, document string, run projectCommand) error {
	ui := view.NewProject(s.console, f.planFormat(s), document)
	defer ui.Close()
	changed, err := run(ctx, p, ui, f.projectOptions(s))
	f.setVerdict(s, changed)
	return err
}

// applyProject carries out the saved plan of a project.
func (f *changeFlags) applyProject(ctx context.Context, s *session, file *planfile.Project) (err error) {
	if err := cmp.Or(s.refuseFlags("cannot be used with the plan of a project", "app-metadata-file-output"), f.parse(s)); err != nil {
		return err
	}
	if s.cmd.Flags().Changed("namespace") {
		s.console.Note("--namespace has no effect, since the plan names the namespace of every app")
	}
	var contexts []projectfile.Named
	specs := map[string][]projectfile.App{}
	for _, saved := range file.Clusters {
		if saved.Context != "" {
			contexts = append(contexts, projectfile.Named{Name: saved.Context})
		}
		for _, a := range saved.Apps {
			spec := projectfile.App{Name: a.Plan.App.Name, Namespace: a.Plan.App.Namespace}
			for name, values := range a.Flags {
				spec.Flags = append(spec.Flags, projectfile.Flag{Name: name, Values: values})
			}
			specs[saved.Context] = append(specs[saved.Context], spec)
		}
	}
	p := &project.Project{Name: file.Name, Environment: file.Environment}
	p.Clusters, err = s.connectAll(contexts, func(context string, c cluster) ([]project.App, error) {
		return s.projectApps(specs[context], f, c, s.ownKeys)
	})
	if err != nil {
		return err
	}
	return f.runProject(ctx, s, p, "", func(ctx context.Context, p *project.Project, ui project.UI, opts project.Options) (bool, error) {
		return project.Apply(ctx, p, ui, opts, file)
	})
}

// openOnEachCluster reads the record of the app that -a names, on each of the project's clusters.
func (f *changeFlags) openOnEachCluster(ctx context.Context, s *session) ([]project.Deployed, error) {
	if err := f.app.validate(); err != nil {
		return nil, err
	}
	p, err := s.openProject(ctx, f, s.ownKeys)
	if err != nil {
		return nil, err
	}
	if len(p.Clusters) > 1 {
		if err := s.refuseFlags("names a revision, which each cluster numbers by itself; choose one with --context", "to"); err != nil {
			return nil, err
		}
	}
	return project.Open(ctx, p, f.app.name)
}

// eachCluster returns the action of a command that reads one app. It goes through the project's clusters in order, until one fails.
func (f *changeFlags) eachCluster(run func(ctx context.Context, s *session, console *view.Console, c project.Cluster, a *app.App, opts deploy.Options) error) action {
	return func(ctx context.Context, s *session) error {
		clusters, err := f.openOnEachCluster(ctx, s)
		if err != nil {
			return err
		}
		for _, d := range clusters {
			a := d.Records[0]
			if err := run(ctx, s, s.console.For(d.Name, a.Name()), d.Cluster, a, d.OptionsOf(a)); err != nil {
				return d.Fail(err)
			}
		}
		return nil
	}
}

// rollBackEachCluster is like eachCluster, once it is sure that all go back to the same release.
func (f *changeFlags) rollBackEachCluster(ctx context.Context, s *session, number int, how input.Rollback) error {
	clusters, err := f.openOnEachCluster(ctx, s)
	if err != nil {
		return err
	}
	if err := project.CheckRollback(ctx, clusters); err != nil {
		return err
	}
	changed := false
	for i, d := range clusters {
		a := d.Records[0]
		ui := view.NewDeploy(s.console.For(d.Name, a.Name()), f.planFormat(s))
		outcome, err := deploy.Rollback(ctx, d.Client, ui, d.OptionsOf(a), number, how)
		if err != nil {
			if i > 0 {
				s.console.Warn(fmt.Sprintf("The clusters before '%s' are done; go on with --context for each that is left", d.Name))
			}
			return d.Fail(err)
		}
		changed = changed || outcome.HasChanges()
	}
	f.setVerdict(s, changed)
	return nil
}
