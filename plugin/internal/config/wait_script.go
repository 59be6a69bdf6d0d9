package config

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"carvel.dev/ytt/pkg/orderedmap"
	"carvel.dev/ytt/pkg/template"
	"carvel.dev/ytt/pkg/template/core"
	"github.com/k14s/starlark-go/resolve"
	"github.com/k14s/starlark-go/starlark"
	"github.com/k14s/starlark-go/syntax"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const (
	waitFile     = "resource.star"
	waitFunction = "is_done"
	startTime    = "startTime"
	currentTime  = "currentTime"
)

// WaitScript is a wait rule's Starlark function. It is safe for concurrent use.
type WaitScript struct {
	script
	config *Config
}

func (c *Config) compileWaitScript(text string, at object.Position) (*WaitScript, error) {
	s := &WaitScript{config: c, script: script{file: waitFile, text: text, position: at}}
	return s, s.build(func() error {
		instructions := template.NewInstructionSet()
		s.template = template.NewCompiledTemplate(waitFile, template.NewCodeFromBytes([]byte(text), instructions), instructions, template.NewNodes(), nil)
		globals, err := s.compile([]string{startTime, currentTime}, func(*syntax.File) {})
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(globals, func(b *resolve.Binding) bool { return b.First.Name == waitFunction }) {
			return errors.New("does not define " + waitFunction + "(resource)")
		}
		return nil
	})
}

// UsesTime reports whether the answer can change while the object does not.
func (s *WaitScript) UsesTime() bool { return strings.Contains(s.text, currentTime) }

// Run asks the script about a live object, for which the wait began at started.
func (s *WaitScript) Run(o *object.Object, started, now time.Time) (WaitResult, error) {
	content := maps.Clone(o.Content)
	times := map[string]time.Time{startTime: started, currentTime: now}
	for name, moment := range times {
		if _, own := content[name]; !own && strings.Contains(s.text, name) {
			content[name] = moment.Unix()
		}
	}
	resource := toStruct(content)
	g := newGuard(s.newThread(resource))
	predeclared := g.builtins()
	for name, moment := range times {
		predeclared[name] = starlark.MakeInt64(moment.Unix())
	}

	var result WaitResult
	err := g.run(func() error {
		globals, err := s.program.Init(g.thread, predeclared)
		if err != nil {
			return err
		}
		answer, err := starlark.Call(g.thread, globals[waitFunction], starlark.Tuple{resource}, nil)
		if err != nil {
			return err
		}
		if g.fullSize(answer, 0); g.stopped != nil {
			return g.stopped
		}
		result, err = readAnswer(answer)
		return err
	})
	if err != nil {
		return WaitResult{}, s.config.scriptError(&s.script, err, o)
	}
	return result, nil
}

func readAnswer(answer starlark.Value) (result WaitResult, err error) {
	value, err := core.NewStarlarkValue(answer).AsGoValue()
	if value == nil {
		return result, err
	}
	fields, isMap := value.(*orderedmap.Map)
	if !isMap {
		return result, safeError(waitFunction + " must return a dict, but returned a value of type " + answer.Type())
	}
	flags := map[string]*bool{"done": &result.Done, "successful": &result.Successful, "unblockchanges": &result.UnblockChanges}
	err = fields.IterateErr(func(key, value any) error {
		name, _ := key.(string)
		valid := true
		switch flag := flags[strings.ToLower(name)]; {
		case value == nil:
		case flag != nil:
			*flag, valid = value.(bool)
		case strings.EqualFold(name, "message"):
			result.Message, valid = value.(string)
		}
		if !valid {
			return safeError(waitFunction + " returned the wrong type for " + name + "; message is a string and the others are booleans")
		}
		return nil
	})
	return result, err
}
