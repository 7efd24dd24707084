package lifetime

import (
	"runtime"

	"github.com/gustgpu/gust/internal/core/poll"
)

// Holds keeps a set of objects from being released, as a graph does with what it
// uses. They can still be closed, by the collector too. The zero value is empty,
// and its owner synchronises access to it.
type Holds struct{ held map[*handle]struct{} }

// Add holds o. It reports false if o is closed.
func (hs *Holds) Add(o *Object) bool {
	if !o.Hold() {
		return false
	}
	hs.insert(o.h)
	o.Unhold()
	return true
}

// AddHeld holds o, closed or not. The caller must have a hold on it.
func (hs *Holds) AddHeld(o *Object) { hs.insert(o.h) }

// AddAll holds every object that other holds, closed or not.
func (hs *Holds) AddAll(other *Holds) {
	for h := range other.held {
		hs.insert(h)
	}
}

// insert adds a hold to a handle, which something else must be holding already.
func (hs *Holds) insert(h *handle) {
	if _, ok := hs.held[h]; ok {
		return
	}
	if hs.held == nil {
		hs.held = make(map[*handle]struct{})
	}
	hs.held[h] = struct{}{}
	h.holds.Add(1)
}

// Drop ends the holds. The objects still outlive the given work.
func (hs *Holds) Drop(work ...Submission) {
	for h := range hs.held {
		h.mu.Lock()
		for _, w := range work {
			h.uses.raise(w.Timeline, w.Seq)
		}
		h.mu.Unlock()
		h.unhold()
	}
	hs.held = nil
}

// Submission names a piece of work.
type Submission struct {
	Timeline *poll.Timeline
	Seq      uint64
}

// Pending returns the last work of each timeline that uses o, unless it is known to
// be complete.
func (o *Object) Pending() []Submission {
	o.h.mu.Lock()
	defer o.h.mu.Unlock()
	defer runtime.KeepAlive(o)
	return o.h.uses.pending()
}
