package softgpu_test

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/softgpu"
)

func TestLaunchLimits(t *testing.T) {
	r := newRig(t)
	m := r.module()
	type dims = [3]uint32
	one := dims{1, 1, 1}
	for _, test := range []struct {
		kernel      string
		grid, block dims
		shared      uint32
		want        error
	}{
		{"count", one, dims{4, 4, 64}, 48 << 10, nil},
		{"count", one, dims{1, 0, 1}, 0, driver.ErrInvalidValue},
		{"count", one, dims{1, 1, 65}, 0, driver.ErrInvalidValue},
		{"count", one, dims{32, 33, 1}, 0, driver.ErrInvalidValue},
		{"count", one, dims{1 << 16, 1 << 16, 1}, 0, driver.ErrInvalidValue},
		{"count", dims{1 << 31, 1, 1}, one, 0, driver.ErrInvalidValue},
		{"count", dims{1, 1 << 16, 1}, one, 0, driver.ErrInvalidValue},
		{"count", dims{1, 1, 1 << 16}, one, 0, driver.ErrInvalidValue},
		{"atmost128", one, dims{16, 8, 1}, 0, nil},
		{"atmost128", one, dims{129, 1, 1}, 0, driver.ErrInvalidValue},
		{"exactly8x4", one, dims{8, 4, 1}, 0, nil},
		{"exactly8x4", one, dims{4, 4, 1}, 0, driver.ErrInvalidValue},
		{"tiled", one, one, 47 << 10, nil},
		{"tiled", one, one, 48 << 10, driver.ErrInvalidValue},
	} {
		g, b := test.grid, test.block
		err := r.LaunchKernel(must(r.ModuleGetFunction(m, test.kernel)), g[0], g[1], g[2], b[0], b[1], b[2], test.shared, 0, nil, nil)
		if !errors.Is(err, test.want) {
			t.Errorf("%+v: got %v", test, err)
		}
	}
	r.ok(r.sync(0))

	store := must(r.ModuleGetFunction(m, "store"))
	r.want(r.LaunchKernel(store, 1, 1, 1, 1, 1, 1, 0, 0, nil, nil), driver.ErrInvalidValue)
	other := r.sibling()
	r.want(other.launch(store, other.stream(), r.alloc(4), 1), driver.ErrInvalidHandle)
}

func TestLargeSharedMemory(t *testing.T) {
	r := newRig(t)
	const dynamic = driver.FuncAttributeMaxDynamicSharedSizeBytes
	f := r.kernel("tiled")
	equal(r, "the static size", must(r.FuncGetAttribute(driver.FuncAttributeSharedSizeBytes, f)), 1024)
	equal(r, "the dynamic limit", must(r.FuncGetAttribute(dynamic, f)), 47<<10)

	most := must(r.DeviceGetAttribute(driver.DeviceAttributeMaxSharedMemoryPerBlockOptin, 0)) - 1024
	r.want(r.FuncSetAttribute(f, dynamic, most+1), driver.ErrInvalidValue)
	r.ok(r.FuncSetAttribute(f, dynamic, most))
	r.ok(r.LaunchKernel(f, 1, 1, 1, 1, 1, 1, uint32(most), 0, nil, nil))
	r.ok(r.sync(0))
	r.want(r.FuncSetAttribute(f, driver.FuncAttributeNumRegs, 32), driver.ErrInvalidValue)
}

func TestSuggestedBlockSize(t *testing.T) {
	r := newRig(t)
	suggest := func(f driver.Function, limit int32) int32 {
		grid, block, err := r.OccupancyMaxPotentialBlockSize(f, 0, 0, limit)
		r.ok(err)
		equal(r, "a positive grid", grid > 0, true)
		return block
	}
	bounded := r.kernel("atmost128")
	equal(r, "the kernel's bound", must(r.FuncGetAttribute(driver.FuncAttributeMaxThreadsPerBlock, bounded)), 128)
	equal(r, "the block within it", suggest(bounded, 0), 128)
	equal(r, "the block within the caller's", suggest(r.kernel("count"), 256), 256)
}

