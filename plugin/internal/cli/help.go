package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const (
	// sectionAnnotation names the heading under which help lists a flag.
	sectionAnnotation = "section"
	helpWidth         = 130
)

// section adds the flags that define makes to flags, under a heading of their own.
func section(flags *pflag.FlagSet, title string, define func(fs *pflag.FlagSet)) {
	fs := pflag.NewFlagSet(title, pflag.ContinueOnError)
	fs.SortFlags = false
	define(fs)
	fs.VisitAll(func(flag *pflag.Flag) {
		if flag.Annotations == nil {
			flag.Annotations = map[string][]string{}
		}
		flag.Annotations[sectionAnnotation] = []string{title}
		flags.AddFlag(flag)
	})
}

// sections splits flags by heading, in the order of their definition. Each set is named after its heading.
func sections(flags *pflag.FlagSet, include func(*pflag.Flag) bool) []*pflag.FlagSet {
	var sets []*pflag.FlagSet
	byTitle := map[string]*pflag.FlagSet{}
	flags.SortFlags = false
	flags.VisitAll(func(flag *pflag.Flag) {
		if !include(flag) {
			return
		}
		title := "Flags"
		if titles := flag.Annotations[sectionAnnotation]; len(titles) > 0 {
			title = titles[0] + " flags"
		}
		if byTitle[title] == nil {
			byTitle[title] = pflag.NewFlagSet(title, pflag.ContinueOnError)
			byTitle[title].SortFlags = false
			sets = append(sets, byTitle[title])
		}
		byTitle[title].AddFlag(flag)
	})
	return sets
}

// ownSections returns the flags of a command, less the global ones.
func ownSections(cmd *cobra.Command) []*pflag.FlagSet {
	global := cmd.Root().PersistentFlags()
	return sections(cmd.Flags(), func(flag *pflag.Flag) bool { return flag.Name != "help" && global.Lookup(flag.Name) != flag })
}

func globalSections(cmd *cobra.Command) []*pflag.FlagSet {
	return sections(cmd.Root().PersistentFlags(), func(*pflag.Flag) bool { return true })
}

func flagsText(sets []*pflag.FlagSet) string {
	var text strings.Builder
	for _, set := range sets {
		fmt.Fprintf(&text, "\n%s:\n%s", set.Name(), set.FlagUsagesWrapped(helpWidth))
	}
	return text.String()
}

func usageLine(cmd *cobra.Command) string {
	if cmd.HasAvailableSubCommands() {
		return cmd.CommandPath() + " COMMAND [flags]"
	}
	return cmd.CommandPath() + strings.TrimPrefix(cmd.Use, cmd.Name()) + " [flags]"
}

func helpText(cmd *cobra.Command) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n\nUsage:\n  %s\n", cmp.Or(cmd.Long, cmd.Short), usageLine(cmd))
	if len(cmd.Aliases) > 0 {
		fmt.Fprintf(&text, "\nAliases:\n  %s\n", cmd.NameAndAliases())
	}
	if cmd.Example != "" {
		fmt.Fprintf(&text, "\nExamples:\n%s\n", cmd.Example)
	}
	groups := cmd.Groups()
	if len(groups) == 0 && cmd.HasAvailableSubCommands() {
		groups = []*cobra.Group{{Title: "Commands"}}
	}
	for _, group := range groups {
		fmt.Fprintf(&text, "\n%s:\n", group.Title)
		for _, sub := range cmd.Commands() {
			if sub.GroupID == group.ID && !sub.Hidden {
				fmt.Fprintf(&text, "  %-*s  %s\n", sub.NamePadding(), sub.Name(), sub.Short)
			}
		}
	}
	text.WriteString(flagsText(ownSections(cmd)))
	fmt.Fprintf(&text, "\nUse \"%s options\" for the flags of every command, such as -n, --yes, --json and --kubeconfig.\n",
		cmd.Root().DisplayName())
	return text.String()
}

func optionsCommand(p *program) *cobra.Command {
	return p.command(&cobra.Command{
		Use:     "options",
		Short:   "List the flags that every command takes",
		Example: "kapp options",
	}, func(_ context.Context, s *session) error {
		s.silent = true
		s.console.Block("Every command takes these flags.\n" + flagsText(globalSections(s.cmd)))
		return nil
	})
}
