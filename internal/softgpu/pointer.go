package softgpu

import (
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
)

// pointerFacts holds the attributes of an address. One that has no entry is zero.
type pointerFacts map[driver.PointerAttribute]uint64

// widePointerAttributes has the attributes that the device supports, and says whether each
// takes 8 bytes or 4.
var widePointerAttributes = map[driver.PointerAttribute]bool{
	driver.PointerAttributeContext: true, driver.PointerAttributeMemPoolHandle: true, driver.PointerAttributeAllowedHandleTypes: true,
	driver.PointerAttributeDevicePointer: true, driver.PointerAttributeHostPointer: true,
	driver.PointerAttributeRangeStartAddr: true, driver.PointerAttributeRangeSize: true,
	driver.PointerAttributeMappingBaseAddr: true, driver.PointerAttributeMappingSize: true,
	driver.PointerAttributeMemoryType: false, driver.PointerAttributeDeviceOrdinal: false, driver.PointerAttributeAccessFlags: false,
	driver.PointerAttributeIsManaged: false, driver.PointerAttributeMapped: false, driver.PointerAttributeIsHWDecompressCapable: false,
	driver.PointerAttributeIsLegacyCUDAIPCCapable: false, driver.PointerAttributeIsGPUDirectRDMACapable: false,
}

func (d *Driver) pointerFacts(scope driver.Context, addr uint64) pointerFacts {
	r := d.memory.at(addr)
	if r == nil {
		none := driver.DeviceInvalid // a variable, since it is negative
		return pointerFacts{driver.PointerAttributeHostPointer: addr, driver.PointerAttributeDeviceOrdinal: uint64(none)}
	}
	f := pointerFacts{
		driver.PointerAttributeMemoryType: uint64(driver.MemoryTypeDevice), driver.PointerAttributeDeviceOrdinal: uint64(r.device.ordinal),
		driver.PointerAttributeDevicePointer: addr, driver.PointerAttributeMapped: 1,
		driver.PointerAttributeIsManaged:      uint64(truth[uint32](r.kind == managedMemory)),
		driver.PointerAttributeRangeStartAddr: r.base, driver.PointerAttributeRangeSize: r.size,
		driver.PointerAttributeMappingBaseAddr: r.base, driver.PointerAttributeMappingSize: r.size,
	}
	if r.onHost() {
		f[driver.PointerAttributeMemoryType] = uint64(driver.MemoryTypeHost)
	}
	if addr < deviceBase {
		f[driver.PointerAttributeHostPointer] = addr
	}
	if r.ctx != nil {
		f[driver.PointerAttributeContext] = uint64(r.ctx.handle)
	}
	if r.kind == poolMemory {
		f[driver.PointerAttributeMemPoolHandle] = uint64(r.pool.handle)
	}
	v := d.reservationAt(addr)
	if v != nil { // the range of virtual memory is its whole reservation
		f[driver.PointerAttributeRangeStartAddr], f[driver.PointerAttributeRangeSize] = v.base, v.size
	}
	if c, err := d.selected(scope); err == nil {
		f[driver.PointerAttributeAccessFlags] = uint64(c.rights(r))
	}
	return f
}

func (f pointerFacts) put(out unsafe.Pointer, attribute driver.PointerAttribute) error {
	wide, supported := widePointerAttributes[attribute]
	switch {
	case wide:
		return put(out, f[attribute])
	case supported:
		return put(out, uint32(f[attribute]))
	case attribute == driver.PointerAttributeP2PTokens, attribute == driver.PointerAttributeSyncMemOps,
		attribute == driver.PointerAttributeBufferID, attribute == driver.PointerAttributeMemoryBlockID:
		return lacking("that attribute of pointers")
	}
	return driver.ErrInvalidValue
}

// PointerGetAttribute implements cuPointerGetAttribute.
func (d *Driver) PointerGetAttribute(scope driver.Context, out unsafe.Pointer, attribute driver.PointerAttribute, p driver.DevicePtr) error {
	f, err := locked(d, func() (pointerFacts, error) { return d.pointerFacts(scope, uint64(p)), nil })
	switch {
	case err != nil:
		return err
	case f[driver.PointerAttributeMapped] == 0, attribute == driver.PointerAttributeHostPointer && f[attribute] == 0:
		return driver.ErrInvalidValue
	}
	return f.put(out, attribute)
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
