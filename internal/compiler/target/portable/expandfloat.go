package portable

import (
	"math"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// The layout of a float32.
const (
	fractionBits = 23
	exponentBias = 127
	infinityBits = 0xff << fractionBits
)

// floatExtreme chooses twice, with the operands in either order. The choices differ only for
// operands that are equal or unordered, and the union of their bits is then NaN if either is.
func (e *expander) floatExtreme(v *ir.Value) *ir.Value {
	x, y := e.bits(v.Args[0]), e.bits(v.Args[1])
	less, greater := e.test(ir.FLt, v.Args[0], v.Args[1]), e.test(ir.FLt, v.Args[1], v.Args[0])
	if v.Op == ir.FMin {
		return e.as(v.Type, e.do(ir.Or, e.choose(less, x, y), e.choose(greater, y, x)))
	}
	first, second := e.choose(less, y, x), e.choose(greater, x, y)
	mixedSigns := e.with(ir.And, e.do(ir.Xor, first, second), signBit(v.Type))
	return e.as(v.Type, e.do(ir.Xor, e.do(ir.Or, first, second), mixedSigns))
}

func (e *expander) single(x float64) *ir.Value { return e.b.Float(ir.F32, x) }

func (e *expander) rsqrt(v *ir.Value) *ir.Value {
	return e.do(ir.FDiv, e.single(1), e.do(ir.Sqrt, v.Args[0]))
}

// exp2 splits its argument into the nearest integer and a rest, and sums Taylor's series for the rest.
func (e *expander) exp2(v *ir.Value) *ir.Value {
	const degree = 7
	// Beyond the limit the result is 0 or infinite. A NaN passes both tests.
	const limit = 160
	x := v.Args[0]
	x = e.choose(e.test(ir.FLt, x, e.single(-limit)), e.single(-limit), x)
	x = e.choose(e.test(ir.FLt, e.single(limit), x), e.single(limit), x)

	// The last bit of this sum is worth 1, so its bits hold the integer.
	rounder := e.single(1.5 * (1 << fractionBits))
	rounded := e.do(ir.FAdd, x, rounder)
	whole := e.do(ir.Sub, e.bits(rounded), e.bits(rounder))
	rest := e.do(ir.FSub, x, e.do(ir.FSub, rounded, rounder))

	coefficients := [degree + 1]float64{1}
	for n := 1; n <= degree; n++ {
		coefficients[n] = coefficients[n-1] * math.Ln2 / float64(n)
	}
	result := e.single(coefficients[degree])
	for n := degree - 1; n >= 0; n-- {
		result = e.do(ir.FAdd, e.do(ir.FMul, result, rest), e.single(coefficients[n]))
	}
	// The power of two may be out of range itself, so it is applied in two steps.
	half := e.shift(ir.ShrS, whole, 1)
	for _, exponent := range []*ir.Value{half, e.do(ir.Sub, whole, half)} {
		power := e.shift(ir.Shl, e.with(ir.Add, exponent, exponentBias), fractionBits)
		result = e.do(ir.FMul, result, e.as(ir.F32, power))
	}
	return result
}
