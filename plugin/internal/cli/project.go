package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/project"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/projectfile"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// keyFilter says which of an app's keys, by their flags' names, a command goes by. A nil one takes all, and so needs the app's input.
type keyFilter func(flag string) bool

// ownKeys takes the keys for which the running command has flags.
func (s *session) ownKeys(flag string) bool { return s.cmd.Flags().Lookup(flag) != nil }

// deleteKeys leaves out those that would make a delete partial or hasty, since they were written for a deploy.
func deleteKeys(flag string) bool {
	return strings.HasSuffix(flag, "-timeout") || strings.HasSuffix(flag, "-concurrency") || strings.HasPrefix(flag, "dangerous-")
}

// readEnvironment reads the project file. only is -a.
func (s *session) readEnvironment(ctx context.Context, f projectFlags, only string) (*projectfile.Environment, error) {
	file, findings := projectfile.Read(ctx, f.path, projectKeys())
	if err := s.report(findings); err != nil {
		return nil, err
	}
	environment, findings := file.Environment(f.environment)
	if err := s.report(findings); err != nil {
		return nil, err
	}
	var names []string
	for _, a := range environment.Apps {
		names = append(names, a.Name)
	}
	if only != "" && !slices.Contains(names, only) {
		return nil, fmt.Errorf("%s has no app '%s' to deploy here; choose from %s", f.path, only, strings.Join(names, ", "))
	}
	return environment, nil
}

// openProject reads the project file, and prepares a client for each of its clusters.
func (s *session) openProject(ctx context.Context, f *changeFlags, takes keyFilter) (*project.Project, error) {
	environment, err := s.readEnvironment(ctx, f.project, f.app.name)
	if err != nil {
		return nil, err
	}
	namespace, given := *s.connection.kubectl.Namespace, s.cmd.Flags().Changed("namespace")
	usesDefault := slices.ContainsFunc(environment.Apps, func(a projectfile.App) bool { return a.Namespace == "" })
	if given && !usesDefault {
		s.console.Note("--namespace has no effect, since every app of the project names its own")
	}
	p := &project.Project{Name: environment.Project, Environment: environment.Name}
	p.Clusters, err = s.connectAll(environment.Contexts, func(context string, c cluster) ([]project.App, error) {
		if given && usesDefault && context != "" && namespace != c.namespace {
			return nil, fmt.Errorf("--namespace cannot send an environment elsewhere; an app that names no namespace goes to '%s', that of context '%s'", c.namespace, context)
		}
		return s.projectApps(environment.Apps, f, c, takes)
	})
	return p, err
}

// chooseContexts returns an environment's contexts, or the one of them that --context picks. No flag can choose another.
// Without any it returns one with no name, which stands for the current context.
func (s *session) chooseContexts(contexts []projectfile.Named) ([]projectfile.Named, error) {
	if len(contexts) == 0 {
		return []projectfile.Named{{}}, nil
	}
	if err := s.refuseFlags("cannot send an environment to another cluster than its contexts have", "server", "cluster"); err != nil {
		return nil, err
	}
	chosen := cmp.Or(*s.connection.kubectl.Context, s.connection.context)
	if chosen == "" {
		return contexts, nil
	}
	i := slices.IndexFunc(contexts, func(c projectfile.Named) bool { return c.Name == chosen })
	if i < 0 {
		return nil, fmt.Errorf("The context '%s' is not one of the environment's, and nothing was changed; leave out --context, or choose among them", chosen)
	}
	return contexts[i : i+1], nil
}

// connectAll returns a cluster for each of the chosen contexts.
func (s *session) connectAll(contexts []projectfile.Named, apps func(context string, c cluster) ([]project.App, error)) (clusters []project.Cluster, _ error) {
	contexts, err := s.chooseContexts(contexts)
	if err != nil {
		return nil, err
	}
	var errs []error
	for _, named := range contexts {
		target := project.Cluster{Context: named, Name: named.Name}
		c, err := s.connection.openContext(named.Name, s.reporting(kube.Options{}))
		if err != nil {
			errs = append(errs, target.Fail(err))
			continue
		}
		target.Client = c.Client
		if named.Name == "" {
			target.Name = cmp.Or(s.connection.contextName(), "cluster")
		}
		if target.Apps, err = apps(named.Name, c); err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(clusters, target.Overlaps); i >= 0 {
			s.console.Warn(fmt.Sprintf("The contexts '%s' and '%s' both lead to %s", clusters[i].Name, target.Name, c.Host()))
		}
		clusters = append(clusters, target)
	}
	return clusters, engine.Join(errs)
}

