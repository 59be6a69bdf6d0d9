//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/plugin/e2e/screen"
)

// TestTutorial types the commands of docs/tutorial.md at a terminal. Each must print the lines that
// the page shows, in that order, and succeed unless an "echo $?" after it shows another exit code.
func TestTutorial(t *testing.T) {
	e := New(t)
	page, err := os.ReadFile("../../docs/tutorial.md")
	e.Must(err)
	e.Must(os.CopyFS(filepath.Join(e.Dir, "manifests/examples"), os.DirFS("../../manifests/examples")))
	e.Must(os.Mkdir(filepath.Join(e.Dir, "bin"), 0o700))

	// The Env stands in for these lines, and for no others.
	setup := regexp.MustCompile(`\A((make plugin cluster|make cluster-stop|export (KUBECONFIG|PATH)=.*)\n)+\z`)
	var session string
	for _, block := range regexp.MustCompile("(?s)```(\\w*)\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		if block[1] == "console" {
			session += block[2]
		} else if !setup.MatchString(block[2]) {
			t.Fatalf("this block would not be run:\n%s", block[2])
		}
	}
	steps := strings.Split("\n"+strings.ReplaceAll(session, "\n$ echo $?\n", "\x00"), "\n$ ")[1:]
	if len(steps) == 0 {
		t.Fatal("the page has no commands")
	}
	for _, step := range steps {
		step, exit, _ := strings.Cut(step, "\x00")
		code, err := strconv.Atoi("0" + strings.TrimSpace(exit))
		e.Must(err)
		command, shown, _ := strings.Cut(step, "\n")
		followTutorial(e, command, shown, code)
	}
}

func followTutorial(e *Env, command, shown string, code int) {
	const columns, rows, prompt = 200, 50, "Continue? [yN]: "
	run := e.Command("-c", command).Named("sh").Terminal(columns, rows).Start()
	if strings.Contains(shown, prompt+"y") {
		run.Answer(prompt, "y")
	}
	played, err := screen.Play(run.Wait().Exits(code).Stdout, columns, rows)
	e.Must(err)

	// The namespace, the user, ages and pods' names differ from run to run.
	varying := regexp.MustCompile(e.NS + `|\b(default|admin|\d+s ago)\b|-\w+-\w{5}:`)
	lines := func(text string) []string { return strings.Split(varying.ReplaceAllString(text, "*"), "\n") }
	printed := lines(played.Above())
	for _, want := range lines(shown) {
		words := strings.Fields(want)
		if len(words) == 0 || strings.TrimSpace(want) == "..." {
			continue
		}
		i := slices.IndexFunc(printed, func(line string) bool { return slices.Equal(strings.Fields(line), words) })
		if i < 0 {
			e.T.Fatalf("%s does not print %q where the page has it:\n%s", command, want, played.Above())
		}
		printed = printed[i+1:]
	}
}
