package parallel_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/gusttest"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/kernel/philox"
	"github.com/gustgpu/gust/parallel"
)

// A contest times calls beside something else.
type contest struct {
	*testing.B
	q *gust.Queue
	// run gets a call, the bytes that it must read and write, and a Go loop for the same job.
	run func(name string, bytes int, call func() *gust.Event, loop func())
}

func (c *contest) check(err error) {
	if err != nil {
		c.Fatal(err)
	}
}

// onBoth returns data, and a buffer with a copy of it.
func onBoth[T any](c *contest, data []T) ([]T, *gust.Buffer[T]) {
	b, err := gust.Upload(c.Context(), c.q, data)
	c.check(err)
	c.Cleanup(func() { c.check(b.Close()) })
	return data, b
}

// compare runs two jobs in turn, and reports the first one's median time, and the median ratio of their times.
func compare(b *testing.B, unit string, first, second func() time.Duration) {
	var times, ratios []float64
	first()
	for b.Loop() {
		t := float64(first())
		times, ratios = append(times, t), append(ratios, t/float64(second()))
	}
	slices.Sort(times)
	slices.Sort(ratios)
	b.ReportMetric(times[len(times)/2], "ns/op")
	b.ReportMetric(ratios[len(ratios)/2], unit)
}

func timeOf(f func()) func() time.Duration {
	return func() time.Duration {
		start := time.Now()
		f()
		return time.Since(start)
	}
}

func (c *contest) open(dev *gust.Device) {
	var err error
	c.q, err = dev.NewQueue(nil)
	c.check(err)
	c.Cleanup(func() { c.check(c.q.Close()) })
}

// BenchmarkCPU compares device cpu with a Go loop on one core.
func BenchmarkCPU(b *testing.B) {
	b.Setenv("GUST_DEVICE", "cpu")
	for _, shift := range []int{16, 18, 20, 22} {
		b.Run(fmt.Sprint("2^", shift), func(b *testing.B) {
			c := &contest{B: b}
			c.open(gusttest.Device(b))
			c.run = func(name string, _ int, call func() *gust.Event, loop func()) {
				b.Run(name, func(b *testing.B) {
					compare(b, "÷loop", timeOf(func() { c.check(call().Wait(b.Context())) }), timeOf(loop))
				})
			}
			c.elementwise(1 << shift)
			c.folds(1 << shift)
			c.selections(1 << shift)
			c.sorts(1 << shift)
		})
	}
}

// BenchmarkGPUElementwise compares the GPU that GUST_DEVICE names with its own copy, of as many bytes in and out.
func BenchmarkGPUElementwise(b *testing.B) {
	const n, repeats = 1 << 26, 10
	c := &contest{B: b}
	c.open(gusttest.Device(b))
	if !c.q.Device().Info().GPU {
		b.Skip("needs a GPU")
	}
	repeated := func(call func() *gust.Event) func() time.Duration {
		all := timeOf(func() {
			for range repeats {
				call()
			}
			c.check(c.q.Wait(b.Context()))
		})
		return func() time.Duration { return all() / repeats }
	}
	both, err := gust.Alloc[byte](c.q.Device(), 48*n)
	c.check(err)
	defer both.Close()
	c.run = func(name string, bytes int, call func() *gust.Event, _ func()) {
		b.Run(name, func(b *testing.B) {
			half := bytes / 2 &^ 255
			compare(b, "÷copy", repeated(call), repeated(func() *gust.Event { return gust.Copy(c.q, both.Slice(0, half), both.Slice(half, 2*half)) }))
		})
	}
	c.elementwise(n)
}

