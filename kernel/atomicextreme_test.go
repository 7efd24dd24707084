package kernel_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/launch"
)

type contest[T kernel.Number] struct{ least, most, v, oldLeast, oldMost T }

func (c *contest[T]) run() {
	c.oldLeast, c.oldMost = kernel.AtomicMin(&c.least, c.v), kernel.AtomicMax(&c.most, c.v)
}

type kelvin float32

//gust:kernel
func runContests[T kernel.Number](contests []contest[T]) {
	for i := range kernel.GridStride(len(contests)) {
		contests[i].run()
	}
}

// same is == but for telling the zeros apart, and taking all NaNs for one.
func same[T ~float32 | ~float64](x, y T) bool {
	a, b := float64(x), float64(y)
	return math.Float64bits(a) == math.Float64bits(b) || math.IsNaN(a) && math.IsNaN(b)
}

func contestsOf[T ~float32 | ~float64]() (all []contest[T]) {
	var numbers []T
	for _, x := range []float64{0, 0x1p-149, 1, 1.5, math.MaxFloat32, math.Inf(1), math.NaN()} {
		numbers = append(numbers, T(x), T(math.Copysign(x, -1)))
	}
	for _, old := range numbers {
		for _, v := range numbers {
			all = append(all, contest[T]{least: old, most: old, v: v})
		}
	}
	return all
}

func judge[T ~float32 | ~float64](t *testing.T) {
	q, before := newQueue(t, nil), contestsOf[T]()
	results := upload(t, q, before...)
	check(t, run(t, q, launch.Grid(2).Block(40), runContestsCall(results)))
	for i, got := range download(t, q, results) {
		old, v := before[i].least, before[i].v
		if !same(got.least, min(old, v)) || !same(got.most, max(old, v)) || !same(got.oldLeast, old) || !same(got.oldMost, old) {
			t.Errorf("%T: from %v, got %+v", v, old, got)
		}
	}
}

func TestAtomicExtremesAreGos(t *testing.T) {
	t.Run("float32", judge[kelvin])
	t.Run("float64", judge[float64])
}

//gust:kernel
func findBounds(x []float32, bounds *[2]float32) {
	greatest := kernel.Shared[float32]()
	for i := range kernel.GridStride(len(x)) {
		kernel.AtomicMin(&bounds[0], x[i])
		kernel.AtomicMax(greatest, x[i])
	}
	kernel.Sync()
	kernel.AtomicMax(&bounds[1], *greatest)
}

// In each element, one thread stores a NaN while the others lower the value. Whoever comes after that must see a NaN.
//
//gust:kernel
func lowerBesideNaN(x []float32, lost *int32) {
	p, lane := &x[kernel.Block().X], kernel.Thread().X
	if lane == 32 {
		kernel.AtomicStore(p, float32(math.NaN()))
		for range 50 {
			if seen := kernel.AtomicLoad(p); !math.IsNaN(float64(seen)) {
				kernel.AtomicAdd(lost, 1)
			}
		}
		return
	}
	for i := range 20 {
		kernel.AtomicMin(p, -float32(64*i+lane))
	}
}

func TestAtomicMinNeverHidesANaN(t *testing.T) {
	q := newQueue(t, nil)
	x, lost := upload(t, q, make([]float32, 16)...), upload(t, q, int32(0))
	check(t, run(t, q, launch.Grid(16).Block(64), lowerBesideNaNCall(x, lost)))
	if n := download(t, q, lost)[0]; n != 0 {
		t.Errorf("a stored NaN was missing %d times", n)
	}
}

func TestAtomicExtremesUnderContention(t *testing.T) {
	q, random := newQueue(t, nil), rand.New(rand.NewPCG(1, 2))
	x := make([]float32, 3000)
	for i := range x {
		x[i] = float32(random.NormFloat64())
	}
	for round, planted := range []float64{0, math.NaN(), math.Copysign(math.NaN(), -1), 0, 0} {
		switch round {
		case 3:
			x[777] = 0
			slices.Sort(x)
		case 4:
			slices.Reverse(x)
		}
		x[777] = float32(planted)
		bounds := upload(t, q, [2]float32{})
		check(t, run(t, q, launch.Grid(5).Block(96), findBoundsCall(upload(t, q, x...), bounds)))
		got := download(t, q, bounds)[0]
		if !same(got[0], slices.Min(x)) || !same(got[1], slices.Max(x)) {
			t.Errorf("got %v, want %v and %v", got, slices.Min(x), slices.Max(x))
		}
	}
}
