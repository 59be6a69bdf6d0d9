//go:build unix

package e2e

import (
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
)

// Process is a running command.
type Process struct {
	env   *Env
	cmd   *exec.Cmd
	input io.WriteCloser // nil if the test piped something else in
	done  chan struct{}

	mu                   sync.Mutex
	stdout, stderr, both strings.Builder
}

// stream collects one of a process's outputs.
type stream struct {
	process *Process
	text    *strings.Builder
}

func (s stream) Write(data []byte) (int, error) {
	s.process.mu.Lock()
	defer s.process.mu.Unlock()
	s.process.both.Write(data)
	return s.text.Write(data)
}

// Output returns all that the process has printed so far.
func (p *Process) Output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.both.String()
}

// Running reports whether the process has yet to exit.
func (p *Process) Running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// Await waits until the process has printed the text.
func (p *Process) Await(text string) *Process {
	p.env.T.Helper()
	printed := func() bool { return strings.Contains(p.Output(), p.env.Expand(text)) }
	if !eventually(func() bool { return !p.Running() || printed() }) || !printed() {
		p.env.T.Fatalf("%s did not print %q:\n%s", p.cmd, text, p.Output())
	}
	return p
}

// Answer waits for a prompt, and types a line at the terminal or standard input.
func (p *Process) Answer(prompt, line string) *Process {
	p.env.T.Helper()
	return p.Await(prompt).Type(line + "\n")
}

// Resize changes the size of the process's terminal.
func (p *Process) Resize(columns, rows uint16) *Process {
	p.env.T.Helper()
	p.env.Must(pty.Setsize(p.input.(*os.File), &pty.Winsize{Cols: columns, Rows: rows}))
	return p
}

// Type sends keys to the terminal or standard input.
func (p *Process) Type(keys string) *Process {
	p.env.T.Helper()
	_, err := io.WriteString(p.input, keys)
	p.env.Must(err)
	return p
}

// Signal sends a signal, unless the process has exited. Any goroutine may call it.
func (p *Process) Signal(signal os.Signal) *Process {
	_ = p.cmd.Process.Signal(signal) // Wait tells how it ended.
	return p
}

// Wait waits for the process to exit. A panic or a data race in it fails the test.
func (p *Process) Wait() Result {
	p.env.T.Helper()
	select {
	case <-p.done:
	case <-time.After(waitTimeout):
		<-p.Signal(syscall.SIGQUIT).done // Go prints its goroutines.
		p.env.T.Fatalf("%s did not exit:\n%s", p.cmd, p.Output())
	}
	state := p.cmd.ProcessState
	result := Result{env: p.env, command: p.cmd.String(), Stdout: p.stdout.String(), Stderr: p.stderr.String(), Output: p.Output(), Code: state.ExitCode(), State: state}
	return result.require(!crashed(result.Output), "it crashed")
}

func crashed(output string) bool {
	return strings.Contains(output, "WARNING: DATA RACE") || strings.Contains(output, " [running]:")
}

// Result is a finished run. Its checks end the test, showing the output, if they do not hold.
type Result struct {
	Stdout, Stderr string
	Output         string // both, about as they were interleaved
	Code           int    // -1 if a signal ended it
	State          *os.ProcessState

	env     *Env
	command string
}

func (r Result) require(holds bool, format string, args ...any) Result {
	r.env.T.Helper()
	if !holds {
		r.env.T.Logf("%s\nexit code %d, after printing:\n%s", r.command, r.Code, r.Output)
		r.env.T.Fatalf(format, args...)
	}
	return r
}

// Exits checks the exit code.
func (r Result) Exits(code int) Result {
	r.env.T.Helper()
	return r.require(r.Code == code, "exit code is %d, want %d", r.Code, code)
}

// Contains checks that each text is in Stdout or Stderr.
func (r Result) Contains(texts ...string) Result {
	r.env.T.Helper()
	for _, text := range texts {
		r.require(r.has(text), "output lacks %q", text)
	}
	return r
}

// Lacks checks that none of the texts is in Stdout or Stderr.
func (r Result) Lacks(texts ...string) Result {
	r.env.T.Helper()
	for _, text := range texts {
		r.require(!r.has(text), "output contains %q", text)
	}
	return r
}

// Matches checks that Stdout or Stderr matches a regular expression, in which ^ and $ match at each line.
func (r Result) Matches(pattern string) Result {
	r.env.T.Helper()
	expression := regexp.MustCompile("(?m)" + r.env.Expand(pattern))
	return r.require(expression.MatchString(r.Stdout) || expression.MatchString(r.Stderr), "output does not match %q", pattern)
}

// InOrder checks that the texts are in Stdout, one after another.
func (r Result) InOrder(texts ...string) Result {
	r.env.T.Helper()
	rest := r.Stdout
	for i, text := range texts {
		var found bool
		_, rest, found = strings.Cut(rest, r.env.Expand(text))
		r.require(found, "standard output lacks %q after %q", text, texts[:i])
	}
	return r
}

func (r Result) has(text string) bool {
	text = r.env.Expand(text)
	return strings.Contains(r.Stdout, text) || strings.Contains(r.Stderr, text)
}
