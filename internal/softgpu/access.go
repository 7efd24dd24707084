package softgpu

import (
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/softgpu/machine"
)

// permissions says what each device may do with memory that no context owns.
// A device without access has no entry.
type permissions map[*device]driver.MemAccessFlags

// deviceAt returns the device that a location names.
func (d *Driver) deviceAt(where *driver.MemLocation) (*device, error) {
	switch {
	case where == nil || where.Type <= driver.MemLocationTypeInvalid || where.Type > driver.MemLocationTypeHostNUMACurrent:
		return nil, driver.ErrInvalidValue
	case where.Type != driver.MemLocationTypeDevice:
		return nil, lacking("pools and mappings of host memory")
	}
	return d.device(driver.Device(where.ID))
}

// readGrants checks a list of access descriptors. The permissions that it returns also
// have entries for the devices that lose their access.
func (d *Driver) readGrants(list *driver.MemAccessDesc, count uint64) (permissions, error) {
	descs, err := elements(list, count)
	grants := permissions{}
	for _, desc := range descs {
		dev, err := d.deviceAt(&desc.Location)
		if err != nil {
			return nil, err
		}
		switch desc.Flags {
		case driver.MemAccessFlagsProtNone, driver.MemAccessFlagsProtRead, driver.MemAccessFlagsProtReadWrite:
			grants[dev] = desc.Flags
		default:
			return nil, driver.ErrInvalidValue
		}
	}
	return grants, err
}

// grant applies the result of readGrants to p.
func (m *addressSpace) grant(p, grants permissions) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for dev, flags := range grants {
		p[dev] = flags
		if flags == driver.MemAccessFlagsProtNone {
			delete(p, dev)
		}
	}
}

// rights returns what the kernels of c may do with r.
func (c *gpuContext) rights(r *region) driver.MemAccessFlags {
	switch {
	case r.ctx == nil:
		return r.access[c.device]
	case r.base < deviceBase, r.ctx == c, c.peers[r.ctx]:
		return driver.MemAccessFlagsProtReadWrite
	}
	return driver.MemAccessFlagsProtNone
}

// Allocation implements [machine.Memory], with what the kernels of c can reach.
func (c *gpuContext) Allocation(addr uint64) machine.Allocation {
	m := &c.d.memory
	m.mu.RLock()
	defer m.mu.RUnlock()
	r := m.at(addr)
	if r != nil && c.rights(r) != driver.MemAccessFlagsProtNone {
		return machine.Allocation{
			Base: r.base, Data: r.bytes(), Shadow: r.shadow,
			ReadOnly: c.rights(r) == driver.MemAccessFlagsProtRead, Host: r.base < deviceBase,
		}
	}
	return machine.Allocation{}
}
