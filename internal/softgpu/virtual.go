package softgpu

import (
	"math/bits"
	"slices"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/softgpu/shadow"
)

const (
	// mappingUnit is the granularity of virtual memory.
	mappingUnit = 2 << 20
	// maxReservation bounds a reservation and its alignment. Addresses are never
	// used again, and there are 2^55 of them.
	maxReservation = 1 << 42
)

// A reservation is a range of addresses to map memory at.
type reservation struct{ base, size uint64 }

func (d *Driver) reservationAt(addr uint64) *reservation {
	for _, v := range d.reservations {
		if addr-v.base < v.size {
			return v
		}
	}
	return nil
}

// A backing is device memory that has no address of its own. It lasts for as
// long as its handle or any mapping does.
type backing struct {
	owned
	properties driver.MemAllocationProp
	device     *device
	size       uint64
	bytes      func() []byte
	shadow     *shadow.Memory

	retains, mappings int
}

func (b *backing) refundIfUnused() {
	if b.retains == 0 && b.mappings == 0 {
		b.device.memory.refund(b.size)
	}
}

func (d *Driver) backingHome(p *driver.MemAllocationProp) (*device, error) {
	if p == nil {
		return nil, driver.ErrInvalidValue
	}
	return d.homeOf(p.Type, p.RequestedHandleTypes, p.Location)
}

// MemGetAllocationGranularity implements cuMemGetAllocationGranularity.
func (d *Driver) MemGetAllocationGranularity(_ driver.Context, p *driver.MemAllocationProp, option driver.MemAllocationGranularityFlags) (uint64, error) {
	return locked(d, func() (uint64, error) {
		if _, err := d.backingHome(p); err != nil {
			return 0, err
		}
		if option != driver.MemAllocGranularityMinimum && option != driver.MemAllocGranularityRecommended {
			return 0, driver.ErrInvalidValue
		}
		return mappingUnit, nil
	})
}

// MemAddressReserve implements cuMemAddressReserve. It never takes the hint of
// an address.
func (d *Driver) MemAddressReserve(_ driver.Context, size, align uint64, _ driver.DevicePtr, flags uint64) (driver.DevicePtr, error) {
	return locked(d, func() (driver.DevicePtr, error) {
		switch {
		case size == 0 || size%mappingUnit != 0 || bits.OnesCount64(align) > 1 || flags != 0:
			return 0, driver.ErrInvalidValue
		case max(size, align) > maxReservation:
			return 0, driver.ErrOutOfMemory
		}
		v := &reservation{newDeviceAddress(size, max(align, mappingUnit)), size}
		d.reservations = append(d.reservations, v)
		return driver.DevicePtr(v.base), nil
	})
}

// MemAddressFree implements cuMemAddressFree.
func (d *Driver) MemAddressFree(_ driver.Context, p driver.DevicePtr, size uint64) error {
	return d.whileHealthy(func() error {
		i := slices.IndexFunc(d.reservations, func(v *reservation) bool { return *v == reservation{uint64(p), size} })
		if i < 0 || d.memory.overlapping(uint64(p), size) != nil {
			return driver.ErrInvalidValue
		}
		d.reservations = slices.Delete(d.reservations, i, i+1)
		return nil
	})
}

// MemCreate implements cuMemCreate.
func (d *Driver) MemCreate(_ driver.Context, size uint64, p *driver.MemAllocationProp, flags uint64) (driver.MemGenericAllocationHandle, error) {
	return locked(d, func() (driver.MemGenericAllocationHandle, error) {
		dev, err := d.backingHome(p)
		if err != nil {
			return 0, err
		}
		if size == 0 || size%mappingUnit != 0 || flags != 0 {
			return 0, driver.ErrInvalidValue
		}
		if err := d.countAllocation(); err != nil {
			return 0, err
		}
		if err := dev.memory.charge(size); err != nil {
			return 0, err
		}
		b := &backing{owned: owned{handle: newHandle(), noun: "physical memory"}, properties: *p, device: dev, size: size, bytes: deviceBytes(size), shadow: d.newShadow(size, false), retains: 1}
		d.objects[b.handle] = b
		return driver.MemGenericAllocationHandle(b.handle), nil
	})
}

