package kernel

import "math"

// Log is [math.Log] for a float32, within 2 ulp.
func Log(x float32) float32 {
	exponent, f := logParts(x)
	return logOrSpecial(x, FMA(exponent, ln2High, FMA(exponent, ln2Low, f+logTail(f))))
}

// Log2 is [math.Log2] for a float32, within 3 ulp.
func Log2(x float32) float32 {
	exponent, f := logParts(x)
	return logOrSpecial(x, FMA(f+logTail(f), math.Log2E, exponent))
}

// Log10 is [math.Log10] for a float32.
func Log10(x float32) float32 {
	const (
		ofTwoHigh = 0x1.3442p-2 // short enough for an exact product with the exponent
		ofTwoLow  = math.Ln2/math.Ln10 - ofTwoHigh
		ofEHigh   = float32(math.Log10E)
		ofELow    = float32(math.Log10E - float64(ofEHigh))
	)
	exponent, f := logParts(x)
	first := productOf(f, ofEHigh)
	sum := orderedSumOf(exponent*ofTwoHigh, first.high)
	rest := FMA(exponent, ofTwoLow, FMA(f, ofELow, first.low+sum.low))
	return logOrSpecial(x, sum.high+FMA(logTail(f), ofEHigh, rest))
}

// Log1p is [math.Log1p] for a float32, within 2 ulp.
func Log1p(x float32) float32 {
	sum := sumOf(1, x)
	exponent, f := logParts(sum.high)
	lost := sum.low / sum.high
	if exponent == 0 {
		f, lost = x, 0
	}
	y := FMA(exponent, ln2High, f+FMA(exponent, ln2Low, logTail(f)+lost))
	return logOrSpecial(sum.high, choose(x == 0, x, y))
}

// logParts writes a positive x as (1+f) times two to an exponent, with 1+f between √½ and √2.
func logParts(x float32) (exponent, f float32) {
	const halfRoot = 0x3f3504f3 // the bits of √½
	subnormal := x < 0x1p-126
	bits := int32(math.Float32bits(choose(subnormal, x*0x1p23, x)))
	shift := (bits - halfRoot) >> 23
	return float32(shift) - choose(subnormal, 23, 0), math.Float32frombits(uint32(bits-shift<<23)) - 1
}

// logTail returns log(1+f) - f, for an f from logParts.
func logTail(f float32) float32 {
	p := FMA(f, -0.07634268, 0.12761344)
	p = FMA(f, p, -0.13159932)
	p = FMA(f, p, 0.14201708)
	p = FMA(f, p, -0.16623397)
	p = FMA(f, p, 0.20001237)
	p = FMA(f, p, -0.2500082)
	p = FMA(f, p, 0.3333333)
	return FMA(-f/2, f, f*f*f*p)
}

// logOrSpecial returns y, or the logarithm of x if x is not a positive, finite number.
func logOrSpecial(x, y float32) float32 {
	notPositive := choose(x == 0, -infinity(), nan[float32](false))
	return choose(x > 0, choose(x < infinity(), y, x), notPositive)
}

// wideLog returns the natural logarithm of a positive, finite x.
func wideLog(x float32) wide {
	exponent, f := logParts(x)
	// The logarithm of 1+f is twice the inverse hyperbolic tangent of s.
	s := wide{high: f}.div(orderedSumOf(2, f))
	z := s.mul(s)
	rest := FMA(z.high, FMA(z.high, 0.117097585, 0.142735465), 0.200000765)
	return wide{high: exponent}.mul(wide{ln2High, ln2Low}).add(oddSeries(s, z, 1, rest).doubled())
}
