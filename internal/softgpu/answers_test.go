package softgpu_test

import (
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
)

// A stage is the state in which a question finds the driver.
type stage int

const (
	running stage = iota
	justLoaded
	afterFault
)

// answers holds corner cases, and what NVIDIA's driver 580 says to them.
var answers = []struct {
	question string
	stage    stage
	want     error
	ask      func(r *rig) error
}{
	{"count devices before Init", justLoaded, driver.ErrNotInitialized, func(r *rig) error {
		return errorOf(r.DeviceGetCount())
	}},
	{"make an event with no context", running, driver.ErrInvalidContext, func(r *rig) error {
		r.clearThread()
		return errorOf(r.bare.EventCreate(0))
	}},
	{"priorities run from 0 to -5", running, nil, func(r *rig) error {
		least, greatest, err := r.CtxGetStreamPriorityRange()
		equal(r, "the range", [2]int32{least, greatest}, [2]int32{0, -5})
		return err
	}},

	{"query a fresh event", running, nil, func(r *rig) error {
		return r.EventQuery(r.event(0))
	}},
	{"wait for a fresh event", running, nil, func(r *rig) error {
		e := r.event(0)
		return r.soon(func() error { return r.EventSynchronize(e) })
	}},
	{"order a stream after a fresh event", running, nil, func(r *rig) error {
		s := r.stream()
		r.ok(r.StreamWaitEvent(s, r.event(0), 0))
		return r.sync(s)
	}},
	{"time two fresh events", running, driver.ErrInvalidHandle, func(r *rig) error {
		return errorOf(r.EventElapsedTime(r.event(0), r.event(0)))
	}},
	{"make a timed interprocess event", running, driver.ErrInvalidValue, func(r *rig) error {
		return errorOf(r.EventCreate(driver.EventInterprocess))
	}},
	{"share a plain event", running, driver.ErrInvalidHandle, func(r *rig) error {
		return errorOf(r.IpcGetEventHandle(r.event(0)))
	}},
	{"record across contexts", running, driver.ErrInvalidHandle, func(r *rig) error {
		return r.EventRecord(r.event(0), r.sibling().stream())
	}},
	{"order a stream after an event across contexts", running, nil, func(r *rig) error {
		other := r.sibling()
		return other.StreamWaitEvent(other.stream(), r.recorded(r.stream()), 0)
	}},
	{"query an event behind a gate", running, driver.ErrNotReady, func(r *rig) error {
		s := r.stream()
		defer r.gate(s)()
		return r.EventQuery(r.recorded(s))
	}},
	{"query a gated stream", running, driver.ErrNotReady, func(r *rig) error {
		s := r.stream()
		defer r.gate(s)()
		return r.StreamQuery(s)
	}},
	{"time up to an event behind a gate", running, driver.ErrNotReady, func(r *rig) error {
		s := r.stream()
		start := r.recorded(s)
		defer r.gate(s)()
		return errorOf(r.EventElapsedTime(start, r.recorded(s)))
	}},
	{"destroy an event behind a gate", running, nil, func(r *rig) error {
		s, e := r.stream(), must(r.EventCreate(0))
		defer r.gate(s)()
		r.ok(r.EventRecord(e, s))
		return r.EventDestroy(e)
	}},
	{"time up to an untimed event", running, driver.ErrInvalidHandle, func(r *rig) error {
		start, end := r.recorded(0), r.event(driver.EventDisableTiming)
		r.ok(r.EventRecord(end, 0))
		r.ok(r.sync(0))
		return errorOf(r.EventElapsedTime(start, end))
	}},
	{"time in reverse is negative", running, nil, func(r *rig) error {
		first := r.recorded(0)
		r.ok(r.sync(0))
		time.Sleep(aWhile)
		second := r.recorded(0)
		r.ok(r.sync(0))
		ms, err := r.EventElapsedTime(second, first)
		equal(r, "a negative time", ms < 0, true)
		return err
	}},

	{"2 counts as at least 0xfffffff0", running, nil, func(r *rig) error {
		s, c := r.stream(), r.cell()
		c.Store(2)
		defer c.Store(0xfffffff0)
		r.ok(r.StreamWaitValue32(s, c.device(), 0xfffffff0, driver.StreamWaitValueGeq))
		return r.sync(s)
	}},
	{"write a misaligned value", running, driver.ErrInvalidValue, func(r *rig) error {
		return r.StreamWriteValue32(r.stream(), r.alloc(16)+1, 1, 0)
	}},
	{"write a value to managed memory", running, driver.ErrInvalidValue, func(r *rig) error {
		return r.StreamWriteValue32(r.stream(), r.managed(16), 1, 0)
	}},
	{"submit an empty batch", running, nil, func(r *rig) error { return r.batchOf(0) }},
	{"submit a batch of 255", running, nil, func(r *rig) error { return r.batchOf(255) }},
	{"submit a batch of 256", running, driver.ErrInvalidValue, func(r *rig) error { return r.batchOf(256) }},
	{"submit a batch of 257", running, driver.ErrInvalidValue, func(r *rig) error { return r.batchOf(257) }},
	// CUDA forbids any call in a host function, but does not refuse this one.
	{"query an idle stream in a host function", running, nil, func(r *rig) error {
		s, idle, answer := r.stream(), r.stream(), make(pending, 1)
		r.ok(r.LaunchHostFunc(s, hostFunction(), r.hosting(func(driver.Error) { answer <- r.bare.StreamQuery(idle) })))
		return answer.within(deadlockDelay)
	}},

	{"allocate nothing", running, driver.ErrInvalidValue, func(r *rig) error {
		return errorOf(r.MemAlloc(0))
	}},
	{"allocate a pebibyte", running, driver.ErrOutOfMemory, func(r *rig) error {
		return errorOf(r.MemAlloc(1 << 50))
	}},
	{"free from the middle", running, driver.ErrInvalidValue, func(r *rig) error {
		return r.MemFree(r.alloc(1024) + 256)
	}},
	{"copy more than was allocated", running, driver.ErrInvalidValue, func(r *rig) error {
		return r.MemcpyHtoD(r.alloc(1024), unsafe.Pointer(new([4096]byte)), 4096)
	}},

	{"launch no blocks", running, driver.ErrInvalidValue, func(r *rig) error {
		return r.LaunchKernel(r.kernel("count"), 0, 1, 1, 1, 1, 1, 0, 0, nil, nil)
	}},
	{"launch a block of 1025", running, driver.ErrInvalidValue, func(r *rig) error {
		return r.LaunchKernel(r.kernel("count"), 1, 1, 1, 1025, 1, 1, 0, 0, nil, nil)
	}},
	{"launch with 64 KiB shared unasked", running, driver.ErrInvalidValue, func(r *rig) error {
		return r.LaunchKernel(r.kernel("count"), 1, 1, 1, 1, 1, 1, 64<<10, 0, nil, nil)
	}},
	{"launch too many cooperating blocks", running, driver.ErrCooperativeLaunchTooLarge, func(r *rig) error {
		return r.LaunchCooperativeKernel(r.kernel("count"), 1<<20, 1, 1, 1, 1, 1, 0, 0, nil)
	}},
	{"describe the second parameter", running, nil, func(r *rig) error {
		offset, size, err := r.FuncGetParamInfo(r.kernel("store"), 1)
		equal(r, "its offset and size", [2]uint64{offset, size}, [2]uint64{8, 4})
		return err
	}},
	{"describe a parameter too many", running, driver.ErrInvalidValue, func(r *rig) error {
		_, _, err := r.FuncGetParamInfo(r.kernel("store"), 2)
		return err
	}},
	{"look up a missing kernel", running, driver.ErrNotFound, func(r *rig) error {
		return errorOf(r.ModuleGetFunction(r.module(), "missing"))
	}},
	{"load prose", running, driver.ErrInvalidImage, func(r *rig) error {
		return errorOf(r.ModuleLoadData(cString("this is not a module")))
	}},
	{"load malformed PTX", running, driver.ErrInvalidPTX, func(r *rig) error {
		return errorOf(r.ModuleLoadData(cString(strings.Replace(kernels, "[v];", "[v;", 1))))
	}},
	{"load PTX from the future", running, driver.ErrUnsupportedPTXVersion, func(r *rig) error {
		return errorOf(r.ModuleLoadData(cString(strings.Replace(kernels, "7.0", "99.0", 1))))
	}},

	{"capture the legacy stream", running, driver.ErrStreamCaptureUnsupported, func(r *rig) error {
		return r.StreamBeginCapture(driver.StreamLegacy, relaxed)
	}},
	{"query a captured event", running, driver.ErrCapturedEvent, func(r *rig) error {
		return r.breaking(relaxed, func(s driver.Stream) error { return r.EventQuery(r.recorded(s)) })
	}},
	{"wait for a capturing stream", running, driver.ErrStreamCaptureUnsupported, func(r *rig) error {
		return r.breaking(relaxed, r.StreamSynchronize)
	}},
	{"wait for the context during a relaxed capture", running, driver.ErrStreamCaptureUnsupported, func(r *rig) error {
		return r.breaking(relaxed, func(driver.Stream) error { return r.CtxSynchronize() })
	}},
	{"allocate during a global capture", running, driver.ErrStreamCaptureUnsupported, func(r *rig) error {
		return r.breaking(driver.StreamCaptureModeGlobal, func(driver.Stream) error { return errorOf(r.MemAlloc(16)) })
	}},
	{"allocate and free during a relaxed capture", running, nil, func(r *rig) (err error) {
		r.capture(func(driver.Stream) { err = r.MemFree(must(r.MemAlloc(16))) })
		return err
	}},
	{"end a capture before its fork has joined", running, driver.ErrStreamCaptureUnjoined, func(r *rig) error {
		s, fork, p := r.stream(), r.stream(), r.alloc(4)
		r.ok(r.StreamBeginCapture(s, relaxed))
		r.ok(r.StreamWaitEvent(fork, r.recorded(s), 0))
		r.ok(r.MemsetD32Async(p, 1, 1, fork))
		return errorOf(r.StreamEndCapture(s))
	}},

	{"a fault shows at the wait and stops what follows", afterFault, driver.ErrIllegalAddress, func(r *rig) error {
		s, c := r.stream(), r.cell()
		store := r.warm("store")
		open := r.gate(s)
		r.ok(r.launch(store, s, 0, 1))
		r.ok(r.StreamWriteValue32(s, c.device(), 1, 0))
		open()
		err := r.sync(s)
		time.Sleep(aWhile)
		equal(r, "the value behind the fault", c.Load(), 0)
		return err
	}},
	{"allocate after a fault", afterFault, driver.ErrIllegalAddress, func(r *rig) error {
		r.fault()
		return errorOf(r.MemAlloc(16))
	}},
	{"allocate in another context after a fault", afterFault, driver.ErrIllegalAddress, func(r *rig) error {
		other := r.sibling()
		r.fault()
		return errorOf(other.MemAlloc(16))
	}},
	{"release and retain after a fault", afterFault, driver.ErrIllegalAddress, func(r *rig) error {
		r.fault()
		r.ok(r.bare.DevicePrimaryCtxRelease(0))
		return errorOf(r.bare.DevicePrimaryCtxRetain(0))
	}},
	{"allocate after retaining failed", afterFault, driver.ErrContextIsDestroyed, func(r *rig) error {
		r.clearThread()
		r.ok(r.bare.CtxSetCurrent(r.cu))
		r.fault()
		r.ok(r.bare.DevicePrimaryCtxRelease(0))
		r.want(errorOf(r.bare.DevicePrimaryCtxRetain(0)), driver.ErrIllegalAddress)
		return errorOf(r.bare.MemAlloc(16))
	}},
}

