package kernel_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/launch"
)

// affine is the function x·times + plus. Composing these is associative, and does not commute.
type affine struct{ times, plus uint16 }

func compose(a, b affine) affine {
	if a.times&b.times&1 == 0 {
		panic("this is no thread's value")
	}
	return affine{a.times * b.times, a.plus*b.times + b.plus}
}

var firstAffine = affine{3, 7}

// folds is what one thread gets from all the operations on a warp, or from those on a block.
type folds struct {
	sum, inclusive, exclusive, total int32
	least                            float32
	most                             uint64
	all, upTo, before, after         affine
}

func operands(seed uint32) (int32, float32, uint64, affine) {
	return int32(seed), float32(int32(seed)), uint64(seed) << 20, affine{uint16(seed) | 1, uint16(seed >> 16)}
}

func rank() int {
	t, size := kernel.Thread(), kernel.BlockSize()
	return (t.Z*size.Y+t.Y)*size.X + t.X
}

const rounds = 6

type folder struct {
	lasts       int // the thread ends before this round
	seeds       [rounds]uint32
	warp, block [rounds]folds
}

// fold has its threads return when their time is up, or fault if divisor is 0.
//
//gust:kernel
func fold(threads []folder, divisor int) {
	me := &threads[rank()]
	//gust:unroll 1
	for round := range rounds {
		if round == me.lasts {
			_ = 1 / divisor
			return
		}
		i, f, u, a := operands(me.seeds[round])
		w, b := &me.warp[round], &me.block[round]
		w.sum, w.least, w.most, w.all = kernel.WarpSum(i), kernel.WarpMin(f), kernel.WarpMax(u), kernel.WarpReduce(a, compose)
		w.inclusive, w.upTo = kernel.WarpInclusiveSum(i), kernel.WarpInclusiveScan(a, compose)
		w.exclusive, w.total = kernel.WarpExclusiveSum(i)
		w.before, w.after = kernel.WarpExclusiveScan(a, firstAffine, compose)
		b.sum, b.least, b.most, b.all = kernel.BlockSum(i), kernel.BlockMin(f), kernel.BlockMax(u), kernel.BlockReduce(a, compose)
		b.inclusive, b.upTo = kernel.BlockInclusiveSum(i), kernel.BlockInclusiveScan(a, compose)
		b.exclusive, b.total = kernel.BlockExclusiveSum(i)
		b.before, b.after = kernel.BlockExclusiveScan(a, firstAffine, compose)
	}
}

// foldInTurn fills in what a group of threads should get in one round.
func foldInTurn(group []folder, round int, of func(*folder) *folds) {
	total := folds{least: math.MaxFloat32, all: affine{1, 0}}
	var results []*folds
	for t := range group {
		if group[t].lasts <= round {
			continue
		}
		i, f, u, a := operands(group[t].seeds[round])
		r := of(&group[t])
		r.exclusive, r.before = total.sum, compose(firstAffine, total.all)
		total = folds{sum: total.sum + i, least: min(total.least, f), most: max(total.most, u), all: compose(total.all, a)}
		r.inclusive, r.upTo = total.sum, total.all
		results = append(results, r)
	}
	for _, r := range results {
		r.sum, r.total, r.least, r.most = total.sum, total.sum, total.least, total.most
		r.all, r.after = total.all, compose(firstAffine, total.all)
	}
}

func TestSumsAndScans(t *testing.T) {
	q, random := newQueue(t, nil), rand.New(rand.NewPCG(1, 2))
	lives := []struct {
		name  string
		lasts func(thread int) int
	}{
		{"all stay", func(int) int { return rounds }},
		{"the last go first", func(thread int) int { return max(0, rounds-thread/24) }},
		{"whole warps go", func(thread int) int { return [...]int{1, rounds, 0, 3, rounds}[thread/32%5] }},
		{"any go", func(int) int { return random.IntN(rounds + 1) }},
	}
	for i, shape := range [][3]int{{1, 1, 1}, {5, 1, 1}, {32, 1, 1}, {1, 1, 33}, {7, 5, 3}, {16, 10, 1}, {largestBlock(t, q, foldCall(nil, 0)), 1, 1}} {
		for j, life := range lives {
			want := make([]folder, shape[0]*shape[1]*shape[2])
			for thread := range want {
				want[thread].lasts = life.lasts(thread)
				for round := range rounds {
					want[thread].seeds[round] = random.Uint32()
				}
			}
			divisor := (i + j) % 2
			threads := upload(t, q, want...)
			if err := run(t, q, launch.Grid(1).Block(shape[:]...), foldCall(threads, divisor)); err != nil {
				if reasonOf(err) != "integer divide by zero" {
					t.Fatalf("%v, %s: %v", shape, life.name, err)
				}
				check(t, gust.ClearFailure(threads))
			}
			for round := range rounds {
				foldInTurn(want, round, func(f *folder) *folds { return &f.block[round] })
				for warp := range slices.Chunk(want, kernel.WarpSize) {
					foldInTurn(warp, round, func(f *folder) *folds { return &f.warp[round] })
				}
			}
			for thread, got := range download(t, q, threads) {
				if got != want[thread] {
					t.Fatalf("%v, %s: thread %d has\n%v, want\n%v", shape, life.name, thread, got, want[thread])
				}
			}
		}
	}
}

