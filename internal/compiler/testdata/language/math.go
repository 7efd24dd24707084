package main

import (
	"math"
	"math/cmplx"

	"github.com/gustgpu/gust/kernel"
)

var special = [...]float64{0, 1, -1, 0.5, 2, 1e-300, 700, -1e15, 2.5, -2.5}

func sample(t int) float64 {
	switch {
	case t < len(special):
		return special[t]
	case t < len(special)+3:
		return [...]float64{math.Inf(1), math.Inf(-1), math.NaN()}[t-len(special)]
	}
	return float64(t*t*(t%3-1)+t) / 173
}

func put(out []uint64, values ...float64) {
	for i, v := range values {
		out[i] = math.Float64bits(v)
	}
}

func nearExponentials(t int, in, out []uint64) {
	x := sample(t)
	put(out, math.Exp(x), math.Exp2(x), math.Expm1(x), math.Log(x), math.Log2(x), math.Log10(x), math.Log1p(x), math.Pow(x, sample(63-t)))
}

func nearAngles(t int, in, out []uint64) {
	x := sample(t)
	put(out, math.Sin(x), math.Cos(x), math.Tan(x), math.Asin(x), math.Acos(x), math.Atan(x), math.Atan2(x, sample(63-t)), math.Hypot(x, 3))
}

func nearOthers(t int, in, out []uint64) {
	x := sample(t)
	put(out, math.Sinh(x), math.Cosh(x), math.Tanh(x), math.Erf(x), math.Erfc(x), math.Cbrt(x), math.Gamma(x), cmplx.Abs(cmplx.Sqrt(complex(x, 2))))
}

func nearPieces(t int, in, out []uint64) {
	x := sample(t)
	whole, part := math.Modf(x)
	fraction, exponent := math.Frexp(x)
	put(out, math.Round(x), math.Mod(x, 0.3), whole+2*part, math.Ldexp(fraction, exponent+1), math.Max(x, 1), math.Min(x, 1), math.Copysign(2, x+0), math.FMA(x, x, -1))
	if math.IsNaN(x) {
		out[6] = 0
	}
}

// within panics unless f is within some ulp of exact, on thousands of arguments of every
// size and on the special ones.
func within(t int, ulps float64, f func(float32) float32, exact func(float64) float64) {
	for i := range uint32(240) {
		random := (i*threads + uint32(t)) * 0x9e3779b1
		x := math.Float32frombits(random)
		switch {
		case i == 0:
			x = float32(sample(t))
		case i%4 != 0:
			x = float32(int32(random)) / float32(int32(1)<<(21+3*(i%4)))
		}
		want, got := exact(float64(x)), float64(f(x))
		_, exponent := math.Frexp(want)
		if got != float64(float32(want)) && (got == got || want == want) && !(math.Abs(got-want) <= math.Ldexp(ulps, max(exponent, -125)-24)) {
			panic(math.Float32bits(x))
		}
	}
}

func singleExp(t int, in, out []uint64)   { within(t, 4, kernel.Exp, math.Exp) }
func singleExp2(t int, in, out []uint64)  { within(t, 2, kernel.Exp2, math.Exp2) }
func singleLog(t int, in, out []uint64)   { within(t, 2, kernel.Log, math.Log) }
func singleLog2(t int, in, out []uint64)  { within(t, 3, kernel.Log2, math.Log2) }
func singleSin(t int, in, out []uint64)   { within(t, 2, kernel.Sin, math.Sin) }
func singleCos(t int, in, out []uint64)   { within(t, 2, kernel.Cos, math.Cos) }
func singleTanh(t int, in, out []uint64)  { within(t, 3, kernel.Tanh, math.Tanh) }
func singleSqrt(t int, in, out []uint64)  { within(t, 0, kernel.Sqrt, math.Sqrt) }
func singleRound(t int, in, out []uint64) { within(t, 0, kernel.Round, math.Round) }

func singlePow(t int, in, out []uint64) {
	within(t, 1, func(x float32) float32 { return kernel.Pow(x, -3) }, func(x float64) float64 { return 1 / (x * x * x) })
}

func singleRsqrt(t int, in, out []uint64) {
	within(t, 2, kernel.Rsqrt, func(x float64) float64 { return 1 / math.Sqrt(x) })
}

// complexQuotients divides every pair of numbers whose parts are among some special ones.
func complexQuotients(t int, in, out []uint64) {
	parts := [8]float64{0, math.Copysign(0, -1), 1, -2, math.Inf(1), math.Inf(-1), math.NaN(), 0x1p1023}
	dividend := complex(parts[t/8], parts[t%8])
	for i := range 64 {
		quotient := dividend / complex(parts[i/8], parts[i%8])
		for _, part := range [...]float64{real(quotient), imag(quotient)} {
			bits := math.Float64bits(part)
			if part != part {
				bits = 1
			}
			out[i/8] = out[i/8]*31 + bits + bits>>32
		}
	}
}