func (s *session) projectApps(specs []projectfile.App, command *changeFlags, c cluster, takes keyFilter) ([]project.App, error) {
	own, err := s.flagsOfAll(specs, command.app.name, takes)
	if err != nil {
		return nil, err
	}
	apply, _, _ := s.cmd.Root().Find([]string{"apply"})
	apps := make([]project.App, len(specs))
	for i, spec := range specs {
		f := own[i]
		f.opts.Review.Preview, f.format.Mask = command.opts.Review.Preview, command.format.Mask
		opts := f.options(s, cluster{c.Client, cmp.Or(spec.Namespace, c.namespace)})
		apps[i] = project.App{App: spec, Options: opts, SavedFlags: map[string][]string{}}
		// A saved plan keeps the keys that apply has flags for.
		for _, flag := range spec.Flags {
			if apply.Flags().Lookup(flag.Name) != nil {
				apps[i].SavedFlags[flag.Name] = flag.Values
			}
		}
	}
	return apps, nil
}

// flagsOfAll is flagsOf for each app.
func (s *session) flagsOfAll(specs []projectfile.App, only string, takes keyFilter) ([]*changeFlags, error) {
	all, findings := make([]*changeFlags, len(specs)), make([]check.Findings, len(specs))
	for i, spec := range specs {
		all[i], findings[i] = s.flagsOf(spec, only, takes)
	}
	return all, slices.Concat(findings...).Err()
}

// flagsOf returns what a deploy would be told of one app: its keys, and then the command line.
func (s *session) flagsOf(spec projectfile.App, only string, takes keyFilter) (*changeFlags, check.Findings) {
	invalid := func(at object.Position, err error) check.Findings {
		return check.Findings{{Code: projectfile.CodeInvalid, Severity: check.Error, Position: at, Message: fmt.Sprintf("app '%s': %v", spec.Name, err)}}
	}
	fs, f := newAppFlagSet()
	f.app.name, f.opts.Gather.CreateNamespace = spec.Name, true
	f.withoutInput = takes != nil
	for _, flag := range spec.Flags {
		if takes == nil || takes(flag.Name) {
			if err := setFlag(fs, flag.Name, flag.Values); err != nil {
				return nil, invalid(flag.Position, err)
			}
		}
	}
	if err := cmp.Or(s.copyCommandLine(fs, only == spec.Name), f.parse(s)); err != nil {
		return nil, invalid(spec.Position, err)
	}
	return f, nil
}

// copyCommandLine sets an app's flags from those of the running command. Only the app that -a has named gets appInputFlags.
func (s *session) copyCommandLine(fs *pflag.FlagSet, named bool) error {
	var errs []error
	s.cmd.Flags().VisitAll(func(given *pflag.Flag) {
		own := fs.Lookup(given.Name)
		if own == nil || given.Name == "app" || !named && slices.Contains(appInputFlags, given.Name) {
			return
		}
		// A command may have another default than deploy, as delete has for --wait-ignored.
		otherDefault := given.Value.Type() == "bool" && given.DefValue != own.DefValue
		if list, isList := given.Value.(pflag.SliceValue); isList && given.Changed {
			errs = append(errs, setFlag(fs, given.Name, list.GetSlice()))
		} else if given.Changed || otherDefault {
			errs = append(errs, fs.Set(given.Name, given.Value.String()))
		}
	})
	return errors.Join(errs...)
}

// setFlag adds to a list, whose items may hold commas, and replaces any other value.
func setFlag(fs *pflag.FlagSet, name string, values []string) error {
	flag := fs.Lookup(name)
	if flag == nil {
		return fmt.Errorf("this release has no flag --%s", name)
	}
	if list, isList := flag.Value.(pflag.SliceValue); isList {
		flag.Changed = true
		return list.Replace(append(list.GetSlice(), values...))
	}
	return fs.Set(name, strings.Join(values, ","))
}
