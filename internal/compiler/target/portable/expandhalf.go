package portable

import (
	"math"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// The layout of a half.
const (
	halfFractionBits = 10
	halfBias         = 15
	halfSign         = 0x8000
	halfInfinity     = 0x7c00
	shortNaN         = 0x7fff // as a half and as a bfloat16

	extraBits = fractionBits - halfFractionBits           // that a float32 has
	rebias    = (exponentBias - halfBias) << fractionBits // from a half's exponent to a float32's
	// The last bit of this float32 is worth the least subnormal half.
	subnormalRounder = 0.5
)

// roundOff drops the low bits of an integer, and rounds to the nearest even.
func (e *expander) roundOff(x, dropped *ir.Value) *ir.Value {
	odd := e.with(ir.And, e.do(ir.ShrU, x, dropped), 1)
	belowHalf := e.with(ir.Sub, e.do(ir.Shl, e.word(1), e.with(ir.Sub, dropped, 1)), 1)
	return e.do(ir.ShrU, e.do(ir.Add, e.do(ir.Add, x, belowHalf), odd), dropped)
}

// orNaN returns result, unless size is the bits of a NaN without its sign.
func (e *expander) orNaN(result, size *ir.Value) *ir.Value {
	return e.choose(e.testWith(ir.LeU, size, infinityBits), result, e.word(shortNaN))
}

func (e *expander) toHalf(v *ir.Value) *ir.Value {
	bits := e.bits(v.Args[0])
	size, rounder := e.with(ir.And, bits, math.MaxInt32), e.single(subnormalRounder)
	normal := e.with(ir.MinU, e.roundOff(e.with(ir.Sub, size, rebias), e.word(extraBits)), halfInfinity)
	subnormal := e.do(ir.Sub, e.bits(e.do(ir.FAdd, e.as(ir.F32, size), rounder)), e.bits(rounder))
	result := e.choose(e.testWith(ir.LtU, size, rebias+1<<fractionBits), subnormal, normal)
	return e.do(ir.Or, e.orNaN(result, size), e.with(ir.And, e.shift(ir.ShrU, bits, 16), halfSign))
}

func (e *expander) fromHalf(v *ir.Value) *ir.Value {
	size, rounder := e.with(ir.And, v.Args[0], halfSign-1), e.single(subnormalRounder)
	wide := e.shift(ir.Shl, size, extraBits)
	subnormal := e.bits(e.do(ir.FSub, e.as(ir.F32, e.do(ir.Or, size, e.bits(rounder))), rounder))
	result := e.choose(e.testWith(ir.LtU, size, halfInfinity), e.with(ir.Add, wide, rebias), e.with(ir.Or, wide, infinityBits))
	result = e.choose(e.testWith(ir.LtU, size, 1<<halfFractionBits), subnormal, result)
	return e.as(ir.F32, e.do(ir.Or, result, e.shift(ir.Shl, e.with(ir.And, v.Args[0], halfSign), 16)))
}

func (e *expander) toBFloat16(v *ir.Value) *ir.Value {
	bits := e.bits(v.Args[0])
	return e.orNaN(e.roundOff(bits, e.word(16)), e.with(ir.And, bits, math.MaxInt32))
}

// pair computes each half of a pair in float32. That has more than twice the digits, so rounding
// a sum or a product twice does no harm.
func (e *expander) pair(v *ir.Value) *ir.Value {
	op := map[ir.Op]ir.Op{ir.PairAdd: ir.FAdd, ir.PairSub: ir.FSub, ir.PairMul: ir.FMul, ir.PairFMA: ir.FMA}[v.Op]
	narrow := map[ir.PairKind]ir.Op{ir.Halves: ir.ToHalf, ir.BFloat16s: ir.ToBFloat16}[v.Aux]
	var results [2]*ir.Value
	for i := range results {
		var args []*ir.Value
		for _, pair := range v.Args {
			args = append(args, e.widen(v.Aux, e.shift(ir.ShrU, pair, 16*int64(i))))
		}
		result := e.do(op, args...)
		if op == ir.FMA {
			result = e.roundToOdd(result, e.do(ir.FMul, args[0], args[1]), args[2])
		}
		results[i] = e.to(ir.I32, narrow, result)
	}
	return e.do(ir.Or, results[0], e.shift(ir.Shl, results[1], 16))
}

// widen returns the float32 for the low 16 bits of x.
func (e *expander) widen(kind ir.PairKind, x *ir.Value) *ir.Value {
	if kind == ir.Halves {
		return e.to(ir.F32, ir.FromHalf, x)
	}
	return e.as(ir.F32, e.shift(ir.Shl, x, 16))
}

// roundToOdd returns the neighbour of an inexact FMA whose last bit is set. That is never a tie for
// a narrower type. The product of two short floats is exact in float32, so Knuth's two-sum finds what
// was lost. The exception is a product of bfloat16s that overflows or underflows, and the FMA is
// then exact or no tie.
func (e *expander) roundToOdd(fused, product, addend *ir.Value) *ir.Value {
	sum := e.do(ir.FAdd, product, addend)
	part := e.do(ir.FSub, sum, product)
	lost := e.do(ir.FAdd, e.do(ir.FSub, product, e.do(ir.FSub, sum, part)), e.do(ir.FSub, addend, part))
	bits := e.bits(fused)
	truncated := e.do(ir.Sub, bits, e.shift(ir.ShrU, e.do(ir.Xor, bits, e.bits(lost)), 31))
	inexact := e.test(ir.FLt, e.single(0), e.do(ir.FAbs, lost))
	return e.as(ir.F32, e.choose(inexact, e.with(ir.Or, truncated, 1), bits))
}
