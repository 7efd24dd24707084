// Package npy reads and writes NumPy's .npy files as the bytes that a device
// wants: little-endian and in C order.
package npy

import (
	"fmt"
	"io"
	"math"
	"slices"
)

// Type is an element type as NumPy spells it, without a byte order: a kind and
// a size in bytes, such as "f4".
type Type string

var sizes = map[Type]int{
	"b1": 1,
	"i1": 1, "i2": 2, "i4": 4, "i8": 8,
	"u1": 1, "u2": 2, "u4": 4, "u8": 8,
	"f2": 2, "f4": 4, "f8": 8,
	"c8": 8, "c16": 16,
}

// maxDimensions is NumPy's limit.
const maxDimensions = 64

// Layout is what an array holds.
type Layout struct {
	Type  Type
	Shape []int // empty for a scalar
}

// Size returns the number of bytes, or an error if no array can have l.
func (l Layout) Size() (int, error) {
	if len(l.Shape) > maxDimensions {
		return 0, fmt.Errorf("the shape has %d dimensions, and the limit is %d", len(l.Shape), maxDimensions)
	}
	if slices.Contains(l.Shape, 0) {
		return 0, nil
	}
	size := sizes[l.Type]
	for _, n := range l.Shape {
		if size > math.MaxInt/n {
			return 0, fmt.Errorf("the shape %s is too large", tuple(l.Shape))
		}
		size *= n
	}
	return size, nil
}

// Array is the content of a file.
type Array struct {
	Layout
	Data []byte
}

// Decode reads a file of format 1, 2 or 3, in either byte order and either
// element order. The array may use and rearrange the memory of file.
func Decode(file []byte) (*Array, error) {
	h, data, err := cutHeader(file)
	if err != nil {
		return nil, err
	}
	size, err := h.Size()
	if err != nil {
		return nil, err
	}
	if len(data) != size {
		problem := "is truncated"
		if len(data) > size {
			problem = "goes on after its array"
		}
		return nil, fmt.Errorf("the file %s: shape %s of %s takes %d bytes, and %d follow the header", problem, tuple(h.Shape), h.Type, size, len(data))
	}
	if h.bigEndian {
		width := sizes[h.Type]
		if h.Type[0] == 'c' {
			width /= 2
		}
		for number := range slices.Chunk(data, width) {
			slices.Reverse(number)
		}
	}
	if h.fortranOrder {
		data = toCOrder(data, h.Layout)
	}
	return &Array{h.Layout, data}, nil
}

// toCOrder rearranges elements whose first index varies fastest.
func toCOrder(data []byte, l Layout) []byte {
	width, out := sizes[l.Type], make([]byte, len(data))
	for to := range len(data) / width {
		// The indices are the digits of to, and the same digits in reverse make from.
		from, rest := 0, to
		for _, n := range slices.Backward(l.Shape) {
			from, rest = from*n+rest%n, rest/n
		}
		copy(out[to*width:][:width], data[from*width:])
	}
	return out
}

// WriteTo writes the array as a file of format 1.
func (a *Array) WriteTo(w io.Writer) (int64, error) {
	n, err := w.Write(encodeHeader(a.Layout))
	if err != nil {
		return int64(n), err
	}
	m, err := w.Write(a.Data)
	return int64(n + m), err
}
