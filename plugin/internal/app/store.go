package app

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/revision"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

const (
	// recordTimeout is how long a request that the lock depends on may go unanswered, on a responsive cluster.
	recordTimeout = 6 * time.Second
	// mostAttempts bounds the rereading of a record that something keeps touching.
	mostAttempts = 10
	// secretConcurrency is low because a revision's Secrets may hold a megabyte each.
	secretConcurrency = 4
	deleteConcurrency = 16
)

// store reads and writes records, and the entries of their history: the ConfigMaps of app changes and the Secrets of revisions.
type store struct{ client *kube.Client }

func (s store) get(ctx context.Context, namespace, name string) (*object.Object, error) {
	return s.client.Get(ctx, kube.ConfigMaps, namespace, name)
}

// list makes an error of being forbidden.
func (s store) list(ctx context.Context, r kube.Resource, query kube.Query) ([]*object.Object, error) {
	listing, err := s.client.List(ctx, r, query)
	if err != nil {
		return nil, err
	}
	return listing.Objects, listing.Refusal
}

// create, update and remove write a record. They skip the rate limit, since the lock depends on them.
func (s store) create(ctx context.Context, cm *object.Object) (*object.Object, error) {
	return s.client.Urgent(kube.WriteTimeout).Create(ctx, kube.ConfigMaps, cm, recordWrite())
}

func (s store) update(ctx context.Context, cm *object.Object) (*object.Object, error) {
	return s.client.Urgent(kube.WriteTimeout).Update(ctx, kube.ConfigMaps, cm, recordWrite())
}

func (s store) remove(ctx context.Context, cm *object.Object) error {
	options := recordWrite()
	options.IfUnchanged = true
	_, err := s.client.Urgent(kube.WriteTimeout).Delete(ctx, kube.ConfigMaps, cm, options)
	return err
}

// reread returns the current copy of a record, or nil if it is gone or another has its name.
func (s store) reread(ctx context.Context, cm *object.Object) (*object.Object, error) {
	current, err := s.client.Urgent(recordTimeout).Get(ctx, kube.ConfigMaps, cm.Namespace(), cm.Name())
	return ifSame(current, cm), err
}

// ifSame returns current, or nil if that is another object under the name of the one that was read.
func ifSame(current, read *object.Object) *object.Object {
	if current == nil || current.UID() != read.UID() {
		return nil
	}
	return current
}

func recordWrite() kube.WriteOptions { return kube.WriteOptions{AwaitWebhook: true} }

func resourceOf(entry *object.Object) kube.Resource {
	if entry.Is(object.Secret) {
		return kube.Secrets
	}
	return kube.ConfigMaps
}

func (s store) deleteAll(ctx context.Context, entries []*object.Object, w kube.WriteOptions) error {
	return parallel.Each(entries, deleteConcurrency, func(_ int, entry *object.Object) error {
		_, err := s.client.Delete(ctx, resourceOf(entry), entry, w)
		return err
	})
}

// overwrite updates an entry whatever its resourceVersion, unless it has gone.
func (s store) overwrite(ctx context.Context, entry *object.Object) error {
	object.Remove(entry.Content, "metadata", "resourceVersion")
	// With a UID in the body, an object that has gone is reported as a conflict.
	if _, err := s.client.Update(ctx, resourceOf(entry), entry, recordWrite()); !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return err
	}
	return nil
}

func (s store) rewriteChange(ctx context.Context, stored *object.Object, change record.Change) error {
	cm := stored.DeepCopy()
	if err := setChange(cm, change); err != nil {
		return err
	}
	return s.overwrite(ctx, cm)
}

// closeAbandoned gives the app change of a run that was killed the outcome that its record now has.
func (s store) closeAbandoned(ctx context.Context, namespace string, spec record.Spec) error {
	if spec.LastChangeName == "" {
		return nil
	}
	cm, err := s.get(ctx, namespace, spec.LastChangeName)
	if cm == nil || !cm.HasLabel(labelIsChange) {
		return err
	}
	return s.rewriteChange(ctx, cm, spec.LastChange)
}

// storeOutcome is unconditional, so that it is harmless to repeat.
func (s store) storeOutcome(ctx context.Context, r revision.Revision) (err error) {
	first := r.Secrets[0]
	if first.Map("data") == nil {
		if first, err = s.client.Get(ctx, kube.Secrets, first.Namespace(), first.Name()); first == nil {
			return err
		}
	}
	if err := revision.Close(first, r.Outcome, r.FinishedAt); err != nil {
		return err
	}
	return s.overwrite(ctx, first)
}
