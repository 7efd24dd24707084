package machine

import (
	"math"

	"github.com/gustgpu/gust/internal/ptx"
)

// A floatInstruction is the part that all floating-point arithmetic has in
// common. Flushing and saturation are steps of their own, before and after the
// operation, which so needs no variants for them.
type floatInstruction struct {
	*decoder
	format
	t     ptx.Type
	loops *floatLoops
	ftz   bool
	dst   operand
	args  []operand
}

func (d *decoder) floatInstruction(allowed typeSet, inputs int) *floatInstruction {
	t := d.takeType(allowed)
	f := &floatInstruction{decoder: d, format: formats[t], t: t, loops: floatLoopsFor[t], ftz: d.flushes(t)}
	f.dst, f.args = d.destination(t), d.inputs(inputs, t)
	for i, a := range f.args {
		f.args[i] = d.flushedIf(f.ftz, a)
	}
	return f
}

// flushes consumes .ftz if it applies to t.
func (d *decoder) flushes(t ptx.Type) bool { return t == ptx.F32 && d.flag(".ftz") }

func (d *decoder) flushedIf(ftz bool, a operand) operand {
	if !ftz {
		return a
	}
	return d.emitVector(d.temporary(), flush32Lanes, a)
}

// compute emits the operation as a function of its inputs' values.
func (f *floatInstruction) compute(op func(a, b, c float64) uint64) {
	format := f.format
	f.emitScalar(f.dst, func(a, b, c, _ uint64) uint64 {
		return op(format.decode(a), format.decode(b), format.decode(c))
	}, f.args...)
	f.flushResult()
}

// round emits an operation that has a loop for rounding to nearest.
func (f *floatInstruction) round(r rounding, nearest vectorOp, directed func(a, b, c float64) uint64) {
	if r != toNearest {
		f.compute(directed)
		return
	}
	f.emitVector(f.dst, nearest, f.args...)
	f.flushResult()
}

func (f *floatInstruction) flushResult() {
	if f.ftz {
		f.emitVector(f.dst, flush32Lanes, f.dst)
	}
}

// saturate consumes and implements .sat.
func (f *floatInstruction) saturate() {
	if f.t == ptx.F32 && f.flag(".sat") {
		f.emitScalar(f.dst, binary32.saturate, f.dst)
	}
}

// saturate clamps x to [+0, 1], and takes NaN to +0.
func (f format) saturate(x, _, _, _ uint64) uint64 {
	if v := f.decode(x); v > 0 {
		return f.encode(min(v, 1), toNearest)
	}
	return 0
}

func (d *decoder) mustRound() rounding { return mustChoose(d, floatRoundings, "a rounding modifier") }

// lowerFloatAdd lowers add and sub.
func lowerFloatAdd(d *decoder) {
	r, _ := choose(d, floatRoundings)
	f := d.floatInstruction(floatTypes, 2)
	format, loop, sign := f.format, f.loops.add, 1.0
	if d.in.Opcode == "sub" {
		loop, sign = f.loops.subtract, -1
	}
	f.round(r, loop, func(a, b, _ float64) uint64 { return format.fma(b, sign, a, r) })
	f.saturate()
}

func lowerFloatMultiply(d *decoder) {
	r, _ := choose(d, floatRoundings)
	f := d.floatInstruction(floatTypes, 2)
	format := f.format
	f.round(r, f.loops.multiply, func(a, b, _ float64) uint64 { return format.multiply(a, b, r) })
	f.saturate()
}

// lowerFMA lowers fma, and mad, which is the same on floats.
func lowerFMA(d *decoder) {
	r := d.mustRound()
	f := d.floatInstruction(floatTypes, 3)
	format := f.format
	f.round(r, f.loops.fma, func(a, b, c float64) uint64 { return format.fma(a, b, c, r) })
	f.saturate()
}

func lowerFloatDivide(d *decoder) {
	f := d.floatInstruction(floatTypes, 2)
	format, r := f.format, toNearest
	switch {
	case f.t == ptx.F32 && d.flag(".approx"):
		f.compute(func(a, b, _ float64) uint64 {
			if math.Abs(b) > 0x1p126 {
				b *= math.Inf(1) // it multiplies by a reciprocal, which underflows
			}
			return format.encode(a/b, toNearest)
		})
		return
	case f.t == ptx.F32 && d.flag(".full"):
	default:
		r = d.mustRound()
	}
	f.round(r, f.loops.divide, func(a, b, _ float64) uint64 { return format.divide(a, b, r) })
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
	format, r := f.format, f.approximateOrRound()
	f.compute(func(a, _, _ float64) uint64 { return format.divide(1, a, r) })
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
	d.floatInstruction(only(ptx.F32), 1).approximate(approximations[d.in.Opcode])
}

func (f *floatInstruction) approximate(op func(float64) float64) {
	format := f.format
	f.compute(func(a, _, _ float64) uint64 { return format.encode(op(a), toNearest) })
}

// lowerFloatSign lowers abs and neg.
func lowerFloatSign(d *decoder) {
	f := d.floatInstruction(floatTypes, 1)
	if d.in.Opcode == "neg" {
		d.emitVector(f.dst, xorLanes, f.args[0], d.immediate(f.signBit()))
	} else {
		d.emitVector(f.dst, andLanes, f.args[0], d.immediate(^f.signBit()))
	}
}

func lowerCopysign(d *decoder) {
	t := d.takeType(floatTypes)
	sign := formats[t].signBit()
	d.emitScalar(d.destination(t), func(from, to, _, _ uint64) uint64 { return from&sign | to&^sign }, d.inputs(2, t)...)
}

// lowerFloatExtreme lowers min and max.
func lowerFloatExtreme(d *decoder) {
	f := d.floatInstruction(floatTypes, 2)
	if len(d.rest) == 1 {
		d.lacks("%s of three values", d)
	}
	format, largest, keepNaN := f.format, d.in.Opcode == "max", f.t == ptx.F32 && d.flag(".NaN")
	f.compute(func(a, b, _ float64) uint64 {
		switch {
		case math.IsNaN(a) && !keepNaN:
			a = b
		case math.IsNaN(b) && !keepNaN:
		case largest:
			a = max(a, b)
		default:
			a = min(a, b)
		}
		return format.encode(a, toNearest)
	})
}
