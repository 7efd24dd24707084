package ptx

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// A Relocation is a part of an initial value that holds an address, or one
// byte of an address.
type Relocation struct {
	// Offset and Size give the bytes of the variable to fill.
	Offset, Size int
	// Symbol names a variable or a function.
	Symbol string
	Addend int64
	// Generic asks for the generic address, not the address in the symbol's own space.
	Generic bool
	// Shift is the number of the address's low bits to drop.
	Shift int
}

// initializer reads v's initial value, which completes an open array's size.
func (p *parser) initializer(v *Variable) {
	if v.Space != Global && v.Space != Const || v.Type.Size() > 8 {
		p.fail(ErrSyntax, "a %v %v variable cannot have an initializer", v.Space, v.Type)
	}
	dims := slices.Clone(v.Dims)
	if v.Vector > 1 {
		dims = append(dims, v.Vector)
	}
	if slices.Contains(dims[min(1, len(dims)):], 0) {
		p.fail(ErrSyntax, "%s has an empty dimension", v.Name)
	}
	n := p.elements(v, dims, 0)
	if len(v.Dims) > 0 && v.Dims[0] == 0 {
		v.Dims[0] = n
		v.Size = p.sizeOf(v, v.Dims)
	}
}

// elements reads the value of the part of v at offset that has the given
// extents, and returns the number of items in its braces.
func (p *parser) elements(v *Variable, dims []int, offset int) (n int) {
	if len(dims) == 0 {
		p.scalar(v, offset)
		return 0
	}
	p.enter()
	defer p.leave()
	stride := p.sizeOf(&Variable{Name: v.Name, Type: v.Type, Vector: 1}, dims[1:])
	p.expect("{")
	p.list("}", func() {
		if n == dims[0] && n > 0 {
			p.fail(ErrSyntax, "too many initializers for %s", v.Name)
		}
		p.elements(v, dims[1:], offset+n*stride)
		n++
	})
	return n
}

func (p *parser) scalar(v *Variable, offset int) {
	size := v.Type.Size()
	growth := offset + size - len(v.Init)
	p.initialized += growth
	if p.initialized > MaxInitializedSize {
		p.fail(ErrLimit, "initializers span more than %d bytes", MaxInitializedSize)
	}
	if p.err != nil {
		return
	}
	v.Init = append(v.Init, make([]byte, growth)...)

	shift, masked := 0, p.tok.kind == tokenNumber && p.peek().text == "("
	if masked {
		mask, _ := parseInteger(p.advance().text)
		shift = bits.TrailingZeros64(mask) &^ 7
		if mask>>shift != 0xFF {
			p.fail(ErrSyntax, "mask %#x does not select one byte", mask)
		}
		size = 1
		p.expect("(")
		defer p.expect(")")
	}
	if p.atName() {
		r := p.relocation()
		r.Offset, r.Size, r.Shift = offset, size, shift
		v.Relocations = append(v.Relocations, r)
		return
	}
	c := p.expression()
	c.Bits >>= shift
	value, ok := c.As(v.Type)
	if !ok {
		p.fail(ErrSyntax, "an initializer of %s is not of type %v", v.Name, v.Type)
	}
	var encoded [8]byte
	binary.LittleEndian.PutUint64(encoded[:], value)
	copy(v.Init[offset:], encoded[:size])
}

func (p *parser) relocation() Relocation {
	r := Relocation{Symbol: p.name()}
	if r.Symbol == "generic" && p.accept("(") {
		r.Generic, r.Symbol = true, p.name()
		p.expect(")")
	}
	r.Addend = p.offset()
	return r
}
