package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func someCommandHas(flag string) bool {
	return slices.ContainsFunc(leaves((&program{name: pluginName}).root()), func(cmd *cobra.Command) bool { return cmd.Flag(flag) != nil })
}

func TestSuggestedFlagsExist(t *testing.T) {
	for theirs, ours := range ourFlags {
		if name, _, _ := strings.Cut(ours, "="); !someCommandHas(name) {
			t.Errorf("%s leads to --%s, which no command has", theirs, name)
		}
	}
}
