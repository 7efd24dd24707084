package machine

import (
	"math"

	"github.com/gustgpu/gust/internal/format/ptx"
)

// A floatInstruction is the part that all floating-point arithmetic has in common.
// Flushing and saturation are steps of their own, before and after the operation, so the
// operation needs no variants for them.
type floatInstruction struct {
	*decoder
	format
	t     ptx.Type
	loops floatLoops // none for the narrow types
	ftz   bool
	dst   operand
	args  []operand
}

func (d *decoder) floatInstruction(allowed typeSet, inputs int) *floatInstruction {
	t := d.takeType(allowed)
	f := &floatInstruction{decoder: d, format: formats[t], t: t, loops: floatLoopsFor[t], ftz: d.flushes(t)}
	f.dst, f.args = d.destination(t), d.inputs(inputs, t)
	for i, a := range f.args {
		f.args[i] = d.flushedIf(f.ftz, t, a)
	}
	return f
}

// flushes consumes .ftz if it applies to t.
func (d *decoder) flushes(t ptx.Type) bool {
	return (only(ptx.F32) | f16Types).has(t) && d.flag(".ftz")
}

func (d *decoder) flushedIf(ftz bool, t ptx.Type, a operand) operand {
	if !ftz {
		return a
	}
	return d.emitFlush(d.temporary(), t, a)
}

func (d *decoder) emitFlush(dst operand, t ptx.Type, a operand) operand {
	if t == ptx.F32 {
		return d.emitVector(dst, flush32Lanes, a)
	}
	f := formats[t]
	return d.emitScalar(dst, scalarOp(func(a, _, _, _ uint64) uint64 { return f.flush(a) }).each(t), a)
}

// emitEach emits an operation on bits, for each value that the operands hold.
func (f *floatInstruction) emitEach(op scalarOp, args ...operand) {
	f.emitScalar(f.dst, op.each(f.t), args...)
}

// compute emits the operation as a function of its inputs' values.
func (f *floatInstruction) compute(op func(a, b, c float64) uint64) {
	format := f.format
	f.emitEach(func(a, b, c, _ uint64) uint64 {
		return op(format.decode(a), format.decode(b), format.decode(c))
	}, f.args...)
	if f.ftz {
		f.emitFlush(f.dst, f.t, f.dst)
	}
}

// round emits an operation that rounds by r. It uses the faster loop nearest, if that applies.
func (f *floatInstruction) round(r rounding, nearest vectorOp, op func(to format, a, b, c float64) uint64) {
	if r != toNearest && narrowFloats.has(f.t) {
		f.invalid("%s can only round to nearest", f.decoder)
	}
	own, result := f.format, f.dst
	if f.ftz {
		result = f.temporary()
	}
	if r == toNearest && nearest != nil {
		f.emitVector(result, nearest, f.args...)
	} else {
		f.emitScalar(result, scalarOp(func(a, b, c, _ uint64) uint64 {
			return op(own, own.decode(a), own.decode(b), own.decode(c))
		}).each(f.t), f.args...)
	}
	if !f.ftz {
		return
	}
	// A GPU rounds as if the exponent had no bound, and then flushes. So it may also flush a
	// result that, rounded as a subnormal, would have become the smallest normal number.
	wider, smallest := format{own.exponent + 1, own.fraction}, uint64(1)<<own.fraction
	f.emitEach(func(x, a, b, c uint64) uint64 {
		if x&(own.signBit()-1) == smallest && math.Abs(wider.decode(op(wider, own.decode(a), own.decode(b), own.decode(c)))) < own.decode(smallest) {
			return x & own.signBit()
		}
		return own.flush(x)
	}, append([]operand{result}, f.args...)...)
}

// saturate consumes and implements .sat.
func (f *floatInstruction) saturate() {
	if (only(ptx.F32) | f16Types).has(f.t) && f.flag(".sat") {
		f.emitEach(f.format.saturate, f.dst)
	}
}

// saturate clamps x to [+0, 1], and takes NaN to +0.
func (f format) saturate(x, _, _, _ uint64) uint64 {
	v := f.decode(x)
	if v > 0 {
		return f.encode(min(v, 1), toNearest)
	}
	return 0
}

func (d *decoder) mustRound() rounding { return mustChoose(d, floatRoundings, "a rounding modifier") }

// lowerFloatAdd lowers add and sub.
func lowerFloatAdd(d *decoder) {
	r, _ := choose(d, floatRoundings)
	f := d.floatInstruction(anyFloat, 2)
	loop, sign := f.loops.add, 1.0
	if d.in.Opcode == "sub" {
		loop, sign = f.loops.subtract, -1
	}
	f.round(r, loop, func(to format, a, b, _ float64) uint64 { return to.fma(b, sign, a, r) })
	f.saturate()
}

func lowerFloatMultiply(d *decoder) {
	r, _ := choose(d, floatRoundings)
	f := d.floatInstruction(anyFloat, 2)
	f.round(r, f.loops.multiply, func(to format, a, b, _ float64) uint64 { return to.multiply(a, b, r) })
	f.saturate()
}

// lowerFMA lowers fma, and mad, which is the same on floats.
func lowerFMA(d *decoder) {
	r := d.mustRound()
	f := d.floatInstruction(anyFloat, 3)
	f.round(r, f.loops.fma, func(to format, a, b, c float64) uint64 { return to.fma(a, b, c, r) })
	if narrowFloats.has(f.t) && d.flag(".relu") {
		format := f.format
		f.emitEach(func(a, _, _, _ uint64) uint64 { return format.encode(max(format.decode(a), 0), toNearest) }, f.dst)
	}
	f.saturate()
}

