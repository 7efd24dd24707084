package schedule

import (
	"errors"
	"fmt"
	"math/bits"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/failure"
	"github.com/gustgpu/gust/internal/lifetime"
	"github.com/gustgpu/gust/internal/memory"
)

// Memory is an allocation of a user's.
type Memory struct {
	memory.Region
	Handle uintptr        // for a device without addresses
	Mapped unsafe.Pointer // the host's view of managed memory
	opaque bool
}

func (m *Memory) set(a *backend.Allocation) {
	m.Address, m.Handle, m.opaque = a.Address, a.Handle, a.Opaque
}

// open makes the life of m from what create returns.
func (m *Memory) open(dev *Device, create func() (lifetime.Spec, error)) (err error) {
	if m.Life, err = dev.life.New(create); err == nil && m.opaque {
		historyOf(m.Life).turns = &turns{span{start: m.Address}}
	}
	return err
}

// allocate makes the life of size bytes, which create describes, and counts them.
func (dev *Device) allocate(kind string, size int, count *atomic.Int64, create func(*Memory) (lifetime.Spec, error)) (m Memory, err error) {
	m.Size = size
	err = m.open(dev, func() (lifetime.Spec, error) {
		if size == 0 {
			return lifetime.Spec{Kind: kind}, nil
		}
		spec, err := create(&m)
		if err != nil {
			return spec, err
		}
		count.Add(int64(size))
		release := spec.Release
		spec.Kind, spec.Release = kind, func() {
			count.Add(-int64(size))
			release()
		}
		return spec, nil
	})
	return m, err
}

// Alloc allocates device memory, from the cache if that has a block of the size.
func (dev *Device) Alloc(size int) (Memory, error) {
	d := dev.d
	return dev.allocate("buffer", size, &d.allocated, func(m *Memory) (lifetime.Spec, error) {
		b, err := reclaiming(d, func() (*block, error) { return d.newBlock(size) })
		if err != nil {
			return lifetime.Spec{}, err
		}
		m.set(&b.Allocation)
		return lifetime.Spec{Release: func() { d.cache.put(b, d.info.Memory/cacheShare) }}, nil
	})
}

// AllocManaged allocates managed memory.
func (dev *Device) AllocManaged(size int) (Memory, error) {
	d := dev.d
	if err := d.require(backend.ManagedMemory, "managed memory"); err != nil {
		return Memory{}, err
	}
	return dev.allocate("managed buffer", size, &d.allocated, func(m *Memory) (lifetime.Spec, error) {
		a, err := reclaiming(d, func() (backend.Allocation, error) { return d.adapter.Alloc(backend.Managed, size) })
		m.Address, m.Handle, m.Mapped = a.Address, a.Handle, a.Host
		return owned.spec("", lifetime.Stalling, a.Free), err
	})
}

// AllocPinned allocates Go memory, and pins it.
func (dev *Device) AllocPinned(size int) (Memory, error) {
	d := dev.d
	reachable := d.info.Features&backend.PinnedArguments != 0
	m, err := dev.allocate("pinned buffer", size, &d.pinned, func(m *Memory) (spec lifetime.Spec, err error) {
		pages, err := memory.Pages(size)
		if err != nil {
			return spec, err
		}
		m.Host = unsafe.Pointer(&pages[0])
		pin := new(runtime.Pinner)
		pin.Pin(m.Host)
		a, err := reclaiming(d, func() (backend.Allocation, error) { return d.adapter.Pin(pages) })
		if err != nil {
			pin.Unpin()
			return spec, err
		}
		if m.Address = a.Address; !reachable {
			m.Address = uint64(uintptr(m.Host))
		}
		return Ownership{Owned: true, Release: pin.Unpin}.spec("", lifetime.Stalling, a.Free), nil
	})
	if err == nil && !reachable {
		historyOf(m.Life).hostOnly = true
	}
	return m, err
}

