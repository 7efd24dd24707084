package opencl

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"unsafe"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/native/ffi"
	cl "github.com/gustgpu/gust/internal/native/openclapi"
)

// madeUp is the first of the addresses for buffers that have none. No process has
// memory there.
const madeUp = 1 << 62

// buffer is an allocation.
type buffer struct {
	address, size uint64
	mem           cl.Mem
	views         *views
}

// views are the sub-buffers that kernels have taken. They go with their buffer, the
// youngest first: PoCL can crash if one is destroyed while its parent is enqueued, and
// NVIDIA's driver if it is before a younger one that overlaps it.
type views struct {
	mu    sync.Mutex
	at    map[uint64]cl.Mem // by offset
	byAge []cl.Mem
}

// view returns the rest of b from offset.
func (d *device) view(b buffer, offset uint64) (cl.Mem, error) {
	b.views.mu.Lock()
	defer b.views.mu.Unlock()
	if mem, ok := b.views.at[offset]; ok {
		return mem, nil
	}
	// A wrapped buffer may be a sub-buffer itself, and those do not nest.
	q := about(d.lib.GetMemObjectInfo, b.mem)
	parent, err1 := ask[cl.Mem](q, cl.MemAssociatedMemobject)
	start, err2 := ask[uint64](q, cl.MemOffset)
	if err := cmp.Or(err1, err2); err != nil {
		return 0, err
	}
	region := cl.BufferRegion{Origin: start + offset, Size: b.size - offset}
	mem, err := d.lib.CreateSubBuffer(cmp.Or(parent, b.mem), 0, cl.BufferCreateTypeRegion, unsafe.Pointer(&region))
	if err == nil {
		b.views.at[offset], b.views.byAge = mem, append(b.views.byAge, mem)
	}
	return mem, err
}

// buffers finds allocations by address.
type buffers struct {
	mu     sync.RWMutex
	sorted []buffer
}

func byAddress(b buffer, address uint64) int { return cmp.Compare(b.address, address) }

// add enters b, and returns its address, which it makes up if b has none.
func (all *buffers) add(b buffer) uint64 {
	all.mu.Lock()
	defer all.mu.Unlock()
	if b.address == 0 {
		const gap = 1 << 16 // so that an empty view at the end of one is not in the next
		b.address = madeUp
		if n := len(all.sorted); n > 0 {
			b.address = max(madeUp, (all.sorted[n-1].address+all.sorted[n-1].size+gap)&^(gap-1))
		}
	}
	i, _ := slices.BinarySearchFunc(all.sorted, b.address, byAddress)
	all.sorted = slices.Insert(all.sorted, i, b)
	return b.address
}

func (all *buffers) remove(address uint64) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if i, found := slices.BinarySearchFunc(all.sorted, address, byAddress); found {
		all.sorted = slices.Delete(all.sorted, i, i+1)
	}
}

// find returns the allocation that holds address or ends at it, and the offset.
func (all *buffers) find(address uint64) (buffer, uint64, error) {
	all.mu.RLock()
	defer all.mu.RUnlock()
	i, found := slices.BinarySearchFunc(all.sorted, address, byAddress)
	if !found {
		i--
	}
	if i < 0 || address-all.sorted[i].address > all.sorted[i].size {
		return buffer{}, 0, failure.Invalidf("%#x is in none of the device's buffers", address)
	}
	return all.sorted[i], address - all.sorted[i].address, nil
}

// scarce makes CL_OUT_OF_RESOURCES a lack of memory, which it is only in an allocation:
// from a command, it is also how drivers report a fault.
func scarce(err error) error {
	if errors.Is(err, cl.ErrOutOfResources) {
		return failure.Newf(failure.ErrOutOfMemory, "out of memory: %w", err)
	}
	return err
}

func (d *device) Alloc(kind backend.MemoryKind, size int) (_ backend.Allocation, err error) {
	defer func() { err = scarce(err) }()
	switch {
	case uint64(size) > d.maxAlloc:
		return backend.Allocation{}, failure.Newf(failure.ErrOutOfMemory, "out of memory: the device allocates at most %d bytes at once", d.maxAlloc)
	case kind == backend.Staging:
		return d.allocStaging(uint64(size))
	case d.svm != 0:
		return d.allocShared(kind, uint64(size))
	}
	mem, err := d.lib.CreateBuffer(d.context, cl.MemReadWrite, uint64(size), 0)
	if err != nil {
		return backend.Allocation{}, err
	}
	return d.enter(0, uint64(size), mem, func() { _ = d.lib.ReleaseMemObject(mem) }), nil
}

