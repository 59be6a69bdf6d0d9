package plan

import (
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// CodeRuleFailed is the finding for a rebase or template rule that fails on an object.
const CodeRuleFailed check.Code = "rule-failed"

// upsert plans a manifest under its final name. It may modify the manifest.
func (b *builder) upsert(manifest *object.Object) *Change {
	live := b.current(manifest)
	if live == nil || live.Terminating() {
		change := b.create(manifest)
		// The name is free only once a terminating object has gone.
		change.Live = live
		return change
	}

	result := b.compare(manifest, live)
	if result.Noop {
		return &Change{Op: Noop, Wait: WaitNothing, Desired: manifest, Live: live}
	}
	if !result.Changed {
		change := b.keep(manifest, live)
		change.Warnings = result.warnings
		return change
	}
	return &Change{
		Op: Update, Wait: b.wait(manifest, WaitReconcile),
		Strategy: result.strategy, Concessions: result.concessions, Warnings: result.warnings,
		Desired: manifest, Live: live, Write: result.Write, Before: result.Before, After: result.After,
		State: b.state(manifest, live), Drift: result.Drift, Adopts: !b.member[live],
	}
}

// current returns the live object of a manifest, unless it is about to vanish
// with its Namespace or CRD.
func (b *builder) current(manifest *object.Object) *object.Object {
	if b.vanishing.around(manifest) != nil {
		return nil
	}
	return b.live[manifest.Key()]
}

func (b *builder) create(manifest *object.Object) *Change {
	var strategy Strategy
	if ComesWithNamespace(manifest) {
		// A controller is about to create it too.
		strategy = FallbackOnUpdate
	}
	return &Change{
		Op: Create, Wait: b.wait(manifest, WaitReconcile), Strategy: strategyOf(manifest, Create, strategy),
		Desired: manifest, Write: merge.Create(manifest, b.Merge), After: manifest,
	}
}

// ComesWithNamespace reports whether the cluster puts such an object in every namespace.
func ComesWithNamespace(o *object.Object) bool {
	return o.Is(object.ServiceAccount) && o.Name() == "default" || o.Is(object.ConfigMap) && o.Name() == "kube-root-ca.crt"
}

// keep plans an object that needs no write. It is still awaited if it is not ready.
func (b *builder) keep(manifest, live *object.Object) *Change {
	change := &Change{Op: Noop, Wait: WaitNothing, Desired: manifest, Live: live, State: b.state(manifest, live)}
	if change.State.Phase != ready.OK {
		change.Wait = b.wait(manifest, WaitReconcile)
	}
	return change
}

// refer plans an object that the app only refers to.
func (b *builder) refer(manifest *object.Object) *Change {
	live := b.current(manifest)
	switch {
	case manifest.HasAnnotation(object.AnnotationNoop):
		return &Change{Op: Noop, Wait: WaitNothing, Desired: manifest, Live: live}
	case live == nil:
		return &Change{Op: Exists, Wait: b.wait(manifest, WaitReconcile), Desired: manifest, After: manifest}
	}
	return b.keep(manifest, live)
}

// renew carries the renewal time over from the live object, or moves it to now once it is due.
func (b *builder) renew(manifest, live *object.Object) {
	text, _ := manifest.Annotation(object.AnnotationRenewDuration)
	period, err := time.ParseDuration(text)
	if err != nil {
		return
	}
	since := live.Created()
	if text, found := live.Annotation(object.AnnotationLastRenewedTime); found {
		manifest.SetAnnotation(object.AnnotationLastRenewedTime, text)
		if renewed, err := time.Parse(time.RFC3339, text); err == nil && renewed.After(since) {
			since = renewed
		}
	}
	if b.Now.Sub(since) >= period && !b.Replay.Frozen {
		manifest.SetAnnotation(object.AnnotationLastRenewedTime, b.Now.UTC().Format(time.RFC3339))
	}
}

func (b *builder) wait(o *object.Object, wait Wait) Wait {
	if !b.Wait || o.HasAnnotation(object.AnnotationDisableWait) {
		return WaitNothing
	}
	return wait
}

// state returns the readiness of a live object. The manifest may be nil.
func (b *builder) state(manifest, live *object.Object) ready.State {
	association, _ := live.Label(object.LabelAssociation)
	return b.Checker.Check(live, ready.Wait{
		Instance: manifest != nil && manifest.Generated(),
		Started:  b.Now, Now: b.Now,
		Children: b.children[association],
		Manifest: manifest,
	})
}
