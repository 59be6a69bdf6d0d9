package revision

import (
	"bytes"
	"encoding/json"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Chart is the chart that a revision was rendered from, with all that is needed to render
// it the same way again. Values, Notes, Calls and Lookups may hold passwords.
type Chart struct {
	Name       string `json:"name"`
	Version    string `json:"version"`
	AppVersion string `json:"appVersion,omitempty"`
	Digest     string `json:"digest,omitempty"`
	// Values are the user's, without the chart's defaults. Every number is a float64.
	Values map[string]any `json:"values,omitempty"`
	Notes  string         `json:"notes,omitempty"`
	// Release, Revision and Install are what the templates saw as .Release.Name, .Release.Revision and .Release.IsInstall.
	Release  string `json:"release"`
	Revision int    `json:"revision"`
	Install  bool   `json:"install,omitempty"`
	// Calls holds the results of the functions that read the clock or draw at random, in order.
	// A key names the template, the function and a digest of its arguments.
	Calls   map[string][]json.RawMessage `json:"calls,omitempty"`
	Lookups []Lookup                     `json:"lookups,omitempty"`
}

// Query holds the arguments of a template's lookup. Without a name it asks for a list.
type Query struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name,omitempty"`
}

// Lookup is what a query found of the app's own objects, which may be nothing.
type Lookup struct {
	Query
	Own []*object.Object `json:"own,omitempty"`
}

// SameInput reports whether two charts, of which either may be nil, are alike but for their lookups and notes.
// Those follow the cluster, and are no reason for a revision unless they change an object.
func (c *Chart) SameInput(other *Chart) bool { return bytes.Equal(c.input(), other.input()) }

func (c *Chart) input() []byte {
	if c == nil {
		return nil
	}
	input := *c
	input.Lookups, input.Notes = nil, ""
	text, _ := json.Marshal(input) // All of it came from JSON.
	return text
}
