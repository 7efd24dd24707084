package kernel

// wide is the sum of two float32s, of which the low one is about the rounding error of the high
// one. That is nearly 48 bits, for the steps of a function that would otherwise need float64.
type wide struct{ high, low float32 }

// sumOf returns x + y, exactly.
func sumOf(x, y float32) wide {
	sum := x + y
	part := sum - x
	return wide{sum, (x - (sum - part)) + (y - part)}
}

// orderedSumOf is a cheaper sumOf for an x that is 0, or at least as large as y.
func orderedSumOf(x, y float32) wide {
	sum := x + y
	return wide{sum, y - (sum - x)}
}

// productOf returns x * y, exactly.
func productOf(x, y float32) wide {
	product := float32(x * y) // the conversion keeps Go from fusing it with a later sum
	return wide{product, FMA(x, y, -product)}
}

func (w wide) rounded() float32 { return w.high + w.low }

func (w wide) negated() wide { return wide{-w.high, -w.low} }

func (w wide) doubled() wide { return wide{2 * w.high, 2 * w.low} }

func (w wide) add(other wide) wide {
	sum := sumOf(w.high, other.high)
	return wide{sum.high, sum.low + (w.low + other.low)}
}

func (w wide) mul(other wide) wide {
	product := productOf(w.high, other.high)
	return wide{product.high, FMA(w.high, other.low, FMA(w.low, other.high, product.low))}
}

func (w wide) div(other wide) wide {
	quotient := w.high / other.high
	remainder := FMA(-quotient, other.low, FMA(-quotient, other.high, w.high)+w.low)
	return wide{quotient, remainder / other.high}
}

func (w wide) sqrt() wide {
	root := Sqrt(w.high)
	remainder := FMA(-root, root, w.high) + w.low
	return wide{root, remainder / choose(root == 0, 1, 2*root)}
}

// oddSeries returns x + x³·(sign/3 + x²·rest), given z = x². The tangent, the arctangent and the
// inverse hyperbolic tangent all start so.
func oddSeries(x, z wide, sign, rest float32) wide {
	const high = float32(1.0 / 3)
	const low = float32(1.0/3 - float64(high))
	factor := orderedSumOf(sign*high, float32(z.high*rest))
	factor.low += sign * low
	cubic := x.mul(z).mul(factor)
	sum := orderedSumOf(x.high, cubic.high)
	return wide{sum.high, sum.low + (x.low + cubic.low)}
}