// sumOften has no barrier but that of the one sum.
//
//gust:kernel
func sumOften(sums [][9]float32) {
	t := rank()
	for round := range len(sums[t]) {
		sums[t][round] = kernel.BlockSum(1 / float32(t+round+1))
	}
}

func TestAllThreadsGetOneSumOfFloats(t *testing.T) {
	for _, seed := range []string{"1", "2"} {
		t.Setenv("GUST_SEED", seed)
		q := newQueue(t, nil)
		for _, threads := range []int{256, 200} {
			sums := upload(t, q, make([][9]float32, threads)...)
			check(t, run(t, q, launch.Grid(1).Block(threads), sumOftenCall(sums)))
			got := slices.Compact(download(t, q, sums))
			if len(got) != 1 {
				t.Fatalf("%d threads got %v", threads, got)
			}
			for round, sum := range got[0] {
				want := 0.0
				for thread := range threads {
					want += 1 / float64(thread+round+1)
				}
				if math.Abs(float64(sum)-want) > 1e-5 {
					t.Errorf("%d threads got %v in round %d, want %v", threads, sum, round, want)
				}
			}
		}
	}
}

//gust:kernel
func sumUpTo(out []int32, limit int32) {
	out[rank()] = kernel.BlockReduce(1, func(a, b int32) int32 {
		if a+b > limit {
			panic("too large")
		}
		return a + b
	})
}

func TestAnOperationMayFault(t *testing.T) {
	q := newQueue(t, nil)
	for _, threads := range []int{128, 100} {
		for _, limit := range []int32{1, 20, 70} {
			err := run(t, q, launch.Grid(1).Block(threads), sumUpToCall(upload(t, q, make([]int32, threads)...), limit))
			if reasonOf(err) != "panic: too large" {
				t.Errorf("%d threads, up to %d: got %v", threads, limit, err)
			}
		}
	}
}

//gust:kernel
func Softmax(x []float32) {
	t := kernel.Thread().X
	e := kernel.Exp(x[t] - kernel.BlockMax(x[t]))
	x[t] = e / kernel.BlockSum(e)
}

func ExampleBlockSum() {
	x, err := apply(launch.Grid(1).Block(3), []float32{1, 2, 3}, SoftmaxCall)
	fmt.Printf("%.3f %v\n", x, err)
	// Output: [0.090 0.245 0.665] <nil>
}

// KeepOdd moves the odd numbers to the front, and clears the rest.
//
//gust:kernel
func KeepOdd(x []int32) {
	t := kernel.Thread().X
	v := x[t]
	at, kept := kernel.BlockExclusiveSum(v & 1)
	if v&1 != 0 {
		x[at] = v
	}
	if t >= int(kept) {
		x[t] = 0
	}
}

func ExampleBlockExclusiveSum() {
	fmt.Println(apply(launch.Grid(1).Block(6), []int32{2, 3, 5, 8, 13, 34}, KeepOddCall))
	// Output: [3 5 13 0 0 0] <nil>
}

type candidate struct{ score, index int32 }

//gust:kernel
func Best(x []int32) {
	lane := kernel.Lane()
	best := kernel.WarpReduce(candidate{x[lane], int32(lane)}, func(a, b candidate) candidate {
		if b.score > a.score {
			return b
		}
		return a
	})
	x[lane] = best.index
}

func ExampleWarpReduce() {
	fmt.Println(apply(launch.Grid(1).Block(4), []int32{4, 9, 9, 1}, BestCall))
	// Output: [1 1 1 1] <nil>
}
