// Package planfile is the stored form of a plan: all that is needed to carry it
// out later without planning again, and to tell whether it still holds.
package planfile

import (
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/fold"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/revision"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

var appFormat = format[File]{kind: "kubectl-kapp plan", newest: 3, lastPlain: 2, withObjects: (*File).withObjects}

// The reasons for which a file is not read.
var (
	ErrDamaged        = errors.New("it is damaged or is not a plan")
	ErrUnknownVersion = errors.New("it has an unknown format version")
)

// File is a saved plan. It holds secret values.
type File struct {
	// ID tells the plan from any other, also one that does the same.
	ID      string    `json:"id"`
	Created time.Time `json:"created"`
	Cluster Cluster   `json:"cluster"`
	// Namespace is the one that -n chose.
	Namespace string   `json:"namespace"`
	App       App      `json:"app"`
	Settings  Settings `json:"settings"`
	// Input holds the manifests that the plan covers.
	Input revision.Content `json:"input"`
	// EarlierConfigs have the mask rules that still hold for the live objects.
	EarlierConfigs []json.RawMessage `json:"earlierConfigs,omitempty"`

	Changes   []Change         `json:"changes"`
	OnFailure []Change         `json:"onFailure,omitempty"`
	HookRun   *record.HookRun  `json:"hookRun,omitempty"`
	HooksOwed bool             `json:"hooksOwed,omitempty"`
	Untouched []*object.Object `json:"bystanders,omitempty"`
	Notes     []string         `json:"notes,omitempty"`
	// Cascades holds, by the key of each Namespace and CRD that is deleted, the keys of the other objects that go with it.
	// Plans of the first release have none.
	Cascades map[string][]string `json:"cascades,omitempty"`
}

// App names the app, and says how its record stood.
type App struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Suffixed  bool   `json:"suffixed,omitempty"`
	Previous  string `json:"previous,omitempty"`

	Label  object.AppLabel `json:"label"`
	Exists bool            `json:"exists"`
	// LastChange is when the last deploy or delete started.
	LastChange time.Time `json:"lastChange,omitzero"`
	Succeeded  bool      `json:"succeeded,omitempty"`
	// Config is a hash of the Config in the record, which a deploy can change without changing an object.
	Config string `json:"config,omitempty"`
}

// Settings are the flags of the plan that still matter when it is carried out.
type Settings struct {
	Labels                   map[string]string `json:"labels,omitempty"`
	Patch                    bool              `json:"patch,omitempty"`
	PruneFirst               bool              `json:"pruneFirst,omitempty"`
	EarlyPostHooks           bool              `json:"earlyPostHooks,omitempty"`
	AllKinds                 bool              `json:"allKinds,omitempty"`
	SkipExistingCheck        bool              `json:"skipExistingCheck,omitempty"`
	WaitCustomResources      bool              `json:"waitCustomResources,omitempty"`
	IgnoreFailingAPIServices bool              `json:"ignoreFailingAPIServices,omitempty"`
}

// Change is a plan.Change, less what is read from the cluster again.
type Change struct {
	Op       plan.Op       `json:"op"`
	Wait     plan.Wait     `json:"wait"`
	Strategy plan.Strategy `json:"strategy,omitempty"`
	Source   object.Source `json:"source,omitzero"`

	Desired *object.Object `json:"desired,omitempty"`
	Live    *object.Object `json:"live,omitempty"`
	Write   *object.Object `json:"write,omitempty"`
	Before  *object.Object `json:"before,omitempty"`
	After   *object.Object `json:"after,omitempty"`

	Series     *plan.Series   `json:"series,omitempty"`
	Hook       *plan.HookStep `json:"hook,omitempty"`
	Stage      graph.Stage    `json:"stage,omitzero"`
	Held       bool           `json:"held,omitempty"`
	Adopts     bool           `json:"adopts,omitempty"`
	Retired    bool           `json:"retired,omitempty"`
	TakesAlong string         `json:"shelters,omitempty"`

	Concessions merge.Concessions `json:"concessions,omitzero"`
}

// SetPlan stores a plan in the file.
func (f *File) SetPlan(p *plan.Plan) {
	f.Untouched, f.Notes, f.Input.Partial = p.Untouched, fold.Texts(p.Notes), p.Partial
	f.Changes, f.OnFailure, f.HookRun, f.HooksOwed = stored(p.Changes), stored(p.OnFailure), p.HookRun, p.HooksOwed
}

