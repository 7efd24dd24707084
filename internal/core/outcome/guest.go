package outcome

import "slices"

// guest is a command that a queue has put on a stream.
type guest struct {
	command Ticket
	id      uint64 // its place among the stream's entries
}

// Adopt makes the stream's waits, and its later events and host functions, learn of the
// failure of a command that a queue has just put on it. It needs no submission.
func (j *Journal) Adopt(command Ticket) {
	lock()
	defer mu.Unlock()
	if len(j.guests) == cap(j.guests) {
		pass++
		j.evaluateGuests()
		j.guests = slices.Grow(j.guests, len(j.guests))
	}
	j.guests = append(j.guests, guest{command, NewID()})
	j.open.Store(true)
}

// evaluateGuests forgets the guests whose outcome is known, and reports those that failed.
func (j *Journal) evaluateGuests() {
	if len(j.guests) == 0 || j.guestPass == pass {
		return
	}
	j.guestPass = pass
	j.guests = slices.DeleteFunc(j.guests, func(g guest) bool {
		if !g.command.live() {
			return true
		}
		e := g.command.e
		e.evaluate()
		if e.cause != nil {
			// It may have been meant to write host memory.
			j.failed(&entry{id: g.id, cause: e.cause, own: e.own, position: position{class: inHostData}})
		}
		return e.cause != nil
	})
}
