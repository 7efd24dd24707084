package cuda

import (
	"fmt"
	"sync"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/cudacore"
)

// Growable is device memory that grows without moving. It reserves addresses for
// its whole capacity, and takes memory only for its length.
type Growable[T any] struct {
	_ [0]func()

	whole memory.Region // the whole capacity
	space *addressSpace
}

// addressSpace is a reserved range of addresses, the start of which has memory.
type addressSpace struct {
	core       *cudacore.Context
	lib        *driver.Lib
	properties driver.MemAllocationProp
	base       driver.DevicePtr
	granule    uint64
	reserved   uint64

	mu       sync.Mutex
	length   int      // in elements
	zeroed   int      // the bytes from the start that need no zeroing
	mapped   uint64   // the sum of mappings
	mappings []uint64 // their sizes, in order
}

// NewGrowable returns an empty Growable that can grow to capacity elements. The
// capacity costs only addresses, and may exceed the device's memory.
func NewGrowable[T any](cu *Context, capacity int) (*Growable[T], error) {
	var space *addressSpace
	r, err := newRegion[T](cu, capacity, "reserve", func(r *memory.Region) (spec lifetime.Spec, err error) {
		space, err = reserve(cu, r.Size)
		if err != nil {
			return spec, err
		}
		r.Address = uint64(space.base)
		return lifetime.Owned().Destroying("growable buffer", lifetime.Stalling, space.free), nil
	})
	if err != nil {
		return nil, err
	}
	return &Growable[T]{whole: r, space: space}, nil
}

func reserve(cu *Context, size int) (_ *addressSpace, err error) {
	if err := cu.device.require(driver.DeviceAttributeVirtualMemoryManagementSupported, "virtual memory management"); err != nil {
		return nil, err
	}
	a := &addressSpace{core: cu.core, lib: cu.core.Lib, properties: driver.MemAllocationProp{
		Type:     driver.MemAllocationTypePinned,
		Location: driver.MemLocation{Type: driver.MemLocationTypeDevice, ID: int32(cu.device.Handle())},
	}}
	a.granule, err = a.lib.MemGetAllocationGranularity(&a.properties, driver.MemAllocGranularityRecommended)
	if err != nil {
		return nil, err
	}
	a.reserved = a.roundUp(max(size, 1))
	a.base, err = reclaiming(func() (driver.DevicePtr, error) { return a.lib.MemAddressReserve(a.reserved, 0, 0, 0) })
	return a, err
}

func (a *addressSpace) roundUp(size int) uint64 {
	return (uint64(size) + a.granule - 1) / a.granule * a.granule
}

// extend gives memory to the first size bytes.
func (a *addressSpace) extend(size int) error {
	if uint64(size) <= a.mapped {
		return nil
	}
	start, more := a.base+driver.DevicePtr(a.mapped), a.roundUp(size)-a.mapped
	handle, err := reclaiming(func() (driver.MemGenericAllocationHandle, error) { return a.lib.MemCreate(more, &a.properties, 0) })
	if err != nil {
		return err
	}
	defer func() { _ = a.lib.MemRelease(handle) }() // a mapping keeps the memory
	if err := a.lib.MemMap(start, more, 0, handle, 0); err != nil {
		return err
	}
	access := driver.MemAccessDesc{Location: a.properties.Location, Flags: driver.MemAccessFlagsProtReadWrite}
	if err := a.lib.MemSetAccess(start, more, &access, 1); err != nil {
		_ = a.lib.MemUnmap(start, more)
		return err
	}
	a.mapped, a.mappings = a.mapped+more, append(a.mappings, more)
	return nil
}

func (a *addressSpace) free() error {
	start := a.base
	for _, size := range a.mappings {
		_ = a.lib.MemUnmap(start, size) // if it fails, so does what follows
		start += driver.DevicePtr(size)
	}
	return a.lib.MemAddressFree(a.base, a.reserved)
}

// GrowTo makes g at least n elements long. The new elements are zero, and the
// old ones stay where they are, so pending work and earlier views are not
// disturbed. If it fails, g is as it was.
func (g *Growable[T]) GrowTo(n int) error { return g.grow(n, true) }

// GrowToUninitialized is [Growable.GrowTo] without the zeros.
func (g *Growable[T]) GrowToUninitialized(n int) error { return g.grow(n, false) }

// zeroTo zeroes the new memory up to size. It goes on to the end of the granule, so that
// growing by a few elements at a time seldom waits for the device.
func (a *addressSpace) zeroTo(size int) error {
	if size <= a.zeroed {
		return nil
	}
	err := a.core.Zeroer.Now(uint64(a.base)+uint64(a.zeroed), int(a.roundUp(size))-a.zeroed)
	if err == nil {
		a.zeroed = int(a.roundUp(size))
	}
	return err
}

func (g *Growable[T]) grow(n int, zero bool) error {
	if g == nil || g.space == nil {
		return fail("grow", nil, memory.RegionOf(nil).Err)
	}
	return fail(fmt.Sprintf("grow to %d elements", n), g, holding(g.whole.Lifetime, func() error {
		if n < 0 || n > g.Cap() {
			return failure.Invalidf("its capacity is %d elements; reserve more in NewGrowable", g.Cap())
		}
		g.space.mu.Lock()
		defer g.space.mu.Unlock()
		size := n * memory.SizeOf[T]()
		err := g.space.extend(size)
		if err == nil && zero {
			err = g.space.zeroTo(size)
		}
		if err == nil {
			g.space.length, g.space.zeroed = max(g.space.length, n), max(g.space.zeroed, size)
		}
		return err
	}))
}

// Len returns the number of elements.
func (g *Growable[T]) Len() int {
	space := valueOf(g).space
	if space == nil {
		return 0
	}
	space.mu.Lock()
	defer space.mu.Unlock()
	return space.length
}

// Cap returns the number of elements to which g can grow.
func (g *Growable[T]) Cap() int { return memory.Len[T](valueOf(g).whole) }

// Buffer returns a view of the elements that g has now.
func (g *Growable[T]) Buffer() *Buffer[T] {
	return &Buffer[T]{view: memory.ViewOf[T](memory.Slice[T](valueOf(g).whole, 0, g.Len()))}
}

// Handle returns the device address of the first element, which never changes.
func (g *Growable[T]) Handle() driver.DevicePtr { return driver.DevicePtr(valueOf(g).whole.Address) }

// String names the memory as errors do.
func (g *Growable[T]) String() string { return valueOf(g).whole.String() }

// Close frees the memory and its addresses once the work that uses it is complete,
// and ends all its views.
func (g *Growable[T]) Close() error { return closeRegion(memory.RegionOf(g.Buffer()), true) }
