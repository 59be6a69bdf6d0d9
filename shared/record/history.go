package record

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// History is what a record knows of the app's releases, so that a deploy need not read the
// revisions and a rollback notices one that is missing. A release is one deploy or rollback.
// It is known by the time when it started, whether or not it left a revision.
type History struct {
	// Change is the start of the record's last change when this was written.
	// If they differ, kapp or an earlier version of the plugin has changed the app since.
	Change time.Time `json:"change,omitzero"`
	// Current is the newest release, and is zero after a delete. Previous is the last successful one before it.
	Current  time.Time `json:"current,omitzero"`
	Previous time.Time `json:"previous,omitzero"`
	// Input is a digest of the current release's input, once that has succeeded and its revision is stored.
	Input string `json:"input,omitempty"`

	// RollbackTo is the revision of a rollback that has not succeeded yet.
	RollbackTo int `json:"rollbackTo,omitempty"`
	// Plan is the ID of a saved plan that is being applied, or was cut short.
	Plan string `json:"plan,omitempty"`

	// Installing is set from the app's first deploy until one has succeeded.
	Installing bool  `json:"installing,omitempty"`
	Chart      Chart `json:"chart,omitzero"`
	// HasRevisions is set once any revision has been stored.
	HasRevisions bool `json:"hasRevisions,omitempty"`
	// Adopted holds, sorted, a short hash of the key of each object that was there before a release took it over.
	Adopted []string `json:"adopted,omitempty"`
}

// Chart is what must be known of an app's chart even if its revisions are lost.
type Chart struct {
	// Release is the name that templates see, and that objects have theirs from.
	Release string `json:"release,omitempty"`
	// Imported is the version of the chart that Helm had deployed, if the app was imported.
	Imported string `json:"imported,omitempty"`
}

// Move is in both records of an app from the start of a rename until its end.
// The new record counts from the moment that it exists.
type Move struct {
	From Location `json:"from"`
	To   Location `json:"to"`
}

// Location names a record's ConfigMap.
type Location struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

type storedHistory struct {
	Version int `json:"version"`
	History
}

type storedMove struct {
	Version int `json:"version"`
	Move
}

// adoptedID is short, since a release may adopt thousands of objects. A collision can only keep an object from being deleted.
func adoptedID(key object.Key) string {
	sum := sha256.Sum256([]byte(key.String()))
	return hex.EncodeToString(sum[:5])
}

// WasAdopted reports whether an object was there before a release took it over.
func (h *History) WasAdopted(key object.Key) bool {
	_, found := slices.BinarySearch(h.Adopted, adoptedID(key))
	return found
}

// SetAdopted says whether an object was there before a release took it over.
func (h *History) SetAdopted(key object.Key, adopted bool) {
	id := adoptedID(key)
	switch i, found := slices.BinarySearch(h.Adopted, id); {
	case adopted && !found:
		h.Adopted = slices.Insert(h.Adopted, i, id)
	case !adopted && found:
		h.Adopted = slices.Delete(h.Adopted, i, i+1)
	}
}

// KeepAdopted forgets the adoption of all but these objects.
func (h *History) KeepAdopted(objects []*object.Object) {
	var kept History
	for _, o := range objects {
		if h.WasAdopted(o.Key()) {
			kept.SetAdopted(o.Key(), true)
		}
	}
	h.Adopted = kept.Adopted
}
