package machine

import (
	"math"
	"math/big"

	"github.com/gustgpu/gust/internal/format/ptx"
)

// A rounding is one of IEEE 754's rounding directions.
type rounding uint8

const (
	toNearest rounding = iota
	towardZero
	downward
	upward
)

var (
	floatRoundings   = map[string]rounding{".rn": toNearest, ".rz": towardZero, ".rm": downward, ".rp": upward}
	integerRoundings = map[string]rounding{".rni": toNearest, ".rzi": towardZero, ".rmi": downward, ".rpi": upward}
)

func (r rounding) toInteger(x float64) float64 {
	return [...]func(float64) float64{toNearest: math.RoundToEven, towardZero: math.Trunc, downward: math.Floor, upward: math.Ceil}[r](x)
}

// adjust turns a double that was rounded to nearest into one rounded by r,
// given the sign of the exact value minus nearest.
func (r rounding) adjust(nearest float64, residual int) float64 {
	switch {
	case residual > 0 && (r == upward || r == towardZero && nearest < 0):
		return math.Nextafter(nearest, math.Inf(1))
	case residual < 0 && (r == downward || r == towardZero && nearest > 0):
		return math.Nextafter(nearest, math.Inf(-1))
	}
	return nearest
}

// A format is a binary floating-point format, given by the widths of its
// fields. Values of every format are computed with as doubles.
type format struct{ exponent, fraction uint8 }

var (
	binary16 = format{5, 10}
	bfloat16 = format{8, 7}
	tensor32 = format{8, 10}
	binary32 = format{8, 23}
	binary64 = format{11, 52}

	// formats has the format of each float type, or of its halves.
	formats = map[ptx.Type]format{
		ptx.F16: binary16, ptx.F16x2: binary16,
		ptx.BF16: bfloat16, ptx.BF16x2: bfloat16,
		ptx.F32: binary32, ptx.F64: binary64,
	}
)

func (f format) signBit() uint64 { return 1 << (f.exponent + f.fraction) }

func (f format) infinity() uint64 { return f.signBit() - 1<<f.fraction }

// minExponent is that of the smallest normal number.
func (f format) minExponent() int { return 2 - 1<<(f.exponent-1) }

// flush turns a subnormal number into a zero of the same sign.
func (f format) flush(x uint64) uint64 {
	if x&f.infinity() == 0 {
		return x & f.signBit()
	}
	return x
}

func (f format) decode(x uint64) float64 {
	switch f {
	case binary64:
		return floatOf[float64](x)
	case binary32:
		return float64(floatOf[float32](x))
	}
	var magnitude float64
	field, fraction := x&f.infinity(), x&(1<<f.fraction-1)
	switch {
	case field == f.infinity() && fraction != 0:
		magnitude = math.Float64frombits(binary64.infinity() | fraction<<(52-f.fraction))
	case field == f.infinity():
		magnitude = math.Inf(1)
	case field == 0:
		magnitude = math.Ldexp(float64(fraction), f.minExponent()-int(f.fraction))
	default:
		magnitude = math.Float64frombits((field|fraction)<<(52-f.fraction) + uint64(f.minExponent()-binary64.minExponent())<<52)
	}
	if x&f.signBit() != 0 {
		return -magnitude
	}
	return magnitude
}

func (f format) encode(x float64, r rounding) uint64 {
	sign := f.signBit() * bit(math.Signbit(x))
	switch {
	case f == binary64:
		return bitsOf(x)
	case f == binary32 && r == toNearest:
		return bitsOf(float32(x))
	case math.IsNaN(x):
		return f.signBit() - 1
	case math.IsInf(x, 0):
		return sign | f.infinity()
	}
	// Scale x so that its last place in f is 1. The rounded significand's
	// leading bit, and any carry, then add to the exponent field.
	exponent := max(math.Ilogb(x), f.minExponent())
	significand := math.Abs(r.toInteger(math.Ldexp(x, int(f.fraction)-exponent)))
	magnitude := uint64(exponent-f.minExponent())<<f.fraction + uint64(significand)
	if r == towardZero || r == downward && x > 0 || r == upward && x < 0 {
		return sign | min(magnitude, f.infinity()-1)
	}
	return sign | min(magnitude, f.infinity())
}

// addToOdd returns a+b, rounded to the neighbor with an odd significand if it
// is inexact. Rounding that to a narrower format is the same as rounding the
// exact sum (Boldo and Melquiond, 2008).
func addToOdd(a, b float64) float64 {
	sum := a + b
	bPart := sum - a
	residual := (a - (sum - bPart)) + (b - bPart)
	if residual == 0 || !finite(sum) || math.Float64bits(sum)&1 == 1 {
		return sum
	}
	return math.Nextafter(sum, math.Copysign(math.Inf(1), residual))
}

// fma rounds a×b+c once. Unless f is binary64, a×b must be exact as a double.
func (f format) fma(a, b, c float64, r rounding) uint64 {
	var x float64
	switch {
	case f != binary64:
		x = addToOdd(float64(a*b), c)
	case r == toNearest || !finite(a) || !finite(b) || !finite(c):
		x = math.FMA(a, b, c)
	default:
		x = math.FMA(a, b, c)
		x = r.adjust(x, compareExact(a, b, c, x))
	}
	if x == 0 && r == downward && float64(a*b) == -c && math.Signbit(a*b) != math.Signbit(c) && (c != 0 || a == 0 || b == 0) {
		return f.signBit() // terms that cancel give -0 in this direction alone
	}
	return f.encode(x, r)
}

func (f format) multiply(a, b float64, r rounding) uint64 {
	return f.fma(a, b, math.Copysign(0, a*b), r)
}

// divide and sqrt need no care in the narrow formats: an inexact double result
// is never close enough to a narrow number, or to a midpoint, to be taken for it.
func (f format) divide(a, b float64, r rounding) uint64 {
	x := a / b
	if f == binary64 && r != toNearest && finite(a) && finite(b) && b != 0 {
		x = r.adjust(x, -compareExact(x, math.Abs(b), 0, a*math.Copysign(1, b)))
	}
	return f.encode(x, r)
}

func (f format) sqrt(a float64, r rounding) uint64 {
	x := math.Sqrt(a)
	if f == binary64 && r != toNearest && finite(x) {
		x = r.adjust(x, -compareExact(x, x, 0, a))
	}
	return f.encode(x, r)
}

// compareExact returns the sign of a×b+c-x without any rounding. It is slow,
// but kernels rarely round doubles in a direction. None may be NaN, and only
// one of a and x infinite.
func compareExact(a, b, c, x float64) int {
	const spanOfProducts = 4300 // bits from the largest product of doubles to the smallest
	exact := new(big.Float).SetPrec(spanOfProducts)
	exact.Mul(big.NewFloat(a), big.NewFloat(b))
	return exact.Add(exact, big.NewFloat(c)).Cmp(big.NewFloat(x))
}

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }
