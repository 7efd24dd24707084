package memory

import (
	"iter"
	"math"
	"math/bits"

	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/outcome"
)

// Box is a rectangular part of memory that has up to three dimensions. X and
// Width count bytes, Y and Height rows, and Z and Depth planes.
type Box struct {
	X, Y, Z              int
	Width, Height, Depth int
}

// BoxOf returns the box at the origin that has one to three dimensions of
// elements of type T, if a device can hold them.
func BoxOf[T any](size []int) (Box, error) {
	if len(size) < 1 || len(size) > 3 {
		return Box{}, failure.Invalidf("the size has %d dimensions; give one to three", len(size))
	}
	dims := [3]int{1, 1, 1}
	copy(dims[:], size)
	width, err := Size[T](dims[0])
	if err != nil {
		return Box{}, err
	}
	b := Box{Width: width, Height: dims[1], Depth: dims[2]}
	if b.Height < 0 || b.Depth < 0 || mulAdd(mulAdd(max(width, 1), max(b.Height, 1), 0), max(b.Depth, 1), 0) == math.MaxInt {
		return Box{}, failure.Invalidf("%v is not a possible size", size)
	}
	return b, nil
}

// mulAdd returns a*b+c for numbers that are not negative, or at most [math.MaxInt].
func mulAdd(a, b, c int) int {
	high, low := bits.Mul64(uint64(a), uint64(b))
	if high != 0 || low > uint64(math.MaxInt-c) {
		return math.MaxInt
	}
	return int(low) + c
}

// Bytes returns the number of bytes in b.
func (b Box) Bytes() int { return b.Width * b.Height * b.Depth }

// Axis is a dimension of a [Box].
type Axis int

// The axes, from the one along which memory is contiguous.
const (
	Columns Axis = iota
	Rows
	Planes
)

func (a Axis) String() string { return [...]string{"columns", "rows", "planes"}[a] }

// Cut returns the part of b from i to j-1 along an axis, relative to b's corner.
// A column is as wide as one element.
func (b Box) Cut(axis Axis, i, j, element int) (Box, error) {
	part := Box{Width: b.Width, Height: b.Height, Depth: b.Depth}
	start, length, unit := &part.X, &part.Width, element
	switch axis {
	case Rows:
		start, length, unit = &part.Y, &part.Height, 1
	case Planes:
		start, length, unit = &part.Z, &part.Depth, 1
	}
	if n := *length / unit; i < 0 || j < i || j > n {
		return Box{}, failure.Invalidf("the view [%d:%d] is out of range for %d %v", i, j, n, axis)
	}
	*start, *length = i*unit, (j-i)*unit
	return part, nil
}

// Parts counts the bytes of b row by row, and covers those from i to j-1 with at
// most five boxes, which are relative to b's corner. With each it gives the
// number of bytes in the earlier ones.
func (b Box) Parts(i, j int) iter.Seq2[int, Box] {
	return func(yield func(int, Box) bool) {
		for at, plane := i, b.Width*b.Height; at < j; {
			left := j - at
			part := Box{X: at % b.Width, Y: at % plane / b.Width, Z: at / plane, Width: b.Width, Height: 1, Depth: 1}
			switch {
			case part.X > 0 || left < b.Width:
				part.Width = min(left, b.Width-part.X)
			case part.Y > 0 || left < plane:
				part.Height = min(left/b.Width, b.Height-part.Y)
			default:
				part.Height, part.Depth = b.Height, left/plane
			}
			if !yield(at-i, part) {
				return
			}
			at += part.Bytes()
		}
	}
}

// Layout places a box in linear memory, with Row bytes from the start of one row
// to the next, and Plane bytes from one plane to the next.
type Layout struct {
	Box
	Row, Plane int
}

// Packed returns the layout of b that has no gaps.
func (b Box) Packed() Layout { return Layout{b, b.Width, b.Width * b.Height} }

