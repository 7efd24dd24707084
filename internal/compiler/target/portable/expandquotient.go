package portable

import (
	"math"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// This file rounds the quotients and square roots of float32s correctly, on a device that only comes
// within 4 ulp or flushes subnormals. The device's own operation estimates 25 bits from the
// significands, and the remainder in integers corrects them.

const (
	implicitBit = 1 << fractionBits
	quietNaN    = infinityBits | implicitBit>>1
	// margin is more than an estimate can be too large by, and keeps a remainder within 31 bits.
	margin = 16
)

// rough returns a float32 operation of the device's own, cut to an integer.
func (e *expander) rough(op ir.Op, args ...*ir.Value) *ir.Value {
	v := e.b.NewValue(ir.Value{Op: op, Type: ir.F32, Args: args, At: e.b.At})
	e.b.Block.Append(v)
	return e.to(ir.I32, ir.FToU, v)
}

// scaled returns an integer as a float32, times 2 to the power n. The integer must not be 0.
func (e *expander) scaled(x *ir.Value, n int64) *ir.Value {
	return e.as(ir.F32, e.with(ir.Add, e.bits(e.to(ir.F32, ir.UToF, x)), n<<fractionBits))
}

// nearestQuotient divides two positive integers whose quotient is small.
func (e *expander) nearestQuotient(x, y *ir.Value) *ir.Value {
	return e.rough(ir.FDiv, e.to(ir.F32, ir.UToF, e.do(ir.Add, x, e.shift(ir.ShrU, y, 1))), e.to(ir.F32, ir.UToF, y))
}

// unpack takes the bits of a float32 without its sign. It returns a significand of exactly 24 bits,
// also for 0, and the biased exponent, which is below 1 for a subnormal.
func (e *expander) unpack(size *ir.Value) (significand, exponent *ir.Value) {
	const aboveSignificand = 31 - fractionBits
	short := e.with(ir.Sub, e.with(ir.MaxU, e.do(ir.LeadingZeros, size), aboveSignificand), aboveSignificand)
	normal := e.do(ir.Shl, size, short)
	return e.with(ir.Or, e.with(ir.And, normal, implicitBit-1), implicitBit), e.do(ir.Sub, e.shift(ir.ShrU, normal, fractionBits), short)
}

func (e *expander) quotient(v *ir.Value) *ir.Value {
	xBits, yBits := e.bits(v.Args[0]), e.bits(v.Args[1])
	xSize, ySize := e.with(ir.And, xBits, math.MaxInt32), e.with(ir.And, yBits, math.MaxInt32)
	x, xExponent := e.unpack(xSize)
	y, yExponent := e.unpack(ySize)
	less := e.shift(ir.ShrU, e.do(ir.Sub, x, y), 31)
	x = e.do(ir.Shl, x, less)
	// This is 1 less than the result's exponent, since the significand's leading bit is added to it.
	exponent := e.with(ir.Add, e.do(ir.Sub, e.do(ir.Sub, xExponent, yExponent), less), exponentBias-1)

	remainder := func(q *ir.Value) *ir.Value { return e.do(ir.Sub, e.shift(ir.Shl, x, 24), e.do(ir.Mul, q, y)) }
	q := e.with(ir.Sub, e.rough(ir.FDiv, e.scaled(x, 24), e.to(ir.F32, ir.UToF, y)), margin)
	q = e.do(ir.Add, q, e.nearestQuotient(remainder(q), y))
	// Twice the quotient, and odd if it is inexact.
	q = e.do(ir.Add, e.shift(ir.Shl, q, 1), e.with(ir.MaxS, e.with(ir.MinS, remainder(q), 1), -1))

	dropped := e.with(ir.MinU, e.do(ir.Sub, e.word(2), e.with(ir.MinS, exponent, 0)), 31)
	size := e.do(ir.Add, e.shift(ir.Shl, e.with(ir.MaxS, exponent, 0), fractionBits), e.roundOff(q, dropped))

	zero := e.do(ir.Or, e.testWith(ir.Eq, xSize, 0), e.test(ir.LeU, e.word(infinityBits), ySize))
	infinite := e.do(ir.Or, e.testWith(ir.Eq, ySize, 0), e.test(ir.LeU, e.word(infinityBits), xSize))
	nan := e.do(ir.Or, e.do(ir.And, zero, infinite), e.test(ir.LtU, e.word(infinityBits), e.do(ir.MaxU, xSize, ySize)))
	size = e.choose(infinite, e.word(infinityBits), e.with(ir.MinU, size, infinityBits))
	size = e.choose(nan, e.word(quietNaN), e.choose(zero, e.word(0), size))
	return e.as(ir.F32, e.do(ir.Or, size, e.with(ir.And, e.do(ir.Xor, xBits, yBits), signBit(ir.F32))))
}

func (e *expander) squareRoot(v *ir.Value) *ir.Value {
	bits := e.bits(v.Args[0])
	size := e.with(ir.And, bits, math.MaxInt32)
	x, exponent := e.unpack(size)
	// Half of this is 1 less than the result's exponent, as for a quotient. What is left over doubles x.
	exponent = e.with(ir.Add, exponent, exponentBias-2)
	x = e.do(ir.Shl, x, e.with(ir.And, exponent, 1))

	remainder := func(q *ir.Value) *ir.Value { return e.do(ir.Sub, e.shift(ir.Shl, x, 25), e.do(ir.Mul, q, q)) }
	q := e.with(ir.Sub, e.rough(ir.Sqrt, e.scaled(x, 25)), margin)
	q = e.do(ir.Add, q, e.nearestQuotient(remainder(q), e.shift(ir.Shl, q, 1)))
	q = e.do(ir.Sub, q, e.shift(ir.ShrU, remainder(q), 31))
	rounded := e.shift(ir.ShrU, e.with(ir.Add, q, 1), 1) // a root is never a tie
	root := e.do(ir.Add, e.shift(ir.Shl, e.shift(ir.ShrU, exponent, 1), fractionBits), rounded)

	root = e.choose(e.testWith(ir.LtU, bits, infinityBits), root, e.word(quietNaN))
	same := e.do(ir.Or, e.testWith(ir.Eq, size, 0), e.testWith(ir.Eq, bits, infinityBits))
	return e.as(ir.F32, e.choose(same, bits, root))
}
