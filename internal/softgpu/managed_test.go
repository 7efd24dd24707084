package softgpu_test

import (
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
)

func (r *rig) managed(size uint64) driver.DevicePtr {
	return keep(r, must(r.MemAllocManaged(size, driver.MemAttachGlobal)), r.MemFree)
}

func TestHostAndKernelsShareManagedMemory(t *testing.T) {
	r := newRig(t)
	s, p := r.stream(), r.managed(4096)
	word := *(**atomic.Uint32)(unsafe.Pointer(&p))
	word.Store(1)
	r.ok(r.StreamAttachMemAsync(s, p, 0, driver.MemAttachSingle))
	r.ok(r.MemPrefetchAsync(p, 4096, onDevice(0), 0, s))
	r.ok(r.launch(r.kernel("append"), s, p, 2))
	r.ok(r.sync(s))
	equal(r, "the value", word.Load(), 12)

	r.invalid(errorOf(r.MemAllocManaged(0, driver.MemAttachGlobal)))
	r.invalid(errorOf(r.MemAllocManaged(4, driver.MemAttachSingle)))
	r.invalid(r.StreamAttachMemAsync(s, p, 16, driver.MemAttachSingle))
	r.invalid(r.StreamAttachMemAsync(s, p+16, 0, driver.MemAttachSingle))
	r.invalid(r.StreamAttachMemAsync(0, p, 0, driver.MemAttachSingle))
	r.invalid(r.StreamAttachMemAsync(s, r.alloc(4), 0, driver.MemAttachSingle))
	r.invalid(r.MemPrefetchAsync(r.alloc(4), 4, onDevice(0), 0, s))
	r.invalid(r.MemPrefetchAsync(p, 0, onDevice(0), 0, s))
	r.expect(r.MemPrefetchAsync(p, 4, onDevice(99), 0, s), driver.ErrInvalidDevice)
}

func TestAdvice(t *testing.T) {
	const half = 64 << 10
	r := newRig(t)
	p := r.managed(2 * half)
	check := func(what string, attribute driver.MemRangeAttribute, size uint64, want ...int32) {
		t.Helper()
		got := make([]int32, len(want))
		r.expect(r.MemRangeGetAttribute(unsafe.Pointer(&got[0]), sizeOf(got), attribute, p, size), nil)
		equalSlices(r, what, got, want)
	}
	const host, none = int32(driver.DeviceCPU), int32(driver.DeviceInvalid)
	check("the first prefetch", driver.MemRangeAttributeLastPrefetchLocation, half, none)
	r.ok(r.MemAdvise(p, half, driver.MemAdviseSetReadMostly, onDevice(0)))
	r.ok(r.MemAdviseV1(p, half, driver.MemAdviseSetPreferredLocation, driver.DeviceCPU))
	r.ok(r.MemAdvise(p, half, driver.MemAdviseSetAccessedBy, onDevice(0)))
	r.ok(r.MemPrefetchAsyncV1(p, half, 0, 0))
	r.ok(r.sync(0))
	for attribute, want := range map[driver.MemRangeAttribute][2]int32{
		driver.MemRangeAttributeReadMostly:               {1, 0},
		driver.MemRangeAttributePreferredLocation:        {host, none},
		driver.MemRangeAttributePreferredLocationType:    {int32(driver.MemLocationTypeHost), 0},
		driver.MemRangeAttributeLastPrefetchLocation:     {0, none},
		driver.MemRangeAttributeLastPrefetchLocationType: {int32(driver.MemLocationTypeDevice), 0},
	} {
		check("the advised half", attribute, half, want[0])
		check("the whole", attribute, 2*half, want[1])
	}
	check("the accessors", driver.MemRangeAttributeAccessedBy, half, 0, none)
	r.ok(r.MemAdvise(p, half, driver.MemAdviseUnsetAccessedBy, onDevice(0)))
	check("the accessors afterwards", driver.MemRangeAttributeAccessedBy, half, none, none)
	r.invalid(r.MemAdvise(r.alloc(4), 4, driver.MemAdviseSetReadMostly, onDevice(0)))
	r.invalid(r.MemAdvise(p, half, 99, onDevice(0)))
	r.invalid(r.MemRangeGetAttribute(unsafe.Pointer(new(uint64)), 8, driver.MemRangeAttributeReadMostly, p, half))
}

func TestPointerAttributes(t *testing.T) {
	r := newRig(t)
	type facts struct{ context, memoryType, managed, start, size, host uint64 }
	list := []driver.PointerAttribute{
		driver.PointerAttributeContext, driver.PointerAttributeMemoryType, driver.PointerAttributeIsManaged,
		driver.PointerAttributeRangeStartAddr, driver.PointerAttributeRangeSize, driver.PointerAttributeHostPointer,
	}
	const host, device = uint64(driver.MemoryTypeHost), uint64(driver.MemoryTypeDevice)
	cu, plain, managed, pinned := uint64(r.cu), uint64(r.alloc(4096)), uint64(r.managed(4096)), uint64(r.cell().device())
	pooled := uint64(keep(r, must(r.MemAllocAsync(4096, 0)), r.MemFree))
	for p, want := range map[uint64]facts{
		plain:   {cu, device, 0, plain, 4096, 0},
		managed: {cu, device, 1, managed, 4096, managed + 4},
		pinned:  {cu, host, 0, pinned, 8, pinned + 4},
		pooled:  {0, device, 0, pooled, 4096, 0},
		4096:    {host: 4100},
	} {
		var f facts
		r.ok(r.PointerGetAttributes(uint32(len(list)), &list[0], arguments(&f.context, &f.memoryType, &f.managed, &f.start, &f.size, &f.host), driver.DevicePtr(p+4)))
		equal(r, "the description", f, want)
	}
	out := unsafe.Pointer(new(uint64))
	r.invalid(r.PointerGetAttribute(out, driver.PointerAttributeMemoryType, 4096))
	r.invalid(r.PointerGetAttribute(out, driver.PointerAttributeHostPointer, driver.DevicePtr(plain)))
	r.ok(r.PointerGetAttribute(out, driver.PointerAttributeMemPoolHandle, driver.DevicePtr(pooled)))
	equal(r, "the pool", *(*driver.MemoryPool)(out), must(r.DeviceGetDefaultMemPool(0)))
}
