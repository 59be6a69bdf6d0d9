package cli

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const referencePath = "../../../docs/commands.md"

var update = flag.Bool("update", false, "write the generated files of docs/")

func TestReferenceIsCurrent(t *testing.T) {
	preface, err := os.ReadFile("testdata/reference-preface.md")
	if err != nil {
		t.Fatal(err)
	}
	checkGenerated(t, referencePath, string(preface)+reference((&program{name: pluginName}).root()))
}

// checkGenerated compares a file with what the code makes of it, after writing it under -update.
func checkGenerated(t *testing.T, path, want string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := gocmp.Diff(string(got), want); diff != "" {
		t.Errorf("%s is stale; run \"make docs\":\n%s", path, diff)
	}
}

// leaves returns the commands that do something, in the order of help.
func leaves(cmd *cobra.Command) []*cobra.Command {
	if !cmd.HasAvailableSubCommands() {
		return []*cobra.Command{cmd}
	}
	place := func(sub *cobra.Command) int {
		return slices.IndexFunc(cmd.Groups(), func(group *cobra.Group) bool { return group.ID == sub.GroupID })
	}
	var found []*cobra.Command
	for _, sub := range slices.SortedStableFunc(slices.Values(cmd.Commands()), func(a, b *cobra.Command) int { return place(a) - place(b) }) {
		found = append(found, leaves(sub)...)
	}
	return found
}

func title(cmd *cobra.Command) string { return strings.TrimPrefix(cmd.CommandPath(), pluginName+" ") }

func link(cmd *cobra.Command) string {
	return fmt.Sprintf("[`%s`](#%s)", title(cmd), strings.ReplaceAll(title(cmd), " ", "-"))
}

// reference writes every command as Markdown. A family of flags is spelt out once, and linked to after that.
func reference(root *cobra.Command) string {
	var page strings.Builder
	commands := leaves(root)
	page.WriteString("\n## Overview\n\n| Command | Does |\n|---|---|\n")
	for _, cmd := range commands {
		fmt.Fprintf(&page, "| %s | %s |\n", link(cmd), cmd.Short)
	}
	page.WriteString("\n## Flags of every command\n")
	for _, set := range globalSections(root) {
		page.WriteString(flagTable(set))
	}

	// deploy and delete have nearly every family, so they are spelt out there.
	deploy, _, _ := root.Find([]string{"deploy"})
	remove, _, _ := root.Find([]string{"delete"})
	home := map[string]*cobra.Command{}
	for _, cmd := range append([]*cobra.Command{deploy, remove}, commands...) {
		for _, set := range ownSections(cmd) {
			home[flagTable(set)] = cmp.Or(home[flagTable(set)], cmd)
		}
	}
	for _, cmd := range commands {
		fmt.Fprintf(&page, "\n## %s\n\n%s\n", title(cmd), cmp.Or(cmd.Long, cmd.Short+"."))
		fmt.Fprintf(&page, "\n```sh\n%s\n```\n", strings.TrimSpace(strings.ReplaceAll(cmd.Example, "\n  ", "\n")))
		for _, named := range []*cobra.Command{cmd.Parent(), cmd} {
			if len(named.Aliases) > 0 {
				fmt.Fprintf(&page, "\n`%s` may be written `%s`.\n", named.Name(), strings.Join(named.Aliases, "`, `"))
			}
		}
		var shared []string
		for _, set := range ownSections(cmd) {
			if table := flagTable(set); home[table] == cmd || set.Name() == "Flags" {
				page.WriteString(table)
			} else {
				shared = append(shared, fmt.Sprintf("the %s of %s", strings.ToLower(set.Name()), link(home[table])))
			}
		}
		if len(shared) > 0 {
			fmt.Fprintf(&page, "\nIt also takes %s.\n", strings.Join(shared, ", "))
		}
	}
	return page.String()
}

func flagTable(set *pflag.FlagSet) string {
	var table strings.Builder
	fmt.Fprintf(&table, "\n| %s | Default | Meaning |\n|---|---|---|\n", set.Name())
	set.VisitAll(func(f *pflag.Flag) {
		kind, usage := pflag.UnquoteUsage(f)
		name := strings.TrimSpace("--" + f.Name + " " + kind)
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		initial := "`" + f.DefValue + "`"
		if slices.Contains([]string{"", "[]", "false"}, f.DefValue) {
			initial = ""
		}
		usage = strings.NewReplacer("|", `\|`, "*", `\*`, "$", `\$`, "<", `\<`).Replace(usage)
		fmt.Fprintf(&table, "| `%s` | %s | %s |\n", name, initial, usage)
	})
	return table.String()
}
