package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// theirCommands holds, for our commands, what Helm and kubectl call them.
var theirCommands = map[string][]string{
	"deploy":  {"install", "upgrade", "create", "replace"},
	"delete":  {"uninstall", "remove", "rm"},
	"plan":    {"template"},
	"inspect": {"get", "describe"},
	"list":    {"get"},
	"show":    {"get"},
	"history": {"rollout"},
}

// ourFlags holds our spelling of Helm's and kubectl's flags. A key that starts with a command holds only for that one.
var ourFlags = map[string]string{
	"atomic":       "rollback-on-failure",
	"description":  "message",
	"dry-run":      "diff-run",
	"filename":     "file",
	"history-max":  "revisions-max-to-keep",
	"kube-context": "context",
	"no-hooks":     "skip-hooks",
	"selector":     "filter-labels",
	"skip-crds":    "crds=skip",
	"tail":         "lines",
	"timeout":      "wait-timeout",
	"version":      "chart-version",
	"deploy force": "apply-default-update-strategy=fallback-on-replace",
}

// suggestOurSpelling makes the errors for their commands and flags name ours.
func suggestOurSpelling(root *cobra.Command) {
	for _, cmd := range root.Commands() {
		cmd.SuggestFor = append(cmd.SuggestFor, theirCommands[cmd.Name()]...)
	}
	root.SetFlagErrorFunc(suggestFlag)
}

func suggestFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	ours := cmp.Or(ourFlags[cmd.Name()+" "+unknown.GetSpecifiedName()], ourFlags[unknown.GetSpecifiedName()])
	if name, _, _ := strings.Cut(ours, "="); cmd.Flag(name) == nil {
		return err
	}
	return fmt.Errorf("%w\n\nDid you mean this?\n\t--%s", err, ours)
}