func lowerFloatDivide(d *decoder) {
	f := d.floatInstruction(floatTypes, 2)
	r := toNearest
	switch {
	case f.t == ptx.F32 && d.flag(".approx"):
		f.compute(func(a, b, _ float64) uint64 {
			if math.Abs(b) > 0x1p126 {
				b *= math.Inf(1) // it multiplies by a reciprocal, which underflows
			}
			return binary32.encode(a/b, toNearest)
		})
		return
	case f.t == ptx.F32 && d.flag(".full"):
	default:
		r = d.mustRound()
	}
	f.round(r, f.loops.divide, func(to format, a, b, _ float64) uint64 { return to.divide(a, b, r) })
}

// approximateOrRound consumes .approx, which is as good as .rn here, or a rounding modifier.
func (f *floatInstruction) approximateOrRound() rounding {
	if f.t == ptx.F32 && f.flag(".approx") {
		return toNearest
	}
	return f.mustRound()
}

// estimate emits a .approx.ftz.f64 instruction. Those read and write only the
// upper 32 bits of a double.
func (f *floatInstruction) estimate(op func(float64) float64) {
	const lower, nan = 1<<32 - 1, 0x7FFFFFFF << 32
	f.emitScalar(f.dst, func(a, _, _, _ uint64) uint64 {
		x := op(floatOf[float64](binary64.flush(a &^ lower)))
		if math.IsNaN(x) {
			return nan
		}
		return binary64.flush(bitsOf(x) &^ lower)
	}, f.args...)
}

func lowerReciprocal(d *decoder) {
	f := d.floatInstruction(floatTypes, 1)
	if f.t == ptx.F64 && d.flag(".approx") {
		d.require(".ftz")
		f.estimate(func(x float64) float64 { return 1 / x })
		return
	}
	r := f.approximateOrRound()
	f.round(r, nil, func(to format, a, _, _ float64) uint64 { return to.divide(1, a, r) })
}

func lowerSqrt(d *decoder) {
	f := d.floatInstruction(floatTypes, 1)
	format, r := f.format, f.approximateOrRound()
	f.compute(func(a, _, _ float64) uint64 { return format.sqrt(a, r) })
}

func lowerRsqrt(d *decoder) {
	d.require(".approx")
	f := d.floatInstruction(floatTypes, 1)
	rsqrt := func(x float64) float64 { return 1 / math.Sqrt(x) }
	if f.t == ptx.F64 && d.flag(".ftz") {
		f.estimate(rsqrt)
	} else {
		f.approximate(rsqrt)
	}
}

var approximations = map[string]func(float64) float64{
	"sin": math.Sin, "cos": math.Cos, "lg2": math.Log2, "ex2": math.Exp2, "tanh": math.Tanh,
}

func lowerApproximation(d *decoder) {
	d.require(".approx")
	allowed := only(ptx.F32)
	if d.in.Opcode == "ex2" || d.in.Opcode == "tanh" {
		allowed |= narrowFloats
	}
	f := d.floatInstruction(allowed, 1)
	if f.format == bfloat16 {
		f.ftz = d.flag(".ftz") // a subnormal power gives 1 either way
	}
	f.approximate(approximations[d.in.Opcode])
}

func (f *floatInstruction) approximate(op func(float64) float64) {
	format := f.format
	f.compute(func(a, _, _ float64) uint64 { return format.encode(op(a), toNearest) })
}

// lowerFloatSign lowers abs and neg.
func lowerFloatSign(d *decoder) {
	f := d.floatInstruction(anyFloat, 1)
	signs := f.signBit()
	if halfPairTypes.has(f.t) {
		signs |= signs << 16
	}
	if d.in.Opcode == "neg" {
		d.emitVector(f.dst, xorLanes, f.args[0], d.immediate(signs))
	} else {
		d.emitVector(f.dst, andLanes, f.args[0], d.immediate(^signs))
	}
}

func lowerCopysign(d *decoder) {
	t := d.takeType(floatTypes)
	sign := formats[t].signBit()
	d.emitScalar(d.destination(t), func(from, to, _, _ uint64) uint64 { return from&sign | to&^sign }, d.inputs(2, t)...)
}

// lowerFloatExtreme lowers min and max.
func lowerFloatExtreme(d *decoder) {
	f := d.floatInstruction(anyFloat, 2)
	if len(d.rest) == 1 {
		d.lacks("%s of three values", d)
	}
	format, largest := f.format, d.in.Opcode == "max"
	keepNaN := f.t != ptx.F64 && d.flag(".NaN")
	magnitudes := f.t != ptx.F64 && d.flag(".xorsign")
	if magnitudes {
		d.require(".abs")
	}
	f.compute(func(a, b, _ float64) uint64 {
		var sign uint64
		if magnitudes {
			sign = format.signBit() * bit(math.Signbit(a) != math.Signbit(b))
			a, b = math.Abs(a), math.Abs(b)
		}
		x := extreme(a, b, largest)
		if keepNaN && (math.IsNaN(a) || math.IsNaN(b)) {
			x = math.NaN()
		}
		return format.encode(x, toNearest) | sign*bit(!math.IsNaN(x))
	})
}

// extreme returns the larger or the smaller of two values, and a number rather than a NaN.
func extreme(a, b float64, largest bool) float64 {
	switch {
	case math.IsNaN(a):
		return b
	case math.IsNaN(b):
		return a
	case largest:
		return max(a, b)
	}
	return min(a, b)
}
