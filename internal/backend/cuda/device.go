// Package cuda adapts NVIDIA's driver, and so the software device, to package backend.
//
// It works in a context of the public package cuda, and shares that context's
// domain. So the buffers and kernels of either layer can be used in the other.
package cuda

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/bridge"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/program"
)

// Runtime lists NVIDIA's GPUs.
var Runtime = backend.Runtime{Name: "cuda", Devices: func() ([]*backend.Candidate, error) {
	devices, err := cuda.Devices()
	candidates := make([]*backend.Candidate, len(devices))
	for i, dev := range devices {
		candidates[i] = Candidate(dev)
	}
	return candidates, plain(err)
}}

// Candidate returns dev as a candidate, which opens its primary context.
func Candidate(dev *cuda.Device) *backend.Candidate { return candidate(dev, dev.PrimaryContext) }

// CandidateIn returns a candidate that works in cu, and keeps it from being released.
func CandidateIn(cu *cuda.Context) *backend.Candidate {
	return candidate(cu.Device(), func() (*cuda.Context, error) {
		// A Device of its own, since its objects are closed late, and are no test's leaks.
		dev, err := cuda.WrapDevice(cu.Device().Lib(), cu.Device().Handle())
		if err != nil {
			return nil, err
		}
		return reopen(dev, cu)
	})
}

// Context returns a new Context for the native one of an adapter, which the caller
// keeps open meanwhile. It fails if the adapter is another vendor's.
func Context(adapter backend.Device) (*cuda.Context, error) {
	d, ok := adapter.(*device)
	if !ok {
		return nil, failure.Newf(errors.ErrUnsupported, "it is no CUDA device")
	}
	return reopen(d.cu.Device(), d.cu)
}

// reopen returns another Context for cu's handle, so that closing one of them does
// not close what the other made.
func reopen(dev *cuda.Device, cu *cuda.Context) (*cuda.Context, error) {
	object := bridge.HandleOf(cu).Lifetime
	if !object.Hold() {
		return nil, object.ErrClosed()
	}
	other, err := dev.WrapContext(cu.Handle(), cuda.ReleasedBy(object.Unhold))
	if err != nil {
		object.Unhold()
	}
	return other, plain(err)
}

func candidate(dev *cuda.Device, open func() (*cuda.Context, error)) *backend.Candidate {
	attribute := func(a driver.DeviceAttribute) int {
		value, _ := dev.Attribute(a) // what a device does not know, it lacks
		return value
	}
	about := dev.Info()
	info := backend.Info{
		Name: about.Name, Memory: about.Memory, GPU: dev.Lib().Path() != "",
		Architecture: about.Capability.String(), Multiprocessors: about.Multiprocessors,
		Features:   backend.PinnedArguments | backend.Images | backend.Graphs | backend.Addresses,
		MaxPattern: 4,
		MaxImage2D: [3]int{attribute(driver.DeviceAttributeMaximumTexture2DWidth), attribute(driver.DeviceAttributeMaximumTexture2DHeight), 1},
		MaxImage3D: [3]int{
			attribute(driver.DeviceAttributeMaximumTexture3DWidth), attribute(driver.DeviceAttributeMaximumTexture3DHeight),
			attribute(driver.DeviceAttributeMaximumTexture3DDepth),
		},
	}
	info.ChecksBounds = !info.GPU
	if attribute(driver.DeviceAttributeManagedMemory) != 0 {
		info.Features |= backend.ManagedMemory
	}
	if info.GPU && attribute(driver.DeviceAttributeStreamPrioritiesSupported) != 0 {
		info.Features |= backend.Priorities
	}
	pages := attribute(driver.DeviceAttributeConcurrentManagedAccess) != 0
	if pages {
		info.Features |= backend.ConcurrentManaged
	}
	return &backend.Candidate{Info: info, Native: dev, Open: func() (backend.Device, error) {
		cu, err := open()
		if err != nil {
			return nil, plain(err)
		}
		return &device{cu: cu, lib: cu.Lib(), bare: dev.Lib(), pages: pages, reports: bridge.Reports(cu)}, nil
	}}
}

type device struct {
	cu  *cuda.Context
	lib *driver.Lib
	// bare is bound to no context, which makes a call cheaper. It is tried first for
	// the calls that take theirs from a stream or an event.
	bare    *driver.Lib
	pages   bool // managed memory moves on demand, and so takes hints
	reports *program.Reports
	spares  [backend.Timed + 1]shelf
}