// enter makes an allocation of mem, at an address that is made up if it is 0.
func (d *device) enter(address, size uint64, mem cl.Mem, free func()) backend.Allocation {
	b := buffer{address, size, mem, &views{at: map[uint64]cl.Mem{}}}
	address = d.buffers.add(b)
	return backend.Allocation{Address: address, Handle: uintptr(b.mem), ExclusiveViews: address >= madeUp, Free: func() {
		d.buffers.remove(address)
		for _, view := range slices.Backward(b.views.byAge) {
			_ = d.lib.ReleaseMemObject(view)
		}
		free()
	}}
}

func (d *device) allocShared(kind backend.MemoryKind, size uint64) (backend.Allocation, error) {
	flags := uint64(cl.MemReadWrite)
	if kind == backend.Managed {
		if flags |= cl.MemSVMFineGrainBuffer; d.svm&cl.DeviceSVMAtomics != 0 {
			flags |= cl.MemSVMAtomics
		}
	}
	pointer, err := d.lib.SVMAlloc(d.context, flags, size, 0)
	if pointer == 0 {
		return backend.Allocation{}, cmp.Or(err, failure.Newf(failure.ErrOutOfMemory, "clSVMAlloc: out of memory"))
	}
	address := uint64(pointer)
	mem, err := d.lib.CreateBuffer(d.context, cl.MemReadWrite|cl.MemUseHostPtr, size, address)
	if err != nil {
		_ = d.lib.SVMFree(d.context, address)
		return backend.Allocation{}, err
	}
	a := d.enter(address, size, mem, func() {
		_ = d.lib.ReleaseMemObject(mem)
		_ = d.lib.SVMFree(d.context, address)
	})
	if kind == backend.Managed {
		a.Host = unsafe.Pointer(ffi.Foreign[byte](pointer))
	}
	return a, nil
}

// allocStaging keeps a buffer mapped, which is how OpenCL gives out locked pages.
func (d *device) allocStaging(size uint64) (backend.Allocation, error) {
	mem, err := d.lib.CreateBuffer(d.context, cl.MemReadWrite|cl.MemAllocHostPtr, size, 0)
	if err != nil {
		return backend.Allocation{}, err
	}
	host, err := d.lib.EnqueueMapBuffer(d.mapper, mem, cl.True, cl.MapRead|cl.MapWrite, 0, size, 0, nil, nil)
	if err != nil {
		_ = d.lib.ReleaseMemObject(mem)
		return backend.Allocation{}, err
	}
	return backend.Allocation{Host: unsafe.Pointer(ffi.Foreign[byte](host)), Free: func() {
		_ = d.lib.EnqueueUnmapMemObject(d.mapper, mem, uint64(host), 0, nil, nil)
		_ = d.lib.Finish(d.mapper)
		_ = d.lib.ReleaseMemObject(mem)
	}}, nil
}

// Pin does nothing: OpenCL copies any memory, and has no call that locks pages.
func (d *device) Pin(pages []byte) (backend.Allocation, error) {
	return backend.Allocation{Address: uint64(uintptr(unsafe.Pointer(&pages[0])))}, nil
}

func (d *device) WrapMemory(handle uintptr, size int, owned bool) (backend.Allocation, error) {
	mem := cl.Mem(handle)
	q := about(d.lib.GetMemObjectInfo, mem)
	if err := d.owns(q, cl.MemContext); err != nil {
		return backend.Allocation{}, err
	}
	kind, _ := ask[uint32](q, cl.MemType)
	has, err := ask[uint64](q, cl.MemSize)
	if err != nil || kind != cl.MemObjectBuffer || has < uint64(size) {
		return backend.Allocation{}, cmp.Or(err, failure.Invalidf("the handle is no buffer of %d bytes or more", size))
	}
	return d.enter(0, uint64(size), mem, func() {
		if owned {
			_ = d.lib.ReleaseMemObject(mem)
		}
	}), nil
}
