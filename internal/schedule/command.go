package schedule

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/outcome"
	"github.com/gustgpu/gust/internal/core/poll"
)

// progress is how far the scheduler has taken a command, whether or not it failed.
type progress uint8

const (
	queued    progress = iota // held on the host
	running                   // a goroutine is working on it
	submitted                 // on a stream
	retired
)

// Command is a command and its event. It is all that a submission allocates.
type Command struct {
	_ [0]func()

	id       uint64
	queue    *Queue // nil for a user event and a foreign one
	name     string
	work     *work         // nil once it is retired
	failure  *commandError // set at most once, before settled
	details  *details
	settled  atomic.Bool // its outcome is known
	kind     backend.CommandKind
	stage    progress
	captured bool // details has its graph
	// followsAll is whether it stands for all the earlier commands of its queue.
	followsAll bool
}

// details are what few commands have.
type details struct {
	done   chan struct{}
	times  Times
	device *Device          // of a foreign event
	handle uintptr          // the native event, once it has been given out
	keeper *lifetime.Object // and its lifetime
	graph  *graph           // that captured the command,
	node   int              // and its index there
	// earlier is what a command that follows all others has reported of them.
	earlier *commandError
}

// Times are the moments in the life of a command, by the host's clock.
type Times struct{ Queued, Submitted, Started, Ended time.Time }

// work is the state of a command until it is retired, when it is used again.
type work struct {
	edges  []edge
	ticket outcome.Ticket // through which its failure reaches its memory
	// unzeroed is the new memory that it is to overwrite, until it is on its stream.
	unzeroed []*lifetime.Object
	stream   *stream
	seq      uint64
	next     *Command // on the stream
	event    backend.Event
	pins     int // the command itself, and those whose streams wait for the event
	load     int // the native operations that it put on the stream
	site     site
	// counted is whether it takes up room in its queue.
	counted bool
	// awaitedBy is a stream that has waited for the event, and need not again.
	awaitedBy *stream

	slow *slowWork // nil if it went straight to a stream, and nobody waits
}

type slowWork struct {
	job        job
	cursor     int    // the edges before this one are met
	dependents []edge // held commands with an edge to this one
	holds      []*lifetime.Object
	slot       int             // 1 + its index in queue.hosted, or 0
	ctx        context.Context // may be nil
	stop       func() bool     // ends the watch on its context
	first      backend.Event   // the start of a timed command of several operations
	watch      *poll.Watch
	wanted     bool // somebody needs to learn of its end promptly
	turn       chan struct{}
	ran        bool // as a host task
	copied     bool // a part of its slice has gone to the device
	record     *Record
}

// site is where a command's work is done.
type site uint8

const (
	onDevice site = iota
	onHost        // by a goroutine of its own
	bySlices      // by the caller, through staging memory
	byCaller      // by a user's function, on a stream
)

// edge leads to a command that another must follow.
type edge struct {
	to   *Command
	pin  *work // whose event the follower's stream waits for
	need need
}

// need says why.
type need uint8

const (
	orders  need = 1 << iota // the order must hold even if the follower fails
	carries                  // a failure passes to the follower, which has it in its wait list
	ended                    // the host must see the end, and not only the submission
	shown                    // a timeline draws it
)

// hostScheduler guards the events that belong to no queue.
var hostScheduler scheduler

func (c *Command) scheduler() *scheduler {
	if c.queue == nil {
		return &hostScheduler
	}
	return c.queue.q.scheduler
}

func (c *Command) detailed() *details {
	if c.details == nil {
		c.details = new(details)
	}
	return c.details
}

func (w *work) slowly() *slowWork {
	if w.slow == nil {
		w.slow = new(slowWork)
	}
	return w.slow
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
	if w.pins--; w.pins > 0 {
		return
	}
	if w.event != nil {
		w.event.Release()
	}
	if len(s.spare) < maxSpares {
		clear(w.edges)
		*w = work{edges: w.edges[:0], unzeroed: w.unzeroed, pins: 1}
		s.spare = append(s.spare, w)
	}
}

// follow gives c, which is being submitted, an edge to d, which may be nil.
func (c *Command) follow(d *Command, need need) {
	if d == nil || d == c {
		return
	}
	w := c.work
	if d.failure != nil && need&carries != 0 && c.failure == nil {
		c.failure = c.inherit(d.failure.cause)
	}
	if d.stage == retired && (need&shown == 0 || w.slow == nil) { // only an observer cares
		return
	}
	// A repeat is harmless, so a long list is not searched to its start.
	for i := len(w.edges) - 1; i >= max(0, len(w.edges)-8); i-- {
		if w.edges[i].to == d {
			w.edges[i].need |= need
			return
		}
	}
	w.edges = append(w.edges, edge{to: d, need: need})
}

// precedes reports whether whatever follows c, which is being submitted, follows d.
func (d *Command) precedes(c *Command) bool { //nolint:revive // c is the follower throughout
	return d == c || d.stage == retired || d.queue == c.queue && c.queue != nil && c.queue.q.only != nil && d.failure == nil
}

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

func (c *Command) place() fmt.Stringer {
	if c.queue == nil {
		return nil
	}
	return c.queue
}

func (c *Command) commandError(err error) *commandError {
	return &commandError{err: Fail(c.action(), c.place(), err), cause: outcome.NewCause(describe(c.action(), c.place(), err))}
}

func (c *Command) inherit(cause *outcome.Cause) *commandError {
	err := failure.Newf(failure.ErrDependency, "it depends on a command that failed: %w", cause.Err)
	if errors.Is(cause.Err, failure.ErrDeviceLost) { // that fails even what had ended, so name no culprit
		err = failure.Newf(failure.ErrDependency, "%w", errors.Unwrap(cause.Err))
	}
	return &commandError{err: Fail(c.action(), c.place(), err), cause: cause}
}

// fail publishes a failure, unless c has one, and passes it to held dependents.
func (s *scheduler) fail(c *Command, m *commandError) {
	if c.settled.Load() {
		return
	}
	c.failure = m
	w := c.work
	w.ticket.Fail(m.cause)
	c.settle()
	if c.stage == queued {
		c.vacate()
		w.slowly().dropJob()
		// All that is left of it is its place in the order.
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
		err = w.event.Err()
	}
	if err != nil && !s.failWith(c, w.ticket.Known()) {
		s.fail(c, c.commandError(err))
	}
	if cause, own := w.ticket.Settle(passed); own {
		s.fail(c, &commandError{err: Fail(c.action(), c.place(), cause.Err), cause: cause})
	} else {
		s.failWith(c, cause)
	}
	if c.queue != nil {
		c.queue.q.retire(c, passed)
	}
	if !c.settled.Load() {
		c.settle()
	}
	if w.slow != nil {
		s.wake(w.slow)
		w.slow.end()
	}
	c.work = nil
	s.unpin(w)
}

func (w *slowWork) end() {
	if w.watch != nil {
		w.watch.Fail(nil) // from now on it leaves the event alone
	}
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
