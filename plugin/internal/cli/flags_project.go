package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/pflag"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/project"
)

// projectFlags name a project, in place of an app and its input.
type projectFlags struct {
	path, environment string
	pruneApps         bool
	clustersAtOnce    int
}

func (f *projectFlags) given() bool { return f.path != "" }

func projectFileFlags(fs *pflag.FlagSet, f *changeFlags) {
	fs.StringVar(&f.project.path, "project", "", "Act on the apps of this project `file`, or with --app on one of them")
	fs.StringVarP(&f.project.environment, "environment", "e", "", "Environment of the project")
}

func pruneAppsFlag(fs *pflag.FlagSet, f *changeFlags) {
	fs.BoolVar(&f.project.pruneApps, "prune-apps", false, "Delete the apps that the project no longer has")
}

func clustersFlag(fs *pflag.FlagSet, f *changeFlags) {
	countVar(fs, &f.project.clustersAtOnce, "clusters-at-once", 1, 1, "Most clusters of the project to change at the same time")
}

// orProject chooses between a command's action for one app and that for a project.
func (f *changeFlags) orProject(single, ofProject action) action {
	return func(ctx context.Context, s *session) error {
		if !s.cmd.Flags().Changed("project") {
			if err := s.refuseFlags("needs --project", "environment", "prune-apps", "clusters-at-once"); err != nil {
				return err
			}
			return single(ctx, s)
		}
		if err := f.checkProjectFlags(s); err != nil {
			return err
		}
		return ofProject(ctx, s)
	}
}

// appInputFlags are those that can be meant for only one app.
var appInputFlags = []string{
	"file", "kustomize", "chart", "chart-version", "repo", "values", "set", "set-string", "set-file", "set-json", "set-literal", "prev-app", "into-ns",
}

func (f *changeFlags) checkProjectFlags(s *session) error {
	fs := s.cmd.Flags()
	switch name, _ := fs.GetString("app"); {
	case !f.project.given():
		return errors.New("Expected --project to name a file")
	case fs.Changed("app") && name == "":
		return errors.New("Expected app name to be non-empty; leave out --app (-a) for all the project's apps")
	case name == "":
		if err := s.refuseFlags("is for one app; put it in the project file, or add --app (-a)", appInputFlags...); err != nil {
			return err
		}
	case f.project.pruneApps:
		return errors.New("--prune-apps is for the whole project, and excludes --app (-a)")
	}
	for _, name := range []string{"file", "values"} {
		if paths, _ := fs.GetStringSlice(name); fs.Changed(name) && slices.Contains(paths, "-") {
			return fmt.Errorf("--%s cannot be stdin with --project, since an app may be read more than once", name)
		}
	}
	refused := s.refuseFlags("cannot be used with --project", "app-namespace", "all-namespaces", "app-metadata-file-output", "diff-ui-alpha")
	if err := cmp.Or(refused, f.parse(s)); err != nil {
		return err
	}
	if f.project.pruneApps && (f.opts.Input.Patch || f.opts.Input.Filter != nil || f.opts.Plan.ChangeFilter != nil) {
		return errors.New("--prune-apps deletes whole apps, and excludes --patch and filters")
	}
	return nil
}

func (f *changeFlags) projectOptions(s *session) project.Options {
	dropped := f.options(s, cluster{})
	dropped.Plan.WaitIgnored, dropped.PreviousApp = true, ""
	return project.Options{
		Only: f.app.name, PruneApps: f.project.pruneApps, Dropped: dropped, ClustersAtOnce: f.project.clustersAtOnce, Preview: f.opts.Review.Preview,
	}
}
