package app

import (
	"context"
	"regexp"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Revisions and app changes count against quotas on Secrets and ConfigMaps. They give way, oldest first.

const (
	// quotaLag is how long a quota is given to notice a deletion.
	quotaLag      = 15 * time.Second
	quotaInterval = 100 * time.Millisecond
)

// overQuota reads the server's message, which has the figures nowhere else.
var overQuota = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`exceeded quota: .*, requested: (?:count/)?(secrets|configmaps)=.*, used: [a-z/]+=(\w+).*, limited: [a-z/]+=(\w+)`)
})

// shortage is how many objects of a kind must go before one more fits.
type shortage struct {
	resource kube.Resource
	count    int
}

// shortageOf reports false unless a quota on the number of Secrets or ConfigMaps refused a write.
func shortageOf(refusal error) (shortage, bool) {
	if refusal == nil {
		return shortage{}, false
	}
	match := overQuota().FindStringSubmatch(refusal.Error())
	if match == nil {
		return shortage{}, false
	}
	used, usedErr := resource.ParseQuantity(match[2])
	limit, limitErr := resource.ParseQuantity(match[3])
	kinds := map[string]kube.Resource{"secrets": kube.Secrets, "configmaps": kube.ConfigMaps}
	return shortage{kinds[match[1]], int(used.Value()-limit.Value()) + 1}, usedErr == nil && limitErr == nil
}

// tryCreate asks, in a dry run, whether another object of the kind could be created beside the record.
func (h History) tryCreate(ctx context.Context, r kube.Resource) error {
	trial := object.New(map[string]any{"apiVersion": "v1", "kind": r.Kind})
	trial.SetNamespace(h.app.Namespace())
	trial.SetName("kapp-trial-" + rand.String(8))
	_, err := h.app.store.client.Create(ctx, r, trial, kube.WriteOptions{DryRun: true, OnWarning: func(string) {}})
	return err
}

// protected is the part of the history that must not give way. The zero value is none of it.
type protected struct {
	revisions []int
	change    string
}

// oldest returns the oldest entries of the history that would end a shortage, or nil if all of them would not.
func (h History) oldest(ctx context.Context, short shortage, keep protected) []*object.Object {
	var objects []*object.Object
	// If the history cannot be read, none of it gives way.
	if short.resource.GroupKind() == object.Secret {
		revisions, _ := h.Revisions(ctx)
		for _, r := range revisions.ByNeed(h.Releases().RollbackTo) {
			if len(objects) < short.count && !slices.Contains(keep.revisions, r.Number) {
				objects = append(objects, r.Secrets...)
			}
		}
	} else {
		changes, _ := h.Changes(ctx)
		for _, change := range slices.Backward(changes) {
			if len(objects) < short.count && change.Name != keep.change {
				objects = append(objects, change.stored)
			}
		}
	}
	if len(objects) < short.count {
		return nil
	}
	return objects
}

// CanMakeRoom reports whether deleting history would cure the refusal of a write in the record's namespace.
func (h History) CanMakeRoom(ctx context.Context, refusal error) bool {
	short, found := shortageOf(refusal)
	return found && h.app.stored != nil && h.oldest(ctx, short, protected{}) != nil
}

// CanStoreRevision reports whether the user's rights and the quotas allow another revision.
func (h History) CanStoreRevision(ctx context.Context) bool {
	refusal := h.tryCreate(ctx, kube.Secrets)
	return refusal == nil || h.CanMakeRoom(ctx, refusal)
}

// MakeRoom deletes as much history as it takes to cure a quota's refusal of one
// of the app's objects. It reports whether the write is worth another attempt.
func (s *Session) MakeRoom(ctx context.Context, refusal error) bool {
	if _, found := shortageOf(refusal); !found || s.lease == nil {
		return false
	}
	// This run's own entries can give way only once they are there.
	s.history.wait()
	return s.history.makeRoom(ctx, refusal, protected{})
}

func (w *historyWriter) makeRoom(ctx context.Context, refusal error, keep protected) bool {
	short, found := shortageOf(refusal)
	if !found {
		return false
	}
	w.makingRoom.Lock()
	defer w.makingRoom.Unlock()
	// Another write may have made room meanwhile.
	h, kind := w.app.History(), short.resource
	refusal = h.tryCreate(ctx, kind)
	if short, found = shortageOf(refusal); !found {
		return refusal == nil
	}
	oldest := h.oldest(ctx, short, keep)
	if oldest == nil || w.app.store.deleteAll(ctx, oldest, w.locked) != nil {
		return false
	}
	w.note("a quota on " + kind.Plural + " is full, so the oldest of the app's history was deleted")
	return wait.PollUntilContextTimeout(ctx, quotaInterval, quotaLag, true, func(ctx context.Context) (bool, error) {
		_, full := shortageOf(h.tryCreate(ctx, kind))
		return !full, nil
	}) == nil
}

// create creates a Secret or ConfigMap of the history, in the place of older ones if need be.
func (w *historyWriter) create(ctx context.Context, entry *object.Object, keep protected) (*object.Object, error) {
	for attempt := 1; ; attempt++ {
		created, err := w.app.store.client.Create(ctx, resourceOf(entry), entry, w.locked)
		if err == nil || attempt == mostAttempts || !w.makeRoom(ctx, err, keep) {
			return created, err
		}
	}
}
