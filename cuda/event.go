package cuda

import (
	"context"
	"errors"
	"sync"
	"time"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/outcome"
	"github.com/gustgpu/gust/internal/core/poll"
	"github.com/gustgpu/gust/internal/cudacore"
)

// Event marks a point in a stream, and can be recorded again and again. Each
// method refers to the recording that is current when it is called. An event
// that was never recorded counts as complete.
type Event struct {
	_ [0]func()

	objectLink
	cu       *Context
	lifetime *lifetime.Object
	*eventState
}

// eventState is the part of an Event that its release needs.
type eventState struct {
	core    *cudacore.Context
	flags   uint32
	foreign bool // its flags are unknown

	mu       sync.Mutex
	handle   driver.Event
	exposed  bool           // foreign code has the handle, and may record it too
	timeline *poll.Timeline // where gust last recorded it
	seq      uint64         // and in which submission
	watch    *poll.Watch    // on the current recording, if anyone has waited
	ticket   outcome.Ticket // its entry in the stream's journal, which knows the failures before it
	step     uint64         // the last step before it, if the stream is traced
}

// EventOptions are the options of [Context.NewEvent].
type EventOptions struct {
	_ [0]func()

	// Timed allows [Event.Since]. It makes recording several times as costly.
	Timed bool
	// Interprocess allows [Event.Share]. Such an event cannot be timed.
	Interprocess bool
	// Blocking makes foreign code that waits for the event sleep rather than spin.
	Blocking bool
}

// NewEvent creates an event.
func (cu *Context) NewEvent(opts *EventOptions) (*Event, error) {
	o, state := valueOf(opts), &eventState{core: cu.core}
	if o.Timed && o.Interprocess {
		return nil, fail("create an event", cu, failure.Invalidf("it cannot be both Timed and Interprocess; create one of each"))
	}
	if !o.Timed {
		state.flags |= driver.EventDisableTiming
	}
	if o.Interprocess {
		state.flags |= driver.EventInterprocess
	}
	if o.Blocking {
		state.flags |= driver.EventBlockingSync
	}
	e, err := cu.newEvent(state, Owned(), func() (driver.Event, error) { return cu.core.Lib.EventCreate(state.flags) })
	return e, fail("create an event", cu, err)
}

// WrapEvent makes an Event from a native event of this context, which may be the
// CUDA runtime's.
func (cu *Context) WrapEvent(handle driver.Event, own Ownership) (*Event, error) {
	e, err := cu.newEvent(&eventState{core: cu.core, foreign: true, exposed: true}, own, given(handle))
	return e, fail("wrap an event", cu, err)
}

func (cu *Context) newEvent(state *eventState, own Ownership, create func() (driver.Event, error)) (*Event, error) {
	object, err := cu.lifetime.New(func() (spec lifetime.Spec, err error) {
		state.handle, err = reclaiming(create)
		if err != nil {
			return spec, err
		}
		spec = own.inner().Destroying("event", lifetime.Prompt, state.destroy)
		release := spec.Release
		spec.Release = func() {
			state.letGo()
			release()
		}
		if own.inner().IsBorrowed() { // the handle may be gone once Close returns
			spec.Closing = state.letGo
		}
		return spec, nil
	})
	if err != nil {
		return nil, err
	}
	e := &Event{cu: cu, lifetime: object, eventState: state}
	e.objectLink = cudacore.LinkTo[cudacore.Object]((*eventInside)(e))
	return e, nil
}

// Context returns the context that made the event.
func (e *Event) Context() *Context { return e.cu }

// Handle returns the native event, which is valid until Close.
func (e *Event) Handle() driver.Event { return e.expose() }

// expose returns a handle that stays e's for good.
func (e *eventState) expose() driver.Event {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.exposed = true
	return e.handle
}

// String names the event as errors do.
func (e *Event) String() string { return e.lifetime.String() }

