package kernel_test

import (
	"flag"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/launch"
)

var samples = flag.Int("samples", 8000, "the number of random arguments for each function of floats")

// evaluation has what each function gives for x, or for x and y, in the order of functions.
type evaluation struct {
	x, y    float32
	results [29]float32
}

func (e *evaluation) fill() {
	x, y := e.x, e.y
	e.results = [...]float32{
		kernel.Abs(x), kernel.Sqrt(x), kernel.Rsqrt(x), kernel.Floor(x), kernel.Ceil(x), kernel.Trunc(x), kernel.RoundToEven(x), kernel.Round(x),
		kernel.Exp(x), kernel.Exp2(x), kernel.Expm1(x), kernel.Log(x), kernel.Log2(x), kernel.Log10(x), kernel.Log1p(x),
		kernel.Sin(x), kernel.Cos(x), kernel.Tan(x), kernel.Asin(x), kernel.Acos(x), kernel.Atan(x),
		kernel.Tanh(x), kernel.Erf(x), kernel.Sigmoid(x),
		kernel.Pow(x, y), kernel.Atan2(x, y), kernel.Hypot(x, y), kernel.Copysign(x, y), kernel.FMA(x, y, 1),
	}
}

//gust:kernel
func evaluate(all []evaluation) {
	for i := range kernel.GridStride(len(all)) {
		all[i].fill()
	}
}

func unary(f func(float64) float64) func(x, y float64) float64 {
	return func(x, _ float64) float64 { return f(x) }
}

// power is [math.Pow], which multiplies its way up and so is too coarse for large exponents.
func power(x, y float64) float64 {
	p := math.Pow(x, y)
	if p == 0 || math.IsInf(p, 0) || math.IsNaN(p) || math.Abs(y) < 1000 || math.IsInf(y, 0) || x == 1 {
		return p
	}
	return math.Copysign(math.Exp(y*math.Log(math.Abs(x))), p)
}

var functions = [len(evaluation{}.results)]struct {
	name  string
	ulps  float64
	exact func(x, y float64) float64
}{
	{"Abs", 0, unary(math.Abs)}, {"Sqrt", 0, unary(math.Sqrt)}, {"Rsqrt", 2, func(x, _ float64) float64 { return 1 / math.Sqrt(x) }},
	{"Floor", 0, unary(math.Floor)}, {"Ceil", 0, unary(math.Ceil)}, {"Trunc", 0, unary(math.Trunc)},
	{"RoundToEven", 0, unary(math.RoundToEven)}, {"Round", 0, unary(math.Round)},
	{"Exp", 4, unary(math.Exp)}, {"Exp2", 2.5, unary(math.Exp2)}, {"Expm1", 1, unary(math.Expm1)},
	{"Log", 2, unary(math.Log)}, {"Log2", 3, unary(math.Log2)}, {"Log10", 1, unary(math.Log10)}, {"Log1p", 2, unary(math.Log1p)},
	{"Sin", 2, unary(math.Sin)}, {"Cos", 2, unary(math.Cos)}, {"Tan", 1, unary(math.Tan)},
	{"Asin", 1, unary(math.Asin)}, {"Acos", 1, unary(math.Acos)}, {"Atan", 1, unary(math.Atan)},
	{"Tanh", 3, unary(math.Tanh)}, {"Erf", 1, unary(math.Erf)}, {"Sigmoid", 8, func(x, _ float64) float64 { return 1 / (1 + math.Exp(-x)) }},
	{"Pow", 1, power}, {"Atan2", 1, math.Atan2}, {"Hypot", 1, math.Hypot}, {"Copysign", 0, math.Copysign},
	{"FMA", 0.51, func(x, y float64) float64 { return x*y + 1 }},
}

