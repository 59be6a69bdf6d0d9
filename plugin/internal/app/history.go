package app

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// History reads what an app's runs have left: app changes, which kapp writes too, and revisions.
type History struct{ app *App }

// History returns the app's history. It makes no request.
func (a *App) History() History { return History{a} }

// entries lists the app's history in a namespace. For a user who may not list
// Secrets it returns the app changes, and that refusal as unseen.
func (h History) entries(ctx context.Context, namespace string, metadataOnly bool) (entries []*object.Object, unseen, err error) {
	var changes, secrets []*object.Object
	var group errgroup.Group
	group.Go(func() (err error) {
		changes, err = h.listChanges(ctx, namespace)
		return err
	})
	group.Go(func() (err error) {
		if secrets, err = h.revisionSecrets(ctx, namespace, metadataOnly); apierrors.IsForbidden(err) {
			unseen, err = err, nil
		}
		return err
	})
	err = group.Wait()
	return slices.Concat(changes, secrets), unseen, err
}

// copyFrom makes the history in a namespace that of the app where it now is. It is harmless to repeat.
func (h History) copyFrom(ctx context.Context, from string, w kube.WriteOptions) error {
	stays := from == h.app.Namespace()
	if stays && h.changeLabel().Key == labelChangeAppLabel {
		return nil
	}
	entries, unseen, err := h.entries(ctx, from, stays)
	if err == nil && !stays && h.app.record.History.HasRevisions {
		err = unseen
	}
	if err == nil {
		err = parallel.Each(entries, secretConcurrency, func(_ int, entry *object.Object) error { return h.copyEntry(ctx, entry, w) })
	}
	if err != nil {
		return fmt.Errorf("Moving the app's history to namespace '%s': %w", h.app.Namespace(), err)
	}
	return nil
}

func (h History) copyEntry(ctx context.Context, entry *object.Object, w kube.WriteOptions) (err error) {
	// An app from an old kapp finds its app changes by its name, which is about to change.
	byName := entry.Is(object.ConfigMap) && !entry.HasLabel(labelChangeAppLabel)
	if byName {
		entry.SetLabel(labelChangeAppLabel, h.app.record.Spec.LabelValue)
	}
	if entry.Namespace() == h.app.Namespace() {
		if byName {
			_, err = h.app.store.client.Update(ctx, kube.ConfigMaps, entry, w)
		}
		return err
	}
	entry.SetNamespace(h.app.Namespace())
	for _, field := range []string{"uid", "resourceVersion", "creationTimestamp", "managedFields"} {
		object.Remove(entry.Content, "metadata", field)
	}
	if _, err = h.app.store.client.Create(ctx, resourceOf(entry), entry, w); apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// remove deletes the app's history in a namespace. A lack of rights to Secrets only gets a note.
func (h History) remove(ctx context.Context, namespace string, w kube.WriteOptions, note func(text string)) error {
	entries, refusal, err := h.entries(ctx, namespace, true)
	if err != nil {
		return err
	}
	secrets := slices.DeleteFunc(slices.Clone(entries), func(entry *object.Object) bool { return !entry.Is(object.Secret) })
	if err := h.app.store.deleteAll(ctx, entries[:len(entries)-len(secrets)], w); err != nil {
		return err
	}
	if err := h.app.store.deleteAll(ctx, secrets, w); apierrors.IsForbidden(err) {
		refusal = err
	} else if err != nil {
		return err
	}
	if refusal != nil {
		note(fmt.Sprintf("the app's history, if it has one, is left behind, since you may not delete Secrets in namespace '%s'; its Secrets have the label %s",
			namespace, h.revisionLabel()))
	}
	return nil
}
