package app

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// The entries of an app's history are the ConfigMaps of its app changes and the Secrets of its revisions.

const (
	// secretConcurrency is low because a revision's Secrets may hold a megabyte each.
	secretConcurrency = 4
	deleteConcurrency = 16
)

func resourceOf(entry *object.Object) kube.Resource {
	if entry.Is(object.Secret) {
		return kube.Secrets
	}
	return kube.ConfigMaps
}

// each goes on after a failure: a request that is cut off might still land, after the cleaning up.
func each(entries []*object.Object, limit int, do func(i int, entry *object.Object) error) error {
	var group errgroup.Group
	group.SetLimit(limit)
	for i, entry := range entries {
		group.Go(func() error { return do(i, entry) })
	}
	return group.Wait()
}

func (a *App) deleteAll(ctx context.Context, entries []*object.Object, w kube.WriteOptions) error {
	return each(entries, deleteConcurrency, func(_ int, entry *object.Object) error {
		_, err := a.client.Delete(ctx, resourceOf(entry), entry, w)
		return err
	})
}

// entries lists the app's history in a namespace. For a user who may not list
// Secrets it returns the app changes, and that refusal as unseen.
func (a *App) entries(ctx context.Context, namespace string, metadataOnly bool) (entries []*object.Object, unseen, err error) {
	var changes, secrets []*object.Object
	var group errgroup.Group
	group.Go(func() (err error) {
		changes, err = a.listChanges(ctx, namespace)
		return err
	})
	group.Go(func() (err error) {
		if secrets, err = a.revisionSecrets(ctx, namespace, metadataOnly); apierrors.IsForbidden(err) {
			unseen, err = err, nil
		}
		return err
	})
	err = group.Wait()
	return slices.Concat(changes, secrets), unseen, err
}

// removeHistory deletes the app's history in a namespace. A lack of rights to Secrets only gets a note.
func (s *Session) removeHistory(ctx context.Context, namespace string) error {
	a := s.app
	entries, refusal, err := a.entries(ctx, namespace, true)
	if err != nil {
		return err
	}
	secrets := slices.DeleteFunc(slices.Clone(entries), func(entry *object.Object) bool { return !entry.Is(object.Secret) })
	if err := a.deleteAll(ctx, entries[:len(entries)-len(secrets)], s.writeOptions()); err != nil {
		return err
	}
	if err := a.deleteAll(ctx, secrets, s.writeOptions()); apierrors.IsForbidden(err) {
		refusal = err
	} else if err != nil {
		return err
	}
	if refusal != nil {
		s.note(fmt.Sprintf("the app's history, if it has one, is left behind, since you may not delete Secrets in namespace '%s'; its Secrets have the label %s",
			namespace, a.revisionLabel()))
	}
	return nil
}

// overwrite updates an entry whatever its resourceVersion, unless it has gone.
func (a *App) overwrite(ctx context.Context, entry *object.Object) error {
	object.Remove(entry.Content, "metadata", "resourceVersion")
	// With a UID in the body, an object that has gone is reported as a conflict.
	if _, err := a.client.Update(ctx, resourceOf(entry), entry, recordWrite()); !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return err
	}
	return nil
}
