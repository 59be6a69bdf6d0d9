package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/preflight"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/review"
)

// The groups of flags that can refuse a plan, or let a dangerous one through.

func checkFlags(fs *pflag.FlagSet, f *changeFlags) {
	choiceVar(fs, &f.opts.Review.Validate, "validate", "Check writes on the server first; strict makes warnings errors, and kubectl's true, false and ignore work too",
		review.ValidateWarn, review.ValidateStrict, review.ValidateNone)
	validate := fs.Lookup("validate")
	validate.Value = synonyms{validate.Value, map[string]string{"true": "strict", "false": "none", "ignore": "none"}}
	maxDeletes := fs.String("max-deletes", "", "Refuse a plan that deletes more than N objects, or N% of the app ($KAPP_MAX_DELETES)")
	checks := fs.StringSlice("preflight", nil, "Checks to run before asking, in place of the Config's: "+strings.Join(preflight.Names(), ", "))
	f.parseLater(func(*session) (err error) {
		if fs.Changed("preflight") {
			f.opts.Input.Preflight = append([]string{}, *checks...)
			if _, err := preflight.Select(*checks, true, nil); err != nil {
				return err
			}
		}
		limit, origin := *maxDeletes, "--max-deletes"
		if !fs.Changed("max-deletes") {
			limit, origin = os.Getenv("KAPP_MAX_DELETES"), "KAPP_MAX_DELETES"
		}
		if f.opts.Review.MaxDeletes, err = review.ParseDeleteLimit(limit); err != nil {
			return fmt.Errorf("invalid %s: %w", origin, err)
		}
		return nil
	})
}

func allowFlags(fs *pflag.FlagSet, f *changeFlags) {
	var allowed prepare.Allowed
	check := fs.Bool("allow-check", false, "Refuse objects outside -n, --into-ns, --map-ns and what the next three flags allow")
	fs.StringSliceVar(&allowed.Namespaces, "allow-ns", nil, "With --allow-check, allow these namespaces")
	fs.BoolVar(&allowed.AllNamespaces, "allow-all-ns", false, "With --allow-check and no --allow-ns, allow any namespace")
	fs.BoolVar(&allowed.Cluster, "allow-cluster", false, "With --allow-check, allow cluster-scoped objects")
	f.parseLater(func(s *session) error {
		if *check {
			f.opts.Review.Allowed = &allowed
		} else if len(allowed.Namespaces) > 0 {
			s.console.Warn("--allow-ns restricts nothing without --allow-check")
		}
		return nil
	})
}

func searchFlags(fs *pflag.FlagSet, f *changeFlags) {
	search := &f.opts.Gather
	fs.BoolVar(&search.CheckExisting, "existing-non-labeled-resources-check", search.CheckExisting,
		"Look up the objects that the app does not have yet, to adopt them or refuse another app's")
	countVar(fs, &search.LookupConcurrency, "existing-non-labeled-resources-check-concurrency", search.LookupConcurrency, 1, "Most such lookups at once")
	fs.BoolVar(&f.opts.Input.AllowEmpty, "dangerous-allow-empty-list-of-resources", false, "Accept an empty input, which deletes all the app's objects")
	fs.BoolVar(&search.AllKinds, "dangerous-disable-gk-scoping", false, "Look for the app's objects in every kind, not only those in its record")
}

func overrideFlags(fs *pflag.FlagSet, f *changeFlags) {
	override := &f.opts.Plan.Override
	fs.BoolVar(&override.All, "dangerous-override-ownership-of-existing-resources", false, "Take over objects from any other app, unless some are named as allowed")
	fs.StringSliceVar(&override.Apps, "dangerous-ownership-override-allowed-apps", nil, "Take over objects from these apps only")
}

// formerOverrideFlag is how earlier releases of kapp spell the second of overrideFlags.
func formerOverrideFlag(fs *pflag.FlagSet, f *changeFlags) {
	apps := fs.StringSlice("ownership-override-allowed-apps", nil, "Limit the override of ownership to these apps")
	f.parseLater(func(*session) error {
		override := &f.opts.Plan.Override
		if len(*apps) > 0 && !override.All {
			return errors.New("--ownership-override-allowed-apps needs --dangerous-override-ownership-of-existing-resources")
		}
		override.Apps = append(override.Apps, *apps...)
		return nil
	})
}
