package softgpu

import (
	"math"
	"slices"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
)

// A gauge is a number of bytes, and the most that it has been.
type gauge struct{ now, high uint64 }

func (g *gauge) set(n uint64) { g.now, g.high = n, max(g.high, n) }

// A pool accounts for stream-ordered memory in the order of the API calls: the next call may
// use what the last one freed. Each allocation still gets an address
// and bytes of its own, so that a stale pointer faults.
type pool struct {
	owned
	device *device
	access permissions

	used, reserved gauge
	// freeing is the bytes that streams have been told to free, and have not freed yet.
	freeing          uint64
	threshold, limit uint64
	destroyed        bool
	// policies holds the attributes about reuse, which are only reported.
	policies map[driver.MemPoolAttribute]int32
}

func (dev *device) newPool(noun string) *pool {
	p := &pool{
		owned:  owned{handle: newHandle(), noun: noun},
		device: dev,
		access: permissions{dev: driver.MemAccessFlagsProtReadWrite},
		limit:  math.MaxUint64,
		policies: map[driver.MemPoolAttribute]int32{
			driver.MemPoolAttrReuseFollowEventDependencies:   1,
			driver.MemPoolAttrReuseAllowOpportunistic:        1,
			driver.MemPoolAttrReuseAllowInternalDependencies: 1,
		},
	}
	dev.memory.pools = append(dev.memory.pools, p)
	return p
}

// reserve makes sure that size more bytes can be taken.
func (p *pool) reserve(size uint64) error {
	if size > p.device.memory.limit {
		return driver.ErrOutOfMemory
	}
	want := p.used.now + roundUp(size, granule)
	switch {
	case want > p.limit:
		return driver.ErrOutOfMemory
	case want <= p.reserved.now:
		return nil
	}
	// Charging may trim every pool, so trim this one first to keep its reservation unchanged.
	p.trim(0)
	if err := p.device.memory.charge(want - p.reserved.now); err != nil {
		return err
	}
	p.reserved.set(want)
	return nil
}

// trim gives idle memory back to the device, but leaves at least keep bytes reserved.
func (p *pool) trim(keep uint64) {
	keep = max(keep, p.used.now+p.freeing)
	if keep < p.reserved.now {
		keep = roundUp(keep, granule)
		p.device.memory.refund(p.reserved.now - keep)
		p.reserved.now = keep
	}
}

// shrinkPools trims every pool to its threshold, as each wait on the host does.
func (d *Driver) shrinkPools() {
	for _, dev := range d.devices {
		dev.memory.pools = slices.DeleteFunc(dev.memory.pools, func(p *pool) bool {
			p.trim(p.threshold)
			return p.destroyed && p.reserved.now == 0
		})
	}
}

func (p *pool) getAttribute(attribute driver.MemPoolAttribute, value unsafe.Pointer) error {
	if policy, ok := p.policies[attribute]; ok {
		return put(value, policy)
	}
	figure, ok := map[driver.MemPoolAttribute]uint64{
		driver.MemPoolAttrReleaseThreshold:   p.threshold,
		driver.MemPoolAttrUsedMemCurrent:     p.used.now,
		driver.MemPoolAttrUsedMemHigh:        p.used.high,
		driver.MemPoolAttrReservedMemCurrent: p.reserved.now,
		driver.MemPoolAttrReservedMemHigh:    p.reserved.high,
	}[attribute]
	if !ok {
		return driver.ErrInvalidValue
	}
	return put(value, figure)
}

// put stores the answer of a call whose result is untyped.
func put[V any](out unsafe.Pointer, v V) error {
	if out == nil {
		return driver.ErrInvalidValue
	}
	*(*V)(out) = v
	return nil
}

func (p *pool) setAttribute(attribute driver.MemPoolAttribute, value unsafe.Pointer) error {
	_, isPolicy := p.policies[attribute]
	switch {
	case value == nil:
		return driver.ErrInvalidValue
	case isPolicy:
		p.policies[attribute] = *(*int32)(value)
	case attribute == driver.MemPoolAttrReleaseThreshold:
		p.threshold = *(*uint64)(value)
	case attribute == driver.MemPoolAttrUsedMemHigh && *(*uint64)(value) == 0:
		p.used.high = p.used.now
	case attribute == driver.MemPoolAttrReservedMemHigh && *(*uint64)(value) == 0:
		p.reserved.high = p.reserved.now
	default:
		return driver.ErrInvalidValue
	}
	return nil
}

