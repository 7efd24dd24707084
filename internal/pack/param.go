package pack

import (
	"fmt"
	"math/bits"
	"reflect"

	"github.com/gustgpu/gust/internal/failure"
)

// Kind is what is known about a parameter beyond its size.
type Kind uint8

// The kinds of parameter.
const (
	Unknown  Kind = iota // a cubin, or an untyped word of PTX
	Integer              // of either sign, or a pointer: PTX does not tell these apart
	Signed               // from here on, kinds are exact
	Unsigned             //
	Float
	Pointer
	Struct
)

// Param is a parameter of a kernel.
type Param struct {
	name string
	size int
	kind Kind
}

// NewParam describes a parameter. The name may be empty.
func NewParam(name string, size int, kind Kind) Param { return Param{name, size, kind} }

// ParamOf describes the parameter that corresponds to a Go type.
func ParamOf(t reflect.Type) Param {
	p := Param{size: int(t.Size()), kind: Struct}
	switch zero := reflect.Zero(t); {
	case zero.CanInt():
		p.kind = Signed
	case zero.CanUint() || t.Kind() == reflect.Bool:
		p.kind = Unsigned
	case zero.CanFloat():
		p.kind = Float
	case t.Kind() == reflect.Pointer || t.Kind() == reflect.UnsafePointer:
		p.kind = Pointer
	}
	return p
}

// Size returns the size in bytes.
func (p Param) Size() int { return p.size }

func (p Param) String() string {
	switch p.kind {
	case Integer:
		if p.size == 8 {
			return "a pointer or a 64-bit integer"
		}
		return fmt.Sprintf("an integer of %d bits", 8*p.size)
	case Signed:
		return fmt.Sprintf("an int%d", 8*p.size)
	case Unsigned:
		return fmt.Sprintf("a uint%d", 8*p.size)
	case Float:
		return fmt.Sprintf("a float%d", 8*p.size)
	case Pointer:
		return "a pointer"
	case Struct:
		return fmt.Sprintf("a struct of %d bytes", p.size)
	}
	return fmt.Sprintf("%d bytes", p.size)
}

// check fails unless a can be passed for p with nothing lost or reinterpreted.
func (p *Param) check(a *arg) error {
	if a.class == anySigned || a.class == anyUnsigned {
		return p.checkRange(a)
	}
	ok := int(a.size) == p.size
	switch a.class {
	case sized:
		ok = ok && p.kind != Float
	case float:
		ok = ok && (p.kind == Float || p.kind == Unknown || p.kind == Struct)
	case buffer:
		ok = ok && (p.kind == Pointer || p.kind == Integer || p.kind == Unknown || p.kind == Struct)
	case composite:
		ok = ok && (p.kind == Struct || p.kind == Unknown)
	}
	if !ok {
		return p.mismatch(a)
	}
	return nil
}

func (p *Param) checkRange(a *arg) error {
	if p.kind == Float || p.kind == Pointer || p.kind == Struct || p.size > 8 || bits.OnesCount(uint(p.size)) != 1 {
		return p.mismatch(a)
	}
	width := 8 * p.size
	if negative := a.class == anySigned && int64(a.bits) < 0; negative {
		if p.kind == Unsigned || bits.Len64(^a.bits) >= width {
			return failure.Invalidf("%d does not fit in %v", int64(a.bits), *p)
		}
		return nil
	}
	if p.kind == Signed {
		width--
	}
	if bits.Len64(a.bits) > width {
		return failure.Invalidf("%d does not fit in %v", a.bits, *p)
	}
	return nil
}

func (p *Param) mismatch(a *arg) error {
	got := a.kind.String()
	switch {
	case a.class == composite:
		got = fmt.Sprintf("%s of %d bytes", got, a.size)
	case a.class == buffer && a.life == nil:
		got = "nil"
	case a.class == buffer:
		got = a.life.String()
	}
	if p.kind == Float && a.class != buffer && a.class != composite {
		return failure.Invalidf("got %s, but the kernel takes %v; convert it to float%d", got, *p, 8*p.size)
	}
	return failure.Invalidf("got %s, but the kernel takes %v", got, *p)
}