func stored(changes []*plan.Change) []Change {
	result := make([]Change, len(changes))
	for i, c := range changes {
		result[i] = Change{
			Op: c.Op, Wait: c.Wait, Strategy: c.Strategy, Source: c.Object().Source,
			Desired: c.Desired, Live: c.Live, Write: c.Write, Before: c.Before, After: c.After,
			Hook: c.Hook, Stage: c.Stage, Held: c.Held,
			Series: c.Series, Adopts: c.Adopts, Retired: c.Retired, TakesAlong: c.TakesAlong, Concessions: c.Concessions,
		}
	}
	return result
}

// Plan returns the stored plan, which has no graph until it is ordered.
func (f *File) Plan() *plan.Plan {
	var notes []fold.Line
	for _, text := range f.Notes {
		notes = append(notes, fold.Line{Text: text})
	}
	return &plan.Plan{
		Changes: restored(f.Changes), OnFailure: restored(f.OnFailure), HookRun: f.HookRun, HooksOwed: f.HooksOwed,
		Untouched: f.Untouched, Notes: notes, Partial: f.Input.Partial,
	}
}

func restored(changes []Change) (result []*plan.Change) {
	for _, c := range changes {
		if c.Desired != nil {
			c.Desired = &object.Object{Content: c.Desired.Content, Source: c.Source}
		}
		result = append(result, &plan.Change{
			Op: c.Op, Wait: c.Wait, Strategy: c.Strategy,
			Desired: c.Desired, Live: c.Live, Write: c.Write, Before: c.Before, After: c.After,
			Hook: c.Hook, Stage: c.Stage, Held: c.Held,
			Series: c.Series, Adopts: c.Adopts, Retired: c.Retired, TakesAlong: c.TakesAlong, Concessions: c.Concessions,
		})
	}
	return result
}

func (f *File) withObjects(replace func(*object.Object) *object.Object) *File {
	if f == nil {
		return nil
	}
	c := *f
	c.Input.Items, c.Input.Hooks = slices.Clone(f.Input.Items), slices.Clone(f.Input.Hooks)
	c.Changes, c.OnFailure, c.Untouched = slices.Clone(f.Changes), slices.Clone(f.OnFailure), slices.Clone(f.Untouched)
	swap := func(places ...**object.Object) {
		for _, place := range places {
			if *place != nil {
				*place = replace(*place)
			}
		}
	}
	for _, items := range [][]revision.Item{c.Input.Items, c.Input.Hooks} {
		for i := range items {
			swap(&items[i].Manifest)
		}
	}
	for _, changes := range [][]Change{c.Changes, c.OnFailure} {
		for i := range changes {
			change := &changes[i]
			swap(&change.Desired, &change.Live, &change.Write, &change.Before, &change.After)
		}
	}
	for i := range c.Untouched {
		swap(&c.Untouched[i])
	}
	return &c
}

// Encode returns the file's bytes.
func (f *File) Encode() ([]byte, error) { return appFormat.seal(f) }

// Decode reads a file's bytes. Its errors quote nothing of them. The objects share values, so only their metadata may be modified.
func Decode(data []byte) (*File, error) {
	f, err := appFormat.unseal(data)
	if err != nil {
		return nil, err
	}
	if !f.isWhole() {
		return nil, errMalformed
	}
	return f, nil
}

func (f *File) isWhole() bool {
	if slices.ContainsFunc(slices.Concat(f.Changes, f.OnFailure), func(c Change) bool { return !c.isWhole() }) ||
		f.HookRun == nil && slices.ContainsFunc(f.Changes, func(c Change) bool { return c.Hook != nil }) || slices.Contains(f.Untouched, nil) {
		return false
	}
	return f.ID != "" && f.App.Name != "" && f.App.Label.Key != "" && f.App.Label.Value != "" && f.Input.Validate() == nil
}

func (c Change) isWhole() bool {
	if c.Wait != plan.WaitReconcile && c.Wait != plan.WaitDelete && c.Wait != plan.WaitNothing {
		return false
	}
	switch c.Op {
	case plan.Create:
		return c.Desired != nil && c.Write != nil
	case plan.Update:
		return c.Desired != nil && c.Write != nil && c.Live != nil
	case plan.Delete:
		return c.Desired == nil && c.Live != nil
	case plan.Exists:
		return c.Desired != nil
	case plan.Noop:
		return c.Desired != nil || c.Live != nil
	}
	return false
}