func (c *contest) elementwise(n int) {
	random := rand.New(rand.NewPCG(1, 2))
	x, xs := onBoth(c, generate(n, random.Float32))
	y, ys := onBoth(c, make([]float32, n))
	z, zs := onBoth(c, make([]float64, n))
	keep, keeps := onBoth(c, slices.Repeat([]bool{true}, n))
	pixel, pixels := onBoth(c, make([]uint8, n))
	place, places := onBoth(c, make([]int, n))
	mapLoop := func() {
		for i, v := range x {
			y[i] = scale{2}.Apply(v)
		}
	}
	c.run("Map", 8*n, func() *gust.Event { return parallel.Map(c.q, ys, xs, scale{2}) }, mapLoop)
	c.run("Map/unaligned", 8*n, func() *gust.Event { return parallel.Map(c.q, ys.Slice(1, n), xs.Slice(1, n), scale{2}) }, mapLoop)
	c.run("Map/uint8", 2*n, func() *gust.Event { return parallel.Map(c.q, pixels, pixels, brighter{}) }, func() {
		for i, v := range pixel {
			pixel[i] = brighter{}.Apply(v)
		}
	})
	c.run("Map2", 9*n, func() *gust.Event { return parallel.Map2(c.q, ys, keeps, xs, masked{}) }, func() {
		for i, v := range x {
			y[i] = masked{}.Apply(keep[i], v)
		}
	})
	c.run("Iota", 8*n, func() *gust.Event { return parallel.Iota(c.q, places, 0) }, func() {
		for i := range place {
			place[i] = i
		}
	})

	source := philox.New(1, 2)
	random = rand.New(source)
	c.run("Uniform/float32", 4*n, func() *gust.Event { return parallel.Uniform(c.q, ys, source) }, func() {
		for i := range y {
			y[i] = random.Float32()
		}
	})
	c.run("Uniform/float64", 8*n, func() *gust.Event { return parallel.Uniform(c.q, zs, source) }, func() {
		for i := range z {
			z[i] = random.Float64()
		}
	})
	c.run("Normal/float32", 4*n, func() *gust.Event { return parallel.Normal(c.q, ys, source) }, func() {
		for i := range y {
			y[i] = float32(random.NormFloat64())
		}
	})
	c.run("Normal/float64", 8*n, func() *gust.Event { return parallel.Normal(c.q, zs, source) }, func() {
		for i := range z {
			z[i] = random.NormFloat64()
		}
	})

	sorted, sorteds := onBoth(c, slices.Sorted(slices.Values(x[:1<<16])))
	c.run("BinarySearch", 13*n, func() *gust.Event { return parallel.BinarySearch(c.q, places, keeps, sorteds, xs) }, func() {
		for i, v := range x {
			place[i], keep[i] = slices.BinarySearch(sorted, v)
		}
	})

	for _, order := range []string{"sequential", "strided", "random"} {
		indices := make([]int32, n)
		for i := range indices {
			indices[i] = int32(i)
			if order == "strided" { // an odd multiplier gives a permutation, whose neighbours are far apart
				indices[i] = int32(i * 0x9e3779b1 % n)
			}
		}
		if order == "random" {
			rand.New(rand.NewPCG(1, 2)).Shuffle(n, reflect.Swapper(indices))
		}
		contestIndexed[uint8](c, order, indices)
		contestIndexed[float32](c, order, indices)
		contestIndexed[float64](c, order, indices)
		contestIndexed[[3]float32](c, order, indices)
		contestIndexed[[5]float32](c, order, indices)
	}
	contestTranspose[uint8](c, n)
	contestTranspose[float32](c, n)
	contestTranspose[[3]float32](c, n)
}

func contestIndexed[T any](c *contest, order string, index []int32) {
	x, xs := onBoth(c, make([]T, len(index)))
	y, ys := onBoth(c, make([]T, len(index)))
	_, indices := onBoth(c, index)
	name, bytes := fmt.Sprintf("/%T/%s", x[0], order), 2*len(memory.Bytes(x))+4*len(index)
	clear(x) // untouched pages would all be one page of zeros
	c.run("Gather"+name, bytes, func() *gust.Event { return parallel.Gather(c.q, ys, xs, indices) }, func() {
		for i, from := range index {
			y[i] = x[from]
		}
	})
	c.run("Scatter"+name, bytes, func() *gust.Event { return parallel.Scatter(c.q, ys, xs, indices) }, func() {
		for i, to := range index {
			y[to] = x[i]
		}
	})
}

