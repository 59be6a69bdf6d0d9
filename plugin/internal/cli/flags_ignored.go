package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// warnOfIgnoredFlags names the flags that others leave without effect. kapp accepts most of these, so its scripts may have them.
func (s *session) warnOfIgnoredFlags() {
	fs := s.cmd.Flags()
	is := func(name, value string) bool {
		return fs.Lookup(name) != nil && fs.Lookup(name).Value.String() == value
	}
	isSet := func(name string) bool { return fs.Changed(name) && !is(name, fs.Lookup(name).DefValue) }
	var filters []string
	fs.Visit(func(flag *pflag.Flag) {
		if strings.HasPrefix(flag.Name, "filter-") {
			filters = append(filters, flag.Name)
		}
		// An unset shell variable would otherwise widen a delete in silence.
		if slices.Contains(strings.Split(flag.Name, "-"), "filter") && !isSet(flag.Name) {
			s.console.Warn(fmt.Sprintf("--%s is empty, so it filters nothing out", flag.Name))
		}
	})
	warn := func(ignored bool, text string, names ...string) {
		for _, name := range names {
			if ignored && isSet(name) {
				s.console.Warn("--" + name + " " + text)
			}
		}
	}
	warn(isSet("filter"), "has no effect, since --filter replaces it", filters...)
	warn(s.connection.inlineConfig() != "", "has no effect with --kubeconfig-yaml or $KAPP_KUBECONFIG_YAML", "kubeconfig", "kubeconfig-context")
	warn(is("diff-run", "false"), "has no effect without --diff-run", "diff-exit-status")
	warn(isSet("output"), "has no effect with --output", "diff-changes", "diff-changes-yaml", "diff-summary", "diff-line-numbers", "diff-mask")
	warn(is("logs", "false"), "shows nothing with --logs=false", "logs-all")
	warn(is("progress", progressQuiet), "shows nothing with --progress=quiet", "logs-all")
	warn(is("raw", "false"), "has no effect without --raw", "managed-fields")
	warn(is("profile", "none"), "has no effect without --profile", "profile-output")
}
