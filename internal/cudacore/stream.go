package cudacore

import (
	"cmp"
	"sync/atomic"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/internal/native/seam"
)

// Stream is a native stream, and a [backend.Stream]. The calls that submit to it must not overlap.
type Stream struct {
	*Context
	Native driver.Stream

	quick   *driver.Lib // the first Lib to try: Bare, unless the stream is foreign and so may be a default stream
	owned   bool        // Close destroys it
	chained atomic.Bool // its last kernel is one that waits; see [Stream.BreakChain]
	// A launch makes these calls of the driver itself, unless their functions are 0. It is then Lib that makes them.
	launch, record ffi.Frame
	launchArgs     [4]ffi.Arg
	recordArgs     [2]ffi.Arg
	function       driver.Function // of the launch that is prepared,
	args           *unsafe.Pointer // and its arguments
	config         driver.LaunchConfig
	frame          kernelcall.Frame
	tiles          tileFrame
}

// StreamOf wraps a native stream of the context. Closing the result does not destroy the handle.
func (c *Context) StreamOf(handle driver.Stream, foreign bool) *Stream {
	s := &Stream{Context: c, Native: handle, quick: c.Bare}
	if foreign {
		s.quick = c.Lib
	} else {
		s.launch.Func, s.record.Func = seam.LaunchFuncsOf(c.Bare)
	}
	s.config.Stream = handle
	s.launchArgs[0], s.recordArgs[1] = ffi.Ptr(&s.config), ffi.Int(handle)
	s.launch.Args, s.record.Args = s.launchArgs[:], s.recordArgs[:]
	return s
}

// NativePriority returns a stream's priority as the driver takes it, which clamps it further.
func NativePriority(priority int) int32 { return int32(max(min(priority, 0), -1<<15)) }

// CreateStream creates a native stream.
func (c *Context) CreateStream(flags uint32, priority int) (driver.Stream, error) {
	handle, err := c.Lib.StreamCreateWithPriority(flags, NativePriority(priority))
	return handle, Failed("cuStreamCreateWithPriority", err)
}

// CheckForeign fails unless gust can submit to a foreign stream, and poll it.
func (c *Context) CheckForeign(handle driver.Stream) error {
	if handle == driver.StreamPerThread {
		return failure.Invalidf("the per-thread stream changes as goroutines move between threads; use Stream.DoPerThread of package cuda")
	}
	if status, err := c.Lib.StreamIsCapturing(handle); err == nil && status != driver.StreamCaptureStatusNone {
		return failure.Invalidf("foreign code is capturing the stream, which polling it would break; use Context.Capture of package cuda")
	}
	owner, err := c.Lib.StreamGetCtx(handle)
	if err == nil && owner != c.Native {
		return failure.Newf(failure.ErrWrongContext, "the stream belongs to another context")
	}
	return Failed("cuStreamGetCtx", err)
}

// NewStream implements [backend.Device].
func (c *Context) NewStream(opts backend.StreamOptions) (backend.Stream, error) {
	handle, err := c.CreateStream(driver.StreamNonBlocking, opts.Priority)
	s := c.StreamOf(handle, false)
	s.owned = true
	return s, err
}

// WrapStream implements [backend.Device].
func (c *Context) WrapStream(handle uintptr, _ backend.StreamOptions, owned bool) (backend.Stream, error) {
	s := c.StreamOf(driver.Stream(handle), true)
	s.owned = owned
	return s, c.CheckForeign(s.Native)
}

// Handle returns the native stream, for foreign code to submit to.
func (s *Stream) Handle() uintptr {
	s.BreakChain()
	return uintptr(s.Native)
}

// Close follows the end of the stream's work.
func (s *Stream) Close() {
	if s.owned {
		s.destroy()
	}
}

func (s *Stream) destroy() { _ = s.Lib.StreamDestroy(s.Native) }

// Idle reports whether all the work so far is complete.
func (s *Stream) Idle() (bool, error) {
	idle, err := s.ready(s.Lib.StreamQuery(s.Native))
	return idle, Failed("cuStreamQuery", err)
}

// After makes the later work of s wait for the present recording of an event.
func (s *Stream) After(event driver.Event) error {
	return Failed("cuStreamWaitEvent", s.Lib.StreamWaitEvent(s.Native, event, 0))
}

