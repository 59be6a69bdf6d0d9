// Package cli turns a command line into options and runs the command.
//
// To add a command, write a constructor that gives program.command its help
// text and its action, add its flags, and list it in program.root. Then run
// "go generate", which writes docs/commands.md.
package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/view"
)

//go:generate go test -run IsCurrent . -update

// The two names of the program.
const (
	pluginName = "kubectl kapp"
	kappName   = "kapp"
)

// program is one run of the binary.
type program struct {
	// name is what the user typed to run it.
	name    string
	streams genericiooptions.IOStreams

	output     outputFlags
	connection connectionFlags
	profile    profileFlags

	// session is nil until the command line has been parsed.
	session *session
}

// Run executes a command line, program name included, and returns the exit status.
func Run(ctx context.Context, args []string, streams genericiooptions.IOStreams) int {
	p := &program{name: kappName, streams: streams}
	if strings.HasPrefix(filepath.Base(args[0]), "kubectl") {
		p.name = pluginName
	}
	root := p.root()
	root.SetArgs(args[1:])
	err := root.ExecuteContext(ctx)

	if p.session != nil {
		status := p.session.conclude(err)
		if err = p.session.console.Close(); err == nil {
			return status
		}
	}
	if err == nil {
		return StatusOK
	}
	// The flags were not understood, or stdout is broken: either way only stderr is left.
	console := view.New(view.Options{Out: streams.ErrOut, Err: streams.ErrOut})
	console.FailWith(err)
	_ = console.Close()
	return StatusFailed
}

func (p *program) root() *cobra.Command {
	var showVersion bool
	root := p.command(&cobra.Command{
		Use:   strings.ReplaceAll(p.name, " ", "-"),
		Short: "Deploy a set of Kubernetes manifests as one app",
		Long: `Deploy a set of Kubernetes manifests as one app: show a plan, apply it in order,
wait until it is ready, and prune what was dropped.`,
		Example: `
			# Deploy the manifests in a directory as the app "shop"
			kapp deploy -a shop -f config/

			# See what it consists of, then remove it
			kapp inspect -a shop --tree
			kapp delete -a shop`,
		Annotations:       map[string]string{cobra.CommandDisplayNameAnnotation: p.name},
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}, func(ctx context.Context, s *session) error {
		if showVersion {
			return printVersion(ctx, s)
		}
		if !p.output.json {
			s.console.Block(helpText(s.cmd, false))
		}
		return needSubcommand(ctx, s)
	})
	root.Flags().BoolVarP(&showVersion, "version", "v", false, "Print the version")
	root.SetIn(p.streams.In)
	root.SetOut(p.streams.Out)
	root.SetErr(p.streams.ErrOut)
	addHelp(root)

	global := root.PersistentFlags()
	p.output.add(global)
	p.profile.add(global)
	p.connection.add(global)

	addCommands(root, "Changing apps",
		deployCommand(p), planCommand(p), applyCommand(p), rollbackCommand(p),
		deleteCommand(p), importCommand(p), testCommand(p), renameCommand(p), appGroupCommand(p))
	addCommands(root, "Looking at apps",
		statusCommand(p), listCommand(p), inspectCommand(p), historyCommand(p), showCommand(p), diffCommand(p), driftCommand(p), logsCommand(p), labelCommand(p),
		appChangeCommand(p), configMapCommand(p), serviceAccountCommand(p))
	addCommands(root, "Checking manifests and their order",
		lintCommand(p), graphCommand(p), whyCommand(p))
	addCommands(root, "Other commands",
		toolsCommand(p), deployConfigCommand(p), versionCommand(p), completionCommand(p), optionsCommand(p))
	root.SetHelpCommandGroupID("Other commands")

	suggestOurSpelling(root)
	p.completeFlags(root)
	return root
}

func addCommands(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// action is what a command does once its flags are parsed.
type action func(ctx context.Context, s *session) error

// command makes cmd run an action in a session. Its examples say "kapp", which
// becomes the name that the user typed. Unless it sets Args it takes no arguments.
func (p *program) command(cmd *cobra.Command, run action) *cobra.Command {
	cmd.Example = strings.ReplaceAll(templates.Examples(cmd.Example), " kapp ", " "+p.name+" ")
	if cmd.Args == nil {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		p.session = p.newSession(cmd, args)
		if cmd.Args == nil && len(args) > 0 {
			return fmt.Errorf("command '%s' does not accept extra arguments '%s'", cmd.CommandPath(), strings.Join(args, " "))
		}
		return p.profile.during(func() error { return run(cmd.Context(), p.session) })
	}
	return cmd
}

// group makes cmd a command that only holds others.
func (p *program) group(cmd *cobra.Command, subcommands ...*cobra.Command) *cobra.Command {
	cmd.AddCommand(subcommands...)
	cmd.Args = cobra.ArbitraryArgs
	return p.command(cmd, needSubcommand)
}

func needSubcommand(_ context.Context, s *session) error {
	var names []string
	for _, sub := range s.cmd.Commands() {
		if sub.IsAvailableCommand() {
			names = append(names, sub.Name())
		}
	}
	return fmt.Errorf("Use one of available subcommands: %s", strings.Join(names, ", "))
}
