package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/rejection"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// writer is the action that writes one change.
type writer struct {
	task
	// writing ends when no new request may start, and waiting when nothing may be awaited any more.
	writing, waiting context.Context
	// holdsSlot is set while the write counts towards Limits.Concurrency.
	holdsSlot bool
	// sent is set once a request may have reached the server.
	sent bool
	// replacing is set between the deletion and the creation of a replacement.
	replacing bool
}

func (w *writer) perform() (Outcome, error) {
	written, err := w.write()
	w.yieldSlot()
	w.written[w.node].Store(new(time.Now()))

	outcome := Outcome{Change: w.planned(), Status: WriteFailed}
	if !isLost(err) && (errors.Is(err, errStopped) || errors.Is(err, context.Canceled)) {
		if !w.sent {
			outcome.Status = NotStarted
		}
		return outcome, errStopped
	}
	w.emit(Applied{now(), w.planned(), err})
	if err != nil {
		return outcome, ApplyError(w.change, err)
	}
	outcome.Status, outcome.Object = Unfinished, written
	if written != nil && w.change.Desired != nil {
		outcome.UID = written.UID()
	}
	return outcome, nil
}

// write does the change's operation and returns the object as it then is, or nil if it is gone.
func (w *writer) write() (*object.Object, error) {
	if response, known := w.Known[w.planned()]; known {
		return response.Object, response.Err
	}
	if err := w.fitHook(); err != nil {
		return nil, err
	}
	change := w.change
	// A short-lived object could come and go unseen unless the watch's starting point precedes the write.
	if change.Writes() && w.mayBeUnready(change) {
		if err := w.observer.watchKind(w.resource).listed(w.writing); err != nil {
			return nil, err
		}
	}
	switch {
	case change.Op == plan.Create:
		return w.create()
	case change.Op == plan.Exists:
		return w.awaitExistence()
	case !change.Writes() && change.Hook != nil && change.Desired == nil:
		return nil, nil
	case !change.Writes():
		return change.Live, nil
	case change.Strategy == plan.Orphan:
		return nil, w.orphan()
	case change.Op == plan.Delete:
		return w.delete()
	case change.Strategy == plan.AlwaysReplace:
		return w.replace()
	}
	updated, err := w.update()
	if change.Strategy == plan.FallbackOnReplace && rejection.IsInvalid(err) {
		return w.replace()
	}
	return updated, err
}

// fitHook looks at what has a hook's name by now, since earlier steps, or its TTL, may have changed that.
func (w *writer) fitHook() error {
	planned := w.change
	if planned.Hook == nil || !planned.Writes() {
		return nil
	}
	live, err := w.get()
	if err != nil {
		return err
	}
	if live != nil && !w.Labeller.App.Marks(live) && (planned.Live == nil || planned.HasLeft(live, w.Labeller.App.Key)) {
		// No plan has shown this object, so it stays, and the server refuses a create.
		live = nil
	}
	fitted, err := planned.ForLive(live, w.Rules)
	w.change = cmp.Or(fitted, planned)
	return err
}

func (w *writer) get() (*object.Object, error) {
	target := w.change.Target()
	return w.cluster.Client.Get(w.writing, w.resource, target.Namespace(), target.Name())
}

func (w *writer) post(body *object.Object) (*object.Object, error) {
	// Helm installs a chart's custom resources by apply too, so whoever may install it may do that.
	definition := w.pending.Definition(w.node)
	newKind := definition != nil && definition.Op == plan.Create && definition.Stage.Phase == graph.ChartCRDs
	newKind = newKind || slices.Contains(w.NewKinds, body.GroupKind())
	return w.send(func(ctx context.Context, options kube.WriteOptions) (*object.Object, error) {
		options.NewKind = newKind
		return w.cluster.Client.Create(ctx, w.resource, body, options)
	})
}

func (w *writer) put(body *object.Object) (*object.Object, error) {
	return w.send(func(ctx context.Context, options kube.WriteOptions) (*object.Object, error) {
		return w.cluster.Client.Update(ctx, w.resource, body, options)
	})
}

// create creates the object, or under a create strategy updates the one that has its name.
func (w *writer) create() (*object.Object, error) {
	change := w.change
	if err := w.awaitFreeName(change.Live); err != nil {
		return nil, err
	}
	if change.Strategy == "" {
		return w.post(change.Write)
	}
	write := func(body *object.Object) (*object.Object, error) {
		if body == change.Write {
			return w.post(body)
		}
		return w.put(body)
	}
	return w.cluster.Client.RetryOnConflict(w.writing, w.resource, change.Write, write, func(live *object.Object, _ error) (*object.Object, error) {
		if live == nil || live.Terminating() {
			return change.Write, w.awaitFreeName(live)
		}
		manifest := change.Desired.DeepCopy()
		manifest.SetName(live.Name())
		w.Labeller.Fit(manifest, live)
		result, err := merge.Update(manifest, live, w.Merge)
		if err != nil || !result.Changed {
			return nil, err
		}
		return result.Write, w.CheckOwner(w.writing, change.Desired, live)
	})
}

