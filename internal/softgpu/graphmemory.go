package softgpu

import (
	"maps"
	"slices"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
)

// A graphAllocation is the command of a node that allocates. Its address is
// fixed when the node is made, and has memory from when the node runs until it
// is freed.
type graphAllocation struct {
	// region is the template for the region that each launch maps. It has no bytes.
	region region
	graph  *graph
	// holders are the graph and the executables that can launch the node.
	holders []handle
	// freedBy is the graph that has a node to free it, if any.
	freedBy *graph
	// outstanding says whether the memory is allocated once the work submitted so far has run.
	outstanding bool
}

func (*graphAllocation) nodeType() driver.GraphNodeType { return driver.GraphNodeTypeMemAlloc }

func (a *graphAllocation) run(x executor) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	// The last launch's memory is still there if this launch is to free it.
	deallocation{addr: a.region.base}.complete(x.Driver)
	r := a.region
	r.bytes, r.shadow = deviceBytes(r.size), x.newShadow(r.size, false)
	x.memory.insert(&r)
	return nil
}

// A graphFree is the command of a node that frees.
type graphFree struct{ allocation *graphAllocation }

func (graphFree) nodeType() driver.GraphNodeType { return driver.GraphNodeTypeMemFree }

func (f graphFree) run(x executor) error { return deallocation{addr: f.allocation.region.base}.run(x) }

// reachable reports whether a is allocated, or can be again.
func (a *graphAllocation) reachable(d *Driver) bool {
	return a.outstanding || slices.ContainsFunc(a.holders, d.exists)
}

// graphAllocationAt returns the allocation that holds addr, or nil.
func (d *Driver) graphAllocationAt(addr uint64) *graphAllocation {
	for _, a := range d.graphAllocations {
		if addr-a.region.base < a.region.size && a.reachable(d) {
			return a
		}
	}
	return nil
}

func (d *Driver) newGraphAllocation(g *graph, dev *device, size uint64, access permissions) (*graphAllocation, error) {
	switch {
	case size == 0:
		return nil, driver.ErrInvalidValue
	case size > dev.memory.limit:
		return nil, driver.ErrOutOfMemory
	case g.parent != nil:
		return nil, driver.ErrNotSupported
	}
	access[dev] = driver.MemAccessFlagsProtReadWrite
	a := &graphAllocation{
		region:  region{base: newDeviceAddress(size, granule), size: size, kind: graphMemory, device: dev, access: access, pool: dev.graphPool},
		graph:   g,
		holders: []handle{g.handle},
	}
	d.graphAllocations = append(slices.DeleteFunc(d.graphAllocations, func(a *graphAllocation) bool { return !a.reachable(d) }), a)
	return a, nil
}

// captureAllocation adds an allocation node to the capture. Of the pool p, the node uses
// only the device and the permissions.
func (s *stream) captureAllocation(p *pool, size uint64) (driver.DevicePtr, error) {
	a, err := s.ctx.d.newGraphAllocation(s.capture.graph, p.device, size, maps.Clone(p.access))
	if err != nil {
		return 0, err
	}
	s.captureNode(a)
	return driver.DevicePtr(a.region.base), nil
}

func (d *Driver) newGraphFree(g *graph, p driver.DevicePtr) (graphFree, error) {
	a := d.graphAllocationAt(uint64(p))
	switch {
	case g.parent != nil:
		return graphFree{}, driver.ErrNotSupported
	case a == nil || a.region.base != uint64(p):
		return graphFree{}, driver.ErrInvalidValue
	case a.freedBy == g || a.freedBy == a.graph || a.freedBy != nil && g == a.graph:
		// Any number of other graphs may free it, or else its own graph, once.
		return graphFree{}, driver.ErrInvalidValue
	}
	a.freedBy = g
	return graphFree{a}, nil
}

// account records a launch's allocations and frees in their pools. The nodes must be in
// topological order. If it fails, it records none of them.
func account(nodes []*node, autoFree bool) error {
	outstanding := map[*graphAllocation]bool{}
	growth, peak := map[*pool]int64{}, map[*pool]int64{}
	for _, n := range nodes {
		switch c := n.command.(type) {
		case *graphAllocation:
			if c.outstanding && !autoFree {
				return driver.ErrInvalidValue
			}
			outstanding[c] = true
			if !c.outstanding {
				p := c.region.pool
				growth[p] += int64(roundUp(c.region.size, granule))
				peak[p] = max(peak[p], growth[p])
			}
		case graphFree:
			a := c.allocation
			if !a.outstanding && !outstanding[a] {
				return driver.ErrInvalidValue
			}
			outstanding[a] = false
			growth[a.region.pool] -= int64(roundUp(a.region.size, granule))
		}
	}
	for p, size := range peak {
		if err := p.reserve(uint64(size)); err != nil {
			return err
		}
	}
	for p, size := range growth {
		before := int64(p.used.now)
		p.used.set(uint64(before + peak[p]))
		p.used.set(uint64(before + size))
	}
	for a, state := range outstanding {
		a.outstanding = state
	}
	return nil
}

