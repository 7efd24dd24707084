package outcome

import "slices"

// Hazard is something outside the device whose failure spoils the work that has not ended,
// such as a communicator. The zero value has not failed.
type Hazard struct {
	cause   error
	exposed []Ticket
}

// Expose has t, which is a stream's, fail if h has failed or does so before t is complete.
func (h *Hazard) Expose(t Ticket) {
	lock()
	defer mu.Unlock()
	if len(h.exposed) == cap(h.exposed) {
		h.exposed = slices.DeleteFunc(h.exposed, func(t Ticket) bool { return !t.live() || t.e.settled })
		h.exposed = slices.Grow(h.exposed, len(h.exposed))
	}
	h.exposed = append(h.exposed, t)
	h.strike()
}

// Fail fails h. Only the first call counts.
func (h *Hazard) Fail(err error) {
	err = frozen(err)
	lock()
	defer mu.Unlock()
	if h.cause == nil {
		h.cause = err
	}
	h.strike()
}

func (h *Hazard) strike() {
	if h.cause == nil {
		return
	}
	cause := &Cause{Err: h.cause}
	for _, t := range h.exposed {
		if t.live() && !t.e.settled && !t.e.own && !t.e.journal.timeline.Reached(t.e.seq) {
			t.e.fail(cause, true)
		}
	}
	h.exposed = nil
}
