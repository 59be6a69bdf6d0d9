package plan

import (
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Replay adjusts the planning of manifests that were deployed before. The zero value changes nothing.
type Replay struct {
	// Held manifests pass order on, and their objects are neither written, awaited nor pruned.
	Held map[object.Key]bool
	// Nonces are used in place of a new one.
	Nonces map[object.Key]string
	// Unlabelled workloads get back a pod template without our labels, so that pods which still run from it stay.
	Unlabelled map[object.Key]bool
	// Versions pins versioned manifests to names, where they are compared in place.
	Versions map[object.Key]string
	// Adopted tells the objects that were there before the app, which are let go of and not deleted. It may be nil.
	Adopted func(object.Key) bool
	// Attempted are the manifests of a failed upgrade that came after those of an import. They are not placed in namespaces.
	Attempted []*object.Object
	// NoRenewal makes no renewal due.
	NoRenewal bool
	// KeepCRDs leaves what is there of a chart's crds/.
	KeepCRDs bool
	// KeepData rules out whatever could lose stored data.
	KeepData bool
}

// ManifestKey returns the key of the manifest that a version, an instance or any other object comes from.
func ManifestKey(o *object.Object) object.Key {
	key := o.Key()
	if o.HasLabel(object.LabelSeries) && o.GenerateName() != "" {
		return key.Named(o.GenerateName() + "*")
	}
	if cut := strings.LastIndex(key.Name, versionInfix); cut > 0 && isVersioned(o) {
		return key.Named(key.Name[:cut])
	}
	return key
}

// splitHeld takes the held manifests out of the selected ones, and gives the others their nonces.
func splitHeld(d *draft, selected []*object.Object) (planned, held []*object.Object) {
	for _, manifest := range selected {
		if nonce, found := d.Replay.Nonces[manifest.Key()]; found {
			manifest.SetAnnotation(object.AnnotationNonce, nonce)
		}
		if d.Replay.Held[manifest.Key()] || holdsCRD(d, manifest) {
			held = append(held, manifest)
		} else {
			planned = append(planned, manifest)
		}
	}
	return planned, held
}

func hold(d *draft, manifests []*object.Object) []*Change {
	changes := make([]*Change, len(manifests))
	for i, manifest := range manifests {
		if manifest.Generated() {
			d.leave(d.claimInstances(manifest)...)
		}
		changes[i] = &Change{Op: Noop, Wait: WaitNothing, Desired: manifest, Live: d.live[manifest.Key()], Held: true}
	}
	return changes
}
