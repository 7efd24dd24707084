package machine

import (
	"math"

	"github.com/gustgpu/gust/internal/format/ptx"
)

const convertibleTypes = integerTypes | byteTypes | floatTypes | halfTypes

func lowerCvt(d *decoder) {
	if d.flag(".pack") {
		d.emitPackedIntegers()
		return
	}
	const packed = halfPairTypes | bytePairTypes | 1<<ptx.TF32
	to, from := d.takeType(convertibleTypes|packed), d.takeType(convertibleTypes|bytePairTypes|only(ptx.F16x2))
	dst, a := d.writable(d.next(), to, orWider), d.readable(d.next(), from, orWider)
	if packed.has(to) || packed.has(from) {
		d.emitPackedFloats(dst, a, to, from)
		return
	}
	ftz := (to == ptx.F32 || from == ptx.F32) && d.flag(".ftz")
	a = d.flushedIf(ftz && from == ptx.F32 && to != ptx.F16, from, a) // a GPU ignores it on the way to a half
	toFloat, fromFloat := to.Class() == ptx.Float, from.Class() == ptx.Float
	switch {
	case toFloat:
		if fromFloat {
			d.emitScalar(dst, d.floatToFloat(to, from), a)
		} else {
			d.emitScalar(dst, d.integerToFloat(to, from), a)
		}
		if ftz && to == ptx.F32 {
			d.emitFlush(dst, to, dst)
		}
		if d.flag(".sat") {
			d.emitScalar(dst, formats[to].saturate, dst)
		}
	case fromFloat:
		d.emitScalar(dst, d.floatToInteger(to, from), a)
	default:
		d.emitIntegerConversion(dst, a, to, from)
	}
}

func (d *decoder) emitIntegerConversion(dst, a operand, to, from ptx.Type) {
	if d.flag(".sat") {
		target, source := integerOf(to), integerOf(from)
		d.emitScalar(dst, func(a, _, _, _ uint64) uint64 { return target.clamp(a, source) }, a)
		return
	}
	if from.Size() < to.Size() {
		a = d.emitVector(dst, loopsFor(from).extend, a)
		if to.Size() == 8 {
			return
		}
	}
	// The register may be wider than the type, and is filled as the type says.
	d.emitVector(dst, loopsFor(to).extend, a)
}

func (d *decoder) integerToFloat(to, from ptx.Type) scalarOp {
	f, n, r := formats[to], integerOf(from), d.mustRound()
	if n.bits < 64 {
		return func(a, _, _, _ uint64) uint64 { return f.encode(float64(int64(n.extend(a))), r) }
	}
	// Each half is exact as a double, and their sum is rounded once.
	upper := integer{32, n.signed}
	return func(a, _, _, _ uint64) uint64 {
		return f.fma(float64(int64(upper.extend(a>>32))), 1<<32, float64(uint32(a)), r)
	}
}

func (d *decoder) floatToInteger(to, from ptx.Type) scalarOp {
	f, n := formats[from], integerOf(to)
	r := mustChoose(d, integerRoundings, "an integer rounding modifier")
	d.flag(".sat") // the result is clamped in any case
	var nan uint64
	if from == ptx.F64 || n.bits == 64 {
		nan = n.extend(1 << (n.bits - 1))
	}
	lowest, highest := float64(n.smallest()), float64(n.largest())
	return func(a, _, _, _ uint64) uint64 {
		x := r.toInteger(f.decode(a))
		switch {
		case math.IsNaN(x):
			return nan
		case x >= highest:
			return n.largest()
		case x < 0:
			return uint64(int64(max(x, lowest)))
		default:
			return uint64(x)
		}
	}
}

func (d *decoder) floatToFloat(to, from ptx.Type) scalarOp {
	target, source := formats[to], formats[from]
	if to == from {
		if r, ok := choose(d, integerRoundings); ok {
			return func(a, _, _, _ uint64) uint64 { return target.encode(r.toInteger(source.decode(a)), toNearest) }
		}
	}
	var r rounding
	if to.Size() < from.Size() || halfPairTypes.has(to) {
		r = d.mustRound()
	} else if to != from {
		r, _ = choose(d, floatRoundings)
	}
	toHalf := from == ptx.F32 && (halfTypes | halfPairTypes).has(to)
	relu, keepFinite := toHalf && d.flag(".relu"), toHalf && d.flag(".satfinite")
	return func(a, _, _, _ uint64) uint64 {
		x := source.decode(a)
		if relu {
			x = max(x, 0)
		}
		bits := target.encode(x, r)
		if keepFinite && bits&^target.signBit() == target.infinity() {
			bits--
		}
		return bits
	}
}
