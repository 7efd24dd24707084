package softgpu

import (
	"errors"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/native/ffi"
)

// A hostCall is the operation that calls a C function.
type hostCall driver.HostNodeParams

func (hostCall) nodeType() driver.GraphNodeType { return driver.GraphNodeTypeHost }

// inHost brackets a call of a host function. Such a function may tell the rest of the
// program that the earlier work has ended, and may wait for anything.
func (x executor) inHost() (leave func()) {
	x.host.Learn(x.history)
	done := x.mayBlock()
	return func() {
		done()
		x.history.Learn(x.host)
	}
}

func (h hostCall) run(x executor) error {
	defer x.inHost()()
	ffi.CallGeneral(nil, ffi.Func(h.Fn), ffi.Int(h.UserData))
	return nil
}

// A callback is the older kind of hostCall. It runs after a fault too, and is
// told of it.
type callback struct {
	fn     driver.StreamCallback
	stream driver.Stream
	data   uintptr
}

func (c callback) run(x executor) error {
	defer x.inHost()()
	status, _ := errors.AsType[driver.Error](x.fault())
	ffi.CallGeneral(nil, ffi.Func(c.fn), ffi.Int(c.stream), ffi.Int(status), ffi.Int(c.data))
	return nil
}

// LaunchHostFunc implements cuLaunchHostFunc.
func (d *Driver) LaunchHostFunc(scope driver.Context, on driver.Stream, fn driver.HostFn, data uintptr) error {
	return d.withStream(scope, on, func(s *stream) error {
		if fn == 0 {
			return driver.ErrInvalidValue
		}
		s.submit(hostCall{Fn: fn, UserData: data})
		return nil
	})
}

// StreamAddCallback implements cuStreamAddCallback.
func (d *Driver) StreamAddCallback(scope driver.Context, on driver.Stream, fn driver.StreamCallback, data uintptr, flags uint32) error {
	return d.withStream(scope, on, func(s *stream) error {
		if fn == 0 || flags != 0 {
			return driver.ErrInvalidValue
		}
		if err := s.conflict("a stream callback"); err != nil {
			return err
		}
		s.enqueue(task{op: callback{fn, on, data}})
		return nil
	})
}