func TestArgumentsAreCopiedAtTheCall(t *testing.T) {
	r := newRig(t)
	store, s, p := r.warm("store"), r.stream(), r.alloc(8)
	open := r.gate(s)

	args := &struct {
		p driver.DevicePtr
		v uint32
	}{p, 7}
	separate := []unsafe.Pointer{unsafe.Pointer(&args.p), unsafe.Pointer(&args.v)}
	r.ok(r.LaunchKernel(store, 1, 1, 1, 1, 1, 1, 0, s, &separate[0], nil))

	// The keys of this form are small integers, which Go forbids in pointers.
	args.p, args.v = p+4, 8
	size := new(uint64(12))
	var pin runtime.Pinner
	defer pin.Unpin()
	pin.Pin(args)
	pin.Pin(size)
	packed := []uintptr{
		driver.LaunchParamBufferPointer, uintptr(unsafe.Pointer(args)),
		driver.LaunchParamBufferSize, uintptr(unsafe.Pointer(size)),
		driver.LaunchParamEnd,
	}
	r.ok(r.LaunchKernel(store, 1, 1, 1, 1, 1, 1, 0, s, nil, &packed[0]))

	args.p, args.v = 0, 0
	open()
	r.ok(r.sync(s))
	equal(r, "what was stored", [2]uint32{r.read(p), r.read(p + 4)}, [2]uint32{7, 8})
}

func TestFaultWakesEveryWaiter(t *testing.T) {
	if !alone(t) {
		return
	}
	r := newRig(t)
	r.faulted = true
	store, faulty, gated, done := r.warm("store"), r.stream(), r.stream(), r.recorded(0)
	spinning, stop := r.busy()
	defer stop()
	defer r.gate(gated)()
	behind := r.recorded(gated)
	waiters := []pending{
		r.blocked(func() error { return r.StreamSynchronize(spinning) }),
		r.blocked(func() error { return r.EventSynchronize(behind) }),
	}

	r.ok(r.launch(store, faulty, 0, 1))
	for _, waiter := range waiters {
		r.want(waiter.within(deadlockDelay/2), driver.ErrIllegalAddress)
	}
	r.want(r.StreamQuery(gated), driver.ErrIllegalAddress)
	r.want(r.EventQuery(done), driver.ErrIllegalAddress)
	r.want(r.CtxSynchronize(), driver.ErrIllegalAddress)
	r.want(r.launch(store, faulty, 0, 1), driver.ErrIllegalAddress)
}

func TestFaultsSayWhere(t *testing.T) {
	bystander := newSoftRig(t, softgpu.Options{})
	for _, test := range []struct {
		name    string
		want    driver.Error
		address func(r *rig) driver.DevicePtr
	}{
		{"past the end", driver.ErrIllegalAddress, func(r *rig) driver.DevicePtr {
			p := r.alloc(512)
			r.alloc(512)
			return p + 512
		}},
		{"after a free", driver.ErrIllegalAddress, func(r *rig) driver.DevicePtr {
			p := must(r.MemAlloc(512))
			r.ok(r.MemFree(p))
			r.alloc(512)
			return p
		}},
		{"pageable memory", driver.ErrIllegalAddress, func(r *rig) driver.DevicePtr {
			return driver.DevicePtr(uintptr(unsafe.Pointer(&r.pages(4)[0])))
		}},
		{"misaligned", driver.ErrMisalignedAddress, func(r *rig) driver.DevicePtr { return r.alloc(16) + 2 }},
	} {
		t.Run(test.name, func(t *testing.T) {
			r := newSoftRig(t, softgpu.Options{})
			r.faulted = true
			store, p := r.kernel("store"), test.address(r)
			r.ok(r.launch(store, 0, p, 1))
			err := r.sync(0)
			code, _ := errors.AsType[driver.Error](err)
			r.want(code, test.want)
			for _, detail := range []string{"store", "line 15", "thread", fmt.Sprintf("%#x", uint64(p))} {
				if !strings.Contains(err.Error(), detail) {
					t.Errorf("%q lacks %q", err, detail)
				}
			}
		})
	}
	bystander.ok(bystander.CtxSynchronize())
}