// WrapMemory takes foreign device memory.
func (dev *Device) WrapMemory(handle uintptr, size int, own Ownership) (m Memory, err error) {
	m.Size = size
	err = m.open(dev, func() (lifetime.Spec, error) {
		if handle == 0 {
			return lifetime.Spec{}, ErrNil("handle")
		}
		a, err := dev.d.adapter.WrapMemory(handle, size, own.Owned)
		m.set(&a)
		return own.spec("buffer", lifetime.Stalling, a.Free), err
	})
	return m, err
}

// keep allocates memory for the device itself.
func (d *device) keep(kind backend.MemoryKind, size int) (b *block, err error) {
	b = &block{size: size}
	b.life, err = d.inner.New(func() (spec lifetime.Spec, err error) {
		b.Allocation, err = d.adapter.Alloc(kind, size)
		return owned.spec("block", lifetime.Stalling, b.Free), err
	})
	return b, err
}

func (d *device) pinStaging(size int) (unsafe.Pointer, error) {
	b, err := d.keep(backend.Staging, size)
	if err != nil {
		return nil, err
	}
	d.cache.mu.Lock()
	defer d.cache.mu.Unlock()
	d.cache.staging = append(d.cache.staging, b)
	return b.Host, nil
}

// reclaiming calls allocate, and if that runs out of memory, calls it again as the
// cache is emptied and closed and unreachable objects are released.
func reclaiming[T any](d *device, allocate func() (T, error)) (result T, err error) {
	enough := func() bool {
		if result, err = allocate(); !errors.Is(err, failure.ErrOutOfMemory) {
			return true
		}
		d.cache.empty()
		return false
	}
	lifetime.Pace()
	if seen := lifetime.Releases(); !enough() {
		if ok, waiting := lifetime.Reclaim(seen, enough); !ok && waiting > 0 {
			err = fmt.Errorf("%w, and after %v the release of %d closed objects still waits for running work", err, lifetime.ReclaimTime, waiting)
		}
	}
	return result, err
}

// cacheShare is the part of a device's memory that its cache may hold.
const cacheShare = 4

// cache holds device memory that no work uses any more. Freeing it would stall the
// device, and allocating it again costs as much as twenty launches.
type cache struct {
	mu      sync.Mutex
	free    map[int][]*block // by size
	bytes   int64
	staging []*block // only to keep them reachable
}

type block struct {
	backend.Allocation
	size int
	life *lifetime.Object
}

// blockSize rounds up by less than an eighth, and by less than 2 MiB.
func blockSize(size int) int {
	step := min(max(512, 1<<bits.Len(uint(size))/16), 2<<20)
	return max(size, (size+step-1)&^(step-1)) // it may overflow
}

func (d *device) newBlock(size int) (*block, error) {
	if !d.info.ChecksBounds {
		size = blockSize(size)
	}
	if b := d.cache.take(size); b != nil {
		return b, nil
	}
	return d.keep(backend.OnDevice, size)
}

func (c *cache) take(size int) *block {
	c.mu.Lock()
	defer c.mu.Unlock()
	blocks := c.free[size]
	if len(blocks) == 0 {
		return nil
	}
	b := blocks[len(blocks)-1]
	c.free[size], c.bytes = blocks[:len(blocks)-1], c.bytes-int64(size)
	return b
}

func (c *cache) put(b *block, limit int64) {
	if int64(b.size) > limit {
		b.life.Close()
		return
	}
	if c.size()+int64(b.size) > limit { // make room for the sizes that are in use now
		c.empty()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.free == nil {
		c.free = make(map[int][]*block)
	}
	c.free[b.size], c.bytes = append(c.free[b.size], b), c.bytes+int64(b.size)
}

func (c *cache) size() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.bytes
}

func (c *cache) empty() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, blocks := range c.free {
		for _, b := range blocks {
			b.life.Close()
		}
	}
	c.free, c.bytes = nil, 0
}
