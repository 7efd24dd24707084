package kernel

import "math"

// Abs is [math.Abs] for a float32. Every such function here has the special cases of
// its namesake, and an error of at most 1 ulp unless it says otherwise.
func Abs(x float32) float32 { return float32(math.Abs(float64(x))) }

// Sqrt is [math.Sqrt] for a float32, correctly rounded.
func Sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }

// Rsqrt returns 1/Sqrt(x) within 2 ulp, and much faster than that expression.
func Rsqrt(x float32) float32 { return float32(1 / math.Sqrt(float64(x))) }

// Floor is [math.Floor] for a float32.
func Floor(x float32) float32 { return float32(math.Floor(float64(x))) }

// Ceil is [math.Ceil] for a float32.
func Ceil(x float32) float32 { return float32(math.Ceil(float64(x))) }

// Trunc is [math.Trunc] for a float32.
func Trunc(x float32) float32 { return float32(math.Trunc(float64(x))) }

// RoundToEven is [math.RoundToEven] for a float32.
func RoundToEven(x float32) float32 { return float32(math.RoundToEven(float64(x))) }

// Round is [math.Round] for a float32.
func Round(x float32) float32 {
	const belowHalf = 0.5 - 0x1p-25 // adding exactly 0.5 would round this very number up to 1
	return Trunc(x + Copysign(belowHalf, x))
}

// Copysign is [math.Copysign] for float32s.
func Copysign(x, sign float32) float32 {
	const bit = 1 << 31
	return math.Float32frombits(math.Float32bits(x)&^bit | math.Float32bits(sign)&bit)
}

// FMA returns x*y + z, rounded once.
func FMA(x, y, z float32) float32 {
	// The product is exact. Rounding the sum to odd keeps it from becoming a tie.
	product, addend := float64(x)*float64(y), float64(z)
	sum := product + addend
	part := sum - product
	lost := (product - (sum - part)) + (addend - part)
	if math.Abs(lost) > 0 && math.Float64bits(sum)&1 == 0 {
		sum = math.Nextafter(sum, math.Copysign(math.MaxFloat64, lost))
	}
	return float32(sum)
}

// Exp2 is [math.Exp2] for a float32, within 2 ulp.
func Exp2(x float32) float32 { return float32(math.Exp2(float64(x))) }

// Exp is [math.Exp] for a float32, within 4 ulp.
func Exp(x float32) float32 {
	const high = float32(math.Log2E)
	const low = float32(math.Log2E - float64(high))
	y := x * high
	// The rounding error of y is so small that its exponential is linear in it.
	scale := FMA(FMA(x, low, FMA(x, high, -y)), math.Ln2, 1)
	if Abs(x) > 128 {
		scale = 1
	}
	return Exp2(y) * scale
}

// Log is [math.Log] for a float32, within 2 ulp.
func Log(x float32) float32 {
	const high = 0x1.62e4p-1 // short enough for an exact product with the exponent
	exponent, rest := logParts(x)
	return FMA(exponent, high, FMA(exponent, math.Ln2-high, rest))
}

// Log2 is [math.Log2] for a float32, within 3 ulp.
func Log2(x float32) float32 {
	exponent, rest := logParts(x)
	return FMA(rest, math.Log2E, exponent)
}

// logParts writes x as m times two to an exponent, with m near 1, and returns the
// exponent and the natural logarithm of m.
func logParts(x float32) (exponent, rest float32) {
	switch {
	case x == 0:
		return 0, float32(math.Inf(-1))
	case x < 0:
		return 0, float32(math.NaN())
	case !(x <= math.MaxFloat32):
		return 0, x
	case x < 0x1p-126:
		x, exponent = x*0x1p23, -23
	}
	const halfRoot = 0x3f3504f3 // the bits of √½
	bits := int32(math.Float32bits(x))
	shift := (bits - halfRoot) >> 23
	f := math.Float32frombits(uint32(bits-shift<<23)) - 1
	// The logarithm is 2 atanh(s), and 2s is f - s*f.
	s := f / (2 + f)
	z := s * s
	return exponent + float32(shift), FMA(-s, f-z*(2.0/3+z*(2.0/5+z*(2.0/7+z*(2.0/9)))), f)
}

// Sin is [math.Sin] for a float32, within 2 ulp.
func Sin(x float32) float32 {
	if Abs(x) < 0x1p-12 { // returning x keeps the sign of a zero
		return x
	} else if Abs(x) < reducible {
		return sine(x, 0)
	}
	return float32(math.Sin(float64(x)))
}

// Cos is [math.Cos] for a float32, within 2 ulp.
func Cos(x float32) float32 {
	if Abs(x) < reducible {
		return sine(x, 1)
	}
	return float32(math.Cos(float64(x)))
}

// reducible bounds the arguments of sine.
const reducible = 1 << 30

// sine returns the sine of x + quarters·π/2.
func sine(x float32, quarters int32) float32 {
	const high = float64(math.Pi / 2)
	const low = math.Pi/2 - 0x1.921fb54442d18p0
	n := math.RoundToEven(float64(x) * (2 / math.Pi))
	r := float32(math.FMA(-n, low, math.FMA(-n, high, float64(x))))
	quarters += int32(n)
	z := r * r
	y := FMA(r*z, -1.0/6+z*(1.0/120+z*(-1.0/5040+z*(1.0/362880))), r)
	if quarters&1 != 0 {
		y = FMA(z, -1.0/2+z*(1.0/24+z*(-1.0/720+z*(1.0/40320+z*(-1.0/3628800)))), 1)
	}
	if quarters&2 != 0 {
		y = -y
	}
	return y
}

// Tanh is [math.Tanh] for a float32, within 3 ulp.
func Tanh(x float32) float32 {
	a := Abs(x)
	if a < 0.75 { // from the first five terms of its continued fraction
		z := a * a
		return Copysign(FMA(-a, z*(315+14*z)/(945+z*(420+15*z)), a), x)
	}
	return Copysign(1-2/(Exp(2*a)+1), x)
}

// Pow is [math.Pow] for float32s. It and the functions from [Tan] to [Hypot] compute
// in float64, which most graphics cards do slowly.
func Pow(x, y float32) float32 { return float32(math.Pow(float64(x), float64(y))) }

// Tan is [math.Tan] for a float32.
func Tan(x float32) float32 { return float32(math.Tan(float64(x))) }

// Asin is [math.Asin] for a float32.
func Asin(x float32) float32 { return float32(math.Asin(float64(x))) }

// Acos is [math.Acos] for a float32.
func Acos(x float32) float32 { return float32(math.Acos(float64(x))) }

// Atan is [math.Atan] for a float32.
func Atan(x float32) float32 { return float32(math.Atan(float64(x))) }

// Atan2 is [math.Atan2] for float32s.
func Atan2(y, x float32) float32 { return float32(math.Atan2(float64(y), float64(x))) }

// Log10 is [math.Log10] for a float32.
func Log10(x float32) float32 { return float32(math.Log10(float64(x))) }

// Erf is [math.Erf] for a float32.
func Erf(x float32) float32 { return float32(math.Erf(float64(x))) }

// Hypot is [math.Hypot] for float32s.
func Hypot(x, y float32) float32 { return float32(math.Hypot(float64(x), float64(y))) }
