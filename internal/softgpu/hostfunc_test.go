package softgpu_test

import (
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/native/ffi"
)

// hosted holds the Go functions behind the two C functions, by their user data.
var (
	hosted      sync.Map
	hostedCount atomic.Uintptr

	hostFunction = sync.OnceValue(func() driver.HostFn {
		return driver.HostFn(ffi.Callback(func(data uintptr) uintptr { return callHosted(data, 0) }))
	})
	streamCallback = sync.OnceValue(func() driver.StreamCallback {
		return driver.StreamCallback(ffi.Callback(func(_, status, data uintptr) uintptr { return callHosted(data, driver.Error(status)) }))
	})
)

func callHosted(data uintptr, status driver.Error) uintptr {
	if f, ok := hosted.Load(data); ok {
		f.(func(driver.Error))(status)
	}
	return 0
}

// hosting returns the user data that makes hostFunction or streamCallback call f.
func (r *rig) hosting(f func(status driver.Error)) uintptr {
	data := hostedCount.Add(1)
	hosted.Store(data, f)
	r.Cleanup(func() { hosted.Delete(data) })
	return data
}

func TestHostFunctionsRunInStreamOrder(t *testing.T) {
	r := newRig(t)
	s, c, digit := r.stream(), r.cell(), r.warm("append")
	hostDigit := func(v uint32) uintptr {
		return r.hosting(func(status driver.Error) { c.Store(10*c.Load() + v + uint32(status)) })
	}
	open := r.gate(s)
	r.ok(r.launch(digit, s, c.device(), 1))
	r.ok(r.LaunchHostFunc(s, hostFunction(), hostDigit(2)))
	r.ok(r.launch(digit, s, c.device(), 3))
	r.ok(r.StreamAddCallback(s, streamCallback(), hostDigit(4), 0))
	r.held(s)
	equal(r, "the work before the gate opens", c.Load(), 0)
	open()
	r.ok(r.sync(s))
	equal(r, "the order", c.Load(), 1234)
	r.invalid(r.LaunchHostFunc(s, 0, 0))
	r.invalid(r.StreamAddCallback(s, streamCallback(), 0, 1))
}

func TestHostFunctionHoldsUpItsStream(t *testing.T) {
	r := newRig(t)
	s, leave := r.stream(), make(pending)
	r.ok(r.LaunchHostFunc(s, hostFunction(), r.hosting(func(driver.Error) { _ = leave.within(deadlockDelay) })))
	r.held(s)
	close(leave)
	r.ok(r.sync(s))
}

func TestOnlyCallbacksRunAfterAFault(t *testing.T) {
	if !alone(t) {
		return
	}
	r := newRig(t)
	r.faulted = true
	s, store := r.stream(), r.warm("store")
	function, callback := make(pending, 1), make(pending, 1)
	open := r.gate(s)
	r.ok(r.launch(store, s, 0, 1))
	r.ok(r.LaunchHostFunc(s, hostFunction(), r.hosting(func(driver.Error) { function <- nil })))
	r.ok(r.StreamAddCallback(s, streamCallback(), r.hosting(func(status driver.Error) { callback <- status }), 0))
	open()
	r.expect(r.sync(s), driver.ErrIllegalAddress)
	r.expect(callback.within(deadlockDelay/4), driver.ErrIllegalAddress)
	r.expect(function.within(aWhile), errBlocked)
}

func valueOp(kind driver.StreamBatchMemOpType, c cell, value uint32) (item driver.StreamBatchMemOpParams) {
	fields := item.WaitValue()
	fields.Operation, fields.Address, *fields.Value() = kind, c.device(), value
	return item
}

func TestBatchRunsInOrder(t *testing.T) {
	r := newRig(t)
	s, gate, out := r.stream(), r.cell(), r.cell()
	open := r.opener(gate)
	items := []driver.StreamBatchMemOpParams{valueOp(driver.StreamMemOpWaitValue32, gate, 1), valueOp(driver.StreamMemOpWriteValue32, out, 7)}
	r.ok(r.StreamBatchMemOp(s, 2, &items[0], 0))
	clear(items)
	r.held(s)
	equal(r, "the value behind the wait", out.Load(), 0)
	open()
	r.ok(r.sync(s))
	equal(r, "the value", out.Load(), 7)
}
