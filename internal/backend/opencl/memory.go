package opencl

import (
	"cmp"
	"errors"
	"slices"
	"time"
	"unsafe"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/internal/native/guard"
	cl "github.com/gustgpu/gust/internal/native/openclapi"
)

// allocationError makes CL_OUT_OF_RESOURCES match failure.ErrOutOfMemory. That is right only
// for an allocation: for a command, drivers also report a fault with that status.
func allocationError(err error) error {
	if errors.Is(err, cl.ErrOutOfResources) {
		return failure.Newf(failure.ErrOutOfMemory, "out of memory: %w", err)
	}
	return err
}

func (d *device) Alloc(kind backend.MemoryKind, size int) (_ backend.Allocation, err error) {
	defer func() { err = allocationError(err) }()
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
	b := &buffer{address: address, size: size, mem: mem, views: map[uint64]cl.Mem{}}
	d.buffers.add(b)
	return backend.Allocation{Address: b.address, Handle: uintptr(mem), ExclusiveViews: b.address >= madeUp, Free: func() {
		d.buffers.remove(b.address)
		for _, view := range slices.Backward(b.byAge) {
			_ = d.lib.ReleaseMemObject(view)
		}
		free()
	}}
}

func (d *device) allocShared(kind backend.MemoryKind, size uint64) (backend.Allocation, error) {
	flags := uint64(cl.MemReadWrite)
	if kind == backend.Managed {
		flags |= cl.MemSVMFineGrainBuffer
		if d.svm&cl.DeviceSVMAtomics != 0 {
			flags |= cl.MemSVMAtomics
		}
	}
	defer guard.KeepSignals()() // Intel's driver installs a handler of SIGSEGV here, from release 25.44
	pointer, err := d.svmAlloc(flags, size)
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

// svmAlloc tries NVIDIA's driver five times. While closed contexts are still being released, clSVMAlloc
// often fails there although there is memory, and it has needed up to four tries.
func (d *device) svmAlloc(flags, size uint64) (pointer uintptr, err error) {
	for pause := time.Millisecond; ; pause *= 4 {
		pointer, err = d.lib.SVMAlloc(d.context, flags, size, 0)
		if pointer != 0 || err != nil || !d.nvidia || pause > 64*time.Millisecond {
			return pointer, err
		}
		time.Sleep(pause)
	}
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
