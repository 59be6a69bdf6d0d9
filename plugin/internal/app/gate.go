package app

import (
	"context"
)

// Gate is to be called before each write of an object. It blocks while the lock's
// renewal is overdue, and returns ErrLockLost once the lock is known to be gone.
// After the session has ended it holds nothing back.
func (s *Session) Gate(ctx context.Context) error {
	if s.lease == nil || s.ended.Load() {
		return nil
	}
	return s.lease.gate(ctx)
}

// Lost is closed when the lock is known to be gone. Gate then says why.
func (s *Session) Lost() <-chan struct{} {
	if s.lease == nil {
		return nil
	}
	return s.lease.lost
}
