package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/rejection"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// replaceGrace lets an object that was deleted in order to be replaced come back when the run stops.
const replaceGrace = 45 * time.Second

// ErrTakesAlong begins the refusal of a replacement that would delete more than its own object.
var ErrTakesAlong = errors.New("Replacing it would also delete")

// lostError is a replacement that deleted its object and did not create it.
type lostError struct{ error }

func (e *lostError) Error() string {
	return e.error.Error() + " (the old object was deleted; deploy again to create it)"
}

func (e *lostError) Unwrap() error { return e.error }

// isLost reports whether an error has left the app without an object.
func isLost(err error) bool {
	_, lost := errors.AsType[*lostError](err)
	return lost
}

// replace deletes an object and creates it again, once the server has said that it would accept the new one.
func (w *writer) replace() (*object.Object, error) {
	_, err := w.send(func(ctx context.Context, options kube.WriteOptions) (*object.Object, error) {
		return nil, CheckReplacement(ctx, w.cluster, w.change, w.Merge, options)
	})
	if err != nil {
		return nil, err
	}
	remaining, err := w.delete()
	cutShort := err != nil && w.writing.Err() != nil
	if err != nil && !cutShort {
		return nil, err
	}

	// Stopping now would leave the app without the object.
	finishing, cancel := kube.WithGrace(w.writing, replaceGrace)
	defer cancel()
	w.writing, w.waiting, w.replacing = finishing, finishing, true
	if cutShort {
		// Only the server knows whether the deletion took effect.
		if remaining, err = w.get(); err != nil || remaining != nil && !remaining.Terminating() {
			return nil, cmp.Or(err, errStopped)
		}
	}
	if err := w.awaitFreeName(remaining); err != nil {
		return nil, &lostError{err}
	}
	created, err := w.post(merge.Create(w.change.Desired, w.Merge))
	if err != nil {
		return nil, &lostError{err}
	}
	return created, nil
}

// CheckReplacement returns why an update's object could not be created anew once the live one is deleted.
func CheckReplacement(ctx context.Context, cluster Cluster, change *plan.Change, opts merge.Options, w kube.WriteOptions) error {
	if change.TakesAlong != "" {
		return fmt.Errorf("%w %s", ErrTakesAlong, change.TakesAlong)
	}
	resource := cluster.Resource(change.Desired)
	if !resource.SupportsDryRun() {
		return nil
	}
	w.DryRun = true
	try := func(body *object.Object) error {
		_, err := cluster.Client.Create(ctx, resource, WithoutAddressesOf(change.Live, body), w)
		return err
	}

	// The name is the last thing that the server checks.
	refusal := try(merge.Create(change.Desired, opts))
	if refusal == nil || apierrors.IsAlreadyExists(refusal) || rejection.IsDryRunUnsupported(refusal) {
		return nil
	}
	// A full quota counts the old object. The new one fits if it asks for the same.
	if rejection.IsOverQuota(refusal) {
		if old := try(asManifest(change.Live, change.Desired)); old != nil && old.Error() == refusal.Error() {
			return nil
		}
	}
	return refusal
}

// asManifest returns a live object in a form that could be created.
func asManifest(live, desired *object.Object) *object.Object {
	manifest := live.DeepCopy()
	manifest.Content["metadata"] = object.CopyMap(desired.Map("metadata"))
	delete(manifest.Content, "status")
	if manifest.Is(object.Job) {
		// Its generated selector is valid only for its own UID.
		object.Set(manifest.Content, true, "spec", "manualSelector")
	}
	return manifest
}

// WithoutAddressesOf clears from a Service the IPs and ports that the live one holds and will give up.
func WithoutAddressesOf(live, body *object.Object) *object.Object {
	if !body.Is(object.Service) {
		return body
	}
	body = body.DeepCopy()
	spec := body.Map("spec")
	if address := body.Text("spec", "clusterIP"); address != "None" && (address == "" || address == live.Text("spec", "clusterIP")) {
		delete(spec, "clusterIP")
		delete(spec, "clusterIPs")
	}
	held := map[int64]bool{}
	eachNodePort(live, func(port int64, _ map[string]any, _ string) { held[port] = true })
	eachNodePort(body, func(port int64, parent map[string]any, key string) {
		if held[port] && body.Text("spec", "type") != "ClusterIP" {
			delete(parent, key)
		}
	})
	return body
}

func eachNodePort(service *object.Object, visit func(port int64, parent map[string]any, key string)) {
	for _, entry := range service.Maps("spec", "ports") {
		if port, found := object.Int(entry, "nodePort"); found {
			visit(port, entry, "nodePort")
		}
	}
	if port, found := service.Int("spec", "healthCheckNodePort"); found {
		visit(port, service.Map("spec"), "healthCheckNodePort")
	}
}
