package kernel_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/launch"
)

//gust:kernel
func places(out [][5]kernel.Dim) {
	g := kernel.Global()
	out[(g.Z*6+g.Y)*20+g.X] = [...]kernel.Dim{g, kernel.Thread(), kernel.Block(), kernel.BlockSize(), kernel.GridSize()}
}

func TestIndices(t *testing.T) {
	q := newQueue(t, nil)
	out := upload(t, q, make([][5]kernel.Dim, 20*6*14)...)
	check(t, run(t, q, launch.Grid(4, 2, 7).Block(5, 3, 2), placesCall(out)))
	for i, got := range download(t, q, out) {
		x, y, z := i%20, i/20%6, i/120
		if want := [...]kernel.Dim{{x, y, z}, {x % 5, y % 3, z % 2}, {x / 5, y / 3, z / 2}, {5, 3, 2}, {4, 2, 7}}; got != want {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}

type tally struct {
	sum, least         int32
	most, and, or, xor uint64
	single             float32
	swapped            uint32
	double, product    float64
}

func (y *tally) add(i int) {
	kernel.AtomicAdd(&y.sum, int32(-i))
	kernel.AtomicMin(&y.least, int32(50-i))
	kernel.AtomicMax(&y.most, uint64(i)<<57)
	kernel.AtomicAnd(&y.and, ^uint64(1<<(i%60)))
	kernel.AtomicOr(&y.or, 1<<(i%40))
	kernel.AtomicXor(&y.xor, uint64(i*i))
	kernel.AtomicAdd(&y.single, 0.5)
	kernel.AtomicAdd(&y.double, float64(kernel.AtomicSwap(&y.swapped, 1)))
	for old := kernel.AtomicLoad(&y.product); ; {
		seen := kernel.AtomicCompareAndSwap(&y.product, old, 2*old)
		if seen == old {
			break
		}
		old = seen
	}
}

//gust:kernel
func tallies(global, copied *tally) {
	shared, t := kernel.Shared[tally](), kernel.Thread().X
	if t == 0 {
		*shared = *copied
		kernel.AtomicStore(&shared.product, 1)
	}
	kernel.Sync()
	for _, y := range []*tally{global, shared, shared}[t%2:][:2-t%2] { // some pointers could be either
		y.add(t)
	}
	if t%2 == 1 {
		global.add(t)
	}
	kernel.Fence()
	if kernel.Sync(); t == 0 {
		*copied = *shared
	}
}

func TestAtomics(t *testing.T) {
	q := newQueue(t, nil)
	b := upload(t, q, tally{and: math.MaxUint64, product: 1}, tally{and: math.MaxUint64})
	check(t, run(t, q, launch.Grid(1).Block(100), talliesCall(b, b.Slice(1, 2))))
	want := tally{sum: -4950, least: -49, most: 99 << 57, and: 0xf << 60, or: 1<<40 - 1, single: 50, swapped: 1, double: 99, product: 0x1p100}
	for i := range 100 {
		want.xor ^= uint64(i * i)
	}
	if got := download(t, q, b); got[0] != want || got[1] != want {
		t.Errorf("got %+v, want %+v twice", got, want)
	}
}

type exchange struct {
	index, up, down int64
	xor             float32
	ballot          uint32
	all, any        bool
}

//gust:kernel
func exchanges(out []exchange) {
	t := kernel.Thread().X
	v := int64(t)<<32 + 7
	kernel.SyncWarp()
	out[t] = exchange{
		kernel.Shuffle(v, 37), kernel.ShuffleUp(v, 2), kernel.ShuffleDown(v, 3), kernel.ShuffleXor(float32(t), 1),
		kernel.Ballot(kernel.Lane() < 3), kernel.All(t != 40), kernel.Any(t == 40),
	}
}

func TestWarps(t *testing.T) {
	q := newQueue(t, nil)
	out := upload(t, q, make([]exchange, 64)...)
	check(t, run(t, q, launch.Grid(1).Block(64), exchangesCall(out)))
	for i, got := range download(t, q, out) {
		from := func(other int) int64 {
			if other < 0 || other/32 != i/32 {
				other = i
			}
			return int64(other)<<32 + 7
		}
		if want := (exchange{from(i&^31 + 5), from(i - 2), from(i + 3), float32(i ^ 1), 7, i < 32, i >= 32}); got != want {
			t.Errorf("thread %d: got %v, want %v", i, got, want)
		}
	}
}

//gust:kernel
func stumble(steps []int, out []int32) {
	votes, t := kernel.Shared[[128]int32](), kernel.Thread().X
	for round := range steps {
		votes[t] = int32(steps[round+t%7/6*round] / (t - 50))
		kernel.Sync()
		out[t] += votes[0] + int32(kernel.Ballot(true)&1)
		kernel.Sync()
	}
}

// Lanes of each warp stop in different rounds, with barriers and votes still to come.
func TestStoppedThreadsHoldNobodyUp(t *testing.T) {
	q := newQueue(t, nil)
	steps, out := upload(t, q, -100, -100, -100, -100), upload(t, q, make([]int32, 128)...)
	if err := run(t, q, launch.Grid(1).Block(128), stumbleCall(steps, out)); reasonOf(err) == "" {
		t.Fatalf("got %v, want a fault", err)
	}
	check(t, gust.ClearFailure(out))
	for i, got := range download(t, q, out) {
		rounds, each := int32(4), int32(3)
		if i == 50 {
			rounds = 0
		} else if i%7 == 6 {
			rounds = 2
		}
		if first := i &^ 31; first%7 == 6 && rounds == 4 { // the lane whose vote counts has stopped
			got += 2
		}
		if got != rounds*each {
			t.Errorf("thread %d has %d, want %d", i, got, rounds*each)
		}
	}
}

func TestFMARoundsOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	exact := func(x float32) *big.Float { return big.NewFloat(float64(x)).SetPrec(400) }
	for range 20_000 {
		// The product is half way between two float32s, and the addend breaks the tie.
		x, y := float32(4097+2*random.IntN(800)), float32(4097+2*random.IntN(800))
		z := float32(math.Ldexp(random.NormFloat64(), -random.IntN(60)))
		product := exact(x)
		if want, _ := product.Add(product.Mul(product, exact(y)), exact(z)).Float32(); kernel.FMA(x, y, z) != want {
			t.Fatalf("FMA(%v, %v, %v) = %v, want %v", x, y, z, kernel.FMA(x, y, z), want)
		}
	}
}

func TestOnTheHost(t *testing.T) {
	defer func() {
		if text, _ := recover().(string); !strings.Contains(text, "works only on a device") {
			t.Errorf("calling a kernel gave %q", text)
		}
	}()
	Double(slices.Repeat([]int32{1}, 2))
}
