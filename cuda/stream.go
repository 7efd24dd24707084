package cuda

import (
	"context"
	"sync/atomic"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/outcome"
	"github.com/gustgpu/gust/internal/core/poll"
	"github.com/gustgpu/gust/internal/cudacore"
)

// Stream runs work in the order of its submission. Different streams may run
// side by side. Submitting returns at once, unless about a thousand operations
// are pending already: then the driver blocks until there is room.
type Stream struct {
	streamLink
	cu       *Context
	core     *cudacore.Context
	lifetime *lifetime.Object
	timeline *poll.Timeline
	handle   driver.Stream
	native   *cudacore.Stream
	recent   atomic.Pointer[kernelcall.Kernel] // the last Go kernel
	capture  *capture                          // set on the streams of [Context.Capture]
	journal  *outcome.Journal                  // nil in a capture
	spares   *spares

	// These are used within a submission.
	encoder backend.Encoder
	claims  []outcome.Use
	tap     backend.Tap // of a trace
}

// attach gives a new Stream its native one.
func (s *Stream) attach(handle driver.Stream, foreign bool) {
	s.streamLink = cudacore.LinkTo[cudacore.UserStream]((*streamInside)(s))
	s.handle, s.native = handle, s.core.StreamOf(handle, foreign)
	s.encoder = backend.Encoder{Info: s.core.Device.Info(), Emit: s.native.Enqueue}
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
	s, err := cu.newStream(Owned(), false, func() (driver.Stream, error) { return cu.core.CreateStream(flags, o.Priority) })
	return s, fail("create a stream", cu, err)
}

// WrapStream makes a Stream from a native stream of this context, which may be
// the CUDA runtime's, or [driver.StreamLegacy].
func (cu *Context) WrapStream(handle driver.Stream, own Ownership) (*Stream, error) {
	s, err := cu.newStream(own, true, func() (driver.Stream, error) { return handle, cu.core.CheckForeign(handle) })
	if err != nil {
		return nil, fail("wrap a stream", cu, err)
	}
	s.timeline.Expose()
	return s, nil
}

// DefaultStream opens the legacy default stream, which C calls stream 0. It waits
// for every Blocking stream, and they for it. Each call returns a Stream of its own.
func (cu *Context) DefaultStream() (*Stream, error) {
	// Unlike a borrowed handle, this one lasts as long as the context.
	return cu.WrapStream(driver.StreamLegacy, ReleasedBy(func() {}))
}

func (cu *Context) newStream(own Ownership, foreign bool, create func() (driver.Stream, error)) (*Stream, error) {
	core := cu.core
	s := &Stream{cu: cu, core: core, spares: new(spares)}
	object, err := cu.lifetime.New(func() (lifetime.Spec, error) {
		handle, err := reclaiming(create)
		if err != nil {
			return lifetime.Spec{}, err
		}
		s.attach(handle, foreign)
		timeline := core.Poller.Timeline(polledStream{s.native})
		core.Domain.AddTimeline(timeline)
		journal := cu.scope.NewJournal(timeline, uintptr(handle))
		s.timeline, s.journal = timeline, journal

		spec := own.inner().Destroying("stream", lifetime.Prompt, func() error {
			_ = core.Lib.StreamSynchronize(handle) // it has drained; see Pool.Trim
			return core.Lib.StreamDestroy(handle)
		})
		var last *poll.Watch
		if own.inner().IsBorrowed() { // the handle may be gone once Close returns
			spec.Closing = func() { last = timeline.Seal() }
		}
		spec.Drain = func() {
			if last == nil {
				last = timeline.Seal()
			}
			last.Settle()
			core.Domain.RemoveTimeline(timeline)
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

// polledStream is a native stream as package poll sees it.
type polledStream struct{ *cudacore.Stream }

func (q polledStream) Record() (poll.Event, error) { return q.NewEvent(driver.EventDisableTiming) }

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
	if err := checkUse(s.core, object, nil); err != nil {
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
		err = failure.Nil("event")
	case e.core != s.core:
		err = errForeign(e.lifetime)
	default:
		if err = e.lock(); err == nil {
			err = e.record(s, seq)
			e.step = 0
			if s.tap != nil {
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
			return failure.Nil("event")
		}
		if s.capture != nil {
			return s.capture.after(s, e)
		}
		if !sameDriver(e.core.Bare, s.core.Bare) {
			return errForeign(e.lifetime)
		}
		if err := e.lock(); err != nil {
			return err
		}
		defer e.mu.Unlock()
		if s.tap != nil && e.step != 0 {
			s.tap.After(e.step)
		}
		err := s.native.After(e.handle)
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