// MemRelease implements cuMemRelease.
func (d *Driver) MemRelease(_ driver.Context, h driver.MemGenericAllocationHandle) error {
	return change(d, h, func(b *backing) error {
		b.retains--
		if b.retains == 0 {
			delete(d.objects, b.handle)
		}
		b.refundIfUnused()
		return nil
	})
}

// MemRetainAllocationHandle implements cuMemRetainAllocationHandle.
func (d *Driver) MemRetainAllocationHandle(_ driver.Context, p driver.DevicePtr) (driver.MemGenericAllocationHandle, error) {
	return locked(d, func() (driver.MemGenericAllocationHandle, error) {
		r := d.memory.at(uint64(p))
		if r == nil || r.backing == nil {
			return 0, driver.ErrInvalidValue
		}
		r.backing.retains++
		d.objects[r.backing.handle] = r.backing
		return driver.MemGenericAllocationHandle(r.backing.handle), nil
	})
}

// MemGetAllocationPropertiesFromHandle implements cuMemGetAllocationPropertiesFromHandle.
func (d *Driver) MemGetAllocationPropertiesFromHandle(_ driver.Context, h driver.MemGenericAllocationHandle) (driver.MemAllocationProp, error) {
	return query(d, h, func(b *backing) (driver.MemAllocationProp, error) { return b.properties, nil })
}

// MemMap implements cuMemMap. No device may use the mapping yet.
func (d *Driver) MemMap(_ driver.Context, p driver.DevicePtr, size, offset uint64, h driver.MemGenericAllocationHandle, flags uint64) error {
	return change(d, h, func(b *backing) error {
		addr := uint64(p)
		v := d.reservationAt(addr)
		switch {
		case flags != 0 || size == 0 || (addr|size)%mappingUnit != 0:
			return driver.ErrInvalidValue
		case offset != 0 || size != b.size:
			return driver.ErrNotSupported
		case v == nil || size > v.base+v.size-addr || d.memory.overlapping(addr, size) != nil:
			return driver.ErrInvalidValue
		}
		b.mappings++
		d.memory.insert(&region{base: addr, size: size, bytes: b.bytes, shadow: b.shadow, kind: mappedMemory, device: b.device, access: permissions{}, backing: b})
		return nil
	})
}

// mappings returns the mappings that together make up exactly the given range.
func (d *Driver) mappings(p driver.DevicePtr, size uint64) (found []*region, _ error) {
	for addr := uint64(p); size > 0 || found == nil; {
		r := d.memory.at(addr)
		if r == nil || r.kind != mappedMemory || r.base != addr || r.size > size {
			return nil, driver.ErrInvalidValue
		}
		found = append(found, r)
		addr, size = r.end(), size-r.size
	}
	return found, nil
}

// MemUnmap implements cuMemUnmap. It waits for nothing.
func (d *Driver) MemUnmap(_ driver.Context, p driver.DevicePtr, size uint64) error {
	return d.whileHealthy(func() error {
		mappings, err := d.mappings(p, size)
		for _, r := range mappings {
			d.memory.unmap(r)
			r.backing.mappings--
			r.backing.refundIfUnused()
		}
		return err
	})
}

// MemSetAccess implements cuMemSetAccess.
func (d *Driver) MemSetAccess(_ driver.Context, p driver.DevicePtr, size uint64, list *driver.MemAccessDesc, count uint64) error {
	return d.whileHealthy(func() error {
		grants, err := d.readGrants(list, count)
		if err != nil {
			return err
		}
		mappings, err := d.mappings(p, size)
		for _, r := range mappings {
			d.memory.grant(r.access, grants)
		}
		return err
	})
}

// MemGetAccess implements cuMemGetAccess.
func (d *Driver) MemGetAccess(_ driver.Context, where *driver.MemLocation, p driver.DevicePtr) (uint64, error) {
	return locked(d, func() (uint64, error) {
		dev, err := d.deviceAt(where)
		if err != nil {
			return 0, err
		}
		r := d.memory.at(uint64(p))
		if r == nil || r.kind != mappedMemory {
			return 0, driver.ErrInvalidValue
		}
		return uint64(r.access[dev]), nil
	})
}
