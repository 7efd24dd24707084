package machine

import "github.com/gustgpu/gust/internal/format/ptx"

func lowerMov(d *decoder) {
	n, t := d.vectorLength(), d.takeType(valueTypes|only(ptx.Pred)|only(ptx.B128))
	if len(d.rest) != 2 {
		d.invalid("%s needs two operands", d)
		return
	}
	unpacked, packed := len(d.split(d.rest[0])), len(d.split(d.rest[1]))
	switch {
	case t == ptx.B128:
		d.emitWideMove()
	case n > 1:
		dsts, sources := d.elements(n, t, exactly, d.writable), d.elements(n, t, exactly, d.readable)
		for i, a := range sources {
			sources[i] = d.emitVector(d.temporary(), copyLanes, a) // the two may overlap
		}
		for i, dst := range dsts {
			d.emitVector(dst, copyLanes, sources[i])
		}
	case unpacked > 0:
		d.emitUnpack(t, unpacked)
	case packed > 0:
		d.emitPack(t, packed)
	default:
		dst := d.destination(t)
		if name, ok := d.peek().(ptx.Name); ok && name.Offset == 0 && !name.Negated {
			read := d.specialRegister(name, t)
			if read != nil {
				d.next()
				d.invariants.computed(d.emitRead(dst, read), specialUniformity[name.Text])
				return
			}
		}
		d.emitVector(dst, copyLanes, d.input(t))
	}
}

// emitWideMove emits mov.b128, either side of which may be a list of two words.
func (d *decoder) emitWideMove() {
	side := func(resolve resolver) []operand {
		if d.split(d.peek()) != nil {
			return d.elements(2, ptx.B64, exactly, resolve)
		}
		return d.halves(resolve)
	}
	dsts, sources := side(d.writable), side(d.readable)
	for i, dst := range dsts {
		d.emitVector(dst, copyLanes, sources[i])
	}
}

// partType returns the type of one of n equal parts of a value of type t.
func (d *decoder) partType(t ptx.Type, n int) ptx.Type {
	for _, part := range []ptx.Type{ptx.B8, ptx.B16, ptx.B32, ptx.B64} {
		if t.Class() == ptx.Bits && n <= 4 && n*part.Size() == t.Size() {
			return part
		}
	}
	d.invalid("%s cannot have %d parts", d, n)
	return ptx.B8
}

func (d *decoder) emitPack(t ptx.Type, n int) {
	part := d.partType(t, n)
	width := integerOf(part)
	// Whatever stands in for missing parts lands above the result's width.
	d.emitScalar(d.destination(t), func(a, b, c, e uint64) uint64 {
		return width.truncate(a) | width.truncate(b)<<width.bits | width.truncate(c)<<(2*width.bits) | e<<(3*width.bits)
	}, d.elements(n, part, exactly, d.readable)...)
}

func (d *decoder) emitUnpack(t ptx.Type, n int) {
	part := d.partType(t, n)
	dsts, whole := d.elements(n, part, exactly, d.writable), d.input(t)
	for i, dst := range dsts {
		d.emitVector(dst, loopsFor(ptx.U64).shiftRight, whole, d.immediate(uint64(8*i*part.Size())))
	}
}

func lowerCvta(d *decoder) {
	space, t := mustChoose(d, spaces, "a state space"), d.takeType(only(ptx.U64))
	window := windowOf(space)
	if d.flag(".to") {
		window = -window
	}
	dst, a := d.destination(t), d.input(t)
	if window == 0 {
		d.emitVector(dst, copyLanes, a)
	} else {
		d.emitVector(dst, addLanes, a, d.immediate(window))
	}
}

func lowerIsspacep(d *decoder) {
	space := mustChoose(d, spaces, "a state space")
	d.emitScalar(d.destination(ptx.Pred), func(address, _, _, _ uint64) uint64 {
		return bit(spaceOf(address) == space)
	}, d.input(ptx.U64))
}
