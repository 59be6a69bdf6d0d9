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
	own, err := s.flagsOfAll(environment.Apps, only, nil)
	if err != nil {
		return nil, err
	}
	apps := make([]project.OfflineApp, len(own))
	for i, spec := range environment.Apps {
		opts, in := own[i].opts, own[i].opts.Input
		spec.Namespace = cmp.Or(spec.Namespace, s.offlineNamespace())
		release := f.install(spec.Name, cmp.Or(in.IntoNamespace, spec.Namespace), in.SkipCRDs)
		apps[i] = project.OfflineApp{App: spec, Input: in, Lint: lint.Options{
			Files: opts.Files, Chart: opts.Chart, Release: release, HookMode: in.HookMode, Namespace: release.Namespace, AllowEmpty: in.AllowEmpty,
		}}
	}
	return project.ReadOffline(ctx, apps), nil
}
