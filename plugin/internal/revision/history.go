package revision

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// ErrIncomplete is the error of a revision whose deploy was cut short while storing it, or that lost a Secret since.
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

// Numbers lists the revisions' numbers, for a message.
func (h History) Numbers() string {
	texts := make([]string, len(h))
	for i, r := range h {
		texts[i] = strconv.Itoa(r.Number)
	}
	return strings.Join(texts, ", ")
}

// LastGood returns the newest revision that can be restored.
func (h History) LastGood() (Revision, bool) { return h.newest(Revision.Restorable) }

// Find returns the revision with a number.
func (h History) Find(number int) (Revision, bool) {
	return h.newest(func(r Revision) bool { return r.Number == number })
}

func (h History) newest(matches func(Revision) bool) (Revision, bool) {
	if i := slices.IndexFunc(h, matches); i >= 0 {
		return h[i], true
	}
	return Revision{}, false
}

// Needed returns the numbers of the revisions that a rollback needs: the
// last good one, and the target of a rollback that is under way, if that is not zero.
func (h History) Needed(rollbackTo int) []int {
	var needed []int
	if good, found := h.LastGood(); found {
		needed = append(needed, good.Number)
	}
	if _, found := h.Find(rollbackTo); found && rollbackTo != 0 && !slices.Contains(needed, rollbackTo) {
		needed = append(needed, rollbackTo)
	}
	return needed
}

// ByNeed returns the revisions in the order in which they can be deleted: oldest first, but the Needed ones last.
func (h History) ByNeed(rollbackTo int) History {
	var spare, needed History
	numbers := h.Needed(rollbackTo)
	for _, r := range slices.Backward(h) {
		if slices.Contains(numbers, r.Number) {
			needed = append(needed, r)
		} else {
			spare = append(spare, r)
		}
	}
	return append(spare, needed...)
}

// Trim returns the revisions to keep, and the Secrets of the others. The newest and
// the Needed ones count towards keep, and stay even if they are more than that.
func (h History) Trim(keep, rollbackTo int) (kept History, surplus []*object.Object) {
	needed := h.Needed(rollbackTo)
	if len(h) > 0 && !slices.Contains(needed, h[0].Number) {
		needed = append(needed, h[0].Number)
	}
	room := keep - len(needed)
	for _, r := range h {
		switch {
		case slices.Contains(needed, r.Number):
			kept = append(kept, r)
		case room > 0 && !errors.Is(r.Err, ErrIncomplete):
			kept, room = append(kept, r), room-1
		default:
			surplus = append(surplus, r.Secrets...)
		}
	}
	return kept, surplus
}
