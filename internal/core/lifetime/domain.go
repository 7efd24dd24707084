package lifetime

import (
	"sync"
	"sync/atomic"

	"github.com/gustgpu/gust/internal/core/poll"
)

// Domain is the objects and lanes of one native context. The zero value is
// ready for use.
type Domain struct {
	// Owner is the state that a layer keeps for the context. It never changes.
	Owner any

	prompt worker
	own    scope
	joined atomic.Pointer[driverScope]
}

// driverScope is the lanes of all the domains of one driver.
type driverScope struct {
	scope
	members int // guarded by drivers.mu
}

var drivers = struct {
	mu     sync.Mutex
	scopes map[any]*driverScope
}{scopes: make(map[any]*driverScope)}

// Join makes d one of the domains of a driver, which any comparable value identifies.
// Each user of d joins before it adds a lane, and leaves after its last release.
func (d *Domain) Join(driver any) (leave func()) {
	drivers.mu.Lock()
	defer drivers.mu.Unlock()
	s := drivers.scopes[driver]
	if s == nil {
		s = new(driverScope)
		drivers.scopes[driver] = s
	}
	s.members++
	d.joined.Store(s)
	return func() {
		drivers.mu.Lock()
		defer drivers.mu.Unlock()
		s.members--
		if s.members == 0 {
			delete(drivers.scopes, driver)
		}
	}
}

// widest returns the scope of d's driver, or its own if it has joined none.
func (d *Domain) widest() *scope {
	if s := d.joined.Load(); s != nil {
		return &s.scope
	}
	return &d.own
}

// AddLane makes stalling releases wait for lane, until RemoveLane.
func (d *Domain) AddLane(lane *poll.Lane) {
	d.own.add(lane)
	d.widest().add(lane)
}

// RemoveLane undoes AddLane.
func (d *Domain) RemoveLane(lane *poll.Lane) {
	d.own.remove(lane)
	d.widest().remove(lane)
}

// Lanes returns the current lanes.
func (d *Domain) Lanes() []*poll.Lane { return d.own.list() }

// StallAll runs f as it would a [StallingAll] release, and waits for it. It is for
// an [Unknown] release of which only a part stalls.
func (d *Domain) StallAll(f func()) {
	done := make(chan struct{})
	d.widest().schedule(func() {
		defer close(done)
		f()
	})
	<-done
}

func (d *Domain) schedule(h *handle) {
	switch h.Cost {
	case Prompt:
		d.prompt.run(h.release)
	case Stalling:
		d.own.schedule(h.release)
	case StallingAll:
		d.widest().schedule(h.release)
	case Unknown:
		go h.release()
	}
}
