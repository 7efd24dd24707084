package cuda

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/core/stage"
)

// Rect is a rectangle of elements in up to three dimensions: a [Pitched] or an
// [Image]. [Reshape] makes one of any other memory.
type Rect[T any] interface {
	// Size returns the number of columns, rows and planes. A dimension that is
	// missing counts as 1.
	Size() (width, height, depth int)

	rect() rect
	resource() (driver.ResourceDesc, driver.ArrayFormat, error) // for a texture
	cell() *T                                                   // lets T be inferred
}

// rect is a Rect in bytes. In linear memory, the region starts at its corner and
// includes the gaps. In an image, the box has the corner, and there is no address.
type rect struct {
	memory.Region
	memory.Layout
	array driver.Array
}

func rectOf[T any](r Rect[T]) rect {
	if r == nil {
		return rect{Region: memory.RegionOf(nil)}
	}
	return r.rect()
}

// rowOf returns r as a single row.
func rowOf(r memory.Region) rect { return packed(r, memory.Box{Width: r.Size, Height: 1, Depth: 1}) }

// packed returns the start of r as a rect of that size, with no gaps.
func packed(r memory.Region, size memory.Box) rect {
	size.X, size.Y, size.Z, r.Size = 0, 0, 0, size.Bytes()
	return rect{Region: r, Layout: size.Packed()}
}

// use returns the memory of r. That of an image has made-up addresses, as if its texels lay
// row after row from 0.
func (r rect) use(access memory.Access) memory.Use {
	use := memory.Use{Region: r.Region, Access: access, Rows: r.Gaps()}
	if r.array != 0 {
		use.Address, use.Size = uint64(r.Offset(r.Box)), r.Span()
	}
	return use
}

// dense reports whether r is a plain range of addresses.
func (r rect) dense() bool { return r.array == 0 && r.Dense() }

// part returns the part of r that b, which is relative to r's corner, covers.
func (r rect) part(b memory.Box) rect {
	r.Width, r.Height, r.Depth = b.Width, b.Height, b.Depth
	switch {
	case r.array != 0:
		r.X, r.Y, r.Z = r.X+b.X, r.Y+b.Y, r.Z+b.Z
	case b.Bytes() == 0: // its corner may lie past the allocation
		r.Size = 0
	default:
		r.Region = memory.Slice[byte](r.Region, r.Offset(b), r.Offset(b)+r.Span())
	}
	return r
}

// cut is the Columns, Rows and Planes of a Rect[T].
func cut[T any](r rect, axis memory.Axis, i, j int) rect {
	if r.Err != nil {
		return r
	}
	b, err := r.Cut(axis, i, j, memory.SizeOf[T]())
	if err != nil {
		return rect{Region: memory.BadView(r.Region, fmt.Errorf("%w of %v", err, r.Lifetime))}
	}
	return r.part(b)
}

func sizeOf[T any](r rect) (width, height, depth int) {
	return memory.Len[T](memory.Region{Size: r.Width}), r.Height, r.Depth
}

func sizeText[T any](r rect) string {
	width, height, depth := sizeOf[T](r)
	return fmt.Sprintf("%d×%d×%d", width, height, depth)
}

func (r rect) overlaps(other rect) bool {
	if r.Lifetime.Domain() != other.Lifetime.Domain() || r.array != other.array {
		return false
	}
	if r.array != 0 {
		return r.Meets(other.Box)
	}
	return r.Layout.Overlaps(r.Address, other.Layout, other.Address)
}

// CopyRect is [Copy] for rectangles, which must have the same size and must not
// overlap. It leaves the gaps between rows alone.
func CopyRect[T any](s *Stream, dst, src Rect[T]) error {
	var err error
	switch to, from := rectOf(dst), rectOf(src); {
	case to.Err != nil || from.Err != nil:
		err = cmp.Or(to.Err, from.Err)
	case s == nil:
		err = errNil("stream")
	case to.Width != from.Width || to.Height != from.Height || to.Depth != from.Depth:
		err = failure.Invalidf("the destination is %s and the source is %s; take a view of one to match", sizeText[T](to), sizeText[T](from))
	case to.overlaps(from):
		err = errOverlap(to.Region)
	default:
		return s.submitCopy(to, from)
	}
	return fail("copy", nil, err)
}

