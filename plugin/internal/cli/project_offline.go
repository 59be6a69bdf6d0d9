package cli

import (
	"cmp"
	"context"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/lint"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/project"
)

// readOffline reads a project's apps without a cluster. only is -a.
func (f *offlineFlags) readOffline(ctx context.Context, s *session, flags projectFlags, only string) (*project.Offline, error) {
	environment, err := s.readEnvironment(ctx, flags, only)
	if err != nil {
		return nil, err
	}
	apps, options := environment.Apps, make([]lint.Options, len(environment.Apps))
	for i, spec := range apps {
		own, err := s.flagsOf(spec, only, nil)
		if err != nil {
			return nil, err
		}
		in := own.opts.Input
		apps[i].Namespace = cmp.Or(spec.Namespace, s.offlineNamespace())
		release := f.install(spec.Name, cmp.Or(in.IntoNamespace, apps[i].Namespace), in.SkipCRDs)
		options[i] = lint.Options{Files: own.opts.Files, Chart: own.opts.Chart, Release: release, HookMode: in.HookMode, Namespace: release.Namespace}
	}
	return project.ReadOffline(ctx, apps, options), nil
}