// Pitched returns the layout of b with those pitches, which must be multiples
// of align. A pitch of zero leaves no gap.
func (b Box) Pitched(row, plane, align int) (Layout, error) {
	switch {
	case row%align != 0 || plane%align != 0:
		return Layout{}, failure.Invalidf("the pitches %d and %d must be multiples of %d bytes, as the element type needs", row, plane, align)
	case row == 0:
		row = b.Width
	case row < b.Width:
		return Layout{}, failure.Invalidf("the row pitch is %d, but a row takes %d bytes; pitches count bytes", row, b.Width)
	}
	if plane == 0 {
		plane = mulAdd(row, b.Height, 0)
	} else if least := (Layout{Box{Width: b.Width, Height: b.Height, Depth: 1}, row, 0}).Span(); plane < least {
		return Layout{}, failure.Invalidf("the plane pitch is %d, but a plane takes %d bytes; pitches count bytes", plane, least)
	}
	return Layout{b, row, plane}, nil
}

// Span returns the bytes from the first of l to its last, gaps included, or at
// most [math.MaxInt].
func (l Layout) Span() int {
	if l.Bytes() == 0 {
		return 0
	}
	return mulAdd(l.Depth-1, l.Plane, mulAdd(l.Height-1, l.Row, l.Width))
}

// Dense reports whether l has no gaps.
func (l Layout) Dense() bool { return l.Span() == l.Bytes() }

// Gaps describes the rows of l, or is nil if it is dense.
func (l Layout) Gaps() *outcome.Rows {
	if l.Dense() {
		return nil
	}
	return &outcome.Rows{Width: uint64(l.Width), Height: uint64(l.Height), RowPitch: uint64(l.Row), PlanePitch: uint64(l.Plane)}
}

// Offset returns the bytes from l's corner to that of a part.
func (l Layout) Offset(part Box) int { return part.Z*l.Plane + part.Y*l.Row + part.X }

// Overlaps reports whether l at one address and other at another share a byte.
// Neighbouring columns of one allocation do not, although their spans do.
func (l Layout) Overlaps(address uint64, other Layout, otherAddress uint64) bool {
	if l.Bytes() == 0 || other.Bytes() == 0 || address >= otherAddress+uint64(other.Span()) || otherAddress >= address+uint64(l.Span()) {
		return false
	}
	// The rows of each ascend, so they can be merged.
	for i, j := 0, 0; i < l.Height*l.Depth && j < other.Height*other.Depth; {
		switch a, b := address+l.rowOffset(i), otherAddress+other.rowOffset(j); {
		case a+uint64(l.Width) <= b:
			i++
		case b+uint64(other.Width) <= a:
			j++
		default:
			return true
		}
	}
	return false
}

func (l Layout) rowOffset(i int) uint64 {
	return uint64(l.Offset(Box{Y: i % l.Height, Z: i / l.Height}))
}

// Strided returns the layout of b in a slice of n elements of type T. The strides,
// if any, count the elements from one row to the next, and from one plane to the
// next. Without them, the slice must hold b exactly.
func Strided[T any](b Box, n int, strides []int) (Layout, error) {
	size := SizeOf[T]()
	l := Box{Width: b.Width, Height: b.Height, Depth: b.Depth}.Packed()
	switch {
	case len(strides) > 2:
		return l, failure.Invalidf("got %d strides; give one for rows, and at most one more for planes", len(strides))
	case len(strides) == 0 && n*size != l.Bytes():
		return l, failure.Invalidf("the slice has %d elements, not %d; slice it to match, or give its strides", n, l.Bytes()/size)
	case len(strides) == 0:
		return l, nil
	case strides[0] < b.Width/size:
		return l, failure.Invalidf("the stride of %d elements is less than a row", strides[0])
	}
	l.Row = mulAdd(strides[0], size, 0)
	l.Plane = mulAdd(l.Row, l.Height, 0)
	if len(strides) == 2 {
		plane := l
		plane.Depth = 1
		if strides[1] < plane.Span()/size {
			return l, failure.Invalidf("the stride of %d elements is less than a plane", strides[1])
		}
		l.Plane = mulAdd(strides[1], size, 0)
	}
	if l.Span() > n*size {
		return l, failure.Invalidf("the slice has %d elements, and with the strides %v it needs %d", n, strides, l.Span()/size)
	}
	return l, nil
}
