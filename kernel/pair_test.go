package kernel_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/launch"
)

type arithmetic[T any] interface {
	Add(T) T
	Sub(T) T
	Mul(T) T
	FMA(T, T) T
}

type short[T any] interface {
	arithmetic[T]
	Div(T) T
	Bits() uint16
	Float32() float32
}

type pair[P, T any] interface {
	arithmetic[P]
	First() T
	Second() T
}

// shorts has three operands and a float32, and all that can be computed from them.
type shorts[T short[T], P pair[P, T]] struct {
	x, y, z P
	single  float32
	results [14]T
}

func (s *shorts[T, P]) compute(round func(float32) T) {
	x, y, z := s.x.Second(), s.y.Second(), s.z.Second()
	sum, difference, product, fused := s.x.Add(s.y), s.x.Sub(s.y), s.x.Mul(s.y), s.x.FMA(s.y, s.z)
	s.results = [...]T{
		sum.First(), sum.Second(), difference.First(), difference.Second(), product.First(), product.Second(), fused.First(), fused.Second(),
		x.Add(y), x.Sub(y), x.Mul(y), x.Div(y), x.FMA(y, z), round(s.single),
	}
}

type shortCase struct {
	half  shorts[kernel.Half, kernel.HalfPair]
	brain shorts[kernel.BFloat16, kernel.BFloat16Pair]
	// spill has the bits above the 16 of a result, which must all be 0.
	spill uint32
}

func (c *shortCase) compute() {
	c.half.compute(kernel.HalfOf)
	c.brain.compute(kernel.BFloat16Of)
	h, b := c.half.x.First(), c.brain.x.First()
	c.spill = uint32(h.Sub(h).Bits()|h.Mul(h).Bits()|b.Sub(b).Bits()|b.Mul(b).Bits()|b.FMA(b, b).Bits()) >> 16
}

//gust:kernel
func computeShorts(cases []shortCase) {
	for i := range kernel.GridStride(len(cases)) {
		cases[i].compute()
	}
}

// shortBits returns bits that are often special in either format, or have few ones, which makes ties.
func shortBits(random *rand.Rand) uint16 {
	special := []uint16{0, 1, 0x7f, 0x80, 0x3ff, 0x400, 0x3c00, 0x3f80, 0x7bff, 0x7c00, 0x7e00, 0x7f7f, 0x7f80, 0x7fc0}
	bits := uint16(random.Uint32())
	switch random.IntN(5) {
	case 0:
		return bits&0x8000 | special[random.IntN(len(special))]
	case 1:
		return bits&0x8071 | 0x3f80
	case 2:
		return bits & 0xffe1
	}
	return bits
}

func shortCases(n int) []shortCase {
	random, cases := rand.New(rand.NewPCG(1, 2)), make([]shortCase, n)
	for i := range cases {
		h, b := &cases[i].half, &cases[i].brain
		for _, p := range []*kernel.HalfPair{&h.x, &h.y, &h.z} {
			*p = kernel.HalfPairOf(kernel.HalfFromBits(shortBits(random)), kernel.HalfFromBits(shortBits(random)))
		}
		for _, p := range []*kernel.BFloat16Pair{&b.x, &b.y, &b.z} {
			*p = kernel.BFloat16PairOf(kernel.BFloat16FromBits(shortBits(random)), kernel.BFloat16FromBits(shortBits(random)))
		}
		low := [...]uint32{0, 1, 0x1000, 0x7fff, 0x8000, 0x8001, 0xffff}[random.IntN(7)]
		h.single = math.Float32frombits(uint32(shortBits(random))<<16 | low)
		b.single = h.single
	}
	return cases
}

func sameShorts[T short[T], P pair[P, T]](t *testing.T, got, want shorts[T, P]) {
	t.Helper()
	for i, result := range got.results {
		if !same(result.Float32(), want.results[i].Float32()) {
			t.Fatalf("result %d of %T %v, %v, %v and %v is %v, and on the host %v", i, got.x, got.x, got.y, got.z, got.single, result, want.results[i])
		}
	}
}

