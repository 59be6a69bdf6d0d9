package config

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"carvel.dev/ytt/pkg/yamlmeta"
	"carvel.dev/ytt/pkg/yamltemplate"
	"github.com/k14s/starlark-go/starlark"
	"github.com/k14s/starlark-go/syntax"
)

// Each program is rewritten to call a guard in every loop, every call and every
// operation that can grow a value. The guards add 8 allocations to a short rule's 310.
//
// The interpreter, ytt's fork of Starlark from 2020, has no step limit and cannot be
// cancelled: an endless loop hangs the deploy, and an endless recursion kills the process.
// Turning resolve.AllowRecursion off would refuse every while loop, and stop no long for loop.

// The limits of one run. Real rules stay far below them.
const (
	maxSteps     = 1_000_000
	maxDuration  = 30 * time.Second
	maxDepth     = 1000
	maxValueSize = 32 << 20
	maxTotalSize = 256 << 20
	itemSize     = 16
)

const (
	errTooLong  safeError = "stopped after a million steps or 30 seconds; look for an endless loop"
	errTooDeep  safeError = "stopped because calls or values nest too deeply; look for an endless recursion"
	errTooLarge safeError = "stopped because it needs more than 32 MiB for one value, or 256 MiB in all"
)

// No script can write these names, so none can replace a guard.
const (
	guardStep    = "<step>"
	guardCall    = "<call>"
	guardOperand = "<operand>"
	guardSlice   = "<slice>"
)

func isGuard(name string) bool { return strings.HasPrefix(name, "<") }

func callGuard(name string, at syntax.Position, args ...syntax.Expr) *syntax.CallExpr {
	return &syntax.CallExpr{Fn: &syntax.Ident{NamePos: at, Name: name}, Lparen: at, Rparen: at, Args: args}
}

// addGuards rewrites a part of a program in place.
func addGuards(root syntax.Node) {
	stepFirst := func(at syntax.Position, body []syntax.Stmt) []syntax.Stmt {
		return slices.Insert(body, 0, syntax.Stmt(&syntax.ExprStmt{X: callGuard(guardStep, at)}))
	}
	syntax.Walk(root, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.WhileStmt:
			// Walk does not know this statement.
			n.Body = stepFirst(n.While, n.Body)
			addGuards(n.Cond)
			for _, statement := range n.Body {
				addGuards(statement)
			}
			return false
		case *syntax.ForStmt:
			n.Body = stepFirst(n.For, n.Body)
		case *syntax.Comprehension:
			for i, clause := range slices.Backward(n.Clauses) {
				if loop, isLoop := clause.(*syntax.ForClause); isLoop {
					n.Clauses = slices.Insert(n.Clauses, i+1, syntax.Node(&syntax.IfClause{If: loop.For, Cond: callGuard(guardStep, loop.For)}))
				}
			}
		case *syntax.CallExpr:
			if name, isName := n.Fn.(*syntax.Ident); !isName || !isGuard(name.Name) {
				*n = *callGuard(guardCall, n.Lparen, slices.Insert(n.Args, 0, n.Fn)...)
			}
		case *syntax.BinaryExpr:
			if n.Op == syntax.PLUS || n.Op == syntax.STAR || n.Op == syntax.PERCENT {
				n.X = callGuard(guardOperand, n.OpPos, n.X)
			}
		case *syntax.AssignStmt:
			if n.Op == syntax.PLUS_EQ || n.Op == syntax.STAR_EQ {
				n.RHS = callGuard(guardOperand, n.OpPos, n.RHS)
			}
		case *syntax.SliceExpr:
			n.X = callGuard(guardSlice, n.Lbrack, n.X)
		}
		return true
	})
}

// guard counts the steps and the memory of one run.
type guard struct {
	thread      *starlark.Thread
	deadline    time.Time
	steps, size int
	// stopped stays set, so a script that catches it fails again at its next step.
	stopped error
}

func newGuard(thread *starlark.Thread) *guard {
	return &guard{thread: thread, deadline: time.Now().Add(maxDuration)}
}

// run calls work. If a limit was passed, it returns that error, even if the script caught it.
func (g *guard) run(work func() error) error {
	err := recovering(work)
	return cmp.Or(g.stopped, err)
}

// builtins returns the functions that addGuards makes a program call.
func (g *guard) builtins() starlark.StringDict {
	builtins := starlark.StringDict{}
	add := func(name string, fn func(starlark.Tuple, []starlark.Tuple) (starlark.Value, error)) {
		builtins[name] = starlark.NewBuiltin(name, func(_ *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
			if err := g.step(); err != nil {
				return nil, err
			}
			return fn(args, kwargs)
		})
	}
	add(guardStep, func(starlark.Tuple, []starlark.Tuple) (starlark.Value, error) { return starlark.True, nil })
	add(guardCall, func(args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
		return g.call(args[0], args[1:], kwargs)
	})
	add(guardOperand, func(args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
		return operand{Value: args[0], guard: g}, nil
	})
	add(guardSlice, func(args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
		if _, shared := args[0].(starlark.String); shared {
			return args[0], nil
		}
		return args[0], g.countMemory(ownSize(args[0]))
	})
	return builtins
}

