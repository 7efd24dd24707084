package cuda

import (
	"context"
	"fmt"
	"reflect"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/core/stage"
)

// view makes a type a launch.Span, under a name that keeps the field unexported.
type view[T any] = memory.View[T]

// Buffer is an array in device memory, or a view of part of one. T may be any
// type without Go pointers.
type Buffer[T any] struct {
	view[T]
	owner bool
}

// Alloc allocates n zeroed elements of device memory. The zeros are written just before the
// first use, unless that overwrites the whole buffer.
func Alloc[T any](cu *Context, n int) (*Buffer[T], error) {
	b, err := AllocUninitialized[T](cu, n)
	deferZeroing(memory.RegionOf(b))
	return b, err
}

// AllocUninitialized is [Alloc] without the zeros. The buffer may hold what a closed one did.
func AllocUninitialized[T any](cu *Context, n int) (*Buffer[T], error) {
	r, err := allocate[T](cu, n)
	return newBuffer[T](offerToPeers(r), true, err)
}

func allocate[T any](cu *Context, n int) (memory.Region, error) {
	return newRegion[T](cu, n, "allocate", func(r *memory.Region) (lifetime.Spec, error) {
		if r.Size == 0 { // the driver refuses an empty allocation
			return lifetime.Spec{Kind: "buffer"}, nil
		}
		return cu.allocate("buffer", backend.OnDevice, r)
	})
}

// allocate gives r its memory.
func (cu *Context) allocate(name string, kind backend.MemoryKind, r *memory.Region) (lifetime.Spec, error) {
	a, err := reclaiming(func() (backend.Allocation, error) { return cu.core.Alloc(kind, r.Size) })
	r.Address = a.Address
	return lifetime.Owned().Spec(name, lifetime.Stalling, a.Free), err
}

// WrapBuffer makes a Buffer from n elements of the context's device memory.
func WrapBuffer[T any](cu *Context, address driver.DevicePtr, n int, own Ownership) (*Buffer[T], error) {
	r, err := newRegion[T](cu, n, "wrap", func(r *memory.Region) (lifetime.Spec, error) {
		r.Address = uint64(address)
		return cu.wrapMemory("buffer", address, own), checkAddress[T](r.Address, n)
	})
	return newBuffer[T](offerToPeers(r), true, err)
}

func (cu *Context) wrapMemory(name string, address driver.DevicePtr, own Ownership) lifetime.Spec {
	lib := cu.core.Lib
	return own.inner().Destroying(name, lifetime.Stalling, func() error { return lib.MemFree(address) })
}

func newBuffer[T any](r memory.Region, owner bool, err error) (*Buffer[T], error) {
	if err != nil {
		return nil, err
	}
	return &Buffer[T]{memory.ViewOf[T](r), owner}, nil
}

// newRegion makes a region of n elements, whose addresses create fills in.
func newRegion[T any](cu *Context, n int, verb string, create func(*memory.Region) (lifetime.Spec, error)) (r memory.Region, err error) {
	op := func() string { return fmt.Sprintf("%s %d elements of %v", verb, n, reflect.TypeFor[T]()) }
	if cu == nil {
		return r, fail(op(), nil, failure.Nil("context"))
	}
	r.Size, err = memory.Size[T](n)
	if err == nil {
		r.Lifetime, err = cu.lifetime.New(func() (lifetime.Spec, error) { return create(&r) })
	}
	if err != nil {
		return r, fail(op(), cu, err)
	}
	return r, nil
}

func checkAddress[T any](address uint64, n int) error {
	if address == 0 && n > 0 {
		return failure.Nil("address")
	}
	if align := alignOf[T](); address%align != 0 {
		return failure.Invalidf("the address %#x is not a multiple of %d, as the element type needs", address, align)
	}
	return nil
}

func alignOf[T any]() uint64 { return uint64(reflect.TypeFor[T]().Align()) }

// Len returns the number of elements.
func (b *Buffer[T]) Len() int { return memory.Len[T](memory.RegionOf(b)) }

// Slice returns a view of elements i to j-1, which shares b's memory and its
// lifetime. If the bounds are out of range, the view is empty, and every operation on
// it fails with an error that gives them.
func (b *Buffer[T]) Slice(i, j int) *Buffer[T] {
	return &Buffer[T]{view: memory.ViewOf[T](memory.Slice[T](memory.RegionOf(b), i, j))}
}

// Handle returns the device address of the first element. A kernel that gets it
// some other way than as an argument must declare b with [launch.Call.Using]. If the
// buffer has not been used yet, Handle waits while it is zeroed.
func (b *Buffer[T]) Handle() driver.DevicePtr { return expose(memory.RegionOf(b)) }

// expose returns the address of r for code outside gust.
func expose(r memory.Region) driver.DevicePtr {
	if r.Lifetime != nil && r.Lifetime.Zeroing().Pending() && hostThreads.has() {
		go r.Expose() // a host function cannot call the driver, and has no way to use the address yet
	} else {
		r.Expose()
	}
	return driver.DevicePtr(r.Address)
}

// String names the memory as errors do.
func (b *Buffer[T]) String() string { return memory.RegionOf(b).String() }

// Write copies src, which must be as long as b, into b. The copy follows the
// earlier work of s and precedes its later work.
//
// Write returns when src is free again. For a slice of more than 1 MiB, or when
// many are queued, it first waits for that earlier work. If it fails or ctx ends,
// part of b may have been written, and then b counts as failed. It never touches src after
// it returns.
func (b *Buffer[T]) Write(ctx context.Context, s *Stream, src []T) error {
	return transferRegion(ctx, "write a buffer", stage.ToDevice, s, memory.RegionOf(b), src)
}

// Read copies b into dst, which must be as long, after the earlier work of s.
// If it fails or ctx ends, part of dst may have been written. It never touches
// dst after it returns. If the work that was last to write a part of b has failed, Read
// fills dst and returns that failure, such as a [*launch.FaultError].
func (b *Buffer[T]) Read(ctx context.Context, s *Stream, dst []T) error {
	return transferRegion(ctx, "read a buffer", stage.FromDevice, s, memory.RegionOf(b), dst)
}

func transferRegion[T any](ctx context.Context, op string, dir stage.Direction, s *Stream, r memory.Region, host []T) error {
	var bad error
	if n := memory.Len[T](r); len(host) != n {
		bad = failure.Invalidf("the slice has %d elements and %v has %d; slice one to match", len(host), r, n)
	}
	row := memory.RowOf(r)
	return s.transfer(ctx, op, dir, row, memory.Bytes(host), row.Layout, bad)
}

// Close frees the buffer once the work that uses it is complete, and ends all its
// views. A view cannot be closed by itself.
func (b *Buffer[T]) Close() error { return closeRegion(memory.RegionOf(b), b != nil && b.owner) }

func closeRegion(r memory.Region, owner bool) error {
	if hostThreads.has() {
		return fail("close", r, errInHostFunction)
	}
	return fail("close", nil, r.Close(owner))
}
