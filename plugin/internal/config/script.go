package config

import (
	"errors"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const (
	overlayFile = "overlay.yml"
	waitFile    = "resource.star"
)

var errNoScripts = errors.New("ytt rules are not supported")

type overlay struct{ script object.Position }

func compileOverlay(string, object.Position) (*overlay, error) { return nil, errNoScripts }

func (*overlay) apply(_, _, _ *object.Object) (map[string]any, error) { return nil, errNoScripts }

func (*Config) scriptError(_ object.Position, err error, _ ...*object.Object) error { return err }

func (*Config) compileWaitScript(string, object.Position) (*WaitScript, error) {
	return nil, errNoScripts
}

// WaitScript is a wait rule's Starlark function.
type WaitScript struct{}

// Run asks the script about a live object.
func (*WaitScript) Run(_ *object.Object, _, _ time.Time) (WaitResult, error) {
	return WaitResult{}, errNoScripts
}

// UsesTime reports whether the answer can change while the object does not.
func (*WaitScript) UsesTime() bool { return false }
