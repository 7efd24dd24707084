package hip

import (
	"sync"
	"unsafe"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/native/ffi"
	api "github.com/gustgpu/gust/internal/native/hipapi"
)

// device is the runtime's own state for a GPU: HIP has no other contexts.
type device struct {
	*hardware

	mu    sync.Mutex
	spare [backend.Timed + 1][]*mark // by marking
}

func (h *hardware) open() (backend.Device, error) { return &device{hardware: h}, nil }

// Handle returns the number that hipSetDevice takes.
func (d *device) Handle() uintptr { return uintptr(d.ordinal) }

func (d *device) Close() {
	for _, marks := range d.spare {
		for _, m := range marks {
			m.destroy()
		}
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
	if a.Free = releasing(d.hardware, free, a.Address); kind != backend.OnDevice {
		a.Host = unsafe.Pointer(ffi.Foreign[byte](uintptr(a.Address)))
	}
	return a, nil
}

func (d *device) Pin(pages []byte) (a backend.Allocation, err error) {
	host := uint64(uintptr(unsafe.Pointer(&pages[0])))
	err = d.do(func() (err error) {
		if err = d.lib.HostRegister(host, uint64(len(pages)), api.HostRegisterMapped); err != nil {
			return err
		}
		if a.Address, err = d.lib.HostGetDevicePointer(host, 0); err != nil {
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
	switch base, length, err := d.lib.MemGetAddressRange(a.Address); {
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

type image struct {
	array uintptr
	pixel int // in bytes
	free  func()
}

var channelKinds = [...]api.ChannelFormatKind{
	kernelcall.Signed: api.ChannelFormatKindSigned, kernelcall.Unsigned: api.ChannelFormatKindUnsigned, kernelcall.Float: api.ChannelFormatKindFloat,
}

func (d *device) NewImage(format backend.ImageFormat, width, height, depth int) (backend.Image, error) {
	var bits [4]int32
	for i := range format.Channels {
		bits[i] = int32(8 * format.Size)
	}
	desc := api.ChannelFormatDesc{X: bits[0], Y: bits[1], Z: bits[2], W: bits[3], F: channelKinds[format.Kind]}
	i := &image{pixel: format.Size * format.Channels}
	if err := d.do(func() (err error) {
		i.array, err = d.lib.Malloc3DArray(&desc, api.Extent{Width: uint64(width), Height: uint64(height), Depth: uint64(depth)}, 0)
		return err
	}); err != nil {
		return nil, err
	}
	i.free = releasing(d.hardware, d.lib.FreeArray, i.array)
	return i, nil
}

func (i *image) Handle() uintptr { return i.array }
func (i *image) Close()          { i.free() }