func contestTranspose[T any](c *contest, n int) {
	x, xs := onBoth(c, make([]T, n))
	y, ys := onBoth(c, make([]T, n))
	clear(x)
	side := int(math.Sqrt(float64(n)))
	for _, shape := range [][2]int{{side, side}, {side - 1, side + 1}, {n / 3, 3}, {3, n / 3}} {
		rows, columns := shape[0], shape[1]
		dst, src := ys.Slice(0, rows*columns), xs.Slice(0, rows*columns)
		name := fmt.Sprintf("Transpose/%T/%d×%d", x[0], rows, columns)
		c.run(name, 2*len(memory.Bytes(x)), func() *gust.Event { return parallel.Transpose(c.q, dst, src, rows, columns) }, func() {
			for r := range rows {
				for c, v := range x[r*columns:][:columns] {
					y[c*rows+r] = v
				}
			}
		})
	}
}

// halves returns random pairs, of which below{1 << 31} keeps half.
func halves(random *rand.Rand, n int) []affine {
	return generate(n, func() affine { return affine{random.Uint32() | 1, random.Uint32()} })
}

func (c *contest) folds(n int) {
	random := rand.New(rand.NewPCG(1, 2))
	contestFolds(c, generate(n, random.Uint32))
	contestFolds(c, generate(n, func() float32 { return float32(random.NormFloat64()) }))
	x, xs := onBoth(c, halves(random, n))
	y, ys := onBoth(c, make([]affine, n))
	c.run("Reduce", 0, func() *gust.Event { return parallel.Reduce(c.q, ys.Slice(0, 1), xs, affine{1, 0}, compose{}) }, func() {
		total := affine{1, 0}
		for _, v := range x {
			total = compose{}.Apply(total, v)
		}
		y[0] = total
	})
	c.run("Scan", 0, func() *gust.Event { return parallel.Scan(c.q, ys, xs, compose{}) }, func() {
		total := affine{1, 0}
		for i, v := range x {
			total = compose{}.Apply(total, v)
			y[i] = total
		}
	})
}

func contestFolds[T uint32 | float32](c *contest, data []T) {
	const row = 64
	n, name := len(data), fmt.Sprintf("/%T", data[0])
	x, xs := onBoth(c, data)
	y, ys := onBoth(c, make([]T, n))
	count, counts := onBoth(c, make([]int, 256))
	sum := func(x []T) (total T) {
		for _, v := range x {
			total += v
		}
		return total
	}
	prefixSum := func(y, x []T) {
		var total T
		for i, v := range x {
			total += v
			y[i] = total
		}
	}
	c.run("Sum"+name, 0, func() *gust.Event { return parallel.Sum(c.q, ys.Slice(0, 1), xs) }, func() { y[0] = sum(x) })
	c.run("Sum"+name+"/rows", 0, func() *gust.Event { return parallel.Sum(c.q, ys.Slice(0, n/row), xs, parallel.RowsOf(row)) }, func() {
		for i := range n / row {
			y[i] = sum(x[i*row:][:row])
		}
	})
	c.run("Min"+name, 0, func() *gust.Event { return parallel.Min(c.q, ys.Slice(0, 1), xs) }, func() { y[0] = slices.Min(x) })
	c.run("MinIndex"+name, 0, func() *gust.Event { return parallel.MinIndex(c.q, counts.Slice(0, 1), xs) }, func() {
		best, least := 0, x[0]
		for i, v := range x {
			if v < least {
				best, least = i, v
			}
		}
		count[0] = best
	})
	c.run("PrefixSum"+name, 0, func() *gust.Event { return parallel.PrefixSum(c.q, ys, xs) }, func() { prefixSum(y, x) })
	c.run("PrefixSum"+name+"/rows", 0, func() *gust.Event { return parallel.PrefixSum(c.q, ys, xs, parallel.RowsOf(row)) }, func() {
		for i := 0; i < n; i += row {
			prefixSum(y[i:], x[i:][:row])
		}
	})
	low := slices.Min(x)
	width := (slices.Max(x) - low) / 255
	c.run("Histogram"+name, 0, func() *gust.Event { return parallel.Histogram(c.q, counts, xs, low, width) }, func() {
		clear(count)
		for _, v := range x {
			if bin := int((v - low) / width); v >= low && bin < len(count) {
				count[bin]++
			}
		}
	})
}

