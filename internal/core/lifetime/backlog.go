package lifetime

import (
	"context"
	"sync"
)

// backlog counts objects that are closed and not yet released. Tickets let a
// waiter ignore those that are closed after it began.
type backlog struct {
	mu      sync.Mutex
	issued  uint64
	pending int
	waiters map[*backlogWaiter]struct{}
}

type backlogWaiter struct {
	last uint64 // the last ticket that it waits for
	left int
	done chan struct{}
}

func (b *backlog) add() (ticket uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.issued++
	b.pending++
	return b.issued
}

func (b *backlog) done(ticket uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pending--
	for w := range b.waiters {
		if ticket > w.last {
			continue
		}
		w.left--
		if w.left == 0 {
			close(w.done)
		}
	}
}

func (b *backlog) wait(ctx context.Context) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.pending == 0 {
		return nil
	}
	if b.waiters == nil {
		b.waiters = make(map[*backlogWaiter]struct{})
	}
	w := &backlogWaiter{b.issued, b.pending, make(chan struct{})}
	b.waiters[w] = struct{}{}
	defer delete(b.waiters, w)
	b.mu.Unlock()
	defer b.mu.Lock()
	select {
	case <-w.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
