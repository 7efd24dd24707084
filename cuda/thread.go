package cuda

import (
	"cmp"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/core/outcome"
	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/launch"
)

// threadSet knows which threads are inside some kind of call.
type threadSet struct {
	calls   atomic.Int32
	threads sync.Map
}

// run calls f with the goroutine locked to a thread that is in the set.
func (t *threadSet) run(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	thread := ffi.Thread()
	if _, nested := t.threads.LoadOrStore(thread, nil); !nested {
		defer t.threads.Delete(thread)
	}
	t.calls.Add(1)
	defer t.calls.Add(-1)
	return f()
}

// has reports whether the caller is inside run. It is one load while nobody is.
func (t *threadSet) has() bool { return t.calls.Load() != 0 && t.hasThread() }

func (t *threadSet) hasThread() bool {
	runtime.LockOSThread() // or the thread could join the set with another goroutine
	defer runtime.UnlockOSThread()
	_, ok := t.threads.Load(ffi.Thread())
	return ok
}

// Do calls f on a locked thread with the context current, as C libraries expect,
// and returns f's error as it is.
func (cu *Context) Do(f func() error) (err error) {
	failed := holding(cu.lifetime, func() error {
		if f == nil {
			return failure.Nil("function")
		}
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		if err := cu.device.Lib().CtxPushCurrent(cu.core.Native); err != nil {
			return err
		}
		defer func() { _, _ = cu.device.Lib().CtxPopCurrent() }()
		err = f()
		return nil
	})
	return cmp.Or(fail("make the context current", cu, failed), err)
}

// IsCurrent reports whether the context is current on this thread. That is stable
// only on a locked thread, and matters only to foreign code.
func (cu *Context) IsCurrent() (bool, error) {
	return asking("read the current context", cu.lifetime, func() (bool, error) {
		current, err := cu.device.Lib().CtxGetCurrent()
		return current == cu.core.Native, err
	})
}

const opForeign = "run foreign code"

// Do is [Context.Do] for foreign code that submits work to s. The memory that it
// lists outlives that work, or in a capture the graph, as a kernel's arguments do,
// and takes on the failures of what the work reads in the same way. If f fails, so does
// the listed memory, except what [launch.In] declares to be only read.
func (s *Stream) Do(f func(driver.Stream) error, uses ...launch.Memory) (err error) {
	failed := holding(s.lifetime, func() error {
		if f == nil {
			return failure.Nil("function")
		}
		var held lifetime.Holds
		listed := make([]memory.Use, len(uses))
		for i, span := range uses {
			listed[i] = memory.UseOf(span)
			listed[i].Err = cmp.Or(memory.RegionOf(span).Err, listed[i].Err)
		}
		defer func() {
			seq := s.timeline.Begin()
			s.timeline.End()
			if s.capture != nil {
				held.Drop()
			} else {
				held.Drop(lifetime.Submission{Timeline: s.timeline, Seq: seq})
			}
		}()
		if err := s.submit(func(seq uint64) error { return s.holdAll(&held, listed, seq) }); err != nil {
			return err
		}
		err = s.cu.Do(func() error { return f(driver.Stream(s.native.Handle())) })
		if s.capture != nil {
			s.capture.suspect(&Error{Op: opForeign, Object: s.String(), Err: cmp.Or(err, error(driver.ErrStreamCaptureUnsupported))})
		} else if err != nil {
			outcome.Spoil(err, memory.AppendClaims(nil, listed...)...)
		}
		return nil
	})
	return cmp.Or(fail(opForeign, s, failed), err)
}

func (s *Stream) holdAll(held *lifetime.Holds, uses []memory.Use, seq uint64) error {
	for _, r := range uses {
		if r.Err != nil {
			return r.Err
		}
		if err := s.use(r.Lifetime, seq); err != nil {
			return err
		}
		if !held.Add(r.Lifetime) {
			return r.Lifetime.ErrClosed()
		}
	}
	s.note(seq, uses...)
	return nil
}

// DoPerThread is [Stream.Do] for foreign code that submits to the per-thread
// default stream. That work follows the earlier work of s, and precedes its later.
func (s *Stream) DoPerThread(f func() error, uses ...launch.Memory) error {
	const op = "use the per-thread stream"
	if err := s.refuseInCapture("work on the per-thread stream"); err != nil {
		return fail(op, s, err)
	}
	if f == nil {
		return fail(op, s, failure.Nil("function"))
	}
	return s.Do(func(stream driver.Stream) (err error) {
		if err := s.core.Order(stream, driver.StreamPerThread); err != nil {
			return fail(op, s, err)
		}
		defer func() { err = cmp.Or(err, fail(op, s, s.core.Order(driver.StreamPerThread, stream))) }()
		return f()
	}, uses...)
}
