package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
)

// appsFlags name one app, or those of a namespace or of the cluster.
type appsFlags struct {
	app        *appFlags
	everywhere bool
}

func (f *changeFlags) addApps(fs *pflag.FlagSet) *appsFlags {
	apps := &appsFlags{app: &f.app}
	f.app.add(fs)
	fs.Lookup("app").Usage = "Name of the app; without it, each app of the namespace gets a line"
	fs.BoolVarP(&apps.everywhere, "all-namespaces", "A", false, "Give each app of the cluster a line")
	f.parseLater(func(*session) error {
		switch {
		case apps.everywhere && (fs.Changed("app") || fs.Changed("app-namespace")):
			return errors.New("--all-namespaces (-A) is for all apps; it excludes --app (-a) and --app-namespace")
		case fs.Changed("app"):
			return f.app.validate()
		}
		return nil
	})
	return apps
}

func (f *appsFlags) single() bool { return f.app.name != "" }

// list returns the apps of the namespace that holds ref, or of all, and says which for a title.
func (f *appsFlags) list(ctx context.Context, client *kube.Client, ref app.Ref) (apps []*app.App, where string, err error) {
	namespace, where := ref.Namespace, fmt.Sprintf("in namespace '%s'", ref.Namespace)
	if f.everywhere {
		namespace, where = "", "in all namespaces"
	}
	apps, err = app.List(ctx, client, namespace, "")
	return apps, where, err
}

// naming puts an app's name before its error, for a list of several. That of a broken record has it already.
func naming(a *app.App, err error) error {
	if a.Err() != nil {
		return err
	}
	return fmt.Errorf("%s: %w", a, err)
}
