package opt

import (
	"math/bits"
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// avoidDivisions is for a target whose own compiler takes each division as it is written. It multiplies in place
// of dividing by a constant, and computes a remainder from the quotient, which the kernel often needs too.
func avoidDivisions(f *ir.Func) {
	if slices.ContainsFunc(f.Blocks, func(b *ir.Block) bool { return slices.ContainsFunc(b.Values, divides) }) {
		cleanWith(f, avoidDivision)
	}
}

func divides(v *ir.Value) bool {
	return v.Op == ir.DivS || v.Op == ir.DivU || v.Op == ir.RemS || v.Op == ir.RemU
}

func avoidDivision(b *ir.Builder, v *ir.Value) *ir.Value {
	if !divides(v) {
		return nil
	}
	x, y, signed := v.Args[0], v.Args[1], v.Op == ir.DivS || v.Op == ir.RemS
	var quotient *ir.Value
	switch {
	case !y.IsConst() || y.Aux < 2:
		quotient = b.Do(ir.Pick(signed, ir.DivS, ir.DivU), x, y)
	case signed:
		quotient = signedQuotient(b, x, y.Aux)
	default:
		quotient = unsignedQuotient(b, x, y.Aux)
	}
	if v.Op == ir.DivS || v.Op == ir.DivU {
		return quotient
	}
	return b.Do(ir.Sub, x, b.Do(ir.Mul, quotient, y))
}

// The two functions below follow Granlund and Montgomery, "Division by invariant integers using multiplication".

func signedQuotient(b *ir.Builder, x *ir.Value, divisor int64) *ir.Value {
	width, log := x.Type.Bits(), int64(bits.Len64(uint64(divisor-1)))
	sign := b.With(ir.ShrS, x, width-1)
	if divisor == 1<<log {
		return b.With(ir.ShrS, b.Do(ir.Add, x, b.With(ir.And, sign, divisor-1)), log)
	}
	negatedLikeX := func(v *ir.Value) *ir.Value { return b.Do(ir.Sub, b.Do(ir.Xor, v, sign), sign) }
	high := b.With(ir.MulHigh, negatedLikeX(x), fraction(1<<(log-1), divisor, width))
	return negatedLikeX(b.With(ir.ShrU, high, log-1))
}

func unsignedQuotient(b *ir.Builder, x *ir.Value, divisor int64) *ir.Value {
	log := int64(bits.Len64(uint64(divisor - 1)))
	// The reciprocal has one bit more than a word. Its leading 1 adds x, in a way that cannot overflow.
	high := b.With(ir.MulHigh, x, fraction(1<<log-uint64(divisor), divisor, x.Type.Bits()))
	return b.With(ir.ShrU, b.Do(ir.Add, high, b.With(ir.ShrU, b.Do(ir.Sub, x, high), 1)), log-1)
}

// fraction returns the least number of that many binary places that is above numerator / divisor, which is below 1.
func fraction(numerator uint64, divisor, places int64) int64 {
	quotient, _ := bits.Div64(numerator, 0, uint64(divisor))
	return int64(quotient>>(64-places) + 1)
}
