// Package pack checks a kernel's arguments against its parameters, and lays
// them out for a driver. Package launch is its public face.
package pack

import (
	"math"
	"reflect"
	"slices"
	"unsafe"

	"github.com/gustgpu/gust/internal/failure"
	"github.com/gustgpu/gust/internal/lifetime"
	"github.com/gustgpu/gust/internal/memory"
)

// Kernel is the kernel of a [Call], in the form of the layer that made it.
type Kernel interface{ Name() string }

// inline is the number of arguments that a Call holds without allocating.
const inline = 12

// Call is a kernel and a copy of its arguments. It is never changed once made.
type Call struct {
	kernel Kernel
	count  int
	first  [inline]arg
	extra  *extra
}

// extra is what few calls have.
type extra struct {
	args    []arg              // those beyond the first
	structs []byte             // the values of composite arguments
	reached []*lifetime.Object // memory that is not an argument
	err     error              // the first bad argument
	bad     int                // its index, or -1 if it is in reached
}

// class is what an argument is.
type class uint8

const (
	anySigned   class = iota // int: fits itself to the parameter
	anyUnsigned              // uint
	sized                    // any other integer, or a bool
	float
	composite // bits is its offset in extra.structs
	buffer    // or nil
)

type arg struct {
	bits  uint64
	life  *lifetime.Object
	size  uint32
	class class
	kind  reflect.Kind // for messages
}

// NewCall copies values, and does not make them escape. A bad one is reported
// when the call is packed.
func NewCall(kernel Kernel, values []any) (c Call) {
	c.kernel, c.count = kernel, len(values)
	for i, value := range values {
		a, err := c.argOf(value)
		if err != nil {
			c.fail(i, err)
		}
		if i < inline {
			c.first[i] = a
		} else {
			c.more().args = append(c.more().args, a)
		}
	}
	return c
}

// Kernel returns the kernel, which is nil in the zero Call.
func (c *Call) Kernel() Kernel { return c.kernel }

// Reaching returns c with spans added to the memory that it uses.
func (c *Call) Reaching(spans []memory.Span) Call {
	with := *c
	with.extra = new(extra)
	if c.extra != nil {
		*with.extra = *c.extra
	}
	reached := slices.Clip(with.extra.reached)
	for _, span := range spans {
		if r := memory.RegionOf(span); r.Err != nil {
			with.fail(-1, r.Err)
		} else {
			reached = append(reached, r.Life)
		}
	}
	with.extra.reached = reached
	return with
}

func (c *Call) more() *extra {
	if c.extra == nil {
		c.extra = new(extra)
	}
	return c.extra
}

func (c *Call) fail(index int, err error) {
	if e := c.more(); e.err == nil {
		e.err, e.bad = err, index
	}
}

func (c *Call) arg(i int) *arg {
	if i < inline {
		return &c.first[i]
	}
	return &c.extra.args[i-inline]
}

func (c *Call) argOf(value any) (arg, error) {
	switch v := value.(type) {
	case nil:
		return arg{class: buffer, size: 8}, nil
	case float32: // reflection would widen it, which alters a signalling NaN
		return arg{bits: uint64(math.Float32bits(v)), size: 4, class: float, kind: reflect.Float32}, nil
	case memory.Span:
		r := memory.RegionOf(v)
		return arg{bits: r.Address, life: r.Life, size: 8, class: buffer}, r.Err
	}
	v, t := reflect.ValueOf(value), reflect.TypeOf(value)
	a := arg{size: uint32(min(t.Size(), math.MaxUint32)), class: sized, kind: v.Kind()}
	switch {
	case a.kind == reflect.Int:
		a.bits, a.class = uint64(v.Int()), anySigned
	case a.kind == reflect.Uint:
		a.bits, a.class = v.Uint(), anyUnsigned
	case v.CanInt():
		a.bits = uint64(v.Int())
	case v.CanUint():
		a.bits = v.Uint()
	case a.kind == reflect.Bool:
		if v.Bool() {
			a.bits = 1
		}
	case a.kind == reflect.Float32:
		a.bits, a.class = uint64(math.Float32bits(float32(v.Float()))), float
	case a.kind == reflect.Float64:
		a.bits, a.class = math.Float64bits(v.Float()), float
	case a.kind == reflect.Slice || a.kind == reflect.Pointer:
		return a, failure.Invalidf("a %v is Go memory, which the device cannot reach; copy it to a buffer and pass that", t)
	default:
		if err := memory.CheckPlain(t); err != nil {
			return a, err
		}
		e := c.more()
		a.bits, a.class = uint64(len(e.structs)), composite
		e.structs = append(e.structs, boxed(&value, t)...)
	}
	return a, nil
}

// boxed returns the bytes of *value, whose type t holds no pointers. An
// interface keeps such a value behind its second word. Copying it out through
// reflection would make every argument of every call escape to the heap.
func boxed(value *any, t reflect.Type) []byte {
	return unsafe.Slice((*[2]*byte)(unsafe.Pointer(value))[1], t.Size())
}
