package softgpu_test

import (
	"errors"
	"testing"
	"time"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/softgpu"
)

func TestContextStack(t *testing.T) {
	r := newRig(t)
	r.clearThread()
	lib := r.bare
	current := func(want driver.Context) {
		t.Helper()
		equal(r, "the current context", must(lib.CtxGetCurrent()), want)
	}
	r.want(errorOf(lib.CtxPopCurrent()), driver.ErrInvalidContext)

	r.ok(lib.CtxSetCurrent(r.cu))
	created := must(lib.CtxCreateV2(driver.CtxSchedYield, 0))
	current(created)
	equal(r, "its scheduling flag", must(lib.CtxGetFlags())&driver.CtxSchedMask, driver.CtxSchedYield)
	equal(r, "its device", must(lib.CtxGetDevice()), 0)
	equal(r, "its version", must(lib.CtxGetApiVersion(created)), 3020)
	equal(r, "the default stream's context", must(lib.StreamGetCtx(0)), created)
	equal(r, "that of a bound call", must(r.StreamGetCtx(0)), r.cu)
	current(created)

	r.ok(lib.CtxPushCurrent(r.cu))
	equal(r, "the popped context", must(lib.CtxPopCurrent()), r.cu)
	r.ok(lib.CtxDestroy(created))
	current(r.cu)
	r.ok(lib.CtxSetCurrent(0))
	current(0)
}

func TestContextStackIsPerGoroutine(t *testing.T) {
	r := newSoftRig(t, softgpu.Options{})
	r.ok(r.bare.CtxPushCurrent(r.cu))
	r.ok(r.bare.CtxSynchronize())
	r.want(r.soon(r.bare.CtxSynchronize), driver.ErrInvalidContext)
}

func TestPrimaryContextKeepsItsHandle(t *testing.T) {
	if !alone(t) {
		return
	}
	r := newRig(t)
	r.clearThread()
	lib := r.bare
	active := func(want int32) {
		t.Helper()
		_, got, err := lib.DevicePrimaryCtxGetState(0)
		r.ok(err)
		equal(r, "active", got, want)
	}
	equal(r, "a second retain", must(lib.DevicePrimaryCtxRetain(0)), r.cu)
	r.ok(lib.CtxSetCurrent(r.cu))
	r.ok(lib.DevicePrimaryCtxRelease(0))
	active(1)
	r.ok(lib.DevicePrimaryCtxRelease(0))
	active(0)
	r.want(errorOf(lib.MemAlloc(16)), driver.ErrContextIsDestroyed)
	r.want(lib.DevicePrimaryCtxRelease(0), driver.ErrInvalidContext)

	equal(r, "a retain after the last release", must(lib.DevicePrimaryCtxRetain(0)), r.cu)
	r.ok(lib.MemFree(must(lib.MemAlloc(16))))
}

// busy returns a stream on which a kernel spins until open is called.
func (r *rig) busy() (s driver.Stream, open func()) {
	r.Helper()
	spin := r.warm("spin")
	s, c := r.stream(), r.cell()
	r.ok(r.launch(spin, s, c.device(), 0))
	return s, r.opener(c)
}

func TestCallsThatWaitForTheContext(t *testing.T) {
	for _, test := range []struct {
		name string
		// stalls says that other threads cannot submit work meanwhile.
		stalls  bool
		prepare func(r *rig) func() error
	}{
		{"MemFree", true, func(r *rig) func() error {
			p := must(r.MemAlloc(8 << 20))
			return func() error { return r.MemFree(p) }
		}},
		{"MemFreeHost", true, func(r *rig) func() error {
			p := must(r.MemHostAlloc(8<<20, 0))
			return func() error { return r.MemFreeHost(p) }
		}},
		{"MemHostUnregister", true, func(r *rig) func() error {
			p := unsafe.Pointer(&r.pages(1 << 20)[0])
			r.ok(r.MemHostRegister(p, 1<<20, driver.MemHostRegisterDeviceMap))
			return func() error { return r.MemHostUnregister(p) }
		}},
		{"ModuleLoadData", true, func(r *rig) func() error {
			return func() error { return errorOf(r.ModuleGetFunction(r.module(), "count")) }
		}},
		{"ModuleUnload", false, func(r *rig) func() error {
			m := must(r.ModuleLoadData(cString(kernels)))
			must(r.ModuleGetFunction(m, "count"))
			return func() error { return r.ModuleUnload(m) }
		}},
		{"CtxSynchronize", false, func(r *rig) func() error { return r.CtxSynchronize }},
	} {
		t.Run(test.name, func(t *testing.T) {
			r := newRig(t)
			call, store := test.prepare(r), r.warm("store")
			idle, e, p := r.stream(), r.event(0), r.alloc(4)
			s, open := r.busy()
			defer open()

			waiting := []pending{r.blocked(call)}
			r.ok(r.soon(func() error { return r.EventQuery(e) }))
			r.want(r.soon(func() error { return r.StreamQuery(s) }), driver.ErrNotReady)
			for _, submit := range []func() error{
				func() error { return r.EventRecord(e, idle) },
				func() error { return r.launch(store, idle, p, 1) },
			} {
				if test.stalls {
					waiting = append(waiting, r.blockedAtLast(submit))
				} else {
					r.ok(r.soon(submit))
				}
			}
			open()
			for _, call := range waiting {
				r.ok(call.within(deadlockDelay))
			}
		})
	}
}

func TestDestroyingAContextWaitsForTheOthers(t *testing.T) {
	r := newRig(t)
	other := r.createContext()
	_, open := r.busy()
	defer open()
	destroy := r.blocked(func() error { return r.bare.CtxDestroy(other) })
	allocated := make(chan driver.DevicePtr, 1<<10)
	allocate := r.blockedAtLast(func() error {
		p, err := r.MemAlloc(4 << 20)
		allocated <- p
		return err
	})
	open()
	r.ok(destroy.within(deadlockDelay))
	r.ok(allocate.within(deadlockDelay))
	for range len(allocated) {
		r.ok(r.MemFree(<-allocated))
	}
}

// blockedAtLast repeats a call until it blocks, since whatever is going to
// block it may be slow to get there.
func (r *rig) blockedAtLast(call func() error) pending {
	r.Helper()
	for deadline := time.Now().Add(deadlockDelay / 4); time.Now().Before(deadline); time.Sleep(aWhile) {
		p := begin(call)
		err := p.within(aWhile)
		if errors.Is(err, errBlocked) {
			return p
		}
		r.ok(err)
	}
	r.Fatal("the call never blocked")
	return nil
}

func TestCallsThatDoNotWait(t *testing.T) {
	r := newRig(t)
	spare, host := must(r.StreamCreate(driver.StreamNonBlocking)), unsafe.Pointer(&r.pages(4096)[0])
	s, open := r.busy()
	defer open()
	r.alloc(8 << 20)
	r.cell()
	r.stream()
	r.ok(r.StreamDestroy(spare))
	r.ok(r.MemHostRegister(host, 4096, 0))
	keep(r, host, r.MemHostUnregister)
	r.want(r.StreamQuery(s), driver.ErrNotReady)
}