// homeOf returns the device that is to hold memory of a given description.
func (d *Driver) homeOf(kind driver.MemAllocationType, sharing driver.MemAllocationHandleType, where driver.MemLocation) (*device, error) {
	switch {
	case kind == driver.MemAllocationTypeManaged || sharing != driver.MemHandleTypeNone:
		return nil, lacking("managed pools and sharing between processes")
	case kind != driver.MemAllocationTypePinned:
		return nil, driver.ErrInvalidValue
	}
	return d.deviceAt(&where)
}

// MemPoolCreate implements cuMemPoolCreate, for device memory that stays within
// the process.
func (d *Driver) MemPoolCreate(_ driver.Context, props *driver.MemPoolProps) (driver.MemoryPool, error) {
	if props == nil {
		return 0, driver.ErrInvalidValue
	}
	return locked(d, func() (driver.MemoryPool, error) {
		dev, err := d.homeOf(props.AllocType, props.HandleTypes, props.Location)
		if err != nil {
			return 0, err
		}
		p := dev.newPool("memory pool")
		if props.MaxSize > 0 {
			p.limit = props.MaxSize
		}
		d.objects[p.handle] = p
		return driver.MemoryPool(p.handle), nil
	})
}

// MemPoolDestroy implements cuMemPoolDestroy. Its allocations stay valid.
func (d *Driver) MemPoolDestroy(_ driver.Context, h driver.MemoryPool) error {
	return change(d, h, func(p *pool) error {
		switch p {
		case p.device.defaultPool:
			return driver.ErrInvalidValue
		case p.device.currentPool:
			p.device.currentPool = p.device.defaultPool
		}
		delete(d.objects, p.handle)
		p.destroyed, p.threshold = true, 0
		p.trim(0)
		return nil
	})
}

// DeviceGetDefaultMemPool implements cuDeviceGetDefaultMemPool.
func (d *Driver) DeviceGetDefaultMemPool(_ driver.Context, h driver.Device) (driver.MemoryPool, error) {
	return onDevice(d, h, func(dev *device) (driver.MemoryPool, error) { return driver.MemoryPool(dev.defaultPool.handle), nil })
}

// DeviceGetMemPool implements cuDeviceGetMemPool.
func (d *Driver) DeviceGetMemPool(_ driver.Context, h driver.Device) (driver.MemoryPool, error) {
	return onDevice(d, h, func(dev *device) (driver.MemoryPool, error) { return driver.MemoryPool(dev.currentPool.handle), nil })
}

// DeviceSetMemPool implements cuDeviceSetMemPool.
func (d *Driver) DeviceSetMemPool(_ driver.Context, dev driver.Device, h driver.MemoryPool) error {
	return change(d, h, func(p *pool) error {
		if p.device.ordinal != dev {
			return driver.ErrInvalidValue
		}
		p.device.currentPool = p
		return nil
	})
}

// MemPoolTrimTo implements cuMemPoolTrimTo.
func (d *Driver) MemPoolTrimTo(_ driver.Context, h driver.MemoryPool, keep uint64) error {
	return change(d, h, func(p *pool) error {
		p.trim(keep)
		return nil
	})
}

// MemPoolGetAttribute implements cuMemPoolGetAttribute.
func (d *Driver) MemPoolGetAttribute(_ driver.Context, h driver.MemoryPool, attribute driver.MemPoolAttribute, value unsafe.Pointer) error {
	return change(d, h, func(p *pool) error { return p.getAttribute(attribute, value) })
}

// MemPoolSetAttribute implements cuMemPoolSetAttribute.
func (d *Driver) MemPoolSetAttribute(_ driver.Context, h driver.MemoryPool, attribute driver.MemPoolAttribute, value unsafe.Pointer) error {
	return change(d, h, func(p *pool) error { return p.setAttribute(attribute, value) })
}

// MemPoolSetAccess implements cuMemPoolSetAccess. It covers the allocations
// that exist too.
func (d *Driver) MemPoolSetAccess(_ driver.Context, h driver.MemoryPool, list *driver.MemAccessDesc, count uint64) error {
	return change(d, h, func(p *pool) error {
		grants, err := d.readGrants(list, count)
		if err != nil {
			return err
		}
		if own, named := grants[p.device]; named && own != driver.MemAccessFlagsProtReadWrite {
			return driver.ErrInvalidDevice
		}
		d.memory.grant(p.access, grants)
		return nil
	})
}

// MemPoolGetAccess implements cuMemPoolGetAccess.
func (d *Driver) MemPoolGetAccess(_ driver.Context, h driver.MemoryPool, where *driver.MemLocation) (driver.MemAccessFlags, error) {
	return query(d, h, func(p *pool) (driver.MemAccessFlags, error) {
		dev, err := d.deviceAt(where)
		return p.access[dev], err
	})
}