// Record records a native event.
func (s *Stream) Record(event driver.Event) error {
	if s.quick.EventRecord(event, s.Native) == nil {
		return nil
	}
	return Failed("cuEventRecord", s.Lib.EventRecord(event, s.Native))
}

// Mark implements [backend.DirectStream].
func (s *Stream) Mark(event backend.Event) error {
	if record := s.Marking(event); record != nil && uint32(record.Call()) == 0 {
		return nil
	}
	return s.Record(event.(*Event).Native)
}

// Marking returns the call of the driver that [Stream.Mark] makes, for use as the Next of another. It returns nil if the
// event is nil, or if only Lib can record it.
func (s *Stream) Marking(event backend.Event) *ffi.Frame {
	if event == nil || s.record.Func == 0 {
		return nil
	}
	s.recordArgs[0] = ffi.Int(event.(*Event).Native)
	return &s.record
}

// NewEvent records one of the context's events that has those flags.
func (s *Stream) NewEvent(flags uint32) (*Event, error) {
	e, err := s.newEvent(flags)
	if err != nil {
		return nil, err
	}
	if err := s.Record(e.Native); err != nil {
		e.Release()
		return nil, err
	}
	return e, nil
}

// Submit implements [backend.Stream].
func (s *Stream) Submit(op *backend.Op, after []backend.Event, kind backend.EventKind) (backend.Event, error) {
	for _, e := range after {
		if err := s.After(e.(*Event).Native); err != nil {
			return nil, err
		}
	}
	if kind == backend.NoEvent {
		return nil, s.Enqueue(op)
	}
	list := uint32(driver.EventDisableTiming)
	if kind == backend.Timed {
		list = timedPair
	}
	e, err := s.newEvent(list)
	if err != nil {
		return nil, err
	}
	e.started = kind == backend.Timed && op.Kind != backend.Marker
	if e.started {
		err = s.Record(e.start)
	}
	switch {
	case err != nil:
	case op.Kind == backend.Launch && op.Options == nil:
		err = s.LaunchDirectly(op.Kernel, &op.Call, &op.Shape, op.Report, e)
	default:
		err = s.Enqueue(op)
		if err == nil {
			err = s.Record(e.Native)
		}
	}
	if err != nil {
		e.Release()
		return nil, err
	}
	return e, nil
}

// Enqueue submits an operation.
func (s *Stream) Enqueue(op *backend.Op) error {
	switch op.Kind {
	case backend.Launch:
		return s.enqueueLaunch(op)
	case backend.Copy, backend.CopyBox:
		return s.copy(op)
	case backend.Fill, backend.FillRows:
		return s.fill(op)
	case backend.Prefetch, backend.Advise:
		return s.hint(op)
	case backend.Call:
		return s.call(op.Func)
	case backend.Replay:
		g := op.Graph.(*Graph)
		_, err := s.LaunchGraph(g.executable, g.relays, op.Report)
		return err
	}
	return nil
}

// hint submits a prefetch, or gives advice. The driver takes advice at once and not in the
// stream's order, which is harmless since it changes only speed.
func (s *Stream) hint(op *backend.Op) error {
	address, size, where := driver.DevicePtr(op.Dst.Address), uint64(op.Size), s.Device.handle
	if op.Kind == backend.Prefetch && op.ToHost || op.Kind == backend.Advise && op.Advice == backend.PreferredOnHost {
		where = driver.DeviceCPU
	}
	advise := func(advice driver.MemAdvise) error {
		return Failed("cuMemAdvise", s.Lib.MemAdviseV1(address, size, advice, where))
	}
	switch {
	case s.Device.info.Features&backend.ConcurrentManaged == 0: // the pages do not move on demand
		return nil
	case op.Kind == backend.Prefetch:
		return Failed("cuMemPrefetchAsync", s.Lib.MemPrefetchAsyncV1(address, size, where, s.Native))
	case op.Advice == backend.NoAdvice:
		return cmp.Or(advise(driver.MemAdviseUnsetReadMostly), advise(driver.MemAdviseUnsetPreferredLocation))
	case op.Advice == backend.ReadMostly:
		return advise(driver.MemAdviseSetReadMostly)
	}
	return advise(driver.MemAdviseSetPreferredLocation)
}
