package app

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

const (
	labelIsChange       = object.Prefix + "is-app-change"
	labelChangeApp      = object.Prefix + "app-change-app"
	labelChangeAppLabel = object.Prefix + "app-change-app-label"

	changeInfix = "-change-"
)

// Change is an entry of an app's history. One that cannot be read has only a name and a start.
type Change struct {
	Name string
	record.Change

	stored *object.Object
}

// Changes returns the app's history, newest first.
func (a *App) Changes(ctx context.Context) ([]Change, error) {
	if a.stored == nil {
		return nil, nil
	}
	stored, err := a.listChanges(ctx, a.Namespace())
	if err != nil {
		return nil, err
	}
	changes := make([]Change, len(stored))
	for i, cm := range stored {
		changes[i] = decodeChange(cm)
	}
	slices.SortFunc(changes, func(a, b Change) int {
		return cmp.Or(b.StartedAt.Compare(a.StartedAt), strings.Compare(a.Name, b.Name))
	})
	return changes, nil
}

func (a *App) listChanges(ctx context.Context, namespace string) ([]*object.Object, error) {
	return listConfigMaps(ctx, a.client, kube.Query{Namespace: namespace, Labels: labelIsChange + "," + a.historyLabel().String()})
}

func (a *App) historyLabel() object.AppLabel {
	if name := appName(a.stored); !a.stored.HasAnnotation(annotationChangesByLabel) && isLabelValue(name) {
		return object.AppLabel{Key: labelChangeApp, Value: name}
	}
	return object.AppLabel{Key: labelChangeAppLabel, Value: a.Record().Spec.LabelValue}
}

func decodeChange(cm *object.Object) Change {
	content, err := record.DecodeChange(dataOf(cm))
	if err != nil {
		content.StartedAt = cm.Created()
	}
	return Change{Name: cm.Name(), Change: content, stored: cm}
}

// DeleteChanges deletes entries that Changes returned.
func (a *App) DeleteChanges(ctx context.Context, changes []Change) error {
	return a.deleteAll(ctx, storedChanges(changes), recordWrite())
}

func storedChanges(changes []Change) []*object.Object {
	stored := make([]*object.Object, len(changes))
	for i, change := range changes {
		stored[i] = change.stored
	}
	return stored
}

func isLabelValue(text string) bool { return len(validation.IsValidLabelValue(text)) == 0 }

// newChangeName picks a name as the server would, so that the record can name the change before it exists.
func newChangeName(app string) string {
	const longestPrefix, randomLength = 58, 5
	prefix := app + changeInfix
	return prefix[:min(len(prefix), longestPrefix)] + rand.String(randomLength)
}

func (a *App) newChange(spec record.Spec) (*object.Object, error) {
	cm := newConfigMap(a.Namespace(), spec.LastChangeName)
	cm.SetLabel(labelIsChange, "")
	cm.SetLabel(labelChangeAppLabel, spec.LabelValue)
	if isLabelValue(a.Name()) {
		cm.SetLabel(labelChangeApp, a.Name())
	}
	return cm, setChange(cm, spec.LastChange)
}

func setChange(cm *object.Object, change record.Change) error {
	text, err := json.Marshal(change)
	object.Set(cm.Content, string(text), "data", record.KeySpec)
	return err
}

func (a *App) rewriteChange(ctx context.Context, stored *object.Object, change record.Change) error {
	cm := stored.DeepCopy()
	if err := setChange(cm, change); err != nil {
		return err
	}
	return a.overwrite(ctx, cm)
}

// closeAbandoned gives the app change of a run that was killed the outcome that its record now has.
func (a *App) closeAbandoned(ctx context.Context, namespace string, spec record.Spec) error {
	if spec.LastChangeName == "" {
		return nil
	}
	cm, err := a.client.Get(ctx, kube.ConfigMaps, namespace, spec.LastChangeName)
	if cm == nil || !cm.HasLabel(labelIsChange) {
		return err
	}
	return a.rewriteChange(ctx, cm, spec.LastChange)
}
