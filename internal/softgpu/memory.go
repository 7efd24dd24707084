package softgpu

import (
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
)

const (
	// granule is the unit in which allocations count against a budget.
	granule = 512
	// pageSize is the alignment of pinned memory.
	pageSize = 4096
	// widestAccess is the alignment of the bytes behind device memory, so that
	// an aligned access is aligned on the host too.
	widestAccess = 16
	// minPinnedLimit bounds pinned memory unless a device has more. Go cannot
	// recover from a failed allocation, so an absurd one must be refused first.
	minPinnedLimit = 4 << 30

	// New memory starts with junk, to expose code that expects zeros. Filling
	// it all would touch pages that the host otherwise never has to provide.
	junkByte, junkLimit = 0xa5, 64 << 10
)

// A budget bounds the bytes allocated of one kind of memory.
type budget struct{ used, limit uint64 }

func (b *budget) free() uint64 { return b.limit - min(b.used, b.limit) }

func (b *budget) charge(size uint64) error {
	if size > b.free() {
		return driver.ErrOutOfMemory
	}
	b.used += roundUp(size, granule)
	return nil
}

func (b *budget) refund(size uint64) { b.used -= roundUp(size, granule) }

// budget returns what memory of a kind counts against, or nil.
func (c *gpuContext) budget(kind memoryKind) *budget {
	switch kind {
	case deviceMemory, moduleMemory:
		return &c.device.memory
	case pinnedMemory:
		return &c.d.pinned
	default:
		return nil
	}
}

// allocate maps a new region of zeros. Go's heap does not move, so pinned
// memory can come from it like the rest.
func (c *gpuContext) allocate(kind memoryKind, size, align uint64) (*region, error) {
	if size == 0 {
		return nil, driver.ErrInvalidValue
	}
	if err := c.budget(kind).charge(size); err != nil {
		return nil, err
	}
	r := &region{kind: kind, ctx: c}
	if kind == pinnedMemory {
		r.data = alignedBytes(size, align)
		r.base = addressOf(unsafe.Pointer(&r.data[0]))
	} else {
		r.data = alignedBytes(size, widestAccess)
		r.base = newDeviceAddress(size, align)
	}
	c.d.memory.insert(r)
	return r, nil
}

func alignedBytes(size, align uint64) []byte {
	b := make([]byte, size+align-1)
	start := addressOf(unsafe.Pointer(&b[0]))
	return b[roundUp(start, align)-start:][:size:size]
}

func addressOf(p unsafe.Pointer) uint64 { return uint64(uintptr(p)) }

// pointerTo is for host addresses that CUDA passes as integers. Keeping such
// memory alive and in place is the caller's duty, as it is on hardware.
func pointerTo(addr uintptr) unsafe.Pointer { return *(*unsafe.Pointer)(unsafe.Pointer(&addr)) }

// release unmaps the region of that kind which starts at addr, once its
// context is idle. It returns absent if no such region holds addr.
func (d *Driver) release(scope driver.Context, kind memoryKind, addr uint64, absent driver.Error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if _, err := d.current(scope); err != nil {
		return err
	}
	r := d.memory.at(addr)
	switch {
	case addr == 0 && kind != registeredMemory:
		return nil
	case r == nil:
		return absent
	case r.kind != kind || r.base != addr:
		return driver.ErrInvalidValue
	}
	if err := r.ctx.stall(); err != nil {
		return err
	}
	if !d.memory.unmap(r) {
		return absent
	}
	return nil
}

// MemGetInfo implements cuMemGetInfo.
func (d *Driver) MemGetInfo(scope driver.Context) (free, total uint64, err error) {
	b, err := inContext(d, scope, func(c *gpuContext) (budget, error) { return c.device.memory, nil })
	return b.free(), b.limit, err
}

// MemAlloc implements cuMemAlloc.
func (d *Driver) MemAlloc(scope driver.Context, size uint64) (driver.DevicePtr, error) {
	return inContext(d, scope, func(c *gpuContext) (driver.DevicePtr, error) {
		r, err := c.allocate(deviceMemory, size, granule)
		if err != nil {
			return 0, err
		}
		repeat(r.data[:min(size, junkLimit)], []byte{junkByte})
		return driver.DevicePtr(r.base), nil
	})
}

