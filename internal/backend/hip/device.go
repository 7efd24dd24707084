package hip

import (
	"unsafe"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/native/ffi"
	api "github.com/gustgpu/gust/internal/native/hipapi"
)

// device is an open GPU. It has no context of its own, because HIP keeps one state for each
// GPU, which the whole process shares.
type device struct {
	*hardware
	freeEvents [backend.Timed + 1]backend.FreeList[event] // by their kind
	prefetcher prefetcher
}

func (h *hardware) open() (backend.Device, error) { return &device{hardware: h}, nil }

// Handle returns the number that hipSetDevice takes.
func (d *device) Handle() uintptr { return uintptr(d.ordinal) }

func (d *device) Close() {
	if d.prefetcher.stream != 0 {
		releasing(d.hardware, d.lib.StreamDestroy, d.prefetcher.stream)()
	}
	for kind := range d.freeEvents {
		d.freeEvents[kind].Drain((*event).destroy)
	}
}

func (d *device) Alloc(kind backend.MemoryKind, size int) (a backend.Allocation, err error) {
	free := d.lib.Free
	err = d.do(func() (err error) {
		switch kind {
		case backend.OnDevice:
			a.Address, err = d.lib.Malloc(uint64(size))
		case backend.Managed:
			a.Address, err = d.lib.MallocManaged(uint64(size), api.MemAttachGlobal)
		default:
			a.Address, err = d.lib.HostMalloc(uint64(size), api.HostMallocDefault)
			free = d.lib.HostFree
		}
		return err
	})
	if err != nil {
		return backend.Allocation{}, err
	}
	a.Free = releasing(d.hardware, free, a.Address)
	if kind != backend.OnDevice {
		a.Host = unsafe.Pointer(ffi.Foreign[byte](uintptr(a.Address)))
	}
	return a, nil
}

func (d *device) Pin(pages []byte) (a backend.Allocation, err error) {
	host := uint64(uintptr(unsafe.Pointer(&pages[0])))
	err = d.do(func() (err error) {
		if err := d.lib.HostRegister(host, uint64(len(pages)), api.HostRegisterMapped); err != nil {
			return err
		}
		a.Address, err = d.lib.HostGetDevicePointer(host, 0)
		if err != nil {
			_ = d.lib.HostUnregister(host)
			return err
		}
		a.Free = releasing(d.hardware, d.lib.HostUnregister, host)
		return nil
	})
	return a, err
}

func (d *device) WrapMemory(handle uintptr, size int, owned bool) (backend.Allocation, error) {
	a := backend.Allocation{Address: uint64(handle)}
	base, length, err := d.lib.MemGetAddressRange(a.Address)
	switch {
	case err != nil:
		return a, failure.Invalidf("%#x is no address of device memory: %v", handle, err)
	case uint64(size) > base+length-a.Address:
		return a, failure.Invalidf("the allocation has %d bytes from that address, not %d", base+length-a.Address, size)
	case owned && base != a.Address:
		return a, failure.Invalidf("only the start of an allocation can be owned")
	case owned:
		a.Free = releasing(d.hardware, d.lib.Free, a.Address)
	}
	return a, nil
}
