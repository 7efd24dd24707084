package kernelcall

import (
	"encoding/binary"
	"math"
	"reflect"
	"unsafe"

	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
)

// class is what an argument is.
type class uint8

const (
	anySigned   class = iota // int: fits itself to the parameter
	anyUnsigned              // uint
	sized                    // any other integer, or a bool
	float
	composite
	buffer // or nil
)

// arg is an argument of any type.
type arg struct {
	bits     uint64
	size     int
	class    class
	kind     reflect.Kind // for messages
	typ      reflect.Type // of a composite
	lifetime *lifetime.Object
	err      error
}

func argOf(value *any) arg {
	switch v := (*value).(type) {
	case nil:
		return arg{class: buffer, size: 8}
	case memory.Span:
		r := memory.RegionOf(v)
		return arg{class: buffer, size: 8, bits: r.Address, lifetime: r.Lifetime, err: r.Err}
	}
	v, t := reflect.ValueOf(*value), reflect.TypeOf(*value)
	a := arg{size: int(t.Size()), class: sized, kind: v.Kind()}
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
		a.bits = uint64(boxed(value, 1)[0])
	case a.kind == reflect.Float32: // reflection would alter a signalling NaN
		a.bits, a.class = uint64(binary.NativeEndian.Uint32(boxed(value, 4))), float
	case a.kind == reflect.Float64:
		a.bits, a.class = math.Float64bits(v.Float()), float
	case a.kind == reflect.Slice || a.kind == reflect.Pointer:
		a.err = failure.Invalidf("a %v is Go memory, which the device cannot reach; copy it to a buffer and pass that", t)
	case a.size == 0: // such as a function's value with no fields, which only a Go kernel takes
		a.class, a.typ = composite, t
	default:
		a.class, a.typ, a.err = composite, t, memory.CheckPlain(t)
	}
	return a
}

// boxed returns the bytes of *value, whose type holds no pointers. An interface
// keeps such a value behind its second word. Copying it out through reflection
// would make every argument of every call escape to the heap.
func boxed(value *any, size int) []byte {
	return unsafe.Slice((*[2]*byte)(unsafe.Pointer(value))[1], size)
}