// submitCopy submits a copy that has been checked, between any kinds of memory.
func (s *Stream) submitCopy(to, from rect) error {
	if to.Host == nil || from.Host == nil || to.Bytes() == 0 {
		return s.submitAcross(func() error { return s.copyBetween(to, from) }, to.use(memory.Overwrite), from.use(memory.Read))
	}
	// The driver would do this copy on the calling thread, after waiting for the stream.
	bounce, err := s.bounce("copy", to.Bytes(), 1)
	if err != nil {
		return err
	}
	defer bounce.Lifetime.Close()
	return s.submitAcross(func() error {
		return inParts(to.Box, bounce, func(part memory.Box, stop rect) error {
			if err := s.copyRect(stop, from.part(part)); err != nil {
				return err
			}
			return s.copyRect(to.part(part), stop)
		})
	}, to.use(memory.Overwrite), from.use(memory.Read), reading(bounce))
}

// bounceSize bounds the device memory that an operation borrows.
const bounceSize = 16 << 20

// bounce allocates device memory, in whole units, for size bytes to pass through.
// The caller closes it.
func (s *Stream) bounce(op string, size, unit int) (memory.Region, error) {
	r, err := allocate[byte](s.cu, min(size, max(1, bounceSize/unit)*unit))
	return r, fail(op, s, err)
}

// inParts covers a box with parts that fit in bounce, and calls f for each, with
// the start of bounce in its shape.
func inParts(b memory.Box, bounce memory.Region, f func(part memory.Box, stop rect) error) error {
	for i := 0; i < b.Bytes(); i += bounce.Size {
		for _, part := range b.Parts(i, min(i+bounce.Size, b.Bytes())) {
			if err := f(part, packed(bounce, part)); err != nil {
				return err
			}
		}
	}
	return nil
}

// copyBetween is copyRect for rects that may belong to other contexts.
func (s *Stream) copyBetween(to, from rect) error {
	if to.Bytes() == 0 || !s.crosses(to.Region) && !s.crosses(from.Region) {
		return s.copyRect(to, from)
	}
	return s.copyPeer(to, from)
}

// copyRect is for rects of one size, of which at most one is on the host.
func (s *Stream) copyRect(to, from rect) error {
	switch {
	case to.Bytes() == 0:
		return nil
	case to.dense() && from.dense():
		return s.copy(to.Region, from.Region)
	}
	p, err := describeCopy(to, from)
	if err != nil {
		return err
	}
	return s.core.lib.Memcpy3DAsync(&p, s.handle)
}

func describeCopy(to, from rect) (p driver.Memcpy3D, err error) {
	if pitch := max(to.Row, from.Row); pitch > math.MaxInt32 {
		return p, failure.Invalidf("the rows are %d bytes apart, and the driver allows less than 2 GiB; copy them one by one", pitch)
	}
	p.WidthInBytes, p.Height, p.Depth = uint64(to.Width), uint64(to.Height), uint64(to.Depth)
	p.DstXInBytes, p.DstY, p.DstZ = uint64(to.X), uint64(to.Y), uint64(to.Z)
	p.SrcXInBytes, p.SrcY, p.SrcZ = uint64(from.X), uint64(from.Y), uint64(from.Z)
	p.DstMemoryType, p.DstHost, p.DstDevice, p.DstPitch, p.DstHeight = to.native()
	p.SrcMemoryType, p.SrcHost, p.SrcDevice, p.SrcPitch, p.SrcHeight = from.native()
	p.DstArray, p.SrcArray = to.array, from.array
	return p, nil
}

func (r rect) native() (kind driver.MemoryType, host unsafe.Pointer, device driver.DevicePtr, pitch, rows uint64) {
	if r.array != 0 {
		return driver.MemoryTypeArray, nil, 0, 0, 0
	}
	pitch, rows = uint64(r.Row), uint64(r.Plane/r.Row)
	if r.Host != nil {
		return driver.MemoryTypeHost, r.Host, 0, pitch, rows
	}
	return driver.MemoryTypeDevice, nil, driver.DevicePtr(r.Address), pitch, rows
}

// transferRect is the Write and the Read of a Rect[T].
func transferRect[T any](ctx context.Context, op string, dir stage.Direction, s *Stream, r rect, host []T, strides []int) error {
	layout, bad := memory.Strided[T](r.Box, len(host), strides)
	switch {
	case bad != nil:
		bad = fmt.Errorf("%v is %s: %w", r.Region, sizeText[T](r), bad)
	case r.Host != nil:
		bad = failure.Invalidf("%v is host memory already; use Pinned.Data", r.Lifetime)
	}
	return s.transfer(ctx, op, dir, r, memory.Bytes(host), layout, bad)
}
