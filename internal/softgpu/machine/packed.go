package machine

import (
	"math"

	"github.com/gustgpu/gust/internal/format/ptx"
)

// emitPackedFloats emits a cvt to or from a pair of floats, or to .tf32.
func (d *decoder) emitPackedFloats(dst, a operand, to, from ptx.Type) {
	switch {
	case to == ptx.TF32 && from == ptx.F32:
		d.emitScalar(dst, d.toTensor32(), a)
	case halfPairTypes.has(to) && from == ptx.F32:
		convert := d.floatToFloat(to, from)
		d.emitScalar(dst, func(a, b, _, _ uint64) uint64 { return convert(a, 0, 0, 0)<<16 | convert(b, 0, 0, 0) }, a, d.input(from))
	case bytePairTypes.has(to) && (from == ptx.F32 || from == ptx.F16x2):
		d.require(".satfinite")
		target, source, floor := minifloats[to], formats[from], d.floor()
		high, low := a, a
		if from == ptx.F32 {
			low = d.input(from)
		} else {
			high = d.emitVector(d.temporary(), loopsFor(ptx.U32).shiftRight, a, d.immediate(16))
		}
		d.emitScalar(dst, func(high, low, _, _ uint64) uint64 {
			return target.encode(max(source.decode(high), floor))<<8 | target.encode(max(source.decode(low), floor))
		}, high, low)
	case to == ptx.F16x2 && bytePairTypes.has(from):
		source, floor := minifloats[from], d.floor()
		convert := func(x uint64) uint64 { return binary16.encode(max(source.decode(x), floor), toNearest) }
		d.emitScalar(dst, func(a, _, _, _ uint64) uint64 { return convert(a>>8)<<16 | convert(a) }, a)
	default:
		d.lacks("%s", d)
		d.modifiers = nil
	}
}

// floor consumes the modifiers of a conversion of 8-bit floats, and returns the
// least value that it gives.
func (d *decoder) floor() float64 {
	d.require(".rn")
	if d.flag(".relu") {
		return 0
	}
	return math.Inf(-1)
}

// A minifloat is an 8-bit format. Each is binary16 with fewer bits: .e5m2 as it
// is, and .e4m3, which has no infinity, scaled into the lower half of its range.
type minifloat struct {
	format         format
	scale, largest float64
}

var minifloats = map[ptx.Type]minifloat{
	ptx.E4M3x2: {format{5, 3}, 256, 448},
	ptx.E5M2x2: {format{5, 2}, 1, 57344},
}

const minifloatNaN = 0x7F

func (m minifloat) encode(x float64) uint64 {
	if math.IsNaN(x) {
		return minifloatNaN
	}
	return bit(math.Signbit(x))<<7 | m.format.encode(min(math.Abs(x), m.largest)/m.scale, toNearest)
}

func (m minifloat) decode(x uint64) float64 {
	if x&minifloatNaN == minifloatNaN {
		return math.NaN()
	}
	return m.format.decode(x&minifloatNaN|x>>7&1*m.format.signBit()) * m.scale
}

func (d *decoder) toTensor32() scalarOp {
	const dropped = 13 // bits of a single's fraction
	var r rounding
	tiesAway := d.flag(".rna")
	if !tiesAway {
		r = d.mustRound()
	}
	relu, keepFinite := d.flag(".relu"), d.flag(".satfinite")
	return func(a, _, _, _ uint64) uint64 {
		x := binary32.decode(a)
		if relu {
			x = max(x, 0)
		}
		bits := tensor32.encode(x, r)
		if tiesAway {
			bits = (uint64(uint32(a)) + bit(finite(x))<<(dropped-1)) >> dropped
		}
		if keepFinite && bits&tensor32.infinity() == tensor32.infinity() {
			bits--
		}
		return bits << dropped
	}
}

var packedIntegers = map[string]integer{
	".u16": {16, false}, ".s16": {16, true}, ".u8": {8, false}, ".s8": {8, true},
	".u4": {4, false}, ".s4": {4, true}, ".u2": {2, false}, ".s2": {2, true},
}

// emitPackedIntegers emits cvt.pack.
func (d *decoder) emitPackedIntegers() {
	d.require(".sat")
	n, t := mustChoose(d, packedIntegers, "a type to pack"), d.takeType(only(ptx.S32))
	dst, inputs := d.destination(ptx.U32), d.inputs(2, t)
	if n.bits < 16 {
		inputs = append(inputs, d.input(d.takeType(only(ptx.B32))))
	}
	d.emitScalar(dst, func(a, b, rest, _ uint64) uint64 {
		return rest<<(2*n.bits) | n.truncate(n.clamp(a, integerOf(t)))<<n.bits | n.truncate(n.clamp(b, integerOf(t)))
	}, inputs...)
}