// arguments returns every pair of some special numbers, and random pairs of every size.
func arguments() (all []evaluation) {
	var special []float32
	for _, x := range []float32{
		0, 0x1p-149, 0x1p-126, 0x1p-24, 0x1p-12, 0.5, 0.75, 1 - 0x1p-24, 1, 1 + 0x1p-23, 2, 3, 4, 10, math.Pi / 2, math.Pi, 88.72283, 88.72284, 128,
		1<<16 - 0x1p-8, 1 << 16, 1<<24 - 1, 1 << 24, math.MaxFloat32, float32(math.Inf(1)), float32(math.NaN()),
		252.89821, 52516.434, 16367173 * 0x1p72, // these are very near to multiples of π/2
	} {
		special = append(special, x, -x)
	}
	for _, x := range special {
		for _, y := range special {
			all = append(all, evaluation{x: x, y: y})
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range *samples {
		x, y := math.Float32frombits(random.Uint32()), math.Float32frombits(random.Uint32())
		if i%3 != 0 {
			x = float32(math.Ldexp(random.NormFloat64(), random.IntN(4)*random.IntN(4)))
		}
		switch i % 4 {
		case 0:
			y = x * float32(random.NormFloat64())
		case 1:
			y = float32(random.IntN(41) - 20)
		case 2: // the power may have any size
			y = float32((200*random.Float64() - 108) / math.Log(math.Abs(float64(x))))
		}
		all = append(all, evaluation{x: x, y: y})
	}
	return all
}

// errorOf returns how far got is from exact in ulps, or 0 if it is the nearest float32.
func errorOf(got float32, exact float64) float64 {
	switch {
	case same(got, float32(exact)):
		return 0
	case !finite(got, float32(exact)) || exact == 0:
		return math.Inf(1)
	}
	_, exponent := math.Frexp(exact)
	return math.Abs(float64(got)-exact) / math.Ldexp(1, max(exponent, -125)-24)
}

func wantAccurate(t *testing.T, all []evaluation) {
	t.Helper()
	for i, f := range functions {
		worst, at := 0.0, all[0]
		for _, e := range all {
			ulps := errorOf(e.results[i], f.exact(float64(e.x), float64(e.y)))
			if ulps > worst {
				worst, at = ulps, e
			}
		}
		t.Logf("%s: %.3f ulp", f.name, worst)
		if worst > f.ulps {
			t.Errorf("%s of %v (and %v) is %v, want %v within %v ulp", f.name, at.x, at.y, at.results[i], f.exact(float64(at.x), float64(at.y)), f.ulps)
		}
	}
}

func TestFunctionsOnADevice(t *testing.T) {
	q := newQueue(t, nil)
	all := upload(t, q, arguments()...)
	check(t, run(t, q, launch.Grid(8).Block(128), evaluateCall(all)))
	wantAccurate(t, download(t, q, all))
}

func TestFunctionsOnTheHost(t *testing.T) {
	all := arguments()
	for i := range all {
		all[i].fill()
	}
	wantAccurate(t, all)
}

func TestExactResultsAreExact(t *testing.T) {
	for base := float32(2); base < 100; base++ {
		for n, p := float32(1), base; p < 1<<24; n, p = n+1, p*base {
			if kernel.Pow(base, n) != p || base == 10 && kernel.Log10(p) != n {
				t.Errorf("%v to the %v is %v, and Log10(%v) is %v", base, n, kernel.Pow(base, n), p, kernel.Log10(p))
			}
		}
		if kernel.Pow(base*base, 0.5) != base || kernel.Hypot(3*base, 4*base) != 5*base {
			t.Errorf("a root of the square of %v is inexact", base)
		}
	}
	for n := -149; n < 128; n++ {
		p := float32(math.Ldexp(1, n))
		if kernel.Pow(2, float32(n)) != p || kernel.Log2(p) != float32(n) {
			t.Errorf("2 to the %d is %v, and Log2(%v) is %v", n, kernel.Pow(2, float32(n)), p, kernel.Log2(p))
		}
	}
}

//gust:kernel
func activate(x *[4]float32) {
	*x = [...]float32{kernel.Exp(x[0]), kernel.Tanh(x[1]), kernel.Erf(x[2]), kernel.Sigmoid(x[3])}
}

func TestFloat32CodeHasNoFloat64(t *testing.T) {
	for _, call := range []launch.Call{evaluateCall(nil), computeShortsCall(nil), findBoundsCall(nil, nil)} {
		for v := range stored(t, call).All {
			for _, operand := range append([]*ir.Value{v}, v.Args...) {
				if operand.Type == ir.F64 {
					t.Fatalf("%s has a float64 in a %v", kernelOf(call).Name, v.Op)
				}
			}
		}
	}
}

func TestActivationsHaveNoBranch(t *testing.T) {
	f := stored(t, activateCall(nil))
	if len(f.Blocks) != 1 || countOps(f, ir.FDiv) != 0 {
		t.Errorf("the code is\n%v", f)
	}
}
