package cuda

import (
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/bridge"
	"github.com/gustgpu/gust/internal/failure"
	"github.com/gustgpu/gust/internal/ffi"
	"github.com/gustgpu/gust/internal/lifetime"
)

// hostThreads are running host functions. The driver forbids its use there, but
// does not always say so: it may deadlock.
var hostThreads threadSet

var errInHostFunction = failure.Invalidf("a host function cannot use CUDA; start a goroutine, or use Event.AfterFunc")

// mishap holds the first error of a stream's host functions and Go kernels.
type mishap struct {
	first atomic.Pointer[error]
	own   [2]*inbox // without a log and with one; set within a submission

	mu      sync.Mutex
	inboxes []*inbox // those and its graphs'
}

func (m *mishap) note(err error) {
	if err != nil {
		m.first.CompareAndSwap(nil, new(err))
	}
}

func (m *mishap) take() error {
	if m.collect(); m.first.Load() == nil {
		return nil
	}
	return valueOf(m.first.Swap(nil))
}

// hostCall is a Go function that the driver knows by a number.
type hostCall struct {
	f      func() error
	report atomic.Pointer[mishap] // of the stream that it was last submitted to
}

var (
	hostCalls    sync.Map // from its number to each *hostCall
	lastHostCall atomic.Uintptr
	// hostEntry is the one C function behind all of them.
	hostEntry = sync.OnceValue(func() driver.HostFn {
		return driver.HostFn(ffi.Callback(func(id uintptr) uintptr {
			if call, ok := hostCalls.Load(id); ok {
				call.(*hostCall).run()
			}
			return 0
		}))
	})
)

func (c *hostCall) run() {
	// Neither a panic nor runtime.Goexit may unwind the driver's thread.
	result := make(chan error, 1)
	go func() {
		err := failure.Invalidf("it called runtime.Goexit")
		defer func() {
			if p := recover(); p != nil {
				err = fmt.Errorf("panic: %v\n\n%s", p, debug.Stack())
			}
			result <- err
		}()
		err = hostThreads.run(c.f)
	}()
	if err, m := <-result, c.report.Load(); err != nil && m != nil {
		m.note(fmt.Errorf("a host function failed: %w", err))
	}
}

// newHostCall registers f until keep's use of its life ends. Running cannot be
// what ends it: a graph runs it many times, and behind a fault it never runs.
func (cu *Context) newHostCall(f func() error, keep func(*lifetime.Object) error) (*hostCall, driver.HostNodeParams, error) {
	call, id := &hostCall{f: f}, lastHostCall.Add(1)
	params := driver.HostNodeParams{Fn: hostEntry(), UserData: id}
	if f == nil {
		return nil, params, errNil("function")
	}
	life, err := cu.life.New(func() (lifetime.Spec, error) {
		hostCalls.Store(id, call)
		return lifetime.Spec{Kind: "host function", Release: func() { hostCalls.Delete(id) }}, nil
	})
	if err != nil {
		return nil, params, err
	}
	defer life.Close()
	return call, params, keep(life)
}

// CallHost submits a host function: f runs after the earlier work of s, and its later
// work waits for f. Behind a fault, f never runs.
//
// The driver may run all the host functions of a context one after another, so f
// must be brief, and must not wait for other work of the device. Its calls into
// this package fail; [Event.AfterFunc] has neither restriction. If f fails or
// panics, the stream goes on, and its next [Stream.Wait] returns the error.
func (s *Stream) CallHost(f func() error) error {
	return fail("submit a host function", s, s.submit(func(seq uint64) error {
		call, params, err := s.cu.newHostCall(f, func(life *lifetime.Object) error { return s.use(life, seq) })
		if err != nil {
			return err
		}
		if s.capture != nil {
			s.capture.kept.calls = append(s.capture.kept.calls, call)
		} else {
			call.report.Store(s.mishap)
		}
		return s.traced(bridge.Step{Kind: "host task"}, func() error { return s.core.lib.LaunchHostFunc(s.handle, params.Fn, params.UserData) })
	}))
}
