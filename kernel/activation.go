package kernel

import "math"

// A kernel often applies these functions to each of a tile's many sums. So they are short, and
// have no branch, nor a division, which hides one. Each computes both of its forms and chooses.

// Tanh is [math.Tanh] for a float32, within 3 ulp.
func Tanh(x float32) float32 {
	size := Abs(x)
	z := x * x
	p := FMA(z, -0.0047701825, 0.019665916)
	p = FMA(z, p, -0.053390767)
	p = FMA(z, p, 0.13326532)
	p = FMA(z, p, -0.3333307)
	small := FMA(size*z, p, size)

	// The result is 1 - 2t/(1+t), and t is small enough for a polynomial to do the division.
	t := Exp2(size * (-2 * math.Log2E))
	q := FMA(t, 0.98239136, -1.7374431)
	q = FMA(t, q, 1.9640405)
	q = FMA(t, q, -1.9974327)
	q = FMA(t, q, 1.9999145)
	q = FMA(t, q, -1.999999)
	return Copysign(choose(size < 0.75, small, FMA(t, q, 1)), x)
}

// Erf is [math.Erf] for a float32.
func Erf(x float32) float32 {
	size := Abs(x)
	z := x * x
	p := FMA(z, 7.806903e-05, -0.0007997853)
	p = FMA(z, p, 0.005187162)
	p = FMA(z, p, -0.026853347)
	p = FMA(z, p, 0.11283579)
	p = FMA(z, p, -0.37612626)
	p = FMA(z, p, 0.12837917)
	small := FMA(size, p, size)

	// Beyond 1, the polynomial is the logarithm of the share that is left of the distance to 1.
	const distanceAtOne = 0.15729922
	d := choose(size > 4, 4, size) - 1
	q := FMA(d, 0.00023219603, -0.0025104007)
	q = FMA(d, q, 0.014117102)
	q = FMA(d, q, -0.059792735)
	q = FMA(d, q, -1.2163801)
	q = FMA(d, q, -3.807223)
	q = FMA(d, q, -1.4556299e-07)
	return Copysign(choose(size < 1, small, FMA(-distanceAtOne, Exp2(q), 1)), x)
}

// Sigmoid returns 1/(1+Exp(-x)) within 8 ulp, and faster than that expression.
func Sigmoid(x float32) float32 {
	t := Exp(-Abs(x))
	root := Rsqrt(1 + t)
	near := root * root
	inverse := FMA(near, FMA(-t, near, 1-near), near) // a step of Newton's method
	return choose(x < 0, t*inverse, inverse)
}