// lock locks e unless it is closed. Its release takes the lock too, so the
// handle stays valid until it is unlocked.
func (e *Event) lock() error {
	if hostThreads.has() {
		return errInHostFunction
	}
	e.mu.Lock()
	if e.lifetime.Closed() {
		e.mu.Unlock()
		return e.lifetime.ErrClosed()
	}
	return nil
}

// lockEvents locks two events, which may be nil or the same.
func lockEvents(a, b *Event) (unlock func(), err error) {
	if uintptr(unsafe.Pointer(a)) > uintptr(unsafe.Pointer(b)) { // one locking order
		a, b = b, a
	}
	if b == nil {
		return func() {}, nil
	}
	if err := b.lock(); err != nil || a == nil || a == b {
		return b.mu.Unlock, err
	}
	if err := a.lock(); err != nil {
		b.mu.Unlock()
		return nil, err
	}
	return func() {
		a.mu.Unlock()
		b.mu.Unlock()
	}, nil
}

// record is for a caller that has locked e.
func (e *eventState) record(s *Stream, seq uint64) error {
	// A native event knows only its last recording. If that one has waiters, they
	// keep the native event, and e goes on with a spare.
	if e.watch != nil && e.awaited() {
		next, err := s.native.NewEvent(e.flags)
		if err != nil {
			return err
		}
		e.handOver()
		e.handle = next.Native
	} else if err := s.native.Record(e.handle); err != nil {
		return err
	}
	e.timeline, e.seq, e.ticket = s.timeline, seq, s.ticketForEvent(seq)
	return nil
}

// awaited ends e's interest in the watch on its recording, and reports whether
// that still needs the native event. It cannot have an exposed one, and is given
// an event that follows it instead.
func (e *eventState) awaited() bool {
	w := e.watch
	if w == nil {
		return false
	}
	waiters := w.Drop()
	if waiters && !e.exposed {
		return true
	}
	if waiters {
		follower, err := e.core.Follow(e.handle)
		if err != nil {
			w.Fail(err)
		} else if !w.Replace(follower) {
			follower.Release()
		}
	}
	e.watch = nil
	return false
}

// surrender lets something other than [Stream.Record] record e next. The caller
// has locked e.
func (e *eventState) surrender() driver.Event {
	e.exposed = true
	e.awaited()
	return e.handle
}

// handOver gives the native event to the watch on its recording.
func (e *eventState) handOver() {
	native := e.core.AdoptEvent(e.handle, e.flags)
	if !e.watch.Replace(native) {
		native.Release()
	}
	e.watch, e.handle = nil, 0
}

// letGo leaves the waiters of a closed event with all that they need.
func (e *eventState) letGo() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.awaited() {
		e.handOver()
	}
}

func (e *eventState) destroy() error {
	if e.handle == 0 {
		return nil
	}
	return e.core.Lib.EventDestroy(e.handle)
}

// query asks the driver, unless the answer is known. The caller has locked e.
func (e *eventState) query() (bool, error) {
	placed := e.timeline != nil && !e.exposed
	if placed && e.timeline.Reached(e.seq) {
		return true, nil
	}
	done, err := e.core.Query(e.handle)
	if done && placed {
		e.timeline.Advance(e.seq)
	}
	return done, err
}

// Query reports whether the work before the event is complete, and returns what
// [Event.Err] would.
func (e *Event) Query() (done bool, err error) {
	if err = e.lock(); err == nil {
		done, err = e.query()
		if done {
			err = e.ticket.EventErr(!e.exposed)
		}
		e.mu.Unlock()
	}
	if err != nil {
		return done, fail("query", e, err)
	}
	return done, nil
}

// Err returns the device's failure, or [ErrClosed]. Like the method of a
// [context.Context], it is nil while the work is pending. Afterwards it returns the failures
// of that work, such as a Go kernel's fault, which nobody had seen when e was recorded.
func (e *Event) Err() error {
	_, err := e.Query()
	return err
}

// recording is what a waiter needs of one recording of an event.
type recording struct {
	watch  *poll.Watch // joined, or nil if the recording is over
	err    error
	ticket outcome.Ticket
	placed bool
}

