package softgpu

import (
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/gustgpu/gust/cuda/driver"
)

const (
	// deviceBase is the lowest address of device memory. Host addresses lie
	// below it, so the two form one unified address space, and the machine's
	// own spaces start at twice as much.
	deviceBase = 1 << 55
	// deviceSpacing is the least alignment of device memory, and the least
	// unmapped gap behind each allocation, in which an overrun faults.
	deviceSpacing = 1 << 20
)

// deviceAddresses counts the addresses given out. It spans all Drivers and
// never goes back, so a stale or foreign pointer finds nothing.
var deviceAddresses atomic.Uint64

func newDeviceAddress(size, align uint64) uint64 {
	span := roundUp(size+align, deviceSpacing) + deviceSpacing
	return roundUp(deviceBase+deviceAddresses.Add(span)-span, align)
}

func roundUp(n, unit uint64) uint64 { return (n + unit - 1) / unit * unit }

// A memoryKind says where a region came from, and so which call releases it.
type memoryKind string

const (
	deviceMemory     memoryKind = "device memory"
	moduleMemory     memoryKind = "module variable"
	pinnedMemory     memoryKind = "pinned memory"
	registeredMemory memoryKind = "registered memory"
)

// A region is a range of addresses that the device can reach.
type region struct {
	base uint64
	data []byte
	kind memoryKind
	ctx  *gpuContext
}

func (r *region) end() uint64 { return r.base + uint64(len(r.data)) }

func (r *region) onHost() bool { return r.base < deviceBase }

// An addressSpace maps addresses to regions. Changing it takes the driver's
// lock as well as mu, so holding either is enough to read it.
type addressSpace struct {
	mu      sync.RWMutex
	regions []*region // disjoint, in order of address
}

// search returns the index of the first region that ends after addr.
func (m *addressSpace) search(addr uint64) int {
	return sort.Search(len(m.regions), func(i int) bool { return m.regions[i].end() > addr })
}

// overlapping returns the first region that has any of the size bytes at addr,
// or nil.
func (m *addressSpace) overlapping(addr, size uint64) *region {
	if i := m.search(addr); i < len(m.regions) && max(m.regions[i].base, addr)-addr < size {
		return m.regions[i]
	}
	return nil
}

// at returns the region that holds addr, or nil.
func (m *addressSpace) at(addr uint64) *region { return m.overlapping(addr, 1) }

// bytes returns the size bytes at addr, which must lie within one region.
func (m *addressSpace) bytes(addr, size uint64) ([]byte, error) {
	r := m.at(addr)
	if r == nil || size > r.end()-addr {
		return nil, driver.ErrInvalidValue
	}
	return r.data[addr-r.base:][:size], nil
}

// Allocation implements [machine.Memory].
func (m *addressSpace) Allocation(addr uint64) (base uint64, data []byte) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if r := m.at(addr); r != nil {
		return r.base, r.data
	}
	return 0, nil
}

func (m *addressSpace) insert(r *region) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.regions = slices.Insert(m.regions, m.search(r.base), r)
}

// unmap removes r and refunds its budget. It reports false if another call did
// so first.
func (m *addressSpace) unmap(r *region) bool {
	if m.at(r.base) != r {
		return false
	}
	if b := r.ctx.budget(r.kind); b != nil {
		b.refund(uint64(len(r.data)))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	i := m.search(r.base)
	m.regions = slices.Delete(m.regions, i, i+1)
	return true
}
