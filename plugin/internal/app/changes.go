package app

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

const (
	labelIsChange       = object.Prefix + "is-app-change"
	labelChangeApp      = object.Prefix + "app-change-app"
	labelChangeAppLabel = object.Prefix + "app-change-app-label"
)

// Change is an app change: the entry that kapp logs for each deploy. One that cannot be read has only a name and a start.
type Change struct {
	Name string
	record.Change

	stored *object.Object
}

// Changes returns the app changes, newest first.
func (h History) Changes(ctx context.Context) ([]Change, error) {
	if h.app.stored == nil {
		return nil, nil
	}
	stored, err := h.listChanges(ctx, h.app.Namespace())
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

func (h History) listChanges(ctx context.Context, namespace string) ([]*object.Object, error) {
	return h.app.store.list(ctx, kube.ConfigMaps, kube.Query{Namespace: namespace, Labels: labelIsChange + "," + h.changeLabel().String()})
}

func (h History) changeLabel() object.AppLabel {
	if name := appName(h.app.stored); !h.app.stored.HasAnnotation(annotationChangesByLabel) && isLabelValue(name) {
		return object.AppLabel{Key: labelChangeApp, Value: name}
	}
	return object.AppLabel{Key: labelChangeAppLabel, Value: h.app.record.Spec.LabelValue}
}

func decodeChange(cm *object.Object) Change {
	content, err := record.DecodeChange(dataOf(cm))
	if err != nil {
		content.StartedAt = cm.Created()
	}
	return Change{Name: cm.Name(), Change: content, stored: cm}
}

// DeleteChanges deletes entries that Changes returned.
func (h History) DeleteChanges(ctx context.Context, changes []Change) error {
	return h.app.store.deleteAll(ctx, storedChanges(changes), recordWrite())
}

func storedChanges(changes []Change) []*object.Object {
	stored := make([]*object.Object, len(changes))
	for i, change := range changes {
		stored[i] = change.stored
	}
	return stored
}

func isLabelValue(text string) bool { return len(validation.IsValidLabelValue(text)) == 0 }

func (h History) newChange(spec record.Spec) (*object.Object, error) {
	cm := newConfigMap(h.app.Namespace(), spec.LastChangeName)
	cm.SetLabel(labelIsChange, "")
	cm.SetLabel(labelChangeAppLabel, spec.LabelValue)
	if isLabelValue(h.app.Name()) {
		cm.SetLabel(labelChangeApp, h.app.Name())
	}
	return cm, setChange(cm, spec.LastChange)
}

func setChange(cm *object.Object, change record.Change) error {
	text, err := json.Marshal(change)
	object.Set(cm.Content, string(text), "data", record.KeySpec)
	return err
}
