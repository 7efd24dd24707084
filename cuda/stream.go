package cuda

import (
	"context"
	"sync/atomic"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/bridge"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/outcome"
	"github.com/gustgpu/gust/internal/core/poll"
)

// Stream runs work in the order of its submission. Different streams may run
// side by side. Submitting returns at once, unless about a thousand operations
// are pending already: then the driver blocks until there is room.
type Stream struct {
	cu       *Context
	core     *core
	lifetime *lifetime.Object
	timeline *poll.Timeline
	handle   driver.Stream
	quick    *driver.Lib            // core.bare, unless the stream is foreign and may be a default one
	frame    kernelcall.Frame       // used within a submission
	config   driver.LaunchConfig    // likewise
	recent   atomic.Pointer[Kernel] // the last Go kernel
	capture  *capture               // set on the streams of [Context.Capture]
	journal  *outcome.Journal       // nil in a capture
	claims   []outcome.Use          // used within a submission
	spares   *spares
	tap      bridge.Tap // of a trace; used within a submission
}

// StreamOptions are the options of [Context.NewStream].
type StreamOptions struct {
	_ [0]func()

	// Blocking makes the stream wait for the legacy default stream, and the other
	// way round.
	Blocking bool
	// Priority is higher for lower numbers, and 0 is the lowest. The driver
	// clamps it to the device's range.
	Priority int
}

// NewStream creates a stream.
func (cu *Context) NewStream(opts *StreamOptions) (*Stream, error) {
	o := valueOf(opts)
	flags := uint32(driver.StreamNonBlocking)
	if o.Blocking {
		flags = driver.StreamDefault
	}
	s, err := cu.newStream(Owned(), func() (driver.Stream, error) {
		return cu.core.lib.StreamCreateWithPriority(flags, nativePriority(o.Priority))
	})
	return s, fail("create a stream", cu, err)
}

func nativePriority(priority int) int32 { return int32(max(min(priority, 0), -1<<15)) }

// WrapStream makes a Stream from a native stream of this context, which may be
// the CUDA runtime's, or [driver.StreamLegacy].
func (cu *Context) WrapStream(handle driver.Stream, own Ownership) (*Stream, error) {
	s, err := cu.newStream(own, func() (driver.Stream, error) {
		if handle == driver.StreamPerThread {
			return 0, failure.Invalidf("the per-thread stream changes as goroutines move between threads; use Stream.DoPerThread")
		}
		if status, err := cu.core.lib.StreamIsCapturing(handle); err == nil && status != driver.StreamCaptureStatusNone {
			return 0, failure.Invalidf("foreign code is capturing the stream, which polling it would break; use Context.Capture")
		}
		owner, err := cu.core.lib.StreamGetCtx(handle)
		if err == nil && owner != cu.core.handle {
			err = failure.Newf(ErrWrongContext, "the stream belongs to another context")
		}
		return handle, err
	})
	if err != nil {
		return nil, fail("wrap a stream", cu, err)
	}
	s.timeline.Expose()
	s.quick = cu.core.lib
	return s, nil
}

// DefaultStream opens the legacy default stream, which C calls stream 0. It waits
// for every Blocking stream, and they for it. Each call returns a Stream of its own.
func (cu *Context) DefaultStream() (*Stream, error) {
	// Unlike a borrowed handle, this one lasts as long as the context.
	return cu.WrapStream(driver.StreamLegacy, ReleasedBy(func() {}))
}

func (cu *Context) newStream(own Ownership, create func() (driver.Stream, error)) (*Stream, error) {
	core := cu.core
	s := &Stream{cu: cu, core: core, quick: core.bare, spares: new(spares)}
	object, err := cu.lifetime.New(func() (lifetime.Spec, error) {
		handle, err := reclaiming(create)
		if err != nil {
			return lifetime.Spec{}, err
		}
		timeline := core.poller.Timeline(streamQueue{core, handle})
		core.domain.AddTimeline(timeline)
		journal := cu.scope.NewJournal(timeline, uintptr(handle))
		s.handle, s.timeline, s.journal = handle, timeline, journal

		spec := own.spec("stream", lifetime.Prompt, func() error {
			_ = core.lib.StreamSynchronize(handle) // it has drained; see Pool.Trim
			return core.lib.StreamDestroy(handle)
		})
		var last *poll.Watch
		if own.borrowed() { // the handle may be gone once Close returns
			spec.Closing = func() { last = timeline.Seal() }
		}
		spec.Drain = func() {
			if last == nil {
				last = timeline.Seal()
			}
			last.Settle()
			core.domain.RemoveTimeline(timeline)
			journal.Close()
		}
		return spec, nil
	})
	if err != nil {
		return nil, err
	}
	s.lifetime = object
	return s, nil
}

// streamQueue is a native stream as package poll sees it.
type streamQueue struct {
	core   *core
	handle driver.Stream
}

func (q streamQueue) Idle() (bool, error) { return q.core.ready(q.core.lib.StreamQuery(q.handle)) }

