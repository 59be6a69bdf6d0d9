package app

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// ErrStale means that another run changed the app after it was read. The lock is not held.
var ErrStale = errors.New("another run changed the app since it was read")

// interruptGrace lets a write that takes the lock finish after an interrupt, so that the lock is known and can be released.
const interruptGrace = 5 * time.Second

// edit turns a copy of the record into what the opening write should store.
type edit func(cm *object.Object) error

// acquire takes the lock with the write that stores the edited record. If another run is
// in the way, it waits for that to end and returns ErrStale: even a holder that
// was killed may have written objects since the caller looked.
func (l *lease) acquire(ctx context.Context, prepare edit, w Waiter) error {
	a := l.app
	rival := a.stored
	if a.Holder() == "" {
		if err := ctx.Err(); err != nil {
			return err
		}
		// With ErrStale, each of these returns the record that was in the way, if there is one.
		var err error
		switch {
		case a.stored == nil:
			rival, err = l.takeNew(ctx, nil, prepare)
		case a.moves():
			rival, err = l.takeMoved(ctx, prepare)
		default:
			rival, err = l.takeExisting(ctx, prepare)
		}
		if !errors.Is(err, ErrStale) {
			return err
		}
	}
	if _, err := a.store.awaitUnlocked(ctx, a.String(), rival, w); err != nil {
		return err
	}
	return ErrStale
}

func (l *lease) takeExisting(ctx context.Context, prepare edit) (rival *object.Object, err error) {
	ctx, cancel := kube.WithGrace(ctx, interruptGrace)
	defer cancel()
	read, s := l.app.stored, l.app.store
	var sent time.Time
	write := func(base *object.Object) (*object.Object, error) {
		cm := base.DeepCopy()
		if err := errors.Join(prepare(cm), l.mark(cm)); err != nil {
			return nil, err
		}
		sent = time.Now()
		return s.update(ctx, cm)
	}
	stored, err := s.client.Urgent(recordTimeout).RetryOnConflict(ctx, kube.ConfigMaps, read, write, func(current *object.Object, _ error) (*object.Object, error) {
		switch current = ifSame(current, read); {
		case l.marks(current):
			return nil, nil // The response was lost.
		case current == nil || isLocked(current) || !sameData(current, read):
			rival = current
			return nil, ErrStale
		}
		return current, nil
	})
	if err == nil {
		l.accept(stored, sent)
	}
	return rival, err
}

// takeNew creates the record. Two first deploys may choose different names, so
// each looks at the other name afterwards: at least one of them sees the other, and withdraws.
func (l *lease) takeNew(ctx context.Context, from *object.Object, prepare edit) (rival *object.Object, err error) {
	ctx, cancel := kube.WithGrace(ctx, interruptGrace)
	defer cancel()
	a := l.app
	name, otherName := a.recordName(), a.Name()
	if name == otherName {
		otherName = a.ref.suffixedName()
	}
	for range mostAttempts {
		cm := newRecord(a.Namespace(), name, from)
		if err := errors.Join(prepare(cm), l.mark(cm)); err != nil {
			return nil, err
		}
		sent := time.Now()
		stored, err := a.store.create(ctx, cm)
		if apierrors.IsAlreadyExists(err) {
			rival, err := a.store.get(ctx, a.Namespace(), name)
			return rival, cmp.Or(err, ErrStale)
		}
		if err != nil {
			return nil, err
		}
		l.accept(stored, sent)

		if rival, err = a.store.rivalAt(ctx, a.Namespace(), otherName, from); rival == nil && err == nil {
			return nil, nil
		}
		if err := errors.Join(err, l.removeRecord(ctx)); err != nil {
			return nil, err
		}
		// If both withdrew, a pause of random length lets one go first.
		time.Sleep(rand.N(lockPollInterval)) //nolint:gosec // Only jitter.
		if rival, err = a.store.rivalAt(ctx, a.Namespace(), otherName, from); rival != nil || err != nil {
			return rival, cmp.Or(err, ErrStale)
		}
	}
	return nil, ErrStale
}

// rivalAt returns the record of that name, unless it is the one being moved.
func (s store) rivalAt(ctx context.Context, namespace, name string, moving *object.Object) (*object.Object, error) {
	cm, err := s.get(ctx, namespace, name)
	if !isRecord(cm) || moving != nil && cm.UID() == moving.UID() {
		return nil, err
	}
	return cm, nil
}
