package schedule

import (
	"sync"

	"github.com/gustgpu/gust/internal/core/lifetime"
)

// scheduler is shared by the devices of one domain, since they share their memory.
type scheduler struct {
	mu    sync.Mutex
	ready []*Command // the held commands whose edges have changed
	spare []*work
	// calling counts the commands whose libraries are being called without the lock.
	calling int
	users   int // guarded by schedulers.mu
}

var schedulers = struct {
	mu sync.Mutex
	of map[*lifetime.Domain]*scheduler
}{of: make(map[*lifetime.Domain]*scheduler)}

// share adds n to the users of a domain's scheduler.
func share(domain *lifetime.Domain, n int) *scheduler {
	schedulers.mu.Lock()
	defer schedulers.mu.Unlock()
	s := schedulers.of[domain]
	if s == nil {
		s = new(scheduler)
		schedulers.of[domain] = s
	}
	s.users += n
	if s.users == 0 {
		delete(schedulers.of, domain)
	}
	return s
}

// unlock starts the commands that have become ready, and releases the lock.
func (s *scheduler) unlock() {
	if len(s.ready) > 0 {
		s.startReady()
	}
	s.mu.Unlock()
}

func (s *scheduler) startReady() {
	for i := 0; i < len(s.ready); i++ { //nolint:intrange // the list grows meanwhile
		s.advance(s.ready[i])
	}
	clear(s.ready)
	s.ready = s.ready[:0]
}

// hostScheduler guards the events that belong to no queue.
var hostScheduler scheduler

func (c *Command) scheduler() *scheduler {
	if c.queue == nil {
		return &hostScheduler
	}
	return c.queue.q.scheduler
}

func (s *scheduler) newWork() *work {
	last := len(s.spare) - 1
	if last < 0 {
		return &work{pins: 1}
	}
	w := s.spare[last]
	s.spare = s.spare[:last]
	return w
}

// maxSpares bounds what a burst of commands leaves behind.
const maxSpares = 2048

// unpin releases the event of a retired command once no stream needs it.
func (s *scheduler) unpin(w *work) {
	w.pins--
	if w.pins > 0 {
		return
	}
	if w.event != nil {
		w.event.Release()
	}
	if len(s.spare) < maxSpares {
		edges, unzeroed, leases := emptied(w.edges), w.unzeroed, w.leases
		*w = work{} // a literal with fields would be built elsewhere, and then copied
		w.edges, w.unzeroed, w.leases, w.pins = edges, unzeroed, leases, 1
		s.spare = append(s.spare, w)
	}
}
