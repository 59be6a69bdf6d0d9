package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/inspect"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
)

// appFlags name an app.
type appFlags struct {
	name, namespace string
}

func (f *appFlags) add(fs *pflag.FlagSet) {
	fs.StringVarP(&f.name, "app", "a", "", "Name of the app, or label:SELECTOR for objects without a record (required)")
	f.addNamespace(fs)
}

func (f *appFlags) addNamespace(fs *pflag.FlagSet) {
	fs.StringVar(&f.namespace, "app-namespace", "", "Namespace of the app's record, if that is not -n")
}

func (f *appFlags) validate() error {
	if f.name == "" {
		return errors.New("Expected app name to be non-empty; give it with --app (-a)")
	}
	return nil
}

func (f *appFlags) ref(c cluster) app.Ref {
	return app.Ref{
		Name:      f.name,
		Namespace: cmp.Or(f.namespace, c.namespace),
		Suffixed:  strings.EqualFold(os.Getenv("KAPP_FQ_CONFIGMAP_NAMES"), "true"),
	}
}

// connect checks that an app is named, and connects to its cluster.
func (f *appFlags) connect(ctx context.Context, s *session, opts kube.Options) (cluster, error) {
	if err := f.validate(); err != nil {
		return cluster{}, err
	}
	return s.connect(ctx, opts)
}

// open reads the record of an app that has to exist.
func (f *appFlags) open(ctx context.Context, s *session) (*app.App, error) {
	c, err := f.connect(ctx, s, kube.Options{})
	if err != nil {
		return nil, err
	}
	return inspect.Open(ctx, c.Client, f.ref(c))
}

// changes returns the app and the log of its deploys, newest first.
func (f *appFlags) changes(ctx context.Context, s *session) (*app.App, []app.Change, error) {
	a, err := f.open(ctx, s)
	if err != nil {
		return nil, nil, err
	}
	changes, err := a.History().Changes(ctx)
	return a, changes, err
}

// find returns those of the app's objects that q asks for, and warns if some may be missing.
func (f *appFlags) find(ctx context.Context, s *session, opts kube.Options, q inspect.Query) (*inspect.Contents, error) {
	c, err := f.connect(ctx, s, opts)
	if err != nil {
		return nil, err
	}
	q.App, q.Namespace = f.ref(c), c.namespace
	contents, err := inspect.Find(ctx, c.Client, q)
	if err != nil {
		return nil, err
	}
	if len(contents.Unlisted) > 0 {
		s.console.Warn("objects may be missing, since these kinds could not be listed everywhere: " + strings.Join(report.Names(contents.Unlisted), ", "))
	}
	return contents, nil
}
