package machine

import (
	"math"
	"math/bits"
	"strings"

	"github.com/gustgpu/gust/internal/format/ptx"
)

// An integer is the width and signedness of an integer or bit type.
type integer struct {
	bits   uint
	signed bool
}

func integerOf(t ptx.Type) integer { return integer{uint(8 * t.Size()), t.Class() == ptx.Signed} }

// truncate returns the low bits of x.
func (t integer) truncate(x uint64) uint64 { return x << (64 - t.bits) >> (64 - t.bits) }

// extend returns the value in the low bits of x as 64 bits.
func (t integer) extend(x uint64) uint64 {
	if t.signed {
		return uint64(int64(x) << (64 - t.bits) >> (64 - t.bits))
	}
	return t.truncate(x)
}

func (t integer) negative(x uint64) bool { return t.signed && x>>(t.bits-1)&1 != 0 }

func (t integer) less(a, b uint64) bool {
	if t.signed {
		return int64(t.extend(a)) < int64(t.extend(b))
	}
	return t.extend(a) < t.extend(b)
}

func (t integer) minimum(a, b, _, _ uint64) uint64 {
	if t.less(a, b) {
		return a
	}
	return b
}

func (t integer) maximum(a, b, _, _ uint64) uint64 { return a ^ b ^ t.minimum(a, b, 0, 0) }

func (t integer) largest() uint64 { return math.MaxUint64 >> (64 - t.bits + uint(bit(t.signed))) }

func (t integer) smallest() int64 { return int64(^t.largest() * bit(t.signed)) }

// clamp returns the value of type t that is nearest to x, which is of type from.
func (t integer) clamp(x uint64, from integer) uint64 {
	if from.negative(x) {
		return uint64(max(int64(from.extend(x)), t.smallest()))
	}
	return min(from.extend(x), t.largest())
}

// high returns the upper half of the product of a and b.
func (t integer) high(a, b, _, _ uint64) uint64 {
	x, y := t.extend(a), t.extend(b)
	if t.bits < 64 {
		return x * y >> t.bits
	}
	hi, _ := bits.Mul64(x, y)
	return hi - y*bit(t.negative(x)) - x*bit(t.negative(y))
}

// addSaturated and subtractSaturated are the .sat.s32 operations.
func addSaturated(a, b, _, _ uint64) uint64 {
	return integerOf(ptx.S32).clamp(uint64(int32(a))+uint64(int32(b)), integerOf(ptx.S64))
}

func subtractSaturated(a, b, _, _ uint64) uint64 {
	return integerOf(ptx.S32).clamp(uint64(int32(a))-uint64(int32(b)), integerOf(ptx.S64))
}

// A carryMode says whether an instruction reads and writes the carry flag.
type carryMode struct{ in, out bool }

func (d *decoder) carryMode() (mode carryMode, allowed typeSet) {
	mode = carryMode{in: strings.HasSuffix(d.in.Opcode, "c"), out: d.in.Opcode != "mul" && d.flag(".cc")}
	if mode == (carryMode{}) {
		return mode, integerTypes
	}
	return mode, wordIntegers
}

// emitCarrying emits dst = a + b + carry. If the mode reads no carry flag, the carry is first.
func (d *decoder) emitCarrying(dst operand, t ptx.Type, mode carryMode, a, b operand, first uint64) {
	if d.carry == sink {
		d.carry = d.newRegisters(1)
	}
	carry, width := d.immediate(first), integerOf(t)
	if mode.in {
		carry = d.carry
	}
	result := d.emitScalar(d.temporary(), func(a, b, carry, _ uint64) uint64 { return a + b + carry&1 }, a, b, carry)
	if mode.out {
		d.emitScalar(d.carry, func(a, b, carry, _ uint64) uint64 {
			x, out := bits.Add64(width.truncate(a), width.truncate(b), carry&1)
			return out | x>>width.bits
		}, a, b, carry)
	}
	d.emitVector(dst, copyLanes, result)
}

// lowerAdd lowers add, addc, sub and subc.
func lowerAdd(d *decoder) {
	plain, saturated := vectorOp(addLanes), scalarOp(addSaturated)
	subtracts := strings.HasPrefix(d.in.Opcode, "sub")
	if subtracts {
		plain, saturated = subtractLanes, subtractSaturated
	}
	mode, allowed := d.carryMode()
	if d.in.Opcode == "add" && !mode.out {
		allowed |= shortPairTypes
	}
	t := d.takeType(allowed)
	dst, a, b := d.destination(t), d.input(t), d.input(t)
	switch {
	case shortPairTypes.has(t):
		d.emitScalar(dst, scalarOp(func(a, b, _, _ uint64) uint64 { return a + b }).each(t), a, b)
	case mode != carryMode{} && subtracts:
		// A GPU adds the complement, so its flag is set when there is no borrow.
		// NVIDIA's 128-bit division reads that with addc.
		d.emitCarrying(dst, t, mode, a, d.emitNot(d.temporary(), b), 1)
	case mode != carryMode{}:
		d.emitCarrying(dst, t, mode, a, b, 0)
	case t == ptx.S32 && d.flag(".sat"):
		d.emitScalar(dst, saturated, a, b)
	default:
		d.emitVector(dst, plain, a, b)
	}
}

var widened = map[ptx.Type]ptx.Type{ptx.U16: ptx.U32, ptx.U32: ptx.U64, ptx.S16: ptx.S32, ptx.S32: ptx.S64}

// addend consumes what a mad adds to its product. It is zero for a mul.
func (d *decoder) addend(t ptx.Type) operand {
	if strings.HasPrefix(d.in.Opcode, "mul") {
		return d.immediate(0)
	}
	return d.input(t)
}

