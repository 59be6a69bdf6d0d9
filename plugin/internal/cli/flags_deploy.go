package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/preflight"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
)

// deployFlags are the flags of a deploy, less those that name the app and its input.
type deployFlags struct {
	changeFlags
	// direct receives the flags that are options as they stand.
	direct deploy.Options

	labels, mapNamespaces []string
	formerOverrideApps    []string
	allowCheck            bool
	allowed               prepare.Allowed
	prune, maxDeletes     string
	metadata              metadataFile
}

func (f *deployFlags) add(flags *pflag.FlagSet) {
	o := &f.direct
	section(flags, "Deploy", func(fs *pflag.FlagSet) {
		fs.BoolVarP(&o.Patch, "patch", "p", false, "Only add and update the objects in the input, deleting nothing")
		fs.StringVar(&o.IntoNamespace, "into-ns", "", "Put every namespaced object into this namespace")
		fs.StringSliceVar(&f.mapNamespaces, "map-ns", nil, "Move objects between namespaces, as from=to; each namespace needs an entry")
		fs.StringSliceVar(&f.labels, "labels", nil, "Labels for the app's record, as key=value")
		choiceVar(fs, &o.Foreign, "foreign-fields",
			"What becomes of fields that others set; by default controllers' are kept and hand edits reverted", "", merge.Keep, merge.Revert)
		choiceVar(fs, &o.Hooks, "hooks",
			"With none, all hooks of Helm and Argo CD are ordinary objects; by default those for delete, rollback, failure or test are left out", "", deploy.HooksNone)
		choiceVar(fs, &f.prune, "prune", "Whether dropped objects are deleted after the others are ready, or before", "last", "first")
		fs.BoolVar(&o.WaitCustomResources, "wait-custom-resources", false, "Wait for custom resources by their status conditions")
		fs.BoolVar(&o.DefaultScoping, "default-label-scoping-rules", true, "Add the app's label to the selectors of new workloads and Services")
		fs.BoolVar(&o.Logs, "logs", true, "Follow the logs of pods annotated kapp.k14s.io/deploy-logs")
		fs.BoolVar(&o.AllLogs, "logs-all", false, "Follow the logs of all the app's pods")
		countVar(fs, &o.KeepChanges, "app-changes-max-to-keep", defaultKeptChanges, 0, "App changes to keep; 0 keeps none")
		countVar(fs, &o.KeepRevisions, "revisions-max-to-keep", deploy.DefaultKeptRevisions, 0, "Revisions to keep for rollback and drift; 0 stores none")
		fs.BoolVar(&o.RollbackOnFailure, "rollback-on-failure", false, "If the deploy fails, go back to the last successful revision, and still exit 1")
		fs.StringVar(&f.metadata.path, "app-metadata-file-output", "", "Write the app's record to this `file`, as JSON")
	})
	f.diff.add(flags)
	f.apply.addForDeploy(flags)
	section(flags, "Safety", f.defineSafety)
	f.filter.add(flags)
	addDiscoveryFlags(flags, &f.discovery)
}

func (f *deployFlags) defineSafety(fs *pflag.FlagSet) {
	o := &f.direct
	choiceVar(fs, &o.Validate, "validate", "Check writes on the server first; strict makes warnings errors, and kubectl's true, false and ignore work too",
		deploy.ValidateWarn, deploy.ValidateStrict, deploy.ValidateNone)
	validate := fs.Lookup("validate")
	validate.Value = synonyms{validate.Value, map[string]string{"true": "strict", "false": "none", "ignore": "none"}}
	fs.StringVar(&f.maxDeletes, "max-deletes", "", "Refuse a plan that deletes more than N objects, or N% of the app ($KAPP_MAX_DELETES)")
	fs.StringSliceVar(&o.Preflight, "preflight", nil, "Checks to run before asking, in place of the Config's: "+strings.Join(preflight.Names(), ", "))

	fs.BoolVar(&f.allowCheck, "allow-check", false, "Refuse objects outside -n, --into-ns, --map-ns and what the next three flags allow")
	fs.StringSliceVar(&f.allowed.Namespaces, "allow-ns", nil, "With --allow-check, allow these namespaces")
	fs.BoolVar(&f.allowed.AllNamespaces, "allow-all-ns", false, "With --allow-check and no --allow-ns, allow any namespace")
	fs.BoolVar(&f.allowed.Cluster, "allow-cluster", false, "With --allow-check, allow cluster-scoped objects")

	fs.BoolVar(&o.CheckExisting, "existing-non-labeled-resources-check", true,
		"Look up the objects that the app does not have yet, to adopt them or refuse another app's")
	countVar(fs, &o.LookupConcurrency, "existing-non-labeled-resources-check-concurrency", defaultConcurrency, 1, "Most such lookups at once")
	fs.BoolVar(&o.AllowEmpty, "dangerous-allow-empty-list-of-resources", false, "Accept an empty input, which deletes all the app's objects")
	fs.BoolVar(&o.OverrideOwnership, "dangerous-override-ownership-of-existing-resources", false, "Take over objects from any other app")
	fs.StringSliceVar(&o.OverrideApps, "dangerous-ownership-override-allowed-apps", nil, "Take over objects from these apps only")
	fs.StringSliceVar(&f.formerOverrideApps, "ownership-override-allowed-apps", nil,
		"Limit --dangerous-override-ownership-of-existing-resources to these apps")
	fs.BoolVar(&o.AllKinds, "dangerous-disable-gk-scoping", false, "Look for the app's objects in every kind, not only those in its record")
}

