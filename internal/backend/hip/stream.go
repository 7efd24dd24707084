package hip

import (
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	api "github.com/gustgpu/gust/internal/native/hipapi"
)

type stream struct {
	d        *device
	handle   api.Stream
	owned    bool
	frame    kernelcall.Frame
	replayed bool // a graph has been launched on it
}

func (d *device) NewStream(opts backend.StreamOptions) (backend.Stream, error) {
	s := &stream{d: d, owned: true}
	priority := int32(min(max(opts.Priority, int(d.mostUrgent)), int(d.leastUrgent)))
	err := d.do(func() (err error) {
		s.handle, err = d.lib.StreamCreateWithPriority(api.StreamNonBlocking, priority)
		return err
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (d *device) WrapStream(handle uintptr, _ backend.StreamOptions, owned bool) (backend.Stream, error) {
	s := &stream{d: d, handle: api.Stream(handle), owned: owned}
	ordinal, err := d.lib.GetStreamDeviceId(s.handle)
	switch {
	case err != nil:
		return nil, err
	case ordinal < 0:
		return nil, failure.Invalidf("the handle is no stream")
	case ordinal != d.ordinal:
		return nil, failure.Newf(failure.ErrWrongContext, "the stream is of hip:%d", ordinal)
	}
	return s, nil
}

func (s *stream) Submit(op *backend.Op, after []backend.Event, kind backend.EventKind) (backend.Event, error) {
	var e *event
	err := s.d.do(func() (err error) {
		if kind != backend.NoEvent {
			e, err = s.d.newEvent(kind)
		}
		if err != nil {
			return err
		}
		return s.submit(op, after, e)
	})
	if e == nil {
		return nil, err
	}
	if err != nil {
		e.Release()
		return nil, err
	}
	return e, nil
}

// submit enqueues the waits and the operation, and records e unless it is nil.
func (s *stream) submit(op *backend.Op, after []backend.Event, e *event) error {
	lib := s.d.lib
	for _, earlier := range after {
		if err := lib.StreamWaitEvent(s.handle, earlier.(*event).end, 0); err != nil {
			return err
		}
	}
	if e == nil {
		return s.enqueue(op)
	}
	e.started = e.kind == backend.Timed && op.Kind != backend.Marker
	if e.started {
		if err := lib.EventRecord(e.start, s.handle); err != nil {
			return err
		}
	}
	if err := s.enqueue(op); err != nil {
		return err
	}
	return lib.EventRecord(e.end, s.handle)
}

func (s *stream) enqueue(op *backend.Op) error {
	lib, size := s.d.lib, uint64(op.Size)
	switch op.Kind {
	case backend.Launch:
		return s.launch(op)
	case backend.Copy:
		return lib.MemcpyAsync(op.Dst.Pointer(), op.Src.Pointer(), size, direction(op), s.handle)
	case backend.CopyBox:
		return s.copyBox(op)
	case backend.Fill:
		return s.fill(op)
	case backend.Advise:
		return asHint(s.d.advise(op.Dst.Address, size, op.Advice))
	case backend.Replay:
		s.replayed = true
		return lib.GraphLaunch(op.Graph.(*graph).exec, s.handle)
	}
	return nil
}

// Idle makes the device current, as a wrapped stream may be its default one.
func (s *stream) Idle() (bool, error) {
	return ready(s.d.do(func() error { return s.d.lib.StreamQuery(s.handle) }))
}

func (s *stream) Handle() uintptr { return uintptr(s.handle) }

func (s *stream) Close() {
	if s.replayed {
		_ = s.d.do(s.d.forgetGraphLaunches)
	}
	if s.owned {
		releasing(s.d.hardware, s.d.lib.StreamDestroy, s.handle)()
	}
}
