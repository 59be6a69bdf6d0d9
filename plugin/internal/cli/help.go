package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mitchellh/go-wordwrap"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const (
	// sectionAnnotation names the heading under which help lists a flag.
	sectionAnnotation = "section"
	helpWidth         = 100
	helpAllFlag       = "help-all"
	// fewFlags is the most that --help lists without choosing among them.
	fewFlags = 12
)

// mainFlags are those that --help lists for a command that has many.
var mainFlags = []string{
	"app", "file", "file2", "kustomize", "group", "directory", "release", "to", "out", "output", "strict", "deleting",
	"chart", "chart-version", "values", "set",
	"diff-run", "diff-changes", "changes", "exit-status",
	"rollback-on-failure", "wait", "wait-timeout",
	"tree", "status", "raw", "all",
	"message", "interrupt", "from", "revision", "notes", "watch", "all-namespaces",
	"project", "environment",
}

// addHelp gives every command --help and --help-all.
func addHelp(root *cobra.Command) {
	// Cobra shows help when --help is true, so both flags set one variable.
	var asked bool
	section(root.PersistentFlags(), "Help", func(fs *pflag.FlagSet) {
		fs.BoolVarP(&asked, "help", "h", false, "Show a command's examples and main flags")
		fs.BoolVar(&asked, helpAllFlag, false, "Show a command's examples and all its flags")
	})
	root.SetHelpFunc(func(cmd *cobra.Command, _ []string) {
		// In "help deploy --help-all" the flag is for the command that is named.
		if named, _, err := root.Find(cmd.Flags().Args()); cmd.Name() == "help" && err == nil {
			cmd = named
		}
		cmd.Print(helpText(cmd, root.PersistentFlags().Changed(helpAllFlag)))
	})
}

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
	return sections(cmd.Flags(), func(flag *pflag.Flag) bool { return isOwn(cmd, flag) })
}

func isOwn(cmd *cobra.Command, flag *pflag.Flag) bool {
	return cmd.Root().PersistentFlags().Lookup(flag.Name) != flag
}

// ownFlagsText lists a command's flags. Unless it has few or all are asked for, those are its main ones and a pointer to the rest.
func ownFlagsText(cmd *cobra.Command, all bool) string {
	count := 0
	main := sections(cmd.Flags(), func(flag *pflag.Flag) bool {
		if !isOwn(cmd, flag) {
			return false
		}
		count++
		return slices.Contains(mainFlags, flag.Name)
	})
	if all || count <= fewFlags {
		return flagsText(ownSections(cmd)) + "\n"
	}
	return flagsText(main) + fmt.Sprintf("\nUse \"%s --%s\" for all its %d flags.\n", cmd.CommandPath(), helpAllFlag, count)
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

// examplesText drops the blank lines between examples, and continues a long one on the next line as a shell would.
func examplesText(examples string) string {
	const indent, continued = "  ", " \\\n      "
	var text strings.Builder
	for line := range strings.SplitSeq(examples, "\n") {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		lineBreak := continued
		if strings.HasPrefix(line, "#") {
			lineBreak = "\n" + indent + "# "
		}
		text.WriteString(indent + strings.ReplaceAll(wordwrap.WrapString(line, uint(helpWidth-len(lineBreak))), "\n", lineBreak) + "\n")
	}
	return text.String()
}

// descriptionText keeps a description's own line breaks, unless a line is too long.
func descriptionText(cmd *cobra.Command) string {
	paragraphs := strings.Split(cmp.Or(cmd.Long, cmd.Short), "\n\n")
	for i, paragraph := range paragraphs {
		if wordwrap.WrapString(paragraph, helpWidth) != paragraph {
			paragraphs[i] = wordwrap.WrapString(strings.ReplaceAll(paragraph, "\n", " "), helpWidth)
		}
	}
	return strings.Join(paragraphs, "\n\n")
}

// helpText is what --help prints, or with all --help-all.
func helpText(cmd *cobra.Command, all bool) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n\nUsage:\n  %s\n", descriptionText(cmd), usageLine(cmd))
	if len(cmd.Aliases) > 0 {
		fmt.Fprintf(&text, "\nAliases: %s\n", cmd.NameAndAliases())
	}
	if cmd.Example != "" {
		fmt.Fprintf(&text, "\nExamples:\n%s", examplesText(cmd.Example))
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
	text.WriteString(ownFlagsText(cmd, all))
	fmt.Fprintf(&text, "Use \"%s options\" for the flags of every command, such as -n, --yes and --json.\n",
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