// stopIf returns why the run has stopped, now or earlier, or nil.
func (g *guard) stopIf(exceeded bool, reason safeError) error {
	if exceeded && g.stopped == nil {
		g.stopped = reason
	}
	return g.stopped
}

func (g *guard) step() error {
	g.steps++
	if g.thread.CallStackDepth() > maxDepth {
		return g.stopIf(true, errTooDeep)
	}
	return g.stopIf(g.steps > maxSteps || time.Now().After(g.deadline), errTooLong)
}

// countMemory counts the memory of a new value.
func (g *guard) countMemory(size int) error {
	g.size += min(size, maxTotalSize)
	return g.stopIf(size > maxValueSize || g.size > maxTotalSize, errTooLarge)
}

func (g *guard) call(fn starlark.Value, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	builtin, isBuiltin := fn.(*starlark.Builtin)
	if !isBuiltin || slices.Contains([]string{"len", "hasattr", "getattr", "type", "bool", "get"}, builtin.Name()) {
		return starlark.Call(g.thread, fn, args, kwargs)
	}
	// A built-in cannot be stopped, and may expand or descend into all that it is given.
	size := g.fullSize(args, 0)
	for _, pair := range kwargs {
		size += g.fullSize(pair, 0)
	}
	if err := g.countMemory(growth(builtin, args, size)); err != nil {
		return nil, err
	}
	result, err := starlark.Call(g.thread, fn, args, kwargs)
	if err != nil {
		return nil, err
	}
	return result, g.countMemory(ownSize(result))
}

// growth returns the most that a call may allocate, for the built-ins that can repeat or keep their arguments.
func growth(builtin *starlark.Builtin, args starlark.Tuple, size int) int {
	text, _ := builtin.Receiver().(starlark.String)
	switch name := builtin.Name(); {
	case name == "extend":
		return size
	case name == "format":
		return product(strings.Count(string(text), "{"), size)
	case name == "join" && len(args) > 0:
		return product(len(text), starlark.Len(args[0]))
	case name == "replace" && len(args) > 1:
		old, _ := starlark.AsString(args[0])
		return product(strings.Count(string(text), old), ownSize(args[1]))
	}
	return 0
}

// product is a*b, cut off where any limit is passed.
func product(a, b int) int {
	if a <= 0 || b <= 0 {
		return 0
	}
	return min(a, maxTotalSize/b+1) * b
}

// ownSize is the memory of a value without that of its items.
func ownSize(value starlark.Value) int {
	switch value := value.(type) {
	case starlark.String:
		return len(value)
	case starlark.Int:
		if _, small := value.Int64(); !small {
			// Arithmetic on long numbers is slow, so a bit counts as many bytes.
			return product(value.BigInt().BitLen(), 1024)
		}
	case *starlark.List, starlark.Tuple, *starlark.Dict, *starlark.Set:
		return product(starlark.Len(value), itemSize)
	}
	return 0
}

// fullSize returns the size of a value written out in full, and stops the run if that is too large or has no end.
func (g *guard) fullSize(value any, depth int) int {
	size := itemSize
	add := func(item any) bool {
		size += g.fullSize(item, depth+1)
		return g.stopIf(size > maxValueSize, errTooLarge) == nil
	}
	if g.stopIf(depth > maxDepth, errTooDeep) != nil {
		return size
	}
	switch value := value.(type) {
	case string:
		size += len(value)
	case *yamltemplate.StarlarkFragment:
		node, _ := value.AsGoValue()
		add(node)
	case yamlmeta.Node:
		for _, item := range value.GetValues() {
			if !add(item) {
				break
			}
		}
	case starlark.IterableMapping:
		for _, pair := range value.Items() {
			if !add(pair) {
				break
			}
		}
	case starlark.Iterable:
		items := value.Iterate()
		defer items.Done()
		for item := starlark.Value(nil); items.Next(&item); {
			if !add(item) {
				break
			}
		}
	case starlark.Value:
		size += ownSize(value)
	}
	return size
}

// operand stands in for one side of +, * or %, so that the interpreter hands the operation to the guard.
type operand struct {
	starlark.Value
	guard *guard
}

// Binary implements starlark.HasBinary. An operand is on the right only in += and *=.
func (o operand) Binary(op syntax.Token, other starlark.Value, side starlark.Side) (starlark.Value, error) {
	x, y := o.Value, other
	if side == starlark.Right {
		x, y = y, x
		if list, isList := x.(*starlark.List); isList && op == syntax.PLUS {
			extend, _ := list.Attr("extend")
			_, err := o.guard.call(extend, starlark.Tuple{y}, nil)
			return list, err
		}
	}
	size := ownSize(x) + ownSize(y)
	format, isText := x.(starlark.String)
	_, xIsNumber := x.(starlark.Int)
	_, yIsNumber := y.(starlark.Int)
	switch {
	case op == syntax.PERCENT && isText:
		size = len(format) + product(strings.Count(string(format), "%(")+1, o.guard.fullSize(y, 0))
	case op == syntax.STAR && xIsNumber != yIsNumber:
		count, err := starlark.AsInt32(x)
		if err != nil {
			count, _ = starlark.AsInt32(y)
		}
		size = product(size, count)
	}
	if err := o.guard.countMemory(size); err != nil {
		return nil, err
	}
	return starlark.Binary(op, x, y)
}
