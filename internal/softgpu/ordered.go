package softgpu

import "github.com/gustgpu/gust/cuda/driver"

// A deallocation is the operation that frees memory in stream order.
type deallocation struct {
	addr uint64
	// pool, if any, may not be trimmed of size bytes until the operation has run.
	pool *pool
	size uint64
}

func (f deallocation) run(x executor) error {
	if err := x.checkFree(f.addr); err != nil {
		return err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	f.complete(x.Driver)
	return nil
}

func (f deallocation) complete(d *Driver) {
	r := d.memory.at(f.addr)
	if r != nil {
		d.memory.unmap(r)
	}
	if f.pool != nil {
		f.pool.freeing -= f.size
		if f.pool.destroyed {
			f.pool.trim(0)
		}
	}
}

// surrender records the allocation at p as freed, and returns the operation that unmaps it.
func (d *Driver) surrender(p driver.DevicePtr) (deallocation, error) {
	r, err := d.regionOf(uint64(p), 1)
	if err != nil || r.base != uint64(p) {
		return deallocation{}, driver.ErrInvalidValue
	}
	a := d.graphAllocationAt(r.base)
	switch {
	case a != nil && a.outstanding:
		a.outstanding = false
	case (r.kind == poolMemory || r.kind == deviceMemory) && !r.freed:
		r.freed = true
	default:
		return deallocation{}, driver.ErrInvalidValue
	}
	free := deallocation{r.base, r.pool, roundUp(r.size, granule)}
	if r.pool != nil {
		r.pool.used.now -= free.size
		r.pool.freeing += free.size
	}
	return free, nil
}

// allocateOrdered allocates from the pool that choose returns. The memory is
// mapped at once, so nothing has to be queued.
func (d *Driver) allocateOrdered(scope driver.Context, on driver.Stream, size uint64, choose func(*device) (*pool, error)) (driver.DevicePtr, error) {
	return underLock(d, func() (*stream, error) { return d.admit(scope, on) }, func(s *stream) (driver.DevicePtr, error) {
		p, err := choose(s.ctx.device)
		if err != nil || size == 0 {
			return 0, err
		}
		if s.capture != nil {
			return s.captureAllocation(p, size)
		}
		if err := d.uncapturable("an allocation in another stream"); err != nil {
			return 0, err
		}
		if err := d.countAllocation(); err != nil {
			return 0, err
		}
		if err := p.reserve(size); err != nil {
			return 0, err
		}
		p.used.set(p.used.now + roundUp(size, granule))
		r := &region{
			base: newDeviceAddress(size, granule), size: size, bytes: deviceBytes(size), shadow: d.newShadow(size, false),
			kind: poolMemory, device: p.device, access: p.access, pool: p,
		}
		d.memory.insert(r)
		return driver.DevicePtr(r.base), nil
	})
}

// MemAllocAsync implements cuMemAllocAsync.
func (d *Driver) MemAllocAsync(scope driver.Context, size uint64, on driver.Stream) (driver.DevicePtr, error) {
	return d.allocateOrdered(scope, on, size, func(dev *device) (*pool, error) { return dev.currentPool, nil })
}

// MemAllocFromPoolAsync implements cuMemAllocFromPoolAsync.
func (d *Driver) MemAllocFromPoolAsync(scope driver.Context, size uint64, h driver.MemoryPool, on driver.Stream) (driver.DevicePtr, error) {
	return d.allocateOrdered(scope, on, size, func(*device) (*pool, error) { return findValue[*pool](d, h) })
}

// MemFreeAsync implements cuMemFreeAsync. A capture can free only what a graph
// has allocated.
func (d *Driver) MemFreeAsync(scope driver.Context, p driver.DevicePtr, on driver.Stream) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	s, err := d.admit(scope, on)
	if err != nil || p == 0 {
		return err
	}
	if s.capture != nil {
		free, err := d.newGraphFree(s.capture.graph, p)
		if err == nil {
			s.captureNode(free)
		}
		return err
	}
	if err := d.uncapturable("a release of memory in another stream"); err != nil {
		return err
	}
	free, err := d.surrender(p)
	if err == nil {
		s.enqueue(task{op: free})
	}
	return err
}
