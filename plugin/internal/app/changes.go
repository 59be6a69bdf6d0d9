package app

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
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

	changeInfix       = "-change-"
	deleteConcurrency = 16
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
	stored, err := listConfigMaps(ctx, a.client, kube.Query{Namespace: a.Namespace(), Labels: labelIsChange + "," + a.historyLabel().String()})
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

func (a *App) historyLabel() object.AppLabel {
	if !a.stored.HasAnnotation(annotationChangesByLabel) && isLabelValue(a.Name()) {
		return object.AppLabel{Key: labelChangeApp, Value: a.Name()}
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
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(deleteConcurrency)
	for _, change := range changes {
		group.Go(func() error {
			_, err := a.client.Delete(ctx, kube.ConfigMaps, change.stored, recordWrite())
			return err
		})
	}
	return group.Wait()
}

func isLabelValue(text string) bool { return len(validation.IsValidLabelValue(text)) == 0 }

// newChangeName picks a name as the server would, so that the record can name the change before it exists.
func newChangeName(app string) string {
	const longestPrefix, randomLength = 58, 5
	prefix := app + changeInfix
	return prefix[:min(len(prefix), longestPrefix)] + rand.String(randomLength)
}

func (a *App) createChange(ctx context.Context, spec record.Spec) (*object.Object, error) {
	cm := newConfigMap(a.Namespace(), spec.LastChangeName)
	cm.SetLabel(labelIsChange, "")
	cm.SetLabel(labelChangeAppLabel, spec.LabelValue)
	if isLabelValue(a.Name()) {
		cm.SetLabel(labelChangeApp, a.Name())
	}
	if err := setChange(cm, spec.LastChange); err != nil {
		return nil, err
	}
	return a.client.Create(ctx, kube.ConfigMaps, cm, recordWrite())
}

func setChange(cm *object.Object, change record.Change) error {
	text, err := json.Marshal(change)
	object.Set(cm.Content, string(text), "data", record.KeySpec)
	return err
}

// rewriteChange is unconditional, so that it is harmless to repeat.
func (a *App) rewriteChange(ctx context.Context, stored *object.Object, change record.Change) error {
	cm := stored.DeepCopy()
	object.Remove(cm.Content, "metadata", "resourceVersion")
	if err := setChange(cm, change); err != nil {
		return err
	}
	// With a UID in the body, a ConfigMap that has gone is reported as a conflict.
	if _, err := a.client.Update(ctx, kube.ConfigMaps, cm, recordWrite()); !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return err
	}
	return nil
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
