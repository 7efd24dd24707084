package softgpu_test

import (
	"testing"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/softgpu"
)

const unit = 2 << 20

var physical = &driver.MemAllocationProp{Type: driver.MemAllocationTypePinned, Location: onDevice(0)}

func (r *rig) reserve(size uint64) driver.DevicePtr {
	return keep(r, must(r.MemAddressReserve(size, 0, 0, 0)), func(p driver.DevicePtr) error { return r.MemAddressFree(p, size) })
}

func (r *rig) allow(p driver.DevicePtr, size uint64, flags driver.MemAccessFlags) error {
	return r.MemSetAccess(p, size, &driver.MemAccessDesc{Location: onDevice(0), Flags: flags}, 1)
}

// back maps one unit of new memory at p, which only the mapping keeps.
func (r *rig) back(p driver.DevicePtr) {
	r.Helper()
	h := must(r.MemCreate(unit, physical, 0))
	r.ok(r.MemMap(p, unit, 0, h, 0))
	r.ok(r.MemRelease(h))
}

func TestMappingsAdjoinAndAlias(t *testing.T) {
	r := newRig(t)
	equal(r, "the granularity", must(r.MemGetAllocationGranularity(physical, driver.MemAllocGranularityMinimum)), unit)
	p := r.reserve(4 * unit)
	r.back(p)
	r.back(p + unit)
	second := must(r.MemRetainAllocationHandle(p + unit))
	r.ok(r.MemMap(p+2*unit, unit, 0, second, 0))
	r.ok(r.MemRelease(second))
	equal(r, "the access at first", must(r.MemGetAccess(new(onDevice(0)), p)), 0)
	r.ok(r.allow(p, 3*unit, driver.MemAccessFlagsProtReadWrite))
	equal(r, "the access", must(r.MemGetAccess(new(onDevice(0)), p)), uint64(driver.MemAccessFlagsProtReadWrite))

	r.ok(r.MemsetD32(p+unit-8, 1, 4))
	r.ok(r.stores(p + 2*unit))
	equalSlices(r, "the values across the seam", download[uint32](r, p+unit-8, 4), []uint32{1, 1, 7, 1})
	r.invalid(r.MemsetD32(p+3*unit-4, 1, 2))
	r.invalid(r.MemFree(p))
	r.ok(r.MemUnmap(p, 3*unit))
}

func TestRulesOfVirtualMemory(t *testing.T) {
	r := newRig(t)
	p, h := r.reserve(4*unit), keep(r, must(r.MemCreate(2*unit, physical, 0)), r.MemRelease)
	r.invalid(errorOf(r.MemCreate(4096, physical, 0)))
	r.invalid(errorOf(r.MemAddressReserve(100, 0, 0, 0)))
	r.invalid(errorOf(r.MemAddressReserve(unit, 3, 0, 0)))
	r.invalid(r.MemAddressFree(p, unit))
	r.invalid(r.MemMap(p+4096, 2*unit, 0, h, 0))
	if !onHardware { // NVIDIA's driver lets a mapping run past its reservation
		r.invalid(r.MemMap(p+3*unit, 2*unit, 0, h, 0))
	}
	r.expect(r.MemMap(p, unit, unit, h, 0), driver.ErrNotSupported)
	r.expect(r.MemMap(p, unit, 0, h, 0), driver.ErrNotSupported)
	r.invalid(r.allow(p, 2*unit, driver.MemAccessFlagsProtRead))
	r.ok(r.MemMap(p, 2*unit, 0, h, 0))
	r.invalid(r.MemMap(p+unit, 2*unit, 0, h, 0))
	r.invalid(r.MemsetD32(p, 1, 1))
	r.invalid(r.MemUnmap(p, unit))
	r.invalid(r.MemAddressFree(p, 4*unit))
	r.ok(r.MemUnmap(p, 2*unit))
}

func TestVirtualMemoryCallsDoNotWait(t *testing.T) {
	r := newRig(t)
	p := r.reserve(unit)
	defer r.gate(r.stream())()
	r.back(p)
	r.expect(begin(func() error { return r.allow(p, unit, driver.MemAccessFlagsProtReadWrite) }).within(deadlockDelay/8), nil)
	r.expect(begin(func() error { return r.MemUnmap(p, unit) }).within(deadlockDelay/8), nil)
}

func TestStoreToAReadOnlyMappingFaults(t *testing.T) {
	if !alone(t) {
		return
	}
	r := newRig(t)
	p := r.reserve(unit)
	r.back(p)
	r.ok(r.allow(p, unit, driver.MemAccessFlagsProtRead))
	r.expect(r.stores(p), driver.ErrIllegalAddress)
}

func TestMappingKeepsItsMemory(t *testing.T) {
	r := newSoftRig(t, softgpu.Options{Memory: unit})
	p := must(r.MemAddressReserve(unit, 0, 0, 0))
	r.back(p)
	r.want(errorOf(r.MemCreate(unit, physical, 0)), driver.ErrOutOfMemory)
	equal(r, "the number of resources", len(r.soft.Live()), 3)
	r.ok(r.MemUnmap(p, unit))
	r.ok(r.MemAddressFree(p, unit))
	equal(r, "the number besides the context", len(r.soft.Live())-1, 0)
	r.alloc(unit)
}
