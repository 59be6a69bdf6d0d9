package cli

import (
	"time"

	"github.com/spf13/pflag"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
)

// filterFlags narrow the objects that a command considers.
type filterFlags struct {
	prepare.FilterFlags
}

func (f *filterFlags) add(flags *pflag.FlagSet) { section(flags, "Filter", f.define) }

func (f *filterFlags) define(fs *pflag.FlagSet) {
	fs.StringSliceVar(&f.Kinds, "filter-kind", nil, "Only these kinds; % or * at either end matches anything")
	fs.StringSliceVar(&f.Namespaces, "filter-ns", nil, "Only these namespaces; % or * at either end matches anything")
	fs.StringSliceVar(&f.Names, "filter-name", nil, "Only these names; % or * at either end matches anything")
	fs.StringSliceVar(&f.KindNames, "filter-kind-name", nil, "Only these objects, as Kind/name")
	fs.StringSliceVar(&f.KindNamespaces, "filter-kind-ns", nil, "Only these kinds in these namespaces, as Kind/namespace")
	fs.StringSliceVar(&f.KindNsNames, "filter-kind-ns-name", nil, "Only these objects, as Kind/namespace/name")
	fs.StringSliceVar(&f.Labels, "filter-labels", nil, "Only objects that match one of these label selectors")
	fs.StringVar(&f.Age, "filter-age", "", "Only objects that are older (5m+) or younger (5m-) than this")
	fs.StringVar(&f.JSON, "filter", "",
		`A filter in JSON that replaces the others, such as {"not":{"resource":{"kinds":["Job"]}}}`)
}

func (f *filterFlags) filter() (*prepare.Filter, error) {
	return prepare.NewFilter(f.FilterFlags, time.Now())
}

func selectFlags(fs *pflag.FlagSet, f *changeFlags) {
	var filters filterFlags
	filters.define(fs)
	f.parseLater(func(*session) (err error) {
		f.opts.Input.Filter, err = filters.filter()
		return err
	})
}

// discoveryFlags say where to look for an app's objects.
func discoveryFlags(fs *pflag.FlagSet, f *changeFlags) {
	fs.BoolVar(&f.discovery.IgnoreFailingAPIServices, "dangerous-ignore-failing-api-services", false,
		"Go on without an API that the app uses and that does not answer, and count an unavailable APIService as ready")
	scopeFlag(fs, f)
}

func scopeFlag(fs *pflag.FlagSet, f *changeFlags) {
	fs.BoolVar(&f.discovery.ScopeToFallbackNamespaces, "dangerous-scope-to-fallback-allowed-namespaces", false,
		"Look for namespaced objects only in -n and in the namespaces that the app is known to use")
}
