package softgpu_test

import (
	"math"
	"testing"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/softgpu"
)

func onDevice(ordinal int32) driver.MemLocation {
	return driver.MemLocation{Type: driver.MemLocationTypeDevice, ID: ordinal}
}

func (r *rig) newPool() driver.MemoryPool {
	return must(r.MemPoolCreate(&driver.MemPoolProps{AllocType: driver.MemAllocationTypePinned, Location: onDevice(0)}))
}

func (r *rig) figure(pool driver.MemoryPool, attribute driver.MemPoolAttribute) (n uint64) {
	r.Helper()
	r.ok(r.MemPoolGetAttribute(pool, attribute, unsafe.Pointer(&n)))
	return n
}

func TestPoolKeepsMemoryUpToItsThreshold(t *testing.T) {
	const size = 1 << 20
	r := newRig(t)
	s, pool := r.stream(), keep(r, r.newPool(), r.MemPoolDestroy)
	cycle := func() (reserved uint64) {
		p := must(r.MemAllocFromPoolAsync(size, pool, s))
		equal(r, "the memory in use", r.figure(pool, driver.MemPoolAttrUsedMemCurrent), size)
		r.ok(r.MemFreeAsync(p, s))
		r.ok(r.sync(s))
		equal(r, "the memory in use afterwards", r.figure(pool, driver.MemPoolAttrUsedMemCurrent), 0)
		return r.figure(pool, driver.MemPoolAttrReservedMemCurrent)
	}
	equal(r, "the reserve without a threshold", cycle(), 0)
	r.ok(r.MemPoolSetAttribute(pool, driver.MemPoolAttrReleaseThreshold, unsafe.Pointer(new(uint64(math.MaxUint64)))))
	equal(r, "a reserve with one", cycle() >= size, true)
	r.ok(r.MemPoolTrimTo(pool, 0))
	equal(r, "the reserve after a trim", r.figure(pool, driver.MemPoolAttrReservedMemCurrent), 0)
	equal(r, "the peak", r.figure(pool, driver.MemPoolAttrUsedMemHigh), size)
	r.invalid(r.MemPoolSetAttribute(pool, driver.MemPoolAttrUsedMemCurrent, unsafe.Pointer(new(uint64))))
}

func TestPoolMemoryIsFreedInStreamOrder(t *testing.T) {
	r := newRig(t)
	s, c, pool := r.stream(), r.cell(), r.newPool()
	r.ok(r.MemsetD32(r.alloc(4), 0, 1))
	p := must(r.MemAllocFromPoolAsync(4, pool, s))
	open := r.gate(s)
	r.ok(r.MemsetD32Async(p, 7, 1, s))
	r.ok(r.MemcpyDtoHAsync(c.host(), p, 4, s))
	r.ok(r.soon(func() error { return r.MemFreeAsync(p, s) }))
	r.ok(r.soon(func() error { return r.MemPoolDestroy(pool) }))
	open()
	r.ok(r.sync(s))
	equal(r, "the value", c.Load(), 7)
}

func TestRulesOfPools(t *testing.T) {
	r := newRig(t)
	s, standard, pool := r.stream(), must(r.DeviceGetDefaultMemPool(0)), r.newPool()
	equal(r, "an empty allocation", must(r.MemAllocAsync(0, s)), 0)
	r.expect(errorOf(r.MemAllocAsync(1<<50, s)), driver.ErrOutOfMemory)
	r.invalid(r.MemPoolDestroy(standard))
	equal(r, "the owner's access", must(r.MemPoolGetAccess(pool, new(onDevice(0)))), driver.MemAccessFlagsProtReadWrite)
	r.expect(r.MemPoolSetAccess(pool, &driver.MemAccessDesc{Location: onDevice(0)}, 1), driver.ErrInvalidDevice)

	r.ok(r.DeviceSetMemPool(0, pool))
	p := must(r.MemAllocAsync(1024, s))
	equal(r, "the use of the current pool", r.figure(pool, driver.MemPoolAttrUsedMemCurrent), 1024)
	r.invalid(r.MemFreeAsync(p+512, s))
	r.ok(r.MemFree(p))
	r.ok(r.MemPoolDestroy(pool))
	equal(r, "the pool after the current one's end", must(r.DeviceGetMemPool(0)), standard)
}

func TestPoolsYieldToOtherAllocations(t *testing.T) {
	const all = 1 << 20
	r := newSoftRig(t, softgpu.Options{Memory: all})
	pool := keep(r, r.newPool(), r.MemPoolDestroy)
	r.ok(r.MemPoolSetAttribute(pool, driver.MemPoolAttrReleaseThreshold, unsafe.Pointer(new(uint64(all)))))
	p := must(r.MemAllocFromPoolAsync(all, pool, 0))
	r.want(errorOf(r.MemAlloc(1)), driver.ErrOutOfMemory)
	r.ok(r.MemFreeAsync(p, 0))
	r.ok(r.sync(0))
	r.alloc(all)
}