func (q streamQueue) Record() (poll.Event, error) {
	return q.core.mark(q.handle, driver.EventDisableTiming)
}

// Context returns the context that made the stream.
func (s *Stream) Context() *Context { return s.cu }

// Handle returns the native stream, which is valid until Close. Waits on s cover
// the work that is submitted through it.
func (s *Stream) Handle() driver.Stream {
	s.timeline.Expose()
	return s.handle
}

// String names the stream as errors do.
func (s *Stream) String() string { return s.lifetime.String() }

// submit runs one submission, numbered seq.
func (s *Stream) submit(enqueue func(seq uint64) error) error {
	if hostThreads.has() {
		return errInHostFunction
	}
	seq := s.timeline.Begin()
	defer s.timeline.End()
	if s.lifetime.Closed() {
		return s.lifetime.ErrClosed()
	}
	return enqueue(seq)
}

// use keeps an object of s's context until the submission seq is complete, or in
// a capture, for as long as the graph. New memory is zeroed first.
func (s *Stream) use(object *lifetime.Object, seq uint64) error {
	if s.capture != nil {
		return s.capture.kept.add(object)
	}
	if err := s.core.checkUse(object, nil); err != nil {
		return err
	}
	if !object.Use(s.timeline, seq) {
		return object.ErrClosed()
	}
	return s.awaitZeros(object)
}

// errForeign is the error for an object of another native context.
func errForeign(object *lifetime.Object) error {
	if object.Closed() {
		return object.ErrClosed()
	}
	return failure.Newf(ErrWrongContext, "%v belongs to another context than the stream; make both from one context", object)
}

// Record makes e stand for the work submitted to s so far. Those who already
// wait for an earlier recording of e go on waiting for that one.
//
// In a capture it only marks a point for [Stream.After], and leaves e as it is.
// To have the graph record e, add a [RecordOp].
func (s *Stream) Record(e *Event) error {
	if s.capture != nil || hostThreads.has() {
		return fail("record an event", s, s.submit(func(uint64) error { return s.capture.record(s, e) }))
	}
	var err error
	switch seq := s.timeline.Begin(); {
	case s.lifetime.Closed():
		err = s.lifetime.ErrClosed()
	case e == nil:
		err = errNil("event")
	case e.core != s.core:
		err = errForeign(e.lifetime)
	default:
		if err = e.lock(); err == nil {
			err = e.record(s, seq)
			if e.step = 0; s.tap != nil {
				e.step = s.tap.Last()
			}
			e.mu.Unlock()
		}
	}
	s.timeline.End()
	if err != nil {
		return fail("record an event", s, err)
	}
	return nil
}

// After makes the later work of s wait, on the device, for the current recording
// of e. The host does not wait. The event may be of another context. If it fails, so
// do the waits and the later events of s.
func (s *Stream) After(e *Event) error {
	return fail("order a stream after an event", s, s.submit(func(seq uint64) error {
		if e == nil {
			return errNil("event")
		}
		if s.capture != nil {
			return s.capture.after(s, e)
		}
		if !sameDriver(e.core.bare, s.core.bare) {
			return errForeign(e.lifetime)
		}
		if err := e.lock(); err != nil {
			return err
		}
		defer e.mu.Unlock()
		if s.tap != nil && e.step != 0 {
			s.tap.After(e.step)
		}
		err := s.core.lib.StreamWaitEvent(s.handle, e.handle, 0)
		if err == nil {
			s.journal.EnterWait(seq, e.ticket, !e.exposed)
		}
		return err
	}))
}

// checkWait fails if the host cannot ask about the work of s.
func (s *Stream) checkWait() error {
	switch {
	case hostThreads.has():
		return errInHostFunction
	case s.lifetime.Closed():
		return s.lifetime.ErrClosed()
	}
	return s.refuseInCapture("waiting on the host")
}

// Query reports whether all the work submitted so far is complete. If so, it also returns
// the failures that nobody has seen.
func (s *Stream) Query() (idle bool, err error) {
	if err = s.checkWait(); err == nil {
		idle, err = s.timeline.Idle()
	}
	if idle {
		err = s.journal.Queried()
	}
	return idle, fail("query", s, err)
}

// Wait waits for the work submitted so far. It returns the failures of that work, such as
// a Go kernel's fault, except those that an earlier Wait or a read has returned.
func (s *Stream) Wait(ctx context.Context) error {
	if err := s.checkWait(); err != nil {
		return fail("wait", s, err)
	}
	waits := s.journal.Waits()
	err := s.timeline.Wait(ctx)
	if err == nil {
		err = s.journal.Waited(waits)
	}
	return fail("wait", s, err)
}

// Close closes the stream. Its pending work goes on, and so do waits for it. It returns the
// failures that have happened and that nobody has seen. Later ones go to [Context.Wait].
func (s *Stream) Close() error {
	if err := closeObject(s.lifetime); err != nil || s.capture != nil {
		return err
	}
	return s.journal.Left()
}
