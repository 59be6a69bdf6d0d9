//go:build unix

package e2e

import (
	"io"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"k8s.io/apimachinery/pkg/util/rand"
)

// Command is a run that has not started yet.
type Command struct {
	env       *Env
	program   string
	args      []string
	variables []string
	stdin     io.Reader
	terminal  *pty.Winsize
}

// Command prepares a run of kubectl-kapp.
func (e *Env) Command(args ...string) *Command {
	return &Command{env: e, program: "kubectl-kapp", args: args}
}

// Run runs kubectl-kapp to its end, whatever its exit code.
func (e *Env) Run(args ...string) Result {
	e.T.Helper()
	return e.Command(args...).Run()
}

// Kapp runs kubectl-kapp, which must succeed.
func (e *Env) Kapp(args ...string) Result {
	e.T.Helper()
	return e.Run(args...).Exits(0)
}

// Deploy prepares "deploy -a app -y" of a manifest. Further flags follow, and so win: "-a", "other" or "--yes=false".
func (e *Env) Deploy(manifest string, flags ...string) *Command {
	e.T.Helper()
	file := e.File(rand.String(5)+"/app.yaml", manifest)
	return e.Command(append([]string{"deploy", "-a", "app", "-y", "-f", file}, flags...)...)
}

// Named runs "kapp", "kubectl" or a program on PATH instead, still as the Env's user.
func (c *Command) Named(program string) *Command {
	c.program = program
	return c
}

// Env adds environment variables, each as "NAME=value".
func (c *Command) Env(variables ...string) *Command {
	c.variables = append(c.variables, variables...)
	return c
}

// Stdin pipes text to the command, with "$NS" expanded.
func (c *Command) Stdin(text string) *Command {
	return c.StdinFrom(strings.NewReader(c.env.Expand(text)))
}

// StdinFrom pipes a stream to the command.
func (c *Command) StdinFrom(r io.Reader) *Command {
	c.stdin = r
	return c
}

// Terminal gives the command a pseudo-terminal of this size. All its output then counts as Stdout.
// Without this, it has no controlling terminal at all.
func (c *Command) Terminal(columns, rows uint16) *Command {
	c.terminal = &pty.Winsize{Cols: columns, Rows: rows}
	return c.Env("TERM=xterm-256color")
}

// Run runs the command to its end, whatever its exit code.
func (c *Command) Run() Result {
	c.env.T.Helper()
	p := c.Start()
	if c.terminal == nil && p.input != nil {
		c.env.Must(p.input.Close())
	}
	return p.Wait()
}

// Start starts the command. It is killed if it outlives the test.
func (c *Command) Start() *Process {
	e := c.env
	e.T.Helper()
	cmd := exec.CommandContext(e.T.Context(), programPath(e.T, c.program))
	for _, arg := range c.args {
		cmd.Args = append(cmd.Args, e.Expand(arg))
	}
	cmd.Dir, cmd.Env, cmd.Stdin = e.Dir, slices.Concat(e.variables, c.variables), c.stdin
	p := &Process{env: e, cmd: cmd, done: make(chan struct{})}
	drained := make(chan struct{})

	if c.terminal != nil {
		// Standard output is the controlling terminal, since standard input may be a pipe.
		terminal, err := pty.StartWithAttrs(cmd, c.terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 1})
		e.Must(err)
		e.T.Cleanup(func() { _ = terminal.Close() })
		p.input = terminal
		go func() {
			defer close(drained)
			_, _ = io.Copy(stream{p, &p.stdout}, terminal) // A terminal ends with an error.
		}()
	} else {
		close(drained)
		cmd.Stdout, cmd.Stderr = stream{p, &p.stdout}, stream{p, &p.stderr}
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		if c.stdin == nil {
			var err error
			p.input, err = cmd.StdinPipe()
			e.Must(err)
		}
		e.Must(cmd.Start())
	}
	go func() {
		defer close(p.done)
		_ = cmd.Wait() // The Result carries the exit status.
		<-drained
	}()
	e.T.Cleanup(func() { <-p.done })
	return p
}

// programPath returns the suite's copy of a program. Any other name is left to be found on PATH.
func programPath(t testing.TB, program string) string {
	t.Helper()
	switch program {
	case "kapp", "kubectl-kapp":
		if suite.buildErr != nil {
			t.Fatal(suite.buildErr)
		}
		return Path(program)
	case "kubectl":
		return Path(program)
	}
	return program
}
