package softgpu

import (
	"cmp"
	"slices"
	"sync"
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
type budget struct {
	used, limit uint64
	unit        uint64 // allocations are rounded up to it; 0 means a granule
	// pools holds every pool that may have some of the memory. Only a device's budget has any.
	pools []*pool
}

func (b *budget) free() uint64 { return b.limit - min(b.used, b.limit) }

// charge takes size bytes, if need be from what the pools keep in reserve.
func (b *budget) charge(size uint64) error {
	if size > b.free() {
		for _, p := range b.pools {
			p.trim(0)
		}
	}
	if size > b.free() {
		return driver.ErrOutOfMemory
	}
	b.used += b.cost(size)
	return nil
}

func (b *budget) refund(size uint64) { b.used -= b.cost(size) }

func (b *budget) cost(size uint64) uint64 { return roundUp(size, cmp.Or(b.unit, granule)) }

// budget returns the budget that r counts against. It is nil for memory from a pool or a
// mapping, since the pool or the backing has been charged.
func (r *region) budget() *budget {
	switch r.kind {
	case deviceMemory, moduleMemory, arrayMemory:
		return &r.device.memory
	case pinnedMemory, managedMemory:
		return &r.ctx.d.pinned
	case heapMemory:
		return &r.ctx.heap
	default:
		return nil
	}
}

// allocate maps a new region. Go's heap does not move, so memory that the host
// reaches too can come from it like the rest.
func (c *gpuContext) allocate(kind memoryKind, size, align uint64) (*region, error) {
	if size == 0 {
		return nil, driver.ErrInvalidValue
	}
	r := &region{size: size, kind: kind, device: c.device, ctx: c}
	if kind != moduleMemory {
		if err := c.d.countAllocation(); err != nil {
			return nil, err
		}
	}
	if err := r.budget().charge(size); err != nil {
		return nil, err
	}
	if r.budget() == &c.d.pinned {
		r.place(alignedBytes(size, align))
	} else {
		r.base, r.bytes = newDeviceAddress(size, align), deviceBytes(size)
	}
	// Memory that the host can reach counts as written, since the checks do not see the host's
	// stores. So do a module's variables, which have initial values.
	r.shadow = c.d.newShadow(size, r.base < deviceBase || kind == moduleMemory)
	c.d.memory.insert(r)
	return r, nil
}

// place makes r the host memory data, at its own address.
func (r *region) place(data []byte) {
	r.base, r.size = addressOf(unsafe.Pointer(&data[0])), uint64(len(data))
	r.bytes = func() []byte { return data }
}

// deviceBytes returns the contents of new device memory. They are taken from the
// host at their first use, so allocations that wait in a stream cost nothing.
func deviceBytes(size uint64) func() []byte {
	return sync.OnceValue(func() []byte {
		data := alignedBytes(size, widestAccess)
		repeat(data[:min(size, junkLimit)], []byte{junkByte})
		return data
	})
}

// acquire allocates on behalf of an API call, which a running capture may forbid.
func (d *Driver) acquire(scope driver.Context, kind memoryKind, size, align uint64) (driver.DevicePtr, error) {
	return inContext(d, scope, func(c *gpuContext) (driver.DevicePtr, error) {
		if err := d.uncapturable("an allocation"); err != nil {
			return 0, err
		}
		for c.device.destructions > 0 {
			d.destroyed.Wait()
		}
		if err := c.usable(); err != nil {
			return 0, err
		}
		r, err := c.allocate(kind, size, align)
		if err != nil {
			return 0, err
		}
		return driver.DevicePtr(r.base), nil
	})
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

// release unmaps the region that starts at addr, once its context is idle. The region must
// be of one of the kinds. If no region holds addr, the error is absent.
func (d *Driver) release(addr uint64, absent driver.Error, kinds ...memoryKind) error {
	r := d.memory.at(addr)
	switch {
	case addr == 0 && kinds[0] != registeredMemory:
		return nil
	case r == nil:
		return absent
	case !slices.Contains(kinds, r.kind) || r.base != addr || r.freed:
		return driver.ErrInvalidValue
	}
	if err := d.uncapturable("a release of memory"); err != nil {
		return err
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
	return d.acquire(scope, deviceMemory, size, granule)
}

// MemFree implements cuMemFree. It waits for nothing if the memory is from a
// pool or a graph.
func (d *Driver) MemFree(scope driver.Context, p driver.DevicePtr) error {
	return d.withContext(scope, func(*gpuContext) error {
		if r, err := d.regionOf(uint64(p), 1); err != nil || r.pool == nil {
			return d.release(uint64(p), driver.ErrInvalidValue, deviceMemory, managedMemory)
		}
		free, err := d.surrender(p)
		if err == nil {
			free.complete(d)
		}
		return err
	})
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
	return driver.DevicePtr(r.base), r.size, nil
}

// MemHostAlloc implements cuMemHostAlloc. All pinned memory is portable and
// mapped, as with unified addressing on hardware.
func (d *Driver) MemHostAlloc(scope driver.Context, size uint64, flags uint32) (unsafe.Pointer, error) {
	const known = driver.MemHostAllocPortable | driver.MemHostAllocDeviceMap | driver.MemHostAllocWriteCombined
	switch {
	case flags&^known != 0:
		return nil, driver.ErrInvalidValue
	case size == 0:
		return nil, d.withContext(scope, func(*gpuContext) error { return nil })
	}
	p, err := d.acquire(scope, pinnedMemory, size, pageSize)
	return pointerTo(uintptr(p)), err
}

// MemAllocHost implements cuMemAllocHost.
func (d *Driver) MemAllocHost(scope driver.Context, size uint64) (unsafe.Pointer, error) {
	return d.MemHostAlloc(scope, size, 0)
}

// MemFreeHost implements cuMemFreeHost.
func (d *Driver) MemFreeHost(scope driver.Context, p unsafe.Pointer) error {
	return d.withContext(scope, func(*gpuContext) error {
		return d.release(addressOf(p), driver.ErrInvalidValue, pinnedMemory)
	})
}

// MemHostRegister implements cuMemHostRegister.
func (d *Driver) MemHostRegister(scope driver.Context, p unsafe.Pointer, size uint64, flags uint32) error {
	const known = driver.MemHostRegisterPortable | driver.MemHostRegisterDeviceMap
	return d.withContext(scope, func(c *gpuContext) error {
		base := addressOf(p)
		if flags&^known != 0 || size == 0 || !hostRange(base, size) {
			return driver.ErrInvalidValue
		}
		if err := d.uncapturable("a registration of memory"); err != nil {
			return err
		}
		r := d.memory.overlapping(base, size)
		switch {
		case r == nil:
			r = &region{kind: registeredMemory, device: c.device, ctx: c, shadow: d.newShadow(size, true)}
			r.place(unsafe.Slice((*byte)(p), size))
			d.memory.insert(r)
			return nil
		case r.kind == registeredMemory:
			return driver.ErrHostMemoryAlreadyRegistered
		}
		return driver.ErrInvalidValue
	})
}

// hostRange reports whether the size bytes at addr could be the host's.
func hostRange(addr, size uint64) bool {
	return addr >= pageSize && addr < deviceBase && size <= deviceBase-addr
}

// MemHostUnregister implements cuMemHostUnregister.
func (d *Driver) MemHostUnregister(scope driver.Context, p unsafe.Pointer) error {
	return d.withContext(scope, func(*gpuContext) error {
		return d.release(addressOf(p), driver.ErrHostMemoryNotRegistered, registeredMemory)
	})
}

// MemHostGetDevicePointer implements cuMemHostGetDevicePointer.
func (d *Driver) MemHostGetDevicePointer(scope driver.Context, p unsafe.Pointer, flags uint32) (driver.DevicePtr, error) {
	return inContext(d, scope, func(*gpuContext) (driver.DevicePtr, error) {
		r := d.memory.at(addressOf(p))
		if flags != 0 || r == nil || r.base >= deviceBase {
			return 0, driver.ErrInvalidValue
		}
		return driver.DevicePtr(addressOf(p)), nil
	})
}