// start checks the flags, connects, and returns the options that they stand for, but for the input.
func (f *deployFlags) start(ctx context.Context, s *session) (c cluster, opts deploy.Options, err error) {
	if opts, err = f.options(s); err != nil {
		return c, opts, err
	}
	if c, opts.Common, err = f.changeFlags.start(ctx, s); err != nil {
		return c, opts, err
	}
	if f.allowCheck {
		opts.Allowed = f.allowedWith(c.namespace, opts)
	} else if len(f.allowed.Namespaces) > 0 {
		s.console.Warn("--allow-ns restricts nothing without --allow-check")
	}
	return c, opts, nil
}

// allowedWith adds the namespaces that other flags name to those of --allow-ns.
func (f *deployFlags) allowedWith(namespace string, opts deploy.Options) *prepare.Allowed {
	allowed := f.allowed
	if !allowed.AllNamespaces || len(allowed.Namespaces) > 0 {
		allowed.Namespaces = slices.Concat(allowed.Namespaces, []string{namespace, opts.IntoNamespace}, slices.Collect(maps.Values(opts.MapNamespaces)))
	}
	return &allowed
}

// options returns what the flags say without a kubeconfig.
func (f *deployFlags) options(s *session) (deploy.Options, error) {
	opts := f.direct
	opts.PruneFirst = f.prune == "first"
	opts.AgainstLive = !f.diff.againstLast
	opts.UpdateStrategy = f.apply.updateStrategy
	if s.cmd.Flags().Changed("preflight") {
		opts.Preflight = append([]string{}, opts.Preflight...)
		if _, err := preflight.Select(opts.Preflight, true, nil); err != nil {
			return opts, err
		}
	}
	if len(f.formerOverrideApps) > 0 {
		if !opts.OverrideOwnership {
			return opts, errors.New("--ownership-override-allowed-apps needs --dangerous-override-ownership-of-existing-resources")
		}
		opts.OverrideApps = slices.Concat(opts.OverrideApps, f.formerOverrideApps)
		opts.OverrideOwnership = false
	}

	var err error
	limit, origin := f.maxDeletes, "--max-deletes"
	if !s.cmd.Flags().Changed("max-deletes") {
		limit, origin = os.Getenv("KAPP_MAX_DELETES"), "KAPP_MAX_DELETES"
	}
	if opts.MaxDeletes, err = deploy.ParseDeleteLimit(limit); err != nil {
		return opts, fmt.Errorf("invalid %s: %w", origin, err)
	}
	if opts.Labels, err = parseLabels("labels", f.labels); err != nil {
		return opts, err
	}
	if opts.MapNamespaces, err = parsePairs("map-ns", f.mapNamespaces); err != nil {
		return opts, err
	}
	for _, target := range opts.MapNamespaces {
		if err := checkNamespace("map-ns", target); err != nil {
			return opts, err
		}
	}
	if opts.IntoNamespace != "" {
		if err := checkNamespace("into-ns", opts.IntoNamespace); err != nil {
			return opts, err
		}
	}
	return opts, f.metadata.check()
}

// conclude ends a command that changed one app.
func (f *deployFlags) conclude(ctx context.Context, s *session, outcome deploy.Outcome, err error) error {
	if err := errors.Join(err, f.metadata.write(outcome)); err != nil {
		return err
	}
	return f.finish(ctx, s, outcome)
}

func parseLabels(flag string, pairs []string) (map[string]string, error) {
	labels, err := parsePairs(flag, pairs)
	for key, value := range labels {
		if problems := slices.Concat(validation.IsQualifiedName(key), validation.IsValidLabelValue(value)); len(problems) > 0 {
			return nil, fmt.Errorf("invalid --%s %q: %s", flag, key+"="+value, problems[0])
		}
	}
	return labels, err
}

func checkNamespace(flag, name string) error {
	if problems := validation.IsDNS1123Label(name); len(problems) > 0 {
		return fmt.Errorf("invalid namespace %q in --%s: %s", name, flag, problems[0])
	}
	return nil
}
