package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/chart"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/hook"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/lint"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
)

// chartFlags name a chart and its values.
type chartFlags struct {
	opts chart.Options
	crds plan.CRDs
	// needChart holds the flags that mean nothing without --chart.
	needChart pflag.FlagSet
	// all holds the command's flags.
	all *pflag.FlagSet
}

// add defines the flags under their heading, with those that only one kind of command has.
func (f *chartFlags) add(flags *pflag.FlagSet, more func(fs *pflag.FlagSet)) {
	f.all = flags
	ref, values, fs := &f.opts.Ref, &f.opts.Values, &f.needChart
	fs.StringVar(&ref.Version, "chart-version", "", "Version of the chart, or a range; by default the newest")
	fs.StringVar(&ref.Repo, "repo", "", "URL of the repository that has the chart")
	fs.StringSliceVar(&values.Files, "values", nil, "Values for the chart: a file, an http(s) URL, or - for stdin")
	fs.StringArrayVar(&values.Set, "set", nil, "Set values, as key=value,other=value")
	fs.StringArrayVar(&values.String, "set-string", nil, "Set values that stay strings, as key=value")
	fs.StringArrayVar(&values.File, "set-file", nil, "Set values to the text of files, as key=path")
	fs.StringArrayVar(&values.JSON, "set-json", nil, "Set values from JSON, as key=JSON")
	fs.StringArrayVar(&values.Literal, "set-literal", nil, "Set one value exactly as written, as key=value")
	choiceVar(fs, &f.crds, "crds", "What becomes of the chart's crds/", plan.UpgradeCRDs, plan.CreateCRDs, plan.SkipCRDs)
	fs.BoolVar(&ref.PlainHTTP, "plain-http", false, "Reach the chart's OCI registry without TLS")
	fs.StringVar(&ref.CAFile, "chart-ca-file", "", "Certificates to trust for the chart's repository or registry")
	fs.BoolVar(&ref.InsecureSkipTLSVerify, "chart-insecure-skip-tls-verify", false, "Accept any certificate of the chart's repository or registry")
	more(fs)
	section(flags, "Chart", func(section *pflag.FlagSet) {
		section.StringVar(&ref.Chart, "chart", "", "Helm chart: a folder, an archive, a URL, oci://..., REPO/NAME, or a name with --repo")
		section.AddFlagSet(fs)
	})
}

// validate checks the chart's flags, and that there is either a chart or files.
func (f *chartFlags) validate(files inputFlags) error {
	if f.opts.Given() {
		values, setFile := f.readStdin()
		file := slices.Contains(files.files, "-")
		if values && setFile || values && file || setFile && file {
			return errors.New("Only one of --file, --values and --set-file can be stdin")
		}
		return files.checkUnused()
	}
	// With --chart="$UNSET", the files must not be taken for the whole input.
	// A project's environment may clear the chart on purpose; its flags are set one by one, and so are not Parsed.
	if f.all.Parsed() && f.all.Changed("chart") {
		return errors.New("--chart is empty")
	}
	return cmp.Or(f.checkUnused(), files.validate())
}

// checkUnused refuses the flags that need a chart, for a command that has none.
func (f *chartFlags) checkUnused() (err error) {
	f.needChart.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			err = fmt.Errorf("--%s needs --chart", flag.Name)
		}
	})
	return err
}

// readStdin reports whether --values and --set-file read standard input.
func (f *chartFlags) readStdin() (values, setFile bool) {
	pairs := strings.Join(f.opts.Values.File, ",") + ","
	return slices.Contains(f.opts.Values.Files, "-"), strings.Contains(pairs, "=-,")
}

func (f *chartFlags) options(s *session) chart.Options {
	values, setFile := f.readStdin()
	s.stdinTaken = s.stdinTaken || values || setFile
	opts := f.opts
	opts.Values.Stdin = s.streams.In
	return opts
}

// hookMode returns what --hooks means, which depends on whether there is a chart.
func (f *chartFlags) hookMode(given hook.Mode) hook.Mode {
	if f.opts.Given() {
		return cmp.Or(given, hook.Helm)
	}
	return given
}

func hookModeVar(fs *pflag.FlagSet, mode *hook.Mode) {
	choiceVar(fs, mode, "hooks", "Whose hooks run beside kapp.k14s.io/hook; by default Helm's with --chart, and otherwise none", "", hook.Helm, hook.Argo, hook.None)
}

// offlineFlags name the input of a command that has no cluster.
type offlineFlags struct {
	files   inputFlags
	chart   chartFlags
	release chart.Release
	hooks   hook.Mode
}

func (f *offlineFlags) add(fs *pflag.FlagSet) {
	f.files.add(fs)
	hookModeVar(fs, &f.hooks)
	f.chart.add(fs, func(fs *pflag.FlagSet) {
		fs.StringVar(&f.release.KubeVersion, "kube-version", "", "Version of Kubernetes that the templates see")
		fs.StringSliceVar(&f.release.APIVersions, "api-versions", nil, "APIs that the templates see beside those of Kubernetes, as GROUP/VERSION or GROUP/VERSION/Kind")
	})
}

func (f *offlineFlags) given() bool {
	return f.chart.opts.Given() || len(f.files.files)+len(f.files.kustomizations) > 0
}

// options renders a chart as the install of a release, which has a name of Helm's choosing unless one is given.
func (f *offlineFlags) options(s *session, name string) (lint.Options, error) {
	release := f.install(cmp.Or(name, "release-name"), s.offlineNamespace(), f.chart.crds == plan.SkipCRDs)
	return lint.Options{
		Files: f.files.options(s), Chart: f.chart.options(s), Release: release, HookMode: f.chart.hookMode(f.hooks), Namespace: release.Namespace,
	}, f.chart.validate(f.files)
}

func (f *offlineFlags) install(name, namespace string, skipCRDs bool) chart.Release {
	release := f.release
	release.Name, release.Namespace, release.SkipCRDs = name, namespace, skipCRDs
	release.Revision, release.Install, release.Offline = 1, true, true
	return release
}