func (c *contest) selections(n int) {
	random, keep := rand.New(rand.NewPCG(1, 2)), below{1 << 31}
	x, xs := onBoth(c, halves(random, n))
	y, ys := onBoth(c, make([]affine, n))
	flag, flags := onBoth(c, generate(n, func() bool { return random.IntN(2) == 0 }))
	_, count := onBoth(c, []int{0})
	filter := func(kept []affine, answer bool) []affine {
		for _, v := range x {
			if keep.Apply(v) == answer {
				kept = append(kept, v)
			}
		}
		return kept
	}
	c.run("Filter", 0, func() *gust.Event { return parallel.Filter(c.q, ys, count, xs, keep) }, func() { filter(y[:0], true) })
	c.run("Partition", 0, func() *gust.Event { return parallel.Partition(c.q, ys, count, xs, keep) }, func() { filter(filter(y[:0], true), false) })
	c.run("Select", 0, func() *gust.Event { return parallel.Select(c.q, ys, count, xs, flags) }, func() {
		kept := y[:0]
		for i, v := range x {
			if flag[i] {
				kept = append(kept, v)
			}
		}
	})

	// The runs have 8 elements on average.
	var last uint32
	key, keys := onBoth(c, generate(n, func() uint32 { last += random.Uint32N(8) / 7; return last }))
	value, values := onBoth(c, generate(n, random.Float32))
	group, groups := onBoth(c, make([]uint32, n))
	sum, sums := onBoth(c, make([]float32, n))
	c.run("Compact", 0, func() *gust.Event { return parallel.Compact(c.q, groups, count, keys) }, func() {
		kept := group[:0]
		for i, k := range key {
			if i == 0 || k != key[i-1] {
				kept = append(kept, k)
			}
		}
	})
	c.run("SumByKey", 0, func() *gust.Event { return parallel.SumByKey(c.q, groups, sums, count, keys, values) }, func() {
		at := -1
		for i, k := range key {
			if i == 0 || k != key[i-1] {
				at++
				group[at], sum[at] = k, 0
			}
			sum[at] += value[i]
		}
	})
}

// sorts includes a copy of the input in each time.
func (c *contest) sorts(n int) {
	random := rand.New(rand.NewPCG(1, 2))
	contestSort(c, generate(n, random.Uint32))
	contestSort(c, generate(n, random.NormFloat64))
	x, xs := onBoth(c, halves(random, n))
	y, ys := onBoth(c, make([]affine, n))
	order := byRemainder{1 << 30}
	c.run("SortFunc", 0, func() *gust.Event { gust.Copy(c.q, ys, xs); return parallel.SortFunc(c.q, ys, order) }, func() {
		copy(y, x)
		slices.SortFunc(y, order.Apply)
	})

	key, keys := onBoth(c, generate(n, random.Uint32))
	index, indices := onBoth(c, make([]int, n))
	c.run("SortIndices", 0, func() *gust.Event { return parallel.SortIndices(c.q, indices, keys) }, func() {
		for i := range index {
			index[i] = i
		}
		slices.SortFunc(index, func(i, j int) int { return cmp.Compare(key[i], key[j]) })
	})
	const k = 100
	_, top := onBoth(c, make([]uint32, k))
	c.run("TopK", 0, func() *gust.Event { return parallel.TopK(c.q, top, indices.Slice(0, k), keys) }, func() {
		best, least := index[:0], uint32(0)
		for i, v := range key {
			if v > least || len(best) < k {
				at, _ := slices.BinarySearchFunc(best, v, func(j int, v uint32) int { return cmp.Compare(v, key[j]) })
				best = slices.Insert(best[:min(len(best), k-1)], at, i)
				least = key[best[len(best)-1]]
			}
		}
	})
}

func contestSort[T parallel.Number](c *contest, data []T) {
	const row = 64
	name := fmt.Sprintf("Sort/%T", data[0])
	x, xs := onBoth(c, data)
	y, ys := onBoth(c, make([]T, len(x)))
	c.run(name, 0, func() *gust.Event { gust.Copy(c.q, ys, xs); return parallel.Sort(c.q, ys) }, func() {
		copy(y, x)
		slices.Sort(y)
	})
	c.run(name+"/rows", 0, func() *gust.Event { gust.Copy(c.q, ys, xs); return parallel.Sort(c.q, ys, parallel.RowsOf(row)) }, func() {
		copy(y, x)
		for part := range slices.Chunk(y, row) {
			slices.Sort(part)
		}
	})
}