// lowerMultiply lowers mul, mad and madc.
func lowerMultiply(d *decoder) {
	mode, allowed := d.carryMode()
	t, half := d.takeType(allowed), d.require(".lo", ".hi", ".wide")
	result := t
	if half == ".wide" {
		result = widened[t]
		if result == 0 || mode != (carryMode{}) {
			d.invalid("%s cannot be .wide", d)
			return
		}
	}
	dst, a, b, c := d.destination(result), d.input(t), d.input(t), d.addend(result)
	switch {
	case half == ".hi":
		high := d.emitScalar(d.temporary(), integerOf(t).high, a, b)
		if mode != (carryMode{}) {
			d.emitCarrying(dst, t, mode, high, c, 0)
		} else {
			d.emitHighSum(dst, t, high, c)
		}
	case mode != carryMode{}:
		low := d.emitVector(d.temporary(), loopsFor(t).multiply, a, b)
		d.emitCarrying(dst, t, mode, low, c, 0)
	case d.in.Opcode == "mul":
		d.emitVector(dst, loopsFor(t).multiply, a, b)
	default:
		d.emitVector(dst, loopsFor(t).multiplyAdd, a, b, c)
	}
}

// emitHighSum adds c to the high part of a product, which is where .sat is allowed.
func (d *decoder) emitHighSum(dst operand, t ptx.Type, high, c operand) {
	if t == ptx.S32 && d.flag(".sat") {
		d.emitScalar(dst, addSaturated, high, c)
	} else {
		d.emitVector(dst, addLanes, high, c)
	}
}

// lowerMultiply24 lowers mul24 and mad24.
func lowerMultiply24(d *decoder) {
	t, high := d.takeType(int32Types), d.require(".lo", ".hi") == ".hi"
	dst, a, b, c := d.destination(t), d.input(t), d.input(t), d.addend(t)
	factor, shift := integer{24, t == ptx.S32}, 16*bit(high)
	product := d.emitScalar(d.temporary(), func(a, b, _, _ uint64) uint64 {
		return factor.extend(a) * factor.extend(b) >> shift
	}, a, b)
	if high {
		d.emitHighSum(dst, t, product, c)
	} else {
		d.emitVector(dst, addLanes, product, c)
	}
}

// lowerDivide lowers div and rem.
func lowerDivide(d *decoder) {
	t := d.takeType(integerTypes)
	n, remainder := integerOf(t), d.in.Opcode == "rem"
	d.emitScalar(d.destination(t), func(a, b, _, _ uint64) uint64 {
		x, y := n.extend(a), n.extend(b)
		var quotient uint64
		switch {
		case y == 0:
			return math.MaxUint64 // PTX leaves the value open, but it is no fault
		case n.signed:
			quotient = uint64(int64(x) / int64(y))
		default:
			quotient = x / y
		}
		if remainder {
			return x - quotient*y
		}
		return quotient
	}, d.inputs(2, t)...)
}

// lowerSign lowers abs and neg.
func lowerSign(d *decoder) {
	t := d.takeType(signedTypes)
	dst, a := d.destination(t), d.input(t)
	if d.in.Opcode == "neg" {
		d.emitVector(dst, subtractLanes, d.immediate(0), a)
		return
	}
	d.emitVector(dst, loopsFor(t).maximum, a, d.emitVector(d.temporary(), subtractLanes, d.immediate(0), a))
}

// lowerExtreme lowers min and max.
func lowerExtreme(d *decoder) {
	t := d.takeType(integerTypes | shortPairTypes)
	if shortPairTypes.has(t) {
		d.emitPairExtreme(t)
		return
	}
	op := loopsFor(t).minimum
	if d.in.Opcode == "max" {
		op = loopsFor(t).maximum
	}
	dst := d.emitVector(d.destination(t), op, d.inputs(2, t)...)
	if t == ptx.S32 && d.flag(".relu") {
		d.emitVector(dst, loopsFor(t).maximum, dst, d.immediate(0))
	}
}

func (d *decoder) emitPairExtreme(t ptx.Type) {
	n := integer{16, t == ptx.S16x2}
	op := scalarOp(n.minimum)
	if d.in.Opcode == "max" {
		op = n.maximum
	}
	dst := d.emitScalar(d.destination(t), op.each(t), d.inputs(2, t)...)
	if n.signed && d.flag(".relu") {
		d.emitScalar(dst, scalarOp(n.maximum).each(t), dst, d.immediate(0))
	}
}

func lowerSAD(d *decoder) {
	t := d.takeType(integerTypes)
	n := integerOf(t)
	d.emitScalar(d.destination(t), func(a, b, c, _ uint64) uint64 {
		if n.less(a, b) {
			return c + b - a
		}
		return c + a - b
	}, d.inputs(3, t)...)
}

// lowerDotProduct lowers dp4a and dp2a.
func lowerDotProduct(d *decoder) {
	ta, tb := d.takeType(int32Types), d.takeType(int32Types)
	x, y, skip := integer{8, ta == ptx.S32}, integer{8, tb == ptx.S32}, uint64(0)
	if d.in.Opcode == "dp2a" {
		x.bits, skip = 16, 16*bit(d.require(".lo", ".hi") == ".hi")
	}
	d.emitScalar(d.destination(ptx.U32), func(a, b, sum, _ uint64) uint64 {
		b >>= skip
		for i := range 32 / x.bits {
			sum += x.extend(a>>(i*x.bits)) * y.extend(b>>(i*y.bits))
		}
		return sum
	}, d.inputs(3, ptx.U32)...)
}
