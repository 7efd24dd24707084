package schedule

import (
	"errors"
	"fmt"

	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/outcome"
)

// commandError is the failure of one command.
type commandError struct {
	err   error
	cause *outcome.Cause
}

// action names the command in errors.
func (c *Command) action() string {
	if c.name == "" {
		return c.kind.String()
	}
	return c.kind.String() + " " + c.name
}

// subject returns what errors name as the place of the command.
func (c *Command) subject() fmt.Stringer {
	if c.queue == nil {
		return nil
	}
	return c.queue
}

func (c *Command) commandError(err error) *commandError {
	return &commandError{err: Fail(c.action(), c.subject(), err), cause: outcome.NewCause(describe(c.action(), c.subject(), err))}
}

func (c *Command) inherit(cause *outcome.Cause) *commandError {
	err := failure.Newf(failure.ErrDependency, "it depends on a command that failed: %w", cause.Err)
	if errors.Is(cause.Err, failure.ErrDeviceLost) { // a lost device fails innocent commands too, so name none
		err = failure.Newf(failure.ErrDependency, "%w", errors.Unwrap(cause.Err))
	}
	return &commandError{err: Fail(c.action(), c.subject(), err), cause: cause}
}

// fail publishes a failure, unless c has one, and passes it to held dependents.
func (s *scheduler) fail(c *Command, m *commandError) {
	if c.settled.Load() {
		return
	}
	c.failure = m
	w := c.work
	w.ticket.Fail(m.cause)
	if c.stage == queued {
		w.dropSteps(nil, 0)
		c.endLeases()
	}
	c.settle()
	if c.stage == queued {
		c.vacate()
		w.slowly().dropJob()
		// It keeps only the edges that order the commands behind it.
		kept := w.edges[:0]
		for _, e := range w.edges {
			if e.need&orders != 0 {
				kept = append(kept, e)
			}
		}
		clear(w.edges[len(kept):])
		w.edges, w.slowly().cursor = kept, 0
		s.ready = append(s.ready, c)
	}
	if w.slow != nil {
		for _, e := range w.slow.dependents {
			switch d := e.to; {
			case d.stage != queued || d.settled.Load():
			case e.need&carries != 0:
				s.fail(d, d.inherit(m.cause))
			default:
				s.failWith(d, d.work.ticket.Known())
			}
		}
	}
}

// failWith fails c with the failure of memory that it reads, unless that is nil, and
// reports whether it did.
func (s *scheduler) failWith(c *Command, cause *outcome.Cause) bool {
	if cause != nil {
		s.fail(c, c.inherit(cause))
	}
	return cause != nil
}

// settle publishes the outcome.
func (c *Command) settle() {
	if c.queue != nil {
		c.queue.q.tally(c)
	}
	c.settled.Store(true)
	if c.details != nil && c.details.done != nil {
		close(c.details.done)
	}
}

// vacate gives up c's room in its queue.
func (c *Command) vacate() {
	if c.work.counted {
		c.work.counted = false
		c.queue.q.leave()
	}
}

// wake has the held dependents of a command look at their edges again.
func (s *scheduler) wake(w *slowWork) {
	for _, e := range w.dependents {
		if e.to.stage == queued {
			s.ready = append(s.ready, e.to)
		}
	}
}

// retire ends a command whose work is over, or will never be because of err.
func (s *scheduler) retire(c *Command, err error) {
	w, passed := c.work, c.stage == submitted && err == nil
	c.stage = retired
	if len(w.leases) > 0 {
		c.endLeases()
	}
	for i := range w.edges {
		e := &w.edges[i]
		if d := e.to; d.stage == submitted && passed {
			d.work.stream.retireThrough(d.work.seq)
		} else if d.stage == submitted {
			d.work.stream.poll()
		}
		if e.to.failure != nil && e.need&carries != 0 {
			s.fail(c, c.inherit(e.to.failure.cause))
		}
		if e.pin != nil {
			s.unpin(e.pin)
		}
	}
	if passed && w.event != nil {
		err = w.passedErr()
	}
	if err != nil && !s.failWith(c, w.ticket.Known()) {
		s.fail(c, c.commandError(err))
	}
	if cause, own := w.ticket.Settle(passed); own {
		s.fail(c, &commandError{err: Fail(c.action(), c.subject(), cause.Err), cause: cause})
	} else {
		s.failWith(c, cause)
	}
	if c.queue != nil {
		c.queue.q.remove(c, passed)
	}
	if !c.settled.Load() {
		c.settle()
	}
	if w.watch != nil {
		w.watch.Fail(nil) // from now on it leaves the event alone
	}
	if w.slow != nil {
		s.wake(w.slow)
		w.releaseSteps()
		w.slow.end()
	}
	if passed {
		w.stream.salvage(w)
	}
	c.work = nil
	s.unpin(w)
}

func (w *slowWork) end() {
	if w.first != nil {
		w.first.Release()
	}
	w.dropJob()
}

// dropJob lets go of all that a command needed in order to run.
func (w *slowWork) dropJob() {
	if w.stop != nil {
		w.stop()
	}
	for _, object := range w.holds {
		object.Unhold()
	}
	w.job, w.holds, w.ctx, w.stop = job{}, nil, nil, nil
}

// remove takes a command that is being retired out of the queue.
func (q *queue) remove(c *Command, passed bool) {
	c.vacate()
	if c.work.slow != nil {
		q.unhost(c.work.slow)
	}
	if q.gate == c {
		q.gate = nil
	}
	if q.timed {
		q.time(c, passed)
		q.report(c)
	}
	q.pending--
	q.checkDrained()
}

// tally counts a command whose outcome is known.
func (q *queue) tally(c *Command) {
	if c.failure == nil {
		q.completed++
		return
	}
	q.failed++
	f := outcome.Failure{ID: c.id, Err: c.failure.err, Cause: c.failure.cause}
	q.unseen.Add(f)
	if f.Cause.IsFault() {
		q.ownFaults.Add(f)
		q.faults.Add(f)
	}
}
