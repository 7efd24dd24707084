package parallel

import (
	"reflect"

	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/launch"
)

// Number is any integer or floating-point type.
type Number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr | Float
}

// Float is any floating-point type.
type Float interface{ ~float32 | ~float64 }

// word is the bits of a number.
type word interface {
	uint8 | uint16 | uint32 | uint64
}

// An array is a buffer whose element type is known only at run time. Code that takes arrays
// is not generic, so a few instances of its kernels serve all types, and no user has to build one.
//
// The zero array stands for a buffer that a call lacks. The methods take a pointer, as Go would copy the
// array even for an inlined one, and a driver's launch has pushed all such code out of the cache.
type array struct {
	name   string // of the argument
	span   *memory.Part[byte]
	n      int // the number of elements
	size   int // of an element, in bytes
	kind   reflect.Kind
	access memory.Access
}

func arrayOf[T any](name string, s launch.Span[T], access memory.Access) array {
	span := memory.BytesOf(s)
	return array{name, span, memory.As[T](span).Len(), memory.SizeOf[T](), reflect.TypeFor[T]().Kind(), access}
}

// input returns an argument that a call only reads.
func input[T any](name string, s launch.Span[T]) array { return arrayOf(name, s, memory.Read) }

// output returns an argument of which a call writes every element.
func output[T any](name string, s launch.Span[T]) array { return arrayOf(name, s, memory.Overwrite) }

// updated returns an argument that a call reads and writes, or writes only in part.
func updated[T any](name string, s launch.Span[T]) array { return arrayOf(name, s, memory.ReadWrite) }

// as returns the bytes of a as elements of type T, or nil for the zero array.
func as[T any](a array) launch.Span[T] {
	if !a.exists() {
		return nil
	}
	return memory.As[T](a.span)
}

func (a *array) exists() bool { return a.size > 0 }

func (a *array) len() int { return a.n }

func (a *array) bytes() int { return a.n * a.size }

func (a *array) slice(i, j int) array {
	part := *a
	if a.exists() && j-i != a.n {
		part.span, part.n = memory.BytesOf(launch.Slice[byte](a.span, i*a.size, j*a.size)), j-i
	}
	return part
}

// overlap is [launch.Aliases] for arrays.
func overlap(a, b array) (overlap, same bool) {
	if a.n == 0 || b.n == 0 || !memory.Peek(a.span).Overlaps(*memory.Peek(b.span)) { // the usual case
		return false, false
	}
	return launch.Aliases[byte, byte](a.span, b.span)
}

func (a *array) isFloat() bool { return a.kind == reflect.Float32 || a.kind == reflect.Float64 }

func (a *array) isSigned() bool { return a.kind >= reflect.Int && a.kind <= reflect.Int64 }

// A class is the numbers that share an instance of a kernel: the integers of one size, or the floats of one.
type class int

const (
	integers8 class = iota
	integers16
	integers32
	integers64
	floats32
	floats64
	classes
)

// class returns the class of an array of numbers.
func (a *array) class() class {
	if a.isFloat() {
		return [...]class{4: floats32, 8: floats64}[a.size]
	}
	return [...]class{1: integers8, 2: integers16, 4: integers32, 8: integers64}[a.size]
}

// needLength fails unless a has n elements. The reason completes "it needs n, …".
func needLength(a array, n int, reason string) error {
	if a.len() != n {
		return failure.Invalidf("%s has %d elements, and needs %d, %s", a.name, a.len(), n, reason)
	}
	return nil
}

// sameLength fails unless a is as long as like.
func sameLength(a, like array) error {
	if a.len() != like.len() {
		return needLength(a, like.len(), "as many as "+like.name)
	}
	return nil
}

// apart fails if a shares memory with one of the others.
func apart(a array, others ...array) error {
	for _, other := range others {
		if shared, _ := overlap(a, other); shared {
			return failure.Invalidf("%s overlaps %s", a.name, other.name)
		}
	}
	return nil
}

// apartOrSame is [apart] for a call that can work in place.
func apartOrSame(a, b array) error {
	if shared, same := overlap(a, b); shared && !same {
		return failure.Invalidf("%s overlaps a part of %s; it must be either the same elements or none of them", a.name, b.name)
	}
	return nil
}
