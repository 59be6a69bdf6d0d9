package config

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"carvel.dev/ytt/pkg/cmd/ui"
	"carvel.dev/ytt/pkg/template"
	"carvel.dev/ytt/pkg/yttlibrary"
	"github.com/k14s/starlark-go/resolve"
	"github.com/k14s/starlark-go/starlark"
	"github.com/k14s/starlark-go/syntax"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// compiling is held while ytt compiles, since it sets package variables.
var compiling sync.Mutex

var errNoFiles = errors.New("scripts cannot read files")

// script is a user's Starlark program, compiled once and with guards in it.
type script struct {
	file, text string
	position   object.Position
	template   *template.CompiledTemplate
	// lines gives the line of text behind each line of the program, or 0.
	lines   []int
	program *starlark.Program
}

// build runs the steps that compile a script, and gives their errors the line of the user's text.
func (s *script) build(steps func() error) error {
	compiling.Lock()
	defer compiling.Unlock()
	// In ytt's dialect the parser reports syntax errors by panicking.
	err := recovering(steps)
	if syntaxErr, isSyntax := errors.AsType[syntax.Error](err); isSyntax {
		return errors.New(s.at(syntaxErr.Pos) + syntaxErr.Msg)
	}
	if unresolved, isList := errors.AsType[resolve.ErrorList](err); isList {
		return errors.New(s.at(unresolved[0].Pos) + unresolved[0].Msg)
	}
	return err
}

// compile takes the program that ytt made of the text, and returns its globals. Prepare may rewrite its tree first.
func (s *script) compile(predeclared []string, prepare func(*syntax.File)) ([]*resolve.Binding, error) {
	for _, line := range s.template.Code() {
		number := 0
		if line.SourceLine != nil && line.SourceLine.Position.IsKnown() {
			number = line.SourceLine.Position.LineNum()
		}
		s.lines = append(s.lines, number)
	}
	file, err := syntax.Parse(s.file, s.template.CodeAsString(), syntax.BlockScanner)
	if err != nil {
		return nil, err
	}
	prepare(file)
	addGuards(file)
	s.program, err = starlark.FileProgram(file, func(name string) bool { return isGuard(name) || slices.Contains(predeclared, name) })
	if err != nil {
		return nil, err
	}
	thread := s.newThread(starlark.None)
	for i := range s.program.NumLoads() {
		name, position := s.program.Load(i)
		if _, err := thread.Load(thread, name); err != nil {
			return nil, fmt.Errorf("%scannot load %q: %w", s.at(position), name, err)
		}
	}
	return file.Module.(*resolve.Module).Globals, nil
}

// at returns "line N: " for a position in the program, or "" if no line of the text is behind it.
func (s *script) at(position syntax.Position) string {
	if i := int(position.Line) - 1; i >= 0 && i < len(s.lines) && s.lines[i] > 0 {
		return fmt.Sprintf("line %d: ", s.lines[i])
	}
	return ""
}

// newThread offers ytt's own modules and nothing else. What a script prints is dropped.
func (s *script) newThread(values starlark.Value) *starlark.Thread {
	modules := yttlibrary.NewAPI(s.template.TplReplaceNode, yttlibrary.NewDataModule(values, noFiles{}), nil,
		ui.NewCustomWriterTTY(false, io.Discard, io.Discard))
	return &starlark.Thread{
		Name:  s.file,
		Print: func(*starlark.Thread, string) {},
		Load: func(_ *starlark.Thread, name string) (starlark.StringDict, error) {
			module, builtIn := strings.CutPrefix(name, "@ytt:")
			if !builtIn || module == "library" {
				return nil, errNoFiles
			}
			return modules.FindModule(module)
		},
	}
}

type noFiles struct{}

func (noFiles) FilePaths(string) ([]string, error) { return nil, errNoFiles }

func (noFiles) FileData(string) ([]byte, error) { return nil, errNoFiles }

// recovering turns a panic into an error, as ytt itself does: it panics on much bad input.
func recovering(work func() error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case error:
			err = cause
		default:
			err = fmt.Errorf("%v", cause)
		}
	}()
	return work()
}

// scriptError describes a failed run. A message can quote any part of the objects in any
// form, so if they hold secrets, only phrases that are known to quote nothing are shown.
func (c *Config) scriptError(s *script, err error, objects ...*object.Object) error {
	where := s.file
	if s.position.File != "" {
		where += " (" + s.position.String() + ")"
	}
	line := ""
	if failure, isEval := errors.AsType[*starlark.EvalError](err); isEval {
		for _, frame := range failure.CallStack {
			if at := s.at(frame.Pos); at != "" && frame.Pos.Filename() == s.file {
				line = at
			}
		}
	}
	message, _, _ := strings.Cut(err.Error(), " (backtrace: ")
	secret := slices.ContainsFunc(objects, func(o *object.Object) bool { return len(c.Masked(o)) > 0 })
	if _, ours := errors.AsType[safeError](err); secret && !ours {
		message = s.safePart(message)
	}
	return fmt.Errorf("%s: %s%s", where, line, message)
}

// safeError is a failure in our own words, which quote nothing from an object.
type safeError string

func (e safeError) Error() string { return string(e) }

func (s *script) safePart(message string) string {
	if found := regexp.MustCompile(`\w+ has no (\.\w+) field or method`).FindStringSubmatch(message); found != nil && strings.Contains(s.text, found[1]) {
		return "there is no " + found[1] + " field or method"
	}
	if found := regexp.MustCompile(`on line overlay\.yml:\d+: Expected number of matched nodes to be \d+, but was \d+`).FindString(message); found != "" {
		return found
	}
	return "the script failed, and its message is not shown because the object holds secret values"
}