// failed names the call that returned err, which may be nil.
func failed(call string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", call, bridge.Explain(err))
}

// plain takes off an error of package cuda the operation and the object.
func plain(err error) error {
	switch e, ok := errors.AsType[*cuda.Error](err); {
	case !ok:
		return err
	case e.Remedy != "":
		return fmt.Errorf("%w; %s", e.Err, e.Remedy)
	default:
		return e.Err
	}
}

func (d *device) Domain() *lifetime.Domain { return bridge.HandleOf(d.cu).Lifetime.Domain() }

func (d *device) Reports() *program.Reports { return d.reports }

func (d *device) Handle() uintptr { return uintptr(d.cu.Handle()) }

// Close, like every release, has nobody to report to, and fails only on a lost device.
func (d *device) Close() {
	for i := range d.spares {
		for _, m := range d.spares[i].marks {
			m.destroy()
		}
	}
	_ = d.cu.Close()
}

func (d *device) Alloc(kind backend.MemoryKind, size int) (backend.Allocation, error) {
	switch kind {
	case backend.Staging:
		host, err := d.lib.MemHostAlloc(uint64(size), 0)
		return backend.Allocation{Host: host, Free: func() { _ = d.lib.MemFreeHost(host) }}, failed("cuMemHostAlloc", err)
	case backend.Managed:
		address, err := d.lib.MemAllocManaged(uint64(size), driver.MemAttachGlobal)
		a := d.owned(address)
		a.Host = *(*unsafe.Pointer)(unsafe.Pointer(&address))
		return a, failed("cuMemAllocManaged", err)
	}
	address, err := d.lib.MemAlloc(uint64(size))
	return d.owned(address), failed("cuMemAlloc", err)
}

func (d *device) owned(address driver.DevicePtr) backend.Allocation {
	return backend.Allocation{Address: uint64(address), Free: func() { _ = d.lib.MemFree(address) }}
}

func (d *device) Pin(pages []byte) (backend.Allocation, error) {
	host := unsafe.Pointer(&pages[0])
	if err := d.lib.MemHostRegister(host, uint64(len(pages)), driver.MemHostRegisterDeviceMap|driver.MemHostRegisterPortable); err != nil {
		return backend.Allocation{}, failed("cuMemHostRegister", err)
	}
	free := func() { _ = d.lib.MemHostUnregister(host) }
	address, err := d.lib.MemHostGetDevicePointer(host, 0)
	if err != nil {
		free()
	}
	return backend.Allocation{Address: uint64(address), Host: host, Free: free}, failed("cuMemHostGetDevicePointer", err)
}

func (d *device) WrapMemory(handle uintptr, _ int, owned bool) (backend.Allocation, error) {
	if owned {
		return d.owned(driver.DevicePtr(handle)), nil
	}
	return backend.Allocation{Address: uint64(handle)}, nil
}

type image struct {
	lib    *driver.Lib
	handle driver.Array
}

type channel struct {
	kind kernelcall.Kind
	size int
}

var formats = map[channel]driver.ArrayFormat{
	{kernelcall.Unsigned, 1}: driver.ADFormatUnsignedInt8, {kernelcall.Unsigned, 2}: driver.ADFormatUnsignedInt16, {kernelcall.Unsigned, 4}: driver.ADFormatUnsignedInt32,
	{kernelcall.Signed, 1}: driver.ADFormatSignedInt8, {kernelcall.Signed, 2}: driver.ADFormatSignedInt16, {kernelcall.Signed, 4}: driver.ADFormatSignedInt32,
	{kernelcall.Float, 2}: driver.ADFormatHalf, {kernelcall.Float, 4}: driver.ADFormatFloat,
}

func (d *device) NewImage(format backend.ImageFormat, width, height, depth int) (backend.Image, error) {
	handle, err := d.lib.Array3DCreate(&driver.Array3DDescriptor{
		Width: uint64(width), Height: uint64(height), Depth: uint64(depth),
		Format: formats[channel{format.Kind, format.Size}], NumChannels: uint32(format.Channels),
	})
	return &image{d.lib, handle}, failed("cuArray3DCreate", err)
}

func (i *image) Handle() uintptr { return uintptr(i.handle) }
func (i *image) Close()          { _ = i.lib.ArrayDestroy(i.handle) }
