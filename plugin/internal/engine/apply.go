package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/rejection"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// conflictAttempts bounds the race against a writer that keeps touching an object.
const conflictAttempts = 10

// apply does the change's operation and returns the object as it then is, or nil if it is gone.
func (t *task) apply() (*object.Object, error) {
	change := t.change
	if err := t.Rejected[change]; err != nil {
		return nil, err
	}
	if change == t.Last {
		if err := t.BeforeLast(t.writing); err != nil {
			return nil, err
		}
	}
	// A short-lived object could come and go unseen unless the watch's starting point precedes the write.
	if change.Wait == plan.WaitReconcile && change.Writes() && t.awaits(change) {
		if err := t.observer.watchKind(t.resource()).listed(t.writing); err != nil {
			return nil, err
		}
	}
	if written := t.Written[change]; written != nil {
		return written, nil
	}

	switch {
	case change.Op == plan.Create:
		return t.create()
	case change.Op == plan.Exists:
		return t.awaitExistence()
	case !change.Writes():
		return change.Live, nil
	case change.Strategy == plan.Orphan:
		return nil, t.orphan()
	case change.Op == plan.Delete:
		return t.delete()
	case change.Strategy == plan.AlwaysReplace:
		return t.replace()
	}
	updated, err := t.update(change.Write)
	if change.Strategy == plan.FallbackOnReplace && rejection.IsInvalid(err) {
		return t.replace()
	}
	return updated, err
}

func (t *task) resource() kube.Resource { return t.cluster.Resource(t.change.Target()) }

func (t *task) get() (*object.Object, error) {
	target := t.change.Target()
	return t.cluster.Client.Get(t.writing, t.resource(), target.Namespace(), target.Name())
}

func (t *task) post(body *object.Object) (*object.Object, error) {
	return t.send(func(ctx context.Context, w kube.WriteOptions) (*object.Object, error) {
		return t.cluster.Client.Create(ctx, t.resource(), body, w)
	})
}

func (t *task) create() (*object.Object, error) {
	inTheWay := t.change.Live
	for attempt := 1; ; attempt++ {
		written, err := t.createOver(inTheWay)
		if t.change.Strategy == "" || !apierrors.IsAlreadyExists(err) && !apierrors.IsConflict(err) {
			return written, err
		}
		if attempt == conflictAttempts {
			return nil, fmt.Errorf("%s (tried multiple times): %w", conflictLead, err)
		}
		if inTheWay, err = t.get(); err != nil {
			return nil, err
		}
	}
}

// createOver creates the object, or under a create strategy updates the one that has its name. live may be nil.
func (t *task) createOver(live *object.Object) (*object.Object, error) {
	if live == nil {
		return t.post(t.change.Write)
	}
	if live == t.change.Live || live.Terminating() {
		if err := t.awaitFreeName(live); err != nil {
			return nil, err
		}
		return t.post(t.change.Write)
	}
	manifest := t.manifest().DeepCopy()
	t.Labeller.Fit(manifest, live)
	result, err := merge.Update(manifest, live, t.Merge)
	switch {
	case err != nil:
		return nil, err
	case result.Noop || !result.Changed:
		return live, nil
	}
	if err := t.CheckOwner(t.writing, t.change.Desired, live); err != nil {
		return nil, err
	}
	return t.put(result.Write)
}

func (t *task) put(body *object.Object) (*object.Object, error) {
	return t.send(func(ctx context.Context, w kube.WriteOptions) (*object.Object, error) {
		return t.cluster.Client.Update(ctx, t.resource(), body, w)
	})
}

const conflictLead = "Failed to update due to resource conflict"

// update writes what was approved. If the object has moved since planning, it
// goes on only when none of the fields that it sets or removes did.
func (t *task) update(body *object.Object) (*object.Object, error) {
	for attempt := 1; ; attempt++ {
		updated, refusal := t.put(body)
		if !apierrors.IsConflict(refusal) {
			return updated, refusal
		}
		if attempt == conflictAttempts {
			return nil, fmt.Errorf("%s (tried multiple times): %w", conflictLead, refusal)
		}
		current, err := t.get()
		if err != nil {
			return nil, err
		}
		if current == nil {
			return nil, fmt.Errorf("%s (it was deleted after planning): %w", conflictLead, refusal)
		}

		body, err = t.change.Reconcile(current, t.Merge)
		if conflict, moved := errors.AsType[*merge.Conflict](err); moved {
			return nil, fmt.Errorf("%s (approved diff no longer matches): %w: %s", conflictLead, refusal, conflict.Report(t.Masker))
		}
		if err != nil || body == nil {
			return current, err
		}
	}
}

// delete deletes the planned object, unless it has left the app or been told to stay since planning.
func (t *task) delete() (*object.Object, error) {
	planned := t.change.Live
	resource := t.cluster.Resource(planned)
	if !resource.Supports("delete") {
		return planned, nil
	}
	if t.BeforeDelete != nil {
		if err := t.BeforeDelete(t.writing, t.change); err != nil {
			return nil, err
		}
	}
	remove := func(ifUnchanged bool) (*object.Object, error) {
		return t.send(func(ctx context.Context, w kube.WriteOptions) (*object.Object, error) {
			w.IfUnchanged = ifUnchanged
			return t.cluster.Client.Delete(ctx, resource, planned, w)
		})
	}
	remaining, refusal := remove(true)
	if !apierrors.IsConflict(refusal) {
		return remaining, refusal
	}

	current, err := t.cluster.Client.Get(t.writing, resource, planned.Namespace(), planned.Name())
	if err != nil || current == nil {
		return nil, err
	}
	const moved = "Failed to delete due to resource conflict (%s went from %q to %q after planning): %w"
	label := t.Labeller.App.Key
	if before, after := planned.Text("metadata", "labels", label), current.Text("metadata", "labels", label); before != after {
		return nil, fmt.Errorf(moved, label, before, after, refusal)
	}
	if before, after := plan.DeleteStrategy(planned), plan.DeleteStrategy(current); before != after {
		return nil, fmt.Errorf(moved, object.AnnotationDeleteStrategy, before, after, refusal)
	}
	return remove(false)
}

// orphan takes an object out of the app and leaves all else on it as it is.
func (t *task) orphan() error {
	planned, label := t.change.Live, t.Labeller.App.Key
	// Unlike a JSON patch, a merge patch can be sent again after a lost response.
	patch := func(precondition, value string) error {
		body, err := json.Marshal(map[string]any{"metadata": map[string]any{
			precondition: value,
			"labels":     map[string]any{label: nil, object.LabelOrphaned: ""},
		}})
		if err != nil {
			return err
		}
		_, err = t.send(func(ctx context.Context, w kube.WriteOptions) (*object.Object, error) {
			return t.cluster.Client.Patch(ctx, t.resource(), planned.Namespace(), planned.Name(), types.MergePatchType, body, w)
		})
		if apierrors.IsNotFound(err) {
			return nil
		}
		return err
	}
	if err := patch("resourceVersion", planned.ResourceVersion()); !apierrors.IsConflict(err) {
		return err
	}
	// If it has left the app since planning, the label may be another app's.
	current, err := t.get()
	if err != nil || current == nil || current.UID() != planned.UID() || current.Labels()[label] != planned.Labels()[label] {
		return err
	}
	return patch("uid", planned.UID())
}
