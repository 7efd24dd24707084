package kernelcall

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"reflect"

	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/memory"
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
	_ [0]func()

	name string
	size int
	kind Kind
	// For a struct, the code may give its alignment, or a declaration its Go type.
	align  int
	fields reflect.Type
	passed int // how many of a struct's bytes reach the kernel, if not all

	access memory.Access // what the kernel does to a buffer that is passed for it

	// What check would say of the common arguments, worked out in advance.
	takes       uint8
	least, most int // the range of the ints that it takes; least > most if it takes none
}

const (
	takesFloat32 = 1 << iota
	takesBuffer
)

// NewParam describes a parameter. The name may be empty.
func NewParam(name string, size int, kind Kind) Param {
	p := Param{name: name, size: size, kind: kind, least: 1}
	if p.matches(float, 4) {
		p.takes |= takesFloat32
	}
	if p.matches(buffer, 8) {
		p.takes |= takesBuffer
	}
	if p.isInteger() {
		p.least, p.most = math.MinInt64>>(64-8*size), int(min(math.MaxUint64>>(64-8*size), uint64(math.MaxInt)))
		switch kind {
		case Signed:
			p.most = ^p.least
		case Unsigned:
			p.least = 0
		}
	}
	return p
}

// ParamOf describes the parameter that corresponds to a Go type.
func ParamOf(t reflect.Type) Param {
	kind := Struct
	switch zero := reflect.Zero(t); {
	case zero.CanInt():
		kind = Signed
	case zero.CanUint() || t.Kind() == reflect.Bool:
		kind = Unsigned
	case zero.CanFloat():
		kind = Float
	case t.Kind() == reflect.Pointer || t.Kind() == reflect.UnsafePointer:
		kind = Pointer
	}
	p := NewParam("", int(t.Size()), kind)
	if kind == Struct {
		p.fields = t
	}
	return p
}

// Aligned returns p with the alignment that its code gives it.
func (p Param) Aligned(align int) Param {
	p.align = align
	return p
}

// Truncated returns p for a runtime that gives the kernel only the first n bytes of a struct.
// It takes only structs and arrays in which the rest is padding.
func (p Param) Truncated(n int) Param {
	p.passed, p.takes, p.least, p.most = n, 0, 1, 0
	return p
}

// Passed returns how many bytes the runtime is given, which is the size unless p is [Param.Truncated].
func (p Param) Passed() int { return cmp.Or(p.passed, p.size) }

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

// accepts holds, for each class of argument that has a size, a bit for each kind
// of parameter that takes it.
var accepts = [...]uint8{
	sized:     ^uint8(1 << Float),
	float:     1<<Float | 1<<Unknown | 1<<Struct,
	composite: 1<<Struct | 1<<Unknown,
	buffer:    1<<Pointer | 1<<Integer | 1<<Unknown | 1<<Struct,
}

func (p *Param) matches(c class, size int) bool { return size == p.size && accepts[c]>>p.kind&1 != 0 }

func (p *Param) isInteger() bool {
	return p.kind <= Unsigned && p.size <= 8 && bits.OnesCount(uint(p.size)) == 1
}

func (p *Param) takesInt(v int) bool { return p.least <= v && v <= p.most }

// check fails unless a can be passed for p with nothing lost or reinterpreted.
func (p *Param) check(a *arg) error {
	switch v := int(a.bits); {
	case a.err == nil && a.class == composite && p.matches(a.class, a.size):
		return p.checkLayout(a.typ)
	case a.err == nil && p.passed != 0:
		return p.mismatch(a)
	case a.err != nil || p.matches(a.class, a.size):
		return a.err
	case a.class > anyUnsigned || !p.isInteger():
		return p.mismatch(a)
	case a.class == anyUnsigned && v < 0:
		if p.size < 8 || p.kind == Signed {
			return failure.Invalidf("%d does not fit in %v", a.bits, *p)
		}
	case !p.takesInt(v):
		return failure.Invalidf("%d does not fit in %v", v, *p)
	}
	return nil
}

func (p *Param) mismatch(a *arg) error {
	got := a.kind.String()
	switch {
	case a.class == composite:
		got = fmt.Sprintf("%s of %d bytes", got, a.size)
	case a.class == buffer && a.lifetime == nil:
		got = "nil"
	case a.class == buffer:
		got = a.lifetime.String()
	}
	if p.kind == Float && a.class != buffer && a.class != composite {
		return failure.Invalidf("got %s, but the kernel takes %v; convert it to float%d", got, *p, 8*p.size)
	}
	return failure.Invalidf("got %s, but the kernel takes %v", got, *p)
}
