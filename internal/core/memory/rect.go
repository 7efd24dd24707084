package memory

import (
	"fmt"

	"github.com/gustgpu/gust/internal/core/failure"
)

// Rect is a rectangle of bytes in up to three dimensions. Its region starts at its corner,
// and includes the gaps. An image has made-up addresses, as if its pixels lay row after row
// from 0.
type Rect struct {
	Region
	Layout
	Image Image // nil for linear memory
}

// Image is memory in a device's own layout for pictures.
type Image interface {
	// Handle returns the native image.
	Handle() uintptr
}

// RowOf returns r as a single row.
func RowOf(r Region) Rect { return PackedIn(r, Box{Width: r.Size, Height: 1, Depth: 1}) }

// PackedIn returns the start of r as a rectangle of that size, with no gaps.
func PackedIn(r Region, size Box) Rect {
	r.Size = size.Bytes()
	return Rect{Region: r, Layout: Box{Width: size.Width, Height: size.Height, Depth: size.Depth}.Packed()}
}

// Reshape returns r as a rectangle of elements of type T with no gaps, or as a bad view.
func Reshape[T any](r Region, size []int) Rect {
	b, err := BoxOf[T](size)
	if err == nil && b.Bytes() != r.Size {
		err = failure.Invalidf("%d elements of %v cannot take the shape %v; slice them to match", Len[T](r), r, size)
	}
	if err != nil || r.Err != nil {
		return Rect{Region: BadView(r, err)}
	}
	return PackedIn(r, b)
}

// Linear reports whether r is a plain range of addresses.
func (r *Rect) Linear() bool { return r.Image == nil && r.Dense() }

// Part returns the part of r that b, which is relative to r's corner, covers.
func (r Rect) Part(b Box) Rect {
	r.Width, r.Height, r.Depth = b.Width, b.Height, b.Depth
	if b.Bytes() == 0 { // its corner may lie past the allocation
		r.Size = 0
	} else {
		r.Region = Slice[byte](r.Region, r.Offset(b), r.Offset(b)+r.Span())
	}
	return r
}

// ViewAlong returns r from i to j-1 along an axis, for elements of type T, or a bad view.
func ViewAlong[T any](r Rect, axis Axis, i, j int) Rect {
	if r.Err != nil {
		return r
	}
	b, err := r.Cut(axis, i, j, SizeOf[T]())
	if err != nil {
		return Rect{Region: BadView(r.Region, fmt.Errorf("%w of %v", err, r.Region))}
	}
	return r.Part(b)
}

// Extent returns the columns, rows and planes of r, for elements of type T.
func Extent[T any](r Rect) (width, height, depth int) {
	return Len[T](Region{Size: r.Width}), r.Height, r.Depth
}

// SizeText gives the size of r in elements of that many bytes, as errors do.
func (r *Rect) SizeText(element int) string {
	if r.Height == 1 && r.Depth == 1 {
		return fmt.Sprint(r.Width/element, " elements")
	}
	return fmt.Sprintf("%d×%d×%d elements", r.Width/element, r.Height, r.Depth)
}

// Use returns an access to the bytes of r.
func (r *Rect) Use(access Access) Use { return Use{Region: r.Region, Access: access, Rows: r.Gaps()} }

// SliceLayout returns where the elements of r lie in a Go slice of n elements of type T,
// as [Strided] does.
func SliceLayout[T any](r *Rect, n int, strides []int) (Layout, error) {
	layout, err := Strided[T](r.Box, n, strides)
	switch {
	case err != nil:
		return layout, fmt.Errorf("%v has %s: %w", r.Region, r.SizeText(SizeOf[T]()), err)
	case r.Host != nil:
		return layout, failure.Invalidf("%v is host memory already; use Pinned.Data", r.Region)
	}
	return layout, nil
}

// CheckCopy fails unless two usable rectangles, whose elements have that many bytes, are of
// one size and share no byte. Where addresses are made up, they mean nothing beyond their
// allocation.
func CheckCopy(to, from *Rect, element int, realAddresses bool) error {
	if to.Width != from.Width || to.Height != from.Height || to.Depth != from.Depth {
		return failure.Invalidf("the destination has %s and the source has %s; take a view of one to match", to.SizeText(element), from.SizeText(element))
	}
	related := to.Lifetime == from.Lifetime || realAddresses && to.Image == nil && from.Image == nil && to.Lifetime.Domain() == from.Lifetime.Domain()
	if related && to.Layout.Overlaps(to.Address, from.Layout, from.Address) {
		return failure.Invalidf("the destination and the source overlap in %v; copy through another buffer", to.Region)
	}
	return nil
}

// CheckPitch fails if the rows of r are further apart than a device's copies allow. A limit
// of 0 is none.
func (r *Rect) CheckPitch(limit int) error {
	if limit != 0 && r.Row > limit && r.Image == nil && !r.Dense() {
		return failure.Invalidf("the rows are %d bytes apart, and the device allows at most %d; take them one by one", r.Row, limit)
	}
	return nil
}

// Close closes the allocation of r. It fails unless the caller is the owner, and not a view.
func (r Region) Close(owner bool) error {
	switch {
	case r.Lifetime == nil:
		return r.Err
	case !owner:
		return failure.Invalidf("this is a view into %v; close that instead", r.Lifetime)
	case !r.Lifetime.Close():
		return r.Lifetime.ErrClosed()
	}
	return nil
}
