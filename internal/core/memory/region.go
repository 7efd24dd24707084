// Package memory describes a range of an allocation, in the form that copies
// and launches need whichever layer made the buffer.
package memory

import (
	"fmt"
	"math"
	"reflect"
	"unsafe"

	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/outcome"
)

// Region is a range of memory that a device can reach.
type Region struct {
	Lifetime *lifetime.Object // of the whole allocation
	Address  uint64           // as the device sees it
	Host     unsafe.Pointer   // as the host sees it; nil for device memory
	Size     int              // in bytes
	Err      error            // why the region cannot be used, such as bad bounds
}

// String names the allocation.
func (r Region) String() string {
	if r.Lifetime == nil {
		return "no memory"
	}
	return r.Lifetime.String()
}

// Overlaps reports whether r and other share a byte.
func (r Region) Overlaps(other Region) bool {
	return r.Address < other.Address+uint64(other.Size) && other.Address < r.Address+uint64(r.Size)
}

// Span is implemented by every kind of buffer. Only a type that embeds a [View] can implement it.
type Span interface {
	region() *Region
	elementType() reflect.Type
	gaps() *outcome.Rows
}

// SpanOf is a Span of elements of type T.
type SpanOf[T any] interface {
	Span
	element() *T
}

// View is a Region of elements of type T.
type View[T any] struct {
	_ [0]func()

	r    Region
	rows *outcome.Rows
}

// ViewOf returns r as elements of type T.
func ViewOf[T any](r Region) View[T] { return View[T]{r: r} }

// ViewOfRect is [ViewOf] for a rectangle, whose region includes its gaps.
func ViewOfRect[T any](r Region, l Layout) View[T] { return View[T]{r: r, rows: l.Gaps()} }

func (v *View[T]) gaps() *outcome.Rows     { return v.rows }
func (v *View[T]) region() *Region         { return &v.r }
func (*View[T]) element() *T               { return nil } //nolint:unused // it satisfies a generic interface
func (*View[T]) elementType() reflect.Type { return reflect.TypeFor[T]() }

// ElementOf returns the type of the elements of s, which must not be nil.
func ElementOf(s Span) reflect.Type { return s.elementType() }

var nilRegion = Region{Err: failure.Invalidf("the buffer is nil, or was not made by gust")}

// RegionOf returns the region of s, which may be nil. It does not make s escape.
func RegionOf(s Span) Region { return *Peek(s) }

// Peek is [RegionOf] without the copy. The result must be read at once, and not
// kept: s may be on the stack.
func Peek(s Span) *Region {
	// A call through an interface makes the compiler assume that s escapes, and
	// with it every scalar that shares a ...any with it. The only method that can
	// be reached here is View's, which keeps nothing.
	hidden := hide(s)
	if hidden == nil {
		return &nilRegion
	}
	if r := hidden.region(); r.Lifetime != nil || r.Err != nil {
		return r
	}
	return &nilRegion
}

// hide returns s, or nil if it holds a nil pointer, by a route that escape
// analysis does not follow. It must not be interrupted by a move of the stack.
//
//go:nosplit
//go:noinline
//go:nocheckptr
//go:norace
func hide(s Span) (hidden Span) {
	// One word at a time, since a wider load would wait for the two stores.
	from, to := (*[2]uintptr)(unsafe.Pointer(&s)), (*[2]uintptr)(unsafe.Pointer(&hidden))
	if from[1] != 0 {
		to[0] = from[0]
		to[1] = from[1]
	}
	return hidden
}

// Len returns the number of elements of type T in r.
func Len[T any](r Region) int {
	if r.Size == 0 {
		return 0
	}
	return r.Size / SizeOf[T]()
}

// Slice returns elements i to j-1 of r. Bad bounds give an empty region with Err set.
func Slice[T any](r Region, i, j int) Region {
	if r.Err != nil {
		return r
	}
	if n := Len[T](r); i < 0 || j < i || j > n {
		meant := r
		if max(i, 0) < min(j, n) {
			meant = Slice[T](r, max(i, 0), min(j, n))
		}
		return BadView(meant, failure.Invalidf("the view [%d:%d] is out of range for %d elements of %v", i, j, n, r.Lifetime))
	}
	offset := i * SizeOf[T]()
	r.Address += uint64(offset)
	r.Size = (j - i) * SizeOf[T]()
	if r.Host != nil && r.Size > 0 { // an empty view must not point past its allocation
		r.Host = unsafe.Add(r.Host, offset)
	}
	return r
}

// viewError says why a view cannot be used. A command that is to write the view fails the
// memory that the view was meant to cover.
type viewError struct {
	error
	meant outcome.Area
}

func (e *viewError) Unwrap() error { return e.error }

// BadView returns the empty region of a view that was meant to cover another.
func BadView(meant Region, err error) Region {
	if meant.Err != nil {
		return meant
	}
	return Region{Lifetime: meant.Lifetime, Err: &viewError{err, outcome.Area{Start: meant.Address, End: meant.Address + uint64(meant.Size)}}}
}

// Expose zeroes the allocation of r if that is still due, before code outside gust gets
// its address. It waits for the device.
func (r Region) Expose() {
	if r.Lifetime == nil || !r.Lifetime.Zeroing().Pending() || !r.Lifetime.Hold() {
		return
	}
	defer r.Lifetime.Unhold()
	if err := r.Lifetime.Zeroing().Finish(); err != nil {
		outcome.Spoil(fmt.Errorf("zero %v: %w", r.Lifetime, err), outcome.Use{Contents: r.Lifetime.Contents(), Area: outcome.Area{End: math.MaxUint64}})
	}
}

// ExposeToHost is [Region.Expose] for managed memory that the host may touch at any time.
// The pages start out on the host, where they are about to be used.
func (r Region) ExposeToHost() {
	if r.Lifetime.Zeroing().Pending() && r.Lifetime.Hold() {
		defer r.Lifetime.Unhold()
		r.Lifetime.Zeroing().FinishOnHost(func(start, end uint64) []byte {
			return unsafe.Slice(*(**byte)(unsafe.Pointer(&start)), end-start)
		})
	}
	r.Expose()
}
