package revision

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// ErrIncomplete is the fault of a revision whose deploy was cut short while storing it, or that lost a Secret since.
var ErrIncomplete = errors.New("some of its Secrets are missing")

// Revision is one entry of a history.
type Revision struct {
	Header
	// Secrets are in the order of their parts. They may be metadata only.
	Secrets []*object.Object
	// Err says why the revision cannot be read.
	Err error
}

// Restorable reports whether a rollback may go to the revision.
func (r Revision) Restorable() bool { return r.Err == nil && r.Outcome == Succeeded }

// History is an app's revisions, newest first.
type History []Revision

// Group sorts an app's Secrets into revisions.
func Group(secrets []*object.Object) History {
	type entry struct {
		part
		secret *object.Object
		err    error
	}
	byNumber := map[int][]entry{}
	for _, secret := range secrets {
		p, err := partOf(secret)
		byNumber[p.Number] = append(byNumber[p.Number], entry{p, secret, err})
	}
	var history History
	for _, number := range slices.Backward(slices.Sorted(maps.Keys(byNumber))) {
		entries := byNumber[number]
		slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.Part, b.Part) })
		revision := Revision{Header: entries[0].Header}
		for i, e := range entries {
			revision.Secrets = append(revision.Secrets, e.secret)
			if e.err == nil && (e.Part != i+1 || e.Parts != len(entries)) {
				e.err = ErrIncomplete
			}
			revision.Err = cmp.Or(revision.Err, e.err)
		}
		history = append(history, revision)
	}
	return history
}

// Next returns the number of a new revision.
func (h History) Next() int {
	if len(h) == 0 {
		return 1
	}
	return max(h[0].Number, 0) + 1
}

// LastGood returns the newest revision that can be restored.
func (h History) LastGood() (Revision, bool) {
	if i := slices.IndexFunc(h, Revision.Restorable); i >= 0 {
		return h[i], true
	}
	return Revision{}, false
}

// Surplus returns the Secrets to delete so that keep revisions remain. The last
// good one is among those, so that a string of failures leaves a way back.
func (h History) Surplus(keep int) []*object.Object {
	good, found := h.LastGood()
	if found = found && keep > 0; found {
		keep--
	}
	var surplus []*object.Object
	for _, revision := range h {
		switch {
		case found && revision.Number == good.Number:
		case keep > 0 && !errors.Is(revision.Err, ErrIncomplete):
			keep--
		default:
			surplus = append(surplus, revision.Secrets...)
		}
	}
	return surplus
}
