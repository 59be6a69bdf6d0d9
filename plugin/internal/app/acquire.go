package app

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// ErrStale means that another run changed the app after it was read. The lock is not held.
var ErrStale = errors.New("another run changed the app since it was read")

// interruptGrace lets a write that takes the lock finish after an interrupt, so that the lock is known and can be released.
const interruptGrace = 5 * time.Second

// draft turns a copy of the record into what the opening write should store.
type draft func(cm *object.Object) error

// acquire takes the lock with the write that stores the draft. If another run is
// in the way, it waits for that to end and returns ErrStale: even a holder that
// was killed may have written objects since the caller looked.
func (l *lease) acquire(ctx context.Context, prepare draft, onWait func(holder string)) error {
	a := l.app
	rival := a.stored
	if a.Holder() == "" {
		if err := ctx.Err(); err != nil {
			return err
		}
		var err error
		if rival, err = l.take(ctx, prepare); !errors.Is(err, ErrStale) {
			return err
		}
	}
	if _, err := a.outlast(ctx, rival, onWait); err != nil {
		return err
	}
	return ErrStale
}

// take returns, with ErrStale, the record that was in the way, if there is one.
func (l *lease) take(ctx context.Context, prepare draft) (rival *object.Object, err error) {
	a := l.app
	switch {
	case a.stored == nil:
		return l.takeNew(ctx, nil, prepare)
	case !a.moves():
		return l.takeExisting(ctx, prepare)
	}
	return l.takeMoved(ctx, prepare)
}

func (l *lease) takeExisting(ctx context.Context, prepare draft) (rival *object.Object, err error) {
	ctx, cancel := kube.Outlive(ctx, interruptGrace)
	defer cancel()
	read := l.app.stored
	for base, conflicts := read, 1; ; conflicts++ {
		cm := base.DeepCopy()
		if err := errors.Join(prepare(cm), l.mark(cm)); err != nil {
			return nil, err
		}
		sent := time.Now()
		stored, err := l.app.update(ctx, cm)
		if err == nil {
			l.accept(stored, sent)
		}
		if !isOvertaken(err) || conflicts == mostConflicts {
			return nil, err
		}
		switch base, err = l.app.reread(ctx, read); {
		case err != nil:
			return nil, err
		case l.marks(base):
			l.accept(base, sent) // The response was lost.
			return nil, nil
		case base == nil || isLocked(base) || !sameData(base, read):
			return base, ErrStale
		}
	}
}

// takeNew creates the record. Two first deploys may choose different names, so
// each looks at the other name afterwards: at least one of them sees the other, and withdraws.
func (l *lease) takeNew(ctx context.Context, from *object.Object, prepare draft) (rival *object.Object, err error) {
	ctx, cancel := kube.Outlive(ctx, interruptGrace)
	defer cancel()
	a := l.app
	name, otherName := a.recordName(), a.Name()
	if name == otherName {
		otherName = a.suffixedName()
	}
	for range mostConflicts {
		cm := newRecord(a.Namespace(), name, from)
		if err := errors.Join(prepare(cm), l.mark(cm)); err != nil {
			return nil, err
		}
		sent := time.Now()
		stored, err := a.create(ctx, cm)
		if apierrors.IsAlreadyExists(err) {
			rival, err := a.get(ctx, name)
			return rival, cmp.Or(err, ErrStale)
		}
		if err != nil {
			return nil, err
		}
		l.accept(stored, sent)

		if rival, err = a.rivalAt(ctx, otherName, from); rival == nil && err == nil {
			return nil, nil
		}
		if err := errors.Join(err, l.removeRecord(ctx)); err != nil {
			return nil, err
		}
		// If both withdrew, a pause of random length lets one go first.
		time.Sleep(rand.N(lockPollInterval)) //nolint:gosec // Only jitter.
		if rival, err = a.rivalAt(ctx, otherName, from); rival != nil || err != nil {
			return rival, cmp.Or(err, ErrStale)
		}
	}
	return nil, ErrStale
}

// rivalAt returns the record of that name, unless it is the one being moved.
func (a *App) rivalAt(ctx context.Context, name string, moving *object.Object) (*object.Object, error) {
	cm, err := a.get(ctx, name)
	if !isRecord(cm) || moving != nil && cm.UID() == moving.UID() {
		return nil, err
	}
	return cm, nil
}
