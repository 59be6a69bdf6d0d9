//go:build unix

package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

// script is the state of one running script.
type script struct {
	*testscript.TestScript
	own, current *Env // current differs while restricted
}

type scriptKey struct{}

// Scripts returns the parameters that run the scripts in dir. The package's comment lists their commands.
func Scripts(dir string) testscript.Params {
	type command = func(s *script, negated bool, args []string)
	program := func(name string) command {
		return func(s *script, negated bool, args []string) {
			if code := s.run(name, args); (code != 0) != negated {
				s.Fatalf("unexpected exit code %d", code)
			}
		}
	}
	plain := func(minimum int, do func(*script, []string)) command {
		return func(s *script, negated bool, args []string) {
			if negated || len(args) < minimum {
				s.Fatalf("this command takes no ! and at least %d arguments", minimum)
			}
			do(s, args)
		}
	}
	params := testscript.Params{Dir: dir, Setup: setUpScript, RequireUniqueNames: true, Cmds: map[string]func(*testscript.TestScript, bool, []string){}}
	for name, do := range map[string]command{
		"kapp":          program("kapp"),
		"kubectl-kapp":  program("kubectl-kapp"),
		"kubectl":       program("kubectl"),
		"eventually":    (*script).eventually,
		"exits":         plain(2, (*script).exits),
		"writes":        plain(0, (*script).writes),
		"install":       plain(1, (*script).install),
		"mark":          plain(0, func(s *script, _ []string) { s.current.Mark() }),
		"requests":      plain(0, func(s *script, _ []string) { s.print(s.current.Requests().Strings()) }),
		"restrict":      plain(0, func(s *script, args []string) { s.become(s.own.Restricted(s.rules(args))) }),
		"grant-cluster": plain(2, func(s *script, args []string) { s.current.Grant("", s.rules(args)) }),
		"unrestrict":    plain(0, func(s *script, _ []string) { s.become(s.own) }),
		"finish":        plain(1, func(s *script, args []string) { s.own.FinishJob(args[0], !slices.Contains(args[1:], "failure")) }),
	} {
		params.Cmds[name] = func(ts *testscript.TestScript, negated bool, args []string) {
			s := ts.Value(scriptKey{}).(*script)
			s.TestScript = ts
			do(s, negated, args)
		}
	}
	return params
}

func setUpScript(env *testscript.Env) error {
	e := Another(env.T().(testing.TB))
	env.Vars = append(env.Vars, e.variables...)
	env.Values[scriptKey{}] = &script{own: e, current: e}
	return filepath.WalkDir(env.WorkDir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return os.WriteFile(path, []byte(e.Expand(string(content))), 0o600)
	})
}

// run runs a program and returns its exit code.
func (s *script) run(program string, args []string) int {
	if program == "kubectl" && (len(args) == 0 || args[0] != "kapp") {
		defer s.Setenv("KUBECONFIG", s.Getenv("KUBECONFIG"))
		s.Setenv("KUBECONFIG", s.own.adminKubeconfig)
	}
	err := s.Exec(programPath(s.own.T, program), args...)
	if stderr := s.ReadFile("stderr"); crashed(stderr) {
		s.Fatalf("%s crashed", program)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	s.Check(err)
	return 0
}

func (s *script) install(programs []string) {
	for _, program := range programs {
		s.Setenv("PATH", filepath.Dir(Installed(s.own.T, testcluster.Program(program)))+":"+s.Getenv("PATH"))
	}
}

func (s *script) exits(args []string) {
	if code := s.run(args[1], args[2:]); strconv.Itoa(code) != args[0] {
		s.Fatalf("exit code is %d, want %s", code, args[0])
	}
}

func (s *script) eventually(negated bool, args []string) {
	var pattern string
	if len(args) > 0 && strings.HasPrefix(args[0], "-stdout=") {
		pattern, args = strings.TrimPrefix(args[0], "-stdout="), args[1:]
	}
	if len(args) == 0 {
		s.Fatalf("usage: eventually [-stdout=REGEXP] PROGRAM ARGS")
	}
	wanted := s.compile(pattern)
	if !eventually(func() bool {
		return (s.run(args[0], args[1:]) != 0) == negated && wanted.MatchString(s.ReadFile("stdout"))
	}) {
		s.Fatalf("gave up waiting")
	}
}

func (s *script) writes(args []string) {
	writes := s.current.Writes().Strings()
	s.print(writes)
	if len(args) > 1 {
		wanted := s.compile(args[1])
		writes = slices.DeleteFunc(writes, func(write string) bool { return !wanted.MatchString(write) })
	}
	if len(args) > 0 && strconv.Itoa(len(writes)) != args[0] {
		s.Fatalf("there are %d such writes, want %s", len(writes), args[0])
	}
}

func (s *script) become(e *Env) {
	s.current = e
	s.Setenv("KUBECONFIG", e.Kubeconfig)
}

func (s *script) rules(args []string) (rules []rbacv1.PolicyRule) {
	if len(args)%2 != 0 {
		s.Fatalf("want pairs of verbs and resources")
	}
	for pair := range slices.Chunk(args, 2) {
		rules = append(rules, Allow(pair[0], pair[1])...)
	}
	return rules
}

func (s *script) compile(pattern string) *regexp.Regexp {
	expression, err := regexp.Compile("(?m)" + pattern)
	s.Check(err)
	return expression
}

func (s *script) print(lines []string) {
	stdout := s.Stdout() // Asking for it clears the last command's output.
	for _, line := range lines {
		fmt.Fprintln(stdout, line)
	}
}
