package cuda

import (
	"context"
	"math"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/core/stage"
	"github.com/gustgpu/gust/launch"
)

// Pitched is a rectangle of elements in ordinary memory, or a view of part of one.
// Its rows are a fixed number of bytes apart, and so are its planes. As a kernel's
// argument it is a pointer to its first element: pass [Pitched.PitchBytes] beside it.
type Pitched[T any] struct {
	view[T]
	layout memory.Layout
	rank   int
	owner  bool
}

// AllocPitched allocates zeroed device memory. The size is
// a width, and optionally a height and a depth. The driver pads the rows, so that
// each is aligned for the fastest access.
func AllocPitched[T any](cu *Context, size ...int) (*Pitched[T], error) {
	p, err := AllocPitchedUninitialized[T](cu, size...)
	deferZeroing(memory.RegionOf(p))
	return p, err
}

// AllocPitchedUninitialized is [AllocPitched] without the zeros.
func AllocPitchedUninitialized[T any](cu *Context, size ...int) (*Pitched[T], error) {
	return newPitched[T](cu, "allocate", size, func(r *memory.Region, b memory.Box) (memory.Layout, lifetime.Spec, error) {
		if b.Bytes() == 0 {
			return b.Packed(), lifetime.Spec{Kind: "buffer"}, nil
		}
		const widestAccess = 16
		var pitch uint64
		address, err := reclaiming(func() (address driver.DevicePtr, err error) {
			address, pitch, err = cu.core.Lib.MemAllocPitch(uint64(b.Width), uint64(b.Height*b.Depth), widestAccess)
			return address, err
		})
		r.Address = uint64(address)
		return memory.Layout{Box: b, Row: int(pitch), Plane: int(pitch) * b.Height}, cu.wrapMemory("buffer", address, Owned()), err
	})
}

// WrapPitched makes a Pitched from the context's device memory, whose rows start
// pitch bytes apart. The size is as for [AllocPitched].
func WrapPitched[T any](cu *Context, address driver.DevicePtr, pitch int, own Ownership, size ...int) (*Pitched[T], error) {
	return newPitched[T](cu, "wrap", size, func(r *memory.Region, b memory.Box) (memory.Layout, lifetime.Spec, error) {
		r.Address = uint64(address)
		layout, err := b.Pitched(pitch, 0, int(alignOf[T]()))
		switch {
		case err != nil:
		case layout.Span() == math.MaxInt:
			err = failure.Invalidf("%d is not a possible pitch", pitch)
		default:
			err = checkAddress[T](r.Address, b.Bytes())
		}
		return layout, cu.wrapMemory("buffer", address, own), err
	})
}

func newPitched[T any](cu *Context, verb string, size []int, create func(*memory.Region, memory.Box) (memory.Layout, lifetime.Spec, error)) (*Pitched[T], error) {
	b, err := memory.BoxOf[T](size)
	if err != nil {
		return nil, fail(verb+" pitched memory", nil, err)
	}
	var layout memory.Layout
	r, err := newRegion[T](cu, b.Bytes()/memory.SizeOf[T](), verb, func(r *memory.Region) (spec lifetime.Spec, err error) {
		layout, spec, err = create(r, b)
		r.Size = layout.Span()
		return spec, err
	})
	if err != nil {
		return nil, err
	}
	return &Pitched[T]{memory.ViewOfRect[T](offerToPeers(r), layout), layout, len(size), true}, nil
}

// Reshape returns a view of span as a rectangle with no gaps. The size is a width,
// and optionally a height and a depth, whose product must be the span's length.
// If it is not, every operation on the view fails with an error that says so.
//
// For rows with padding, give the padded width, and take [Pitched.Columns].
func Reshape[T any](span launch.Span[T], size ...int) *Pitched[T] {
	return pitchedOf[T](memory.Reshape[T](memory.RegionOf(span), size), len(size))
}

func pitchedOf[T any](r memory.Rect, rank int) *Pitched[T] {
	return &Pitched[T]{view: memory.ViewOfRect[T](r.Region, r.Layout), layout: r.Layout, rank: rank}
}

func (*Pitched[T]) cell() *T { return nil } //nolint:unused // it satisfies a generic interface

func (p *Pitched[T]) rect() memory.Rect {
	return memory.Rect{Region: memory.RegionOf(p), Layout: valueOf(p).layout}
}

// Size returns the number of columns, rows and planes.
func (p *Pitched[T]) Size() (width, height, depth int) { return memory.Extent[T](p.rect()) }

// PitchBytes returns the bytes from the start of one row to the next, and from one
// plane to the next. Neither need be a multiple of an element's size.
func (p *Pitched[T]) PitchBytes() (row, plane int) { r := p.rect(); return r.Row, r.Plane }

// Columns returns a view of columns i to j-1, as [Buffer.Slice] does.
func (p *Pitched[T]) Columns(i, j int) *Pitched[T] { return p.cut(memory.Columns, i, j) }

// Rows returns a view of rows i to j-1 of each plane, as [Buffer.Slice] does.
func (p *Pitched[T]) Rows(i, j int) *Pitched[T] { return p.cut(memory.Rows, i, j) }

// Planes returns a view of planes i to j-1, as [Buffer.Slice] does.
func (p *Pitched[T]) Planes(i, j int) *Pitched[T] { return p.cut(memory.Planes, i, j) }

func (p *Pitched[T]) cut(axis memory.Axis, i, j int) *Pitched[T] {
	return pitchedOf[T](memory.ViewAlong[T](p.rect(), axis, i, j), valueOf(p).rank)
}

// Handle returns the device address of the first element, as [Buffer.Handle] does.
func (p *Pitched[T]) Handle() driver.DevicePtr { return expose(memory.RegionOf(p)) }

// String names the memory as errors do.
func (p *Pitched[T]) String() string { return memory.RegionOf(p).String() }

// Write copies src into p, as [Buffer.Write] does. Without strides, src holds the
// elements row after row, and nothing else. The strides count the elements of src
// from one row to the next and, optionally, from one plane to the next.
func (p *Pitched[T]) Write(ctx context.Context, s *Stream, src []T, strides ...int) error {
	return transferRect(ctx, "write pitched memory", stage.ToDevice, s, p.rect(), src, strides)
}

// Read copies p into dst, as [Buffer.Read] does. The strides are as for
// [Pitched.Write], and the gaps that they leave in dst are not touched.
func (p *Pitched[T]) Read(ctx context.Context, s *Stream, dst []T, strides ...int) error {
	return transferRect(ctx, "read pitched memory", stage.FromDevice, s, p.rect(), dst, strides)
}

// Close frees the memory once the work that uses it is complete, and ends all its
// views and textures. A view cannot be closed by itself.
func (p *Pitched[T]) Close() error { return closeRegion(memory.RegionOf(p), valueOf(p).owner) }