func TestShortArithmeticIsTheHosts(t *testing.T) {
	cases, grid := shortCases(*samples), launch.Grid(4).Block(128)
	compare := func(t *testing.T, results []shortCase) {
		for i, got := range results {
			want := cases[i]
			want.compute()
			sameShorts(t, got.half, want.half)
			sameShorts(t, got.brain, want.brain)
			if got.spill != 0 {
				t.Fatalf("case %d leaves the bits %#x above a result", i, got.spill)
			}
		}
	}
	q := newQueue(t, nil)
	results := upload(t, q, cases...)
	check(t, run(t, q, grid, computeShortsCall(results)))
	compare(t, download(t, q, results))

	t.Run("sm_70", func(t *testing.T) {
		s := newStream(t, newContext(t))
		module, err := s.Context().LoadModule([]byte(lowered(t, computeShortsCall(nil), 7).Code), nil)
		check(t, err)
		defer module.Close()
		k, err := module.Kernel(kernelOf(computeShortsCall(nil)).Symbol)
		check(t, err)
		results := uploadByStream(t, s, cases...)
		// The first word would lead to the report of a fault.
		words := [...]uint64{0, uint64(results.Handle()), uint64(results.Len())}
		check(t, s.Launch(grid, k.With(words).Using(results)))
		compare(t, downloadByStream(t, s, results))
	})
}

// wantNearest fails unless no neighbour of got is nearer to exact, or as near and even.
func wantNearest[T short[T]](t *testing.T, got T, exact *big.Float, fromBits func(uint16) T) {
	t.Helper()
	distance := func(x T) *big.Float {
		d := new(big.Float).SetPrec(exact.Prec()).Sub(exact, big.NewFloat(float64(x.Float32())))
		return d.Abs(d)
	}
	for _, other := range []T{fromBits(got.Bits() - 1), fromBits(got.Bits() + 1)} {
		if !finite(got.Float32(), other.Float32()) {
			continue
		}
		order := distance(other).Cmp(distance(got))
		if order < 0 || order == 0 && got.Bits()&1 != 0 {
			t.Fatalf("%T: %v is rounded to %v, and not to %v", got, exact, got, other)
		}
	}
}

func finite(numbers ...float32) bool {
	for _, x := range numbers {
		if !(kernel.Abs(x) <= math.MaxFloat32) {
			return false
		}
	}
	return true
}

func wantRoundedOnce[T short[T]](t *testing.T, x, y, z T, fromBits func(uint16) T) {
	t.Helper()
	if !finite(x.Float32(), y.Float32(), z.Float32()) || y.Float32() == 0 {
		return
	}
	exact := func(x T) *big.Float { return big.NewFloat(float64(x.Float32())).SetPrec(600) }
	product := new(big.Float).Mul(exact(x), exact(y))
	wantNearest(t, x.Add(y), new(big.Float).Add(exact(x), exact(y)), fromBits)
	wantNearest(t, x.Sub(y), new(big.Float).Sub(exact(x), exact(y)), fromBits)
	wantNearest(t, x.Mul(y), product, fromBits)
	wantNearest(t, x.Div(y), new(big.Float).Quo(exact(x), exact(y)), fromBits)
	wantNearest(t, x.FMA(y, z), new(big.Float).Add(product, exact(z)), fromBits)
}

func TestShortArithmeticRoundsOnce(t *testing.T) {
	for _, c := range shortCases(*samples) {
		wantRoundedOnce(t, c.half.x.First(), c.half.y.First(), c.half.z.First(), kernel.HalfFromBits)
		wantRoundedOnce(t, c.brain.x.First(), c.brain.y.First(), c.brain.z.First(), kernel.BFloat16FromBits)
	}
}

func ExampleBFloat16Pair() {
	p := kernel.BFloat16PairOf(kernel.BFloat16Of(1.5), kernel.BFloat16Of(-3))
	fmt.Println(p.FMA(p, p), p.Second())
	// Output: [3.75 6] -3
}

func ExampleHalfPair() {
	p := kernel.HalfPairOf(kernel.HalfOf(0.25), kernel.HalfOf(300))
	fmt.Println(p.Mul(p))
	// Output: [0.0625 +Inf]
}
