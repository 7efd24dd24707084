package kernel

import "math"

// The natural logarithm of 2, as a wide.
const (
	ln2High = float32(math.Ln2)
	ln2Low  = float32(math.Ln2 - float64(ln2High))
)

// Exp2 is [math.Exp2] for a float32, within 2.5 ulp.
func Exp2(x float32) float32 { return float32(math.Exp2(float64(x))) }

// Exp is [math.Exp] for a float32, within 4 ulp.
func Exp(x float32) float32 {
	const high = float32(math.Log2E)
	const low = float32(math.Log2E - float64(high))
	y := x * high
	// The rounding error of y is so small that its exponential is linear in it.
	scale := FMA(FMA(x, low, FMA(x, high, -y)), math.Ln2, 1)
	return Exp2(y) * choose(Abs(x) > 128, 1, scale)
}

// Expm1 is [math.Expm1] for a float32.
func Expm1(x float32) float32 {
	n, rest := expParts(wide{high: min(max(x, -20), 89)})
	y := sumOf(1, -powerOfTwo(-min(n, 100))).add(rest)
	return choose(x == 0, x, scaled(y.rounded(), n))
}

// Pow is [math.Pow] for float32s.
func Pow(x, y float32) float32 {
	whole := Trunc(y) == y
	switch {
	case y == 0 || x == 1:
		return 1
	case isNaN(x) || isNaN(y) || x < 0 && x > -infinity() && !whole:
		return nan[float32](false)
	}
	size := powerOfSize(Abs(x), y)
	if whole && Trunc(y/2)*2 != y {
		return Copysign(size, x)
	}
	return size
}

// powerOfSize is Pow for an x that is not negative, and a y that is not 0. Neither is NaN.
func powerOfSize(x, y float32) float32 {
	logarithm := wideLog(x).mul(wide{high: y})
	switch {
	case x == 1:
		return 1
	case x == 0 || x == infinity() || Abs(logarithm.high) > 110:
		return choose((x > 1) == (y > 0), infinity(), 0)
	}
	n, rest := expParts(logarithm)
	mantissa := orderedSumOf(1, rest.high)
	return scaled(mantissa.high+(mantissa.low+rest.low), n)
}

// expParts writes the exponential of x as 2ⁿ·(1+rest). The size of x is at most 110.
func expParts(x wide) (n int32, rest wide) {
	twos := RoundToEven(x.high * math.Log2E)
	u := sumOf(FMA(-twos, ln2High, x.high), FMA(-twos, ln2Low, x.low))
	h := u.high
	p := FMA(h, 0.00019762486, 0.0013932327)
	p = FMA(h, p, 0.008333545)
	p = FMA(h, p, 0.041666493)
	p = FMA(h, p, 0.16666666)
	square := productOf(h, h)
	rest = orderedSumOf(h, square.high/2)
	rest.low += FMA(square.high*h, p, FMA(u.low, 1+h, square.low/2))
	return int32(twos), rest
}

// powerOfTwo returns 2ⁿ, for an n from -126 to 127.
func powerOfTwo(n int32) float32 { return math.Float32frombits(uint32(n+127) << 23) }

// scaled returns x·2ⁿ, where 2ⁿ itself may be out of range.
func scaled(x float32, n int32) float32 { return x * powerOfTwo(n>>1) * powerOfTwo(n-n>>1) }