// update writes what was approved. If the object has moved since planning, it
// goes on only when none of the fields that it sets or removes did.
func (w *writer) update() (*object.Object, error) {
	return w.cluster.Client.RetryOnConflict(w.writing, w.resource, w.change.Write, w.put, func(current *object.Object, refusal error) (*object.Object, error) {
		if apierrors.IsNotFound(refusal) {
			return nil, refusal
		}
		if current == nil {
			return nil, fmt.Errorf("%w (it was deleted after planning): %w", kube.ErrConflict, refusal)
		}
		body, err := w.change.Reconcile(current, w.Merge)
		if conflict, moved := errors.AsType[*merge.Conflict](err); moved {
			return nil, fmt.Errorf("%w (approved diff no longer matches): %w: %s", kube.ErrConflict, refusal, conflict.Report(w.Masker))
		}
		return body, err
	})
}

// delete deletes the planned object, unless it has left the app or been told to stay since planning.
func (w *writer) delete() (*object.Object, error) {
	planned := w.change.Live
	resource := w.cluster.Resource(planned)
	if !resource.Supports("delete") {
		return planned, nil
	}
	if err := w.BeforeDelete(w.writing, w.change); err != nil {
		return nil, err
	}
	write := func(seen *object.Object) (*object.Object, error) {
		return w.send(func(ctx context.Context, options kube.WriteOptions) (*object.Object, error) {
			// One more look is enough. Otherwise a busy object could never be deleted.
			options.IfUnchanged = seen == planned
			return w.cluster.Client.Delete(ctx, resource, planned, options)
		})
	}
	return w.cluster.Client.RetryOnConflict(w.writing, resource, planned, write, func(current *object.Object, refusal error) (*object.Object, error) {
		if current == nil {
			return nil, nil
		}
		const lead = "Failed to delete due to resource conflict"
		err := w.change.CheckDeletion(current, w.Labeller.App.Key)
		if moved, is := errors.AsType[*plan.MovedError](err); is {
			err = fmt.Errorf("%s (%s went from %q to %q after planning): %w", lead, moved.Key, moved.Planned, moved.Current, refusal)
		} else if err != nil {
			err = fmt.Errorf("%s (it %w): %w", lead, err, refusal)
		}
		return current, err
	})
}

// orphan takes an object out of the app and leaves all else on it as it is.
func (w *writer) orphan() error {
	planned, label := w.change.Live, w.Labeller.App.Key
	write := func(seen *object.Object) (*object.Object, error) {
		metadata := map[string]any{"labels": map[string]any{label: nil, object.LabelOrphaned: ""}}
		if seen == planned {
			metadata["resourceVersion"] = planned.ResourceVersion()
		} else {
			metadata["uid"] = planned.UID()
		}
		return w.send(func(ctx context.Context, options kube.WriteOptions) (*object.Object, error) {
			return w.cluster.Client.Patch(ctx, w.resource, planned.Namespace(), planned.Name(), map[string]any{"metadata": metadata}, options)
		})
	}
	_, err := w.cluster.Client.RetryOnConflict(w.writing, w.resource, planned, write, func(current *object.Object, _ error) (*object.Object, error) {
		if w.change.HasLeft(current, label) {
			return nil, nil
		}
		return current, nil
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// awaitFreeName waits for a terminating object that stands in the way of a create. It may be nil.
func (w *writer) awaitFreeName(terminating *object.Object) error {
	if terminating == nil {
		return nil
	}
	w.yieldSlot()
	limit := min(w.ApplyTimeout, w.WaitTimeout)
	ctx, cancel := context.WithTimeout(w.waiting, limit)
	defer cancel()
	var last ready.State
	err := w.awaitDeletion(ctx, terminating, func(state ready.State, _ []Child) { last = state })
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("Timed out waiting after %s for the old object to go (%s)", limit, last.Message)
	}
	return err
}

// errAbsent is in kapp's words, which scripts match.
var errAbsent = errors.New("External resource doesn't exists")

// awaitExistence waits for something else to create the object.
func (w *writer) awaitExistence() (*object.Object, error) {
	if found, err := w.get(); err != nil || found != nil {
		return found, err
	}
	w.yieldSlot()
	w.emit(Retrying{now(), w.change, errAbsent})
	ctx, cancel := context.WithTimeoutCause(w.waiting, w.ApplyTimeout, &blockedError{w.ApplyTimeout, errAbsent})
	defer cancel()

	cursor := w.follow(w.change.Desired)
	defer cursor.close()
	for {
		if err := cursor.next(ctx, 0); err != nil {
			return nil, err
		}
		if event := cursor.subject.since(nil); event.Object != nil && !event.Deleted {
			return event.Object, nil
		}
	}
}
