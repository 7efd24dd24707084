package lifetime

import (
	"sync"
	"sync/atomic"

	"github.com/gustgpu/gust/internal/core/poll"
)

// Domain is the objects and timelines of one native context. The zero value is
// ready for use.
type Domain struct {
	// Owner is the state that a layer keeps for the context. It never changes.
	Owner interface{ Handle() uintptr }

	prompt worker
	own    scope
	joined atomic.Pointer[driverScope]
}

// driverScope is the timelines of all the domains of one driver.
type driverScope struct {
	scope
	members int // guarded by drivers.mu
}

var drivers = struct {
	mu     sync.Mutex
	scopes map[any]*driverScope
}{scopes: make(map[any]*driverScope)}

// Join makes d one of the domains of a driver, which any comparable value identifies.
// Each user of d joins before it adds a timeline, and leaves after its last release.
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

// AddTimeline makes stalling releases wait for timeline, until RemoveTimeline.
func (d *Domain) AddTimeline(timeline *poll.Timeline) {
	d.own.add(timeline)
	d.widest().add(timeline)
}

// RemoveTimeline undoes AddTimeline.
func (d *Domain) RemoveTimeline(timeline *poll.Timeline) {
	d.own.remove(timeline)
	d.widest().remove(timeline)
}

// Timelines returns the current timelines.
func (d *Domain) Timelines() []*poll.Timeline { return d.own.list() }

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