func (d *Driver) addAllocation(h driver.Graph, after nodeList, p *driver.MemAllocNodeParams) (driver.GraphNode, error) {
	return d.grow(h, after, func(n *node) error {
		if p == nil {
			return driver.ErrInvalidValue
		}
		dev, err := d.homeOf(p.PoolProps.AllocType, p.PoolProps.HandleTypes, p.PoolProps.Location)
		if err != nil {
			return err
		}
		access, err := d.readGrants(p.AccessDescs, p.AccessDescCount)
		if err != nil {
			return err
		}
		a, err := d.newGraphAllocation(n.graph, dev, p.Bytesize, access)
		if err != nil {
			return err
		}
		n.command, p.Dptr = a, driver.DevicePtr(a.region.base)
		return nil
	})
}

func (d *Driver) addFree(h driver.Graph, after nodeList, p driver.DevicePtr) (driver.GraphNode, error) {
	return d.grow(h, after, func(n *node) (err error) {
		n.command, err = d.newGraphFree(n.graph, p)
		return err
	})
}

// GraphAddMemAllocNode implements cuGraphAddMemAllocNode.
func (d *Driver) GraphAddMemAllocNode(_ driver.Context, h driver.Graph, after *driver.GraphNode, count uint64, p *driver.MemAllocNodeParams) (driver.GraphNode, error) {
	return d.addAllocation(h, nodeList{after, nil, count}, p)
}

// GraphMemAllocNodeGetParams implements cuGraphMemAllocNodeGetParams.
func (d *Driver) GraphMemAllocNodeGetParams(_ driver.Context, h driver.GraphNode) (driver.MemAllocNodeParams, error) {
	return readNode(d, h, func(a *graphAllocation) driver.MemAllocNodeParams {
		r := &a.region
		var peers []driver.MemAccessDesc
		for _, dev := range d.devices {
			if dev != r.device && r.access[dev] != driver.MemAccessFlagsProtNone {
				peers = append(peers, driver.MemAccessDesc{Location: dev.location(), Flags: r.access[dev]})
			}
		}
		return driver.MemAllocNodeParams{
			PoolProps:   driver.MemPoolProps{AllocType: driver.MemAllocationTypePinned, Location: r.device.location()},
			AccessDescs: unsafe.SliceData(peers), AccessDescCount: uint64(len(peers)),
			Bytesize: r.size, Dptr: driver.DevicePtr(r.base),
		}
	})
}

// GraphAddMemFreeNode implements cuGraphAddMemFreeNode.
func (d *Driver) GraphAddMemFreeNode(_ driver.Context, h driver.Graph, after *driver.GraphNode, count uint64, p driver.DevicePtr) (driver.GraphNode, error) {
	return d.addFree(h, nodeList{after, nil, count}, p)
}

// GraphMemFreeNodeGetParams implements cuGraphMemFreeNodeGetParams.
func (d *Driver) GraphMemFreeNodeGetParams(_ driver.Context, h driver.GraphNode) (driver.DevicePtr, error) {
	return readNode(d, h, func(f graphFree) driver.DevicePtr { return driver.DevicePtr(f.allocation.region.base) })
}

// DeviceGraphMemTrim implements cuDeviceGraphMemTrim.
func (d *Driver) DeviceGraphMemTrim(_ driver.Context, h driver.Device) error {
	return d.withDevice(h, func(dev *device) error {
		dev.graphPool.trim(0)
		return nil
	})
}

// DeviceGetGraphMemAttribute implements cuDeviceGetGraphMemAttribute.
func (d *Driver) DeviceGetGraphMemAttribute(_ driver.Context, h driver.Device, attribute driver.GraphMemAttribute, value unsafe.Pointer) error {
	same := map[driver.GraphMemAttribute]driver.MemPoolAttribute{
		driver.GraphMemAttrUsedMemCurrent:     driver.MemPoolAttrUsedMemCurrent,
		driver.GraphMemAttrUsedMemHigh:        driver.MemPoolAttrUsedMemHigh,
		driver.GraphMemAttrReservedMemCurrent: driver.MemPoolAttrReservedMemCurrent,
		driver.GraphMemAttrReservedMemHigh:    driver.MemPoolAttrReservedMemHigh,
	}
	return d.withDevice(h, func(dev *device) error { return dev.graphPool.getAttribute(same[attribute], value) })
}