func (r *recording) wait(ctx context.Context) error {
	err := r.err
	if r.watch != nil {
		err = r.watch.Wait(ctx)
	}
	if err != nil {
		return err
	}
	return r.ticket.EventErr(r.placed)
}

// join returns the current recording. For a caller that is about to block, it first polls
// for a moment.
func (e *Event) join(blocks bool) (r recording) {
	r.err = e.lock()
	if r.err != nil {
		return r
	}
	defer e.mu.Unlock()
	r.ticket, r.placed = e.ticket, !e.exposed
	r.watch, r.err = e.joinWatch(blocks)
	return r
}

func (e *Event) joinWatch(blocks bool) (*poll.Watch, error) {
	if e.watch != nil && e.watch.Rejoin() {
		return e.watch, nil
	}
	e.watch = nil
	var err error
	ended := func() (done bool) {
		done, err = e.query()
		return done || err != nil
	}
	if ended() || blocks && poll.SpinBriefly(ended) {
		return nil, err
	}
	timeline := e.timeline
	if e.exposed {
		timeline = nil
	}
	lent, _ := e.core.WrapEvent(uintptr(e.handle), false) // it cannot fail
	e.watch = e.core.Poller.Watch(lent, timeline, e.seq)
	return e.watch.Join(), nil
}

// Wait waits for the work before the event, and then returns what [Event.Err] would.
func (e *Event) Wait(ctx context.Context) error {
	r := e.join(true)
	return fail("wait", e, r.wait(ctx))
}

// Done returns a channel that is closed when the work before the event is
// complete or has failed. [Event.Err] then says which.
func (e *Event) Done() <-chan struct{} {
	if w := e.join(false).watch; w != nil {
		return w.Done()
	}
	return poll.Closed()
}

// AfterFunc calls f on a goroutine of its own when the work before the event is
// complete or has failed, with what [Event.Wait] would return. Unlike a host
// function, f holds up no stream, and may block and use this package.
func (e *Event) AfterFunc(f func(error)) {
	r := e.join(false)
	go func() { f(fail("wait", e, r.wait(context.Background()))) }()
}

// Since returns the device's time from start to e, which is negative if e came
// first. Both must be timed, recorded and complete. The driver gives it as float32
// milliseconds, so it steps by half a microsecond at best, and by 2 µs at 17 s.
func (e *Event) Since(start *Event) (time.Duration, error) {
	d, err := e.since(start)
	return d, fail("measure the time to an event", e, err)
}

func (e *Event) since(start *Event) (time.Duration, error) {
	if start == nil {
		return 0, failure.Nil("start event")
	}
	unlock, err := lockEvents(start, e)
	if err != nil {
		return 0, err
	}
	defer unlock()
	if start.core != e.core {
		return 0, failure.Newf(ErrWrongContext, "%v belongs to another context", start)
	}
	for _, event := range [...]*Event{start, e} {
		if event.flags&driver.EventDisableTiming != 0 {
			return 0, failure.Newf(ErrUntimed, "%v is not timed; create it with EventOptions.Timed", event)
		}
		if event.timeline == nil && !event.exposed {
			return 0, failure.Newf(ErrNotRecorded, "%v was never recorded", event)
		}
	}

	d, err := e.core.Elapsed(start.handle, e.handle)
	switch {
	case errors.Is(err, driver.ErrNotReady):
		err = failure.Newf(ErrNotFinished, "the work before one of the events is not finished; wait for both first")
	case errors.Is(err, driver.ErrInvalidHandle) && (start.timeline == nil || e.timeline == nil):
		err = failure.Newf(ErrNotRecorded, "one of the events was never recorded, or is foreign and not timed: %w", err)
	case errors.Is(err, driver.ErrInvalidHandle):
		err = failure.Newf(ErrUntimed, "a foreign event is not timed: %w", err)
	}
	return d, err
}

// Close closes the event. Waits that have begun go on.
func (e *Event) Close() error { return closeObject(e.lifetime) }
