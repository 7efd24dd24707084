package softgpu

import (
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
)

// pointerFacts holds the attributes of an address. They are zero, or name no
// device, for one that the driver does not know.
type pointerFacts struct {
	context      driver.Context
	memoryType   driver.MemoryType
	device, host uint64
	ordinal      driver.Device
	pool         driver.MemoryPool
	access       driver.MemAccessFlags
	managed      bool
	// The range is the mapping, but for virtual memory, where it is the reservation.
	start, size               uint64
	mappingStart, mappingSize uint64
}

func (d *Driver) pointerFacts(scope driver.Context, addr uint64) pointerFacts {
	r := d.memory.at(addr)
	if r == nil {
		return pointerFacts{host: addr, ordinal: driver.DeviceInvalid}
	}
	f := pointerFacts{
		memoryType: driver.MemoryTypeDevice, device: addr, ordinal: r.device.ordinal, managed: r.kind == managedMemory,
		start: r.base, size: r.size, mappingStart: r.base, mappingSize: r.size,
	}
	if r.onHost() {
		f.memoryType = driver.MemoryTypeHost
	}
	if addr < deviceBase {
		f.host = addr
	}
	if r.ctx != nil {
		f.context = driver.Context(r.ctx.handle)
	}
	if r.kind == poolMemory {
		f.pool = driver.MemoryPool(r.pool.handle)
	}
	if v := d.reservationAt(addr); v != nil {
		f.start, f.size = v.base, v.size
	}
	if c, err := d.selected(scope); err == nil {
		f.access = c.rights(r)
	}
	return f
}

func (f *pointerFacts) put(out unsafe.Pointer, attribute driver.PointerAttribute) error {
	switch attribute {
	case driver.PointerAttributeContext:
		return put(out, f.context)
	case driver.PointerAttributeMemoryType:
		return put(out, f.memoryType)
	case driver.PointerAttributeDevicePointer:
		return put(out, f.device)
	case driver.PointerAttributeHostPointer:
		return put(out, f.host)
	case driver.PointerAttributeIsManaged:
		return put(out, truth[uint32](f.managed))
	case driver.PointerAttributeDeviceOrdinal:
		return put(out, f.ordinal)
	case driver.PointerAttributeRangeStartAddr:
		return put(out, f.start)
	case driver.PointerAttributeRangeSize:
		return put(out, f.size)
	case driver.PointerAttributeMappingBaseAddr:
		return put(out, f.mappingStart)
	case driver.PointerAttributeMappingSize:
		return put(out, f.mappingSize)
	case driver.PointerAttributeMapped:
		return put(out, truth[uint32](f.device != 0))
	case driver.PointerAttributeAccessFlags:
		return put(out, f.access)
	case driver.PointerAttributeMemPoolHandle:
		return put(out, f.pool)
	case driver.PointerAttributeIsLegacyCUDAIPCCapable, driver.PointerAttributeIsGPUDirectRDMACapable, driver.PointerAttributeIsHWDecompressCapable:
		return put(out, uint32(0))
	case driver.PointerAttributeAllowedHandleTypes:
		return put(out, uint64(0))
	case driver.PointerAttributeP2PTokens, driver.PointerAttributeSyncMemOps, driver.PointerAttributeBufferID, driver.PointerAttributeMemoryBlockID:
		return lacking("that attribute of pointers")
	}
	return driver.ErrInvalidValue
}

// PointerGetAttribute implements cuPointerGetAttribute.
func (d *Driver) PointerGetAttribute(scope driver.Context, out unsafe.Pointer, attribute driver.PointerAttribute, p driver.DevicePtr) error {
	switch f, err := locked(d, func() (pointerFacts, error) { return d.pointerFacts(scope, uint64(p)), nil }); {
	case err != nil:
		return err
	case f.device == 0, attribute == driver.PointerAttributeHostPointer && f.host == 0:
		return driver.ErrInvalidValue
	default:
		return f.put(out, attribute)
	}
}

// PointerGetAttributes implements cuPointerGetAttributes, which unlike
// cuPointerGetAttribute accepts any address.
func (d *Driver) PointerGetAttributes(scope driver.Context, count uint32, list *driver.PointerAttribute, out *unsafe.Pointer, p driver.DevicePtr) error {
	attributes, err := elements(list, count)
	if err != nil || out == nil {
		return driver.ErrInvalidValue
	}
	f, err := locked(d, func() (pointerFacts, error) { return d.pointerFacts(scope, uint64(p)), nil })
	for i := 0; i < len(attributes) && err == nil; i++ {
		err = f.put(unsafe.Slice(out, count)[i], attributes[i])
	}
	return err
}