// batchOf submits n writes, and checks that the last one happened.
func (r *rig) batchOf(n uint32) error {
	r.Helper()
	s, c := r.stream(), r.cell()
	items := make([]driver.StreamBatchMemOpParams, n+1)
	for i := range items {
		items[i] = valueOp(driver.StreamMemOpWriteValue32, c, uint32(i+1))
	}
	err := r.StreamBatchMemOp(s, n, &items[0], 0)
	if r.ok(r.sync(s)); err == nil {
		equal(r, "the last value", c.Load(), n)
	}
	return err
}

// fault stores through a null pointer. It leaves its module loaded, because a
// handle must not be used once its context has gone.
func (r *rig) fault() {
	r.Helper()
	store := must(r.ModuleGetFunction(must(r.ModuleLoadData(cString(kernels))), "store"))
	r.ok(r.launch(store, 0, 0, 1))
	r.want(r.sync(0), driver.ErrIllegalAddress)
}

func TestAnswers(t *testing.T) {
	for _, row := range answers {
		t.Run(row.question, func(t *testing.T) {
			if row.stage != running && !alone(t) {
				return
			}
			r := load(t)
			if row.stage != justLoaded {
				r.start()
			}
			r.faulted = row.stage == afterFault
			r.want(row.ask(r), row.want)
		})
	}
}
