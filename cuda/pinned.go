package cuda

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
)

// Pinned is an array in host memory that the device can reach, or a view of part
// of one. [Copy] moves it at the speed of the bus, without blocking, and a kernel
// can take it as an argument.
type Pinned[T any] struct {
	view[T]
	owner bool
}

// AllocPinned allocates n zeroed elements of Go memory, and locks them in place.
func AllocPinned[T any](cu *Context, n int) (*Pinned[T], error) {
	return lockPages[T](cu, n, "allocate and pin", memory.Pages)
}

// Pin locks the caller's own memory in place. The system locks whole pages, so
// data must start at one, and its capacity must reach the end of its last. A page
// can be pinned only once at a time.
//
// Go memory needs no further care. Other memory, such as a mapped file, must stay
// mapped until Close and then [Context.Reclaim] have returned.
func Pin[T any](cu *Context, data []T) (*Pinned[T], error) {
	return lockPages[T](cu, len(data), "pin", func(size int) ([]byte, error) {
		pages, err := memory.PagesOf(memory.Bytes(data[:cap(data)])[:size])
		if err != nil {
			return nil, fmt.Errorf("%w; pin the whole pages within it, or use AllocPinned", err)
		}
		return pages, nil
	})
}

// lockPages makes a Pinned of n elements, by registering the pages for their size with the driver.
func lockPages[T any](cu *Context, n int, verb string, pagesFor func(size int) ([]byte, error)) (*Pinned[T], error) {
	return newPinned[T](newRegion[T](cu, n, verb, func(r *memory.Region) (lifetime.Spec, error) {
		if r.Size == 0 {
			return lifetime.Spec{Kind: "pinned buffer"}, nil
		}
		pages, err := pagesFor(r.Size)
		if err != nil {
			return lifetime.Spec{}, err
		}
		pin := new(runtime.Pinner)
		pin.Pin(&pages[0])
		a, err := reclaiming(func() (backend.Allocation, error) { return cu.core.Pin(pages) })
		if errors.Is(err, driver.ErrHostMemoryAlreadyRegistered) {
			err = failure.Invalidf("%w: some of its pages are pinned already; close what pinned them, and call Context.Reclaim", err)
		}
		if err != nil {
			pin.Unpin()
		}
		r.Host, r.Address = a.Host, a.Address
		return lifetime.Owned().Spec("pinned buffer", lifetime.Stalling, a.Free).AndThen(pin.Unpin), err
	}))
}

// WrapPinned makes a Pinned from n elements that foreign code has pinned and
// mapped. [Owned] frees them with cuMemFreeHost. Slices from [Pinned.Data] are
// then foreign memory too, and must not be used after it is freed.
func WrapPinned[T any](cu *Context, host *T, n int, own Ownership) (*Pinned[T], error) {
	return newPinned[T](newRegion[T](cu, n, "wrap pinned", func(r *memory.Region) (lifetime.Spec, error) {
		lib := cu.core.Lib
		spec := own.inner().Destroying("pinned buffer", lifetime.Stalling, func() error { return lib.MemFreeHost(unsafe.Pointer(host)) })
		if host == nil {
			return spec, failure.Nil("address")
		}
		address, err := lib.MemHostGetDevicePointer(unsafe.Pointer(host), 0)
		r.Host, r.Address = unsafe.Pointer(host), uint64(address)
		return spec, err
	}))
}

func newPinned[T any](r memory.Region, err error) (*Pinned[T], error) {
	if err != nil {
		return nil, err
	}
	r.Lifetime.Contents().MarkOnHost()
	return &Pinned[T]{memory.ViewOf[T](offerToPeers(r)), true}, nil
}

// Data returns the elements. Touch them only while no pending work does. After
// Close, Go memory remains valid. Foreign memory, which [WrapPinned] and [Pin] can
// have, is valid only until it is freed.
func (p *Pinned[T]) Data() []T {
	r := memory.RegionOf(p)
	return unsafe.Slice((*T)(r.Host), memory.Len[T](r))
}

// Err returns the failure of the work that was last to write a part of p, as [Buffer.Read]
// does. It does not wait. Where goroutines share a stream, each can ask about its own
// memory, whichever of them the stream's Wait has told.
func (p *Pinned[T]) Err() error { return fail("read in place", nil, memory.FailureOf(p)) }

// Len returns the number of elements.
func (p *Pinned[T]) Len() int { return memory.Len[T](memory.RegionOf(p)) }

// Slice returns a view of elements i to j-1, as [Buffer.Slice] does.
func (p *Pinned[T]) Slice(i, j int) *Pinned[T] {
	return &Pinned[T]{view: memory.ViewOf[T](memory.Slice[T](memory.RegionOf(p), i, j))}
}

// Handle returns the address by which the device knows the first element.
func (p *Pinned[T]) Handle() driver.DevicePtr { return driver.DevicePtr(memory.RegionOf(p).Address) }

// String names the memory as errors do.
func (p *Pinned[T]) String() string { return memory.RegionOf(p).String() }

// Close unlocks the memory once the work that uses it is complete, and ends all
// its views. A view cannot be closed by itself.
func (p *Pinned[T]) Close() error { return closeRegion(memory.RegionOf(p), p != nil && p.owner) }
