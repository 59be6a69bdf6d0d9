package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/view"
)

// nodesTimeout bounds the lookup behind the opening line, which all other output follows.
const nodesTimeout = 5 * time.Second

// session is what a running command has at hand.
type session struct {
	*program
	cmd     *cobra.Command
	args    []string
	console *view.Console

	// stdinTaken is set when manifests come from stdin, so that prompts need the terminal.
	stdinTaken bool
	// verdict, if set, replaces "Succeeded" and status 0.
	verdict *verdict
	// silent leaves out "Succeeded", after output that a shell will run.
	silent bool
}

func (p *program) newSession(cmd *cobra.Command, args []string) *session {
	s := &session{program: p, cmd: cmd, args: args}
	opts := p.output.options(cmd, p.streams)
	opts.Answers = s.answers
	s.console = view.New(opts)
	s.warnOfIgnoredFlags()
	return s
}

// decorate turns titles, headers and messages on or off, for a command that asks no question. Nothing may have been printed yet.
func (s *session) decorate(on bool) {
	if s.output.json {
		return
	}
	opts := s.output.options(s.cmd, s.streams)
	opts.Decorated = on
	_ = s.console.Close()
	s.console = view.New(opts)
}

// refuseFlags fails if any of some flags was given. The reason follows the flag's name.
func (s *session) refuseFlags(reason string, names ...string) error {
	if i := slices.IndexFunc(names, s.cmd.Flags().Changed); i >= 0 {
		return fmt.Errorf("--%s %s", names[i], reason)
	}
	return nil
}

// refuseFlagsBut is refuseFlags for all the command's own flags, less some.
func (s *session) refuseFlagsBut(reason string, allowed []string) error {
	var others []string
	s.cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if !slices.Contains(allowed, flag.Name) {
			others = append(others, flag.Name)
		}
	})
	return s.refuseFlags(reason, others...)
}

func (s *session) answers() (io.Reader, error) {
	if !s.stdinTaken {
		return s.streams.In, nil
	}
	device := "/dev/tty"
	if runtime.GOOS == "windows" {
		device = "CONIN$"
	}
	terminal, err := os.Open(device)
	if err != nil {
		return nil, fmt.Errorf("%w (stdin holds the manifests and there is no terminal to ask on; add --yes or --diff-run)", io.EOF)
	}
	return terminal, nil
}

// conclude prints the last line and returns the exit status.
func (s *session) conclude(err error) int {
	switch {
	case err != nil:
		s.console.FailWith(err)
		return StatusFailed
	case s.verdict != nil:
		s.console.Fail(s.verdict.message)
		return s.verdict.status
	case !s.silent:
		s.console.Say("Succeeded")
	}
	return StatusOK
}

// cluster is a connection, and the namespace that -n, the environment or the kubeconfig chose.
type cluster struct {
	*kube.Client
	namespace string
}

// connect prepares a client and prints the opening line, without waiting for the server.
// opts holds what the command's own flags say.
func (s *session) connect(ctx context.Context, opts kube.Options) (cluster, error) {
	c, err := s.connection.open(s.reporting(opts))
	if err != nil {
		return cluster{}, err
	}
	if s.console.ShowsLines() {
		s.console.Target(func() string { return describeTarget(ctx, c.Client) })
	}
	return c, nil
}

// reporting adds to a client's options where its warnings, retries and requests are printed.
func (s *session) reporting(opts kube.Options) kube.Options {
	opts.OnWarning = s.console.ServerWarning
	opts.OnRetry = func(what string, err error) { s.console.Note(fmt.Sprintf("%s: %v; trying again", what, err)) }
	if s.output.debug {
		opts.Debug = s.console.Debug
	}
	return opts
}

func describeTarget(ctx context.Context, c *kube.Client) string {
	ctx, cancel := context.WithTimeout(ctx, nodesTimeout)
	defer cancel()
	line := fmt.Sprintf("Target cluster '%s'", c.Host())
	switch oldest, others, err := c.Nodes(ctx); {
	case err != nil || oldest == "":
		return line
	case others == 0:
		return fmt.Sprintf("%s (nodes: %s)", line, oldest)
	default:
		return fmt.Sprintf("%s (nodes: %s, %d+)", line, oldest, others)
	}
}