// MemFree implements cuMemFree.
func (d *Driver) MemFree(scope driver.Context, p driver.DevicePtr) error {
	return d.release(scope, deviceMemory, uint64(p), driver.ErrInvalidValue)
}

// MemGetAddressRange implements cuMemGetAddressRange.
func (d *Driver) MemGetAddressRange(scope driver.Context, p driver.DevicePtr) (driver.DevicePtr, uint64, error) {
	r, err := inContext(d, scope, func(*gpuContext) (*region, error) { return d.memory.at(uint64(p)), nil })
	switch {
	case err != nil:
		return 0, 0, err
	case r == nil:
		return 0, 0, driver.ErrNotFound
	}
	return driver.DevicePtr(r.base), uint64(len(r.data)), nil
}

// MemHostAlloc implements cuMemHostAlloc. All pinned memory is portable and
// mapped, as with unified addressing on hardware.
func (d *Driver) MemHostAlloc(scope driver.Context, size uint64, flags uint32) (unsafe.Pointer, error) {
	const known = driver.MemHostAllocPortable | driver.MemHostAllocDeviceMap | driver.MemHostAllocWriteCombined
	return inContext(d, scope, func(c *gpuContext) (unsafe.Pointer, error) {
		switch {
		case flags&^known != 0:
			return nil, driver.ErrInvalidValue
		case size == 0:
			return nil, nil
		}
		r, err := c.allocate(pinnedMemory, size, pageSize)
		if err != nil {
			return nil, err
		}
		return unsafe.Pointer(&r.data[0]), nil
	})
}

// MemAllocHost implements cuMemAllocHost.
func (d *Driver) MemAllocHost(scope driver.Context, size uint64) (unsafe.Pointer, error) {
	return d.MemHostAlloc(scope, size, 0)
}

// MemFreeHost implements cuMemFreeHost.
func (d *Driver) MemFreeHost(scope driver.Context, p unsafe.Pointer) error {
	return d.release(scope, pinnedMemory, addressOf(p), driver.ErrInvalidValue)
}

// MemHostRegister implements cuMemHostRegister.
func (d *Driver) MemHostRegister(scope driver.Context, p unsafe.Pointer, size uint64, flags uint32) error {
	const known = driver.MemHostRegisterPortable | driver.MemHostRegisterDeviceMap
	d.mu.Lock()
	defer d.mu.Unlock()
	c, err := d.current(scope)
	if err != nil {
		return err
	}
	base := addressOf(p)
	if flags&^known != 0 || size == 0 || !hostRange(base, size) {
		return driver.ErrInvalidValue
	}
	switch r := d.memory.overlapping(base, size); {
	case r == nil:
		d.memory.insert(&region{base: base, data: unsafe.Slice((*byte)(p), size), kind: registeredMemory, ctx: c})
		return nil
	case r.kind == registeredMemory:
		return driver.ErrHostMemoryAlreadyRegistered
	}
	return driver.ErrInvalidValue
}

// hostRange reports whether the size bytes at addr could be the host's.
func hostRange(addr, size uint64) bool {
	return addr >= pageSize && addr < deviceBase && size <= deviceBase-addr
}

// MemHostUnregister implements cuMemHostUnregister.
func (d *Driver) MemHostUnregister(scope driver.Context, p unsafe.Pointer) error {
	return d.release(scope, registeredMemory, addressOf(p), driver.ErrHostMemoryNotRegistered)
}

// MemHostGetDevicePointer implements cuMemHostGetDevicePointer.
func (d *Driver) MemHostGetDevicePointer(scope driver.Context, p unsafe.Pointer, flags uint32) (driver.DevicePtr, error) {
	return inContext(d, scope, func(*gpuContext) (driver.DevicePtr, error) {
		if r := d.memory.at(addressOf(p)); flags != 0 || r == nil || !r.onHost() {
			return 0, driver.ErrInvalidValue
		}
		return driver.DevicePtr(addressOf(p)), nil
	})
}
