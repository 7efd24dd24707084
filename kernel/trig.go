package kernel

import (
	"math"
	"math/bits"
)

// The sum of these is π/2, to 72 bits.
const (
	halfPiHigh   = 0x1.921fb6p0
	halfPiMiddle = -0x1.777a5cp-25
	halfPiLow    = math.Pi/2 - halfPiHigh - halfPiMiddle
)

// hugeAngle is the size from which those 72 bits are too few to reduce an angle.
const hugeAngle = 1 << 16

// tinyAngle is the size below which an angle is its own sine and tangent. Returning it also
// keeps the sign of a zero.
const tinyAngle = 0x1p-12

// Sin is [math.Sin] for a float32, within 2 ulp.
func Sin(x float32) float32 { return choose(Abs(x) < tinyAngle, x, sine(x, 0)) }

// Cos is [math.Cos] for a float32, within 2 ulp.
func Cos(x float32) float32 { return sine(x, 1) }

// sine returns the sine of x + shift·π/2.
func sine(x float32, shift int32) float32 {
	n := RoundToEven(x * (2 / math.Pi))
	quarters, r := int32(n), FMA(-n, halfPiLow, FMA(-n, halfPiMiddle, FMA(-n, halfPiHigh, x)))
	if Abs(x) >= hugeAngle {
		var rest wide
		quarters, rest = reduceHuge(x)
		r = rest.rounded()
	}
	quarters += shift
	z := r * r
	odd := FMA(z, -0.00019508041, 0.008332107)
	odd = FMA(z, odd, -0.16666654)
	even := FMA(z, 2.4430665e-05, -0.0013887301)
	even = FMA(z, even, 0.041666646)
	even = FMA(z, even, -0.5)
	y := choose(quarters&1 == 0, FMA(r*z, odd, r), FMA(z, even, 1))
	return choose(quarters&2 == 0, y, -y)
}

// Tan is [math.Tan] for a float32.
func Tan(x float32) float32 {
	quarters, r := reduce(x)
	square := r.mul(r)
	z := square.high
	p := FMA(z, 0.0042804875, 0.00034013204)
	p = FMA(z, p, 0.010581798)
	p = FMA(z, p, 0.02140882)
	p = FMA(z, p, 0.05402767)
	p = FMA(z, p, 0.13333051)
	y := oddSeries(r, square, 1, p)
	if quarters&1 != 0 {
		y = wide{high: -1}.div(y)
	}
	return choose(Abs(x) < tinyAngle, x, y.rounded())
}

// reduce writes x as quarters·π/2 + rest, with a rest of at most about π/4 in size. Only the two
// lowest bits of quarters count.
func reduce(x float32) (quarters int32, rest wide) {
	if Abs(x) >= hugeAngle {
		return reduceHuge(x)
	}
	n := RoundToEven(x * (2 / math.Pi))
	middle := productOf(-n, halfPiMiddle)
	rest = sumOf(FMA(-n, halfPiHigh, x), middle.high)
	return int32(n), orderedSumOf(rest.high, rest.low+FMA(-n, halfPiLow, middle.low))
}

// reduceHuge is reduce for an x of at least hugeAngle in size, by Payne and Hanek's method: x is
// an integer times a power of two, so the leading bits of 1/2π only add whole turns.
func reduceHuge(x float32) (quarters int32, rest wide) {
	// These are the first 256 bits of the fraction 2⁻⁷/2π.
	const w0, w1, w2, w3 = 0x00517cc1b727220a, 0x94fe13abe8fa9a6e, 0xe06db14acc9e21c8, 0x20ff28b1d5ef5de2
	size := math.Float32bits(Abs(x))
	mantissa, skipped := uint64(size&(1<<23-1)|1<<23), size>>23-(127+23)+7
	var first, second, third uint64 = w0, w1, w2
	if skipped >= 64 {
		first, second, third = w1, w2, w3
	}
	skipped %= 64
	high, low := first<<skipped|second>>(64-skipped), second<<skipped|third>>(64-skipped)
	carry, _ := bits.Mul64(mantissa, low)
	turn := mantissa*high + carry // the fraction of a turn, in units of 2⁻⁶⁴
	if x < 0 {
		turn = -turn
	}
	nearest := (turn + 1<<61) >> 62
	units := int64(turn - nearest<<62)
	leading := float32(units) + (x - x) // NaN for an infinity
	return int32(nearest), wide{leading, float32(units - int64(leading))}.mul(wide{halfPiHigh * 0x1p-62, halfPiMiddle * 0x1p-62})
}

// quarterTurns returns n·π/2, for an n of 0, 1 or 2.
func quarterTurns(n float32) wide { return wide{n * halfPiHigh, n * halfPiMiddle} }

// Asin is [math.Asin] for a float32.
func Asin(x float32) float32 {
	angle, complement := arcsine(Abs(x))
	if complement {
		angle = quarterTurns(1).add(angle.negated())
	}
	return Copysign(angle.rounded(), x)
}

// Acos is [math.Acos] for a float32.
func Acos(x float32) float32 {
	angle, complement := arcsine(Abs(x))
	if complement == (x < 0) {
		angle = angle.negated()
	}
	return quarterTurns(choose(complement, choose(x < 0, 2, 0), 1)).add(angle).rounded()
}

// arcsine returns the arcsine of an x that is not negative, or if x is large its complement, the
// arccosine. The polynomial then serves for half of that angle.
func arcsine(x float32) (angle wide, complement bool) {
	complement = x > 0.5
	s, z := wide{high: x}, x*x
	if complement {
		z = (1 - x) / 2
		s = wide{high: z}.sqrt()
	}
	p := FMA(z, 0.042158306, 0.024184778)
	p = FMA(z, p, 0.04546915)
	p = FMA(z, p, 0.074953094)
	p = FMA(z, p, 0.16666752)
	angle = wide{s.high, FMA(s.high*z, p, s.low)}
	if complement {
		return angle.doubled(), true
	}
	return angle, false
}

// Atan is [math.Atan] for a float32.
func Atan(x float32) float32 { return Atan2(x, 1) }

// Atan2 is [math.Atan2] for float32s.
func Atan2(y, x float32) float32 {
	ratio := slope(min(Abs(x), Abs(y)), max(Abs(x), Abs(y)))
	square := ratio.mul(ratio)
	z := square.high
	p := FMA(z, -0.0019849644, 0.011802377)
	p = FMA(z, p, -0.032902285)
	p = FMA(z, p, 0.05977455)
	p = FMA(z, p, -0.08515838)
	p = FMA(z, p, 0.10993379)
	p = FMA(z, p, -0.14272803)
	p = FMA(z, p, 0.19999443)
	angle := oddSeries(ratio, square, -1, p) // from the nearer axis
	steep, leftward := Abs(y) > Abs(x), hasSignBit(x)
	if steep != leftward {
		angle = angle.negated()
	}
	axis := quarterTurns(choose(steep, 1, choose(leftward, 2, 0)))
	return Copysign(axis.add(angle).rounded(), y)
}

// slope returns rise/run, for 0 ≤ rise ≤ run. It is 0 for two zeros, and 1 for two infinities.
func slope(rise, run float32) wide {
	if run == 0 || run == infinity() {
		return wide{high: choose(rise == infinity(), 1, 0)}
	}
	scale := choose(run < 1, 0x1p64, 1) // the remainder of the division must not underflow
	return wide{high: rise * scale}.div(wide{high: run * scale})
}
