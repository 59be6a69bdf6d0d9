package engine

import "sync"

// queue hands events to a reader that may be slow, without ever blocking the sender.
type queue struct {
	mu      sync.Mutex
	pending []Event
	wake    chan struct{}
	done    chan struct{}
}

func newQueue(handle func(Event)) *queue {
	q := &queue{wake: make(chan struct{}, 1), done: make(chan struct{})}
	go func() {
		defer close(q.done)
		for range q.wake {
			q.mu.Lock()
			batch := q.pending
			q.pending = nil
			q.mu.Unlock()
			for _, event := range batch {
				handle(event)
			}
		}
	}()
	return q
}

func (q *queue) push(event Event) {
	q.mu.Lock()
	q.pending = append(q.pending, event)
	q.mu.Unlock()
	signal(q.wake)
}

// drain returns once every event has been handled.
func (q *queue) drain() {
	close(q.wake)
	<-q.done
}

// signal wakes the reader of a channel of capacity one, unless it is already due to wake.
func signal(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
