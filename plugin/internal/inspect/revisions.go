package inspect

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/planfile"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/revision"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Shipped is the input of a revision or a saved plan.
type Shipped struct {
	*revision.Content
	// Name is such as "revision 3".
	Name string
}

// Objects returns the manifests and the hooks.
func (s Shipped) Objects() []*object.Object { return slices.Concat(s.Manifests(), s.HookManifests()) }

// NewMasker returns one that hides what the Config of any of these inputs does, or the Config of the app's record.
func NewMasker(recorded []json.RawMessage, inputs ...Shipped) (*diff.Masker, error) {
	masker, configs := diff.NewMasker(config.Builtin()), [][]json.RawMessage{recorded}
	for _, shipped := range inputs {
		masker.Learn(shipped.Objects()...)
		configs = append(configs, shipped.Configs)
		for _, layer := range shipped.Layers {
			configs = append(configs, layer.Configs)
		}
	}
	for _, documents := range configs {
		cfg, err := config.Restore(documents)
		if err != nil {
			return nil, fmt.Errorf("Reading a stored Config: %w", err)
		}
		masker.AddRules(cfg)
	}
	return masker, nil
}

// Revision reads the revision with a number, or for zero the newest.
func Revision(ctx context.Context, a *app.App, number int) (Shipped, error) {
	history, err := a.History().Revisions(ctx)
	if err != nil {
		return Shipped{}, err
	}
	return readRevision(ctx, a, history, number)
}

// TwoRevisions reads the sides of a comparison. For zero, to is the newest and from the one before it.
func TwoRevisions(ctx context.Context, a *app.App, from, to int) (before, after Shipped, err error) {
	history, err := a.History().Revisions(ctx)
	if err != nil {
		return before, after, err
	}
	if after, err = readRevision(ctx, a, history, to); err != nil {
		return before, after, err
	}
	if from == 0 {
		i := slices.IndexFunc(history, func(r revision.Revision) bool { return r.Number < cmp.Or(to, history[0].Number) })
		if i < 0 {
			return before, after, fmt.Errorf("%s has no revision before %s", a, after.Name)
		}
		from = history[i].Number
	}
	before, err = readRevision(ctx, a, history, from)
	return before, after, err
}

func readRevision(ctx context.Context, a *app.App, history revision.History, number int) (Shipped, error) {
	if len(history) == 0 {
		return Shipped{}, fmt.Errorf("%s has no revision; the next deploy stores one", a)
	}
	r, found := history.Find(cmp.Or(number, history[0].Number))
	if !found {
		return Shipped{}, fmt.Errorf("%s has no revision %d; choose from %s", a, number, history.Numbers())
	}
	content, err := a.History().ReadRevision(ctx, r)
	return Shipped{content, fmt.Sprintf("revision %d", r.Number)}, err
}

// OtherDifferences says how two inputs differ beyond their objects.
func OtherDifferences(before, after Shipped) (notes []string) {
	was, is := cmp.Or(before.Chart, &revision.Chart{}), cmp.Or(after.Chart, &revision.Chart{})
	name := func(c *revision.Chart) string { return cmp.Or(strings.TrimSpace(c.Name+" "+c.Version), "none") }
	if name(was) != name(is) {
		notes = append(notes, fmt.Sprintf("The chart changes from %s to %s", name(was), name(is)))
	}
	if len(was.Values)+len(is.Values) > 0 && !object.Equal(was.Values, is.Values) {
		notes = append(notes, "The values differ; show --values prints those of a revision")
	}
	if !slices.EqualFunc(before.Configs, after.Configs, slices.Equal) {
		notes = append(notes, "The Config differs; show prints that of a revision")
	}
	for _, side := range []Shipped{before, after} {
		if side.Partial {
			notes = append(notes, "Only a part of the app is in "+side.Name)
		}
	}
	return notes
}

// ShowSaved shows a saved plan as its maker saw it, with what it takes along.
func ShowSaved(ui report.UI, file *planfile.File) error {
	masker, err := NewMasker(file.EarlierConfigs, Shipped{Content: &file.Input})
	if err != nil {
		return err
	}
	p := file.Plan()
	for _, change := range p.Changes {
		masker.Learn(change.Live)
	}
	ui.ExpectReader()
	if err := ui.ShowPlan(p, masker); err != nil {
		return err
	}
	for _, note := range p.Notes {
		ui.Note(masker.Redact(note.Text))
	}
	for _, container := range slices.Sorted(maps.Keys(file.Cascades)) {
		if contents := file.Cascades[container]; len(contents) > 0 {
			ui.Warn(fmt.Sprintf("Deleting %s also deletes %s", container, report.Abridge(contents, report.ListedAtMost)))
		}
	}
	return nil
}
