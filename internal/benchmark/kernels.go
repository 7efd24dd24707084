//go:build linux

package main

import (
	_ "embed"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/benchmark/checked"
	"github.com/gustgpu/gust/internal/benchmark/unchecked"
	"github.com/gustgpu/gust/launch"
)

var (
	//go:embed native/peers.cu
	peers []byte
	//go:embed native/cliffs.cu
	cliffPeers []byte
)

// The sizes of the problems. Each array is several times an H100's cache.
const (
	elements  = 1 << 26
	side      = 1 << 13 // of a square with that many elements
	product   = 1 << 11 // the side of the matrices that are multiplied
	bodyCount = 1 << 17
	rowLength = 1 << 12 // for softmax
)

// contest is one algorithm by nvcc, in Go without index checks, and in Go with them.
type contest struct {
	name   string
	config launch.Config
	calls  [3]launch.Call
	result func() []float32 // reads the output and clears it; called before and after a launch
}

func (b *bench) compilePeers(text []byte) *cuda.Module {
	folder := must(os.MkdirTemp("", "gust-benchmark"))
	defer func() { check(os.RemoveAll(folder)) }()
	source, out := filepath.Join(folder, "peers.cu"), filepath.Join(folder, "peers.cubin")
	check(os.WriteFile(source, text, 0o666))
	capability := b.cu.Device().Info().Capability
	nvcc := exec.Command("nvcc", "-O3", fmt.Sprintf("-arch=sm_%d%d", capability.Major, capability.Minor), "-cubin", "-o", out, source)
	nvcc.Stderr = os.Stderr
	check(nvcc.Run())
	return must(b.cu.LoadModule(must(os.ReadFile(out)), nil))
}

func filled[T any](b *bench, s *cuda.Stream, n int, next func() T) *cuda.Buffer[T] {
	data, buffer := make([]T, n), must(cuda.Alloc[T](b.cu, n))
	for i := range data {
		data[i] = next()
	}
	check(buffer.Write(b.ctx, s, data))
	return buffer
}

// draining returns a function that reads a buffer as numbers, and clears it.
func draining[T any](b *bench, s *cuda.Stream, buffer *cuda.Buffer[T], number func(T) float32) func() []float32 {
	return func() []float32 {
		data, numbers := make([]T, buffer.Len()), make([]float32, buffer.Len())
		check(buffer.Read(b.ctx, s, data))
		check(cuda.Fill(s, buffer, *new(T)))
		for i, v := range data {
			numbers[i] = number(v)
		}
		return numbers
	}
}

func (b *bench) contests(s *cuda.Stream) []contest {
	const threads, tile = checked.Threads, checked.Tile
	module, random := b.compilePeers(peers), rand.New(rand.NewPCG(1, 2))
	peer := func(name string, args ...any) launch.Call { return must(module.Kernel(name)).With(args...) }
	x, y := filled(b, s, elements, random.Float32), must(cuda.Alloc[float32](b.cu, elements))
	data, counts := filled(b, s, 4*elements, func() uint8 { return uint8(random.Uint32()) }), must(cuda.Alloc[uint32](b.cu, threads))
	bodies := filled(b, s, bodyCount, func() [4]float32 { return [4]float32{random.Float32(), random.Float32(), random.Float32(), 1} })
	pulls := must(cuda.Alloc[[4]float32](b.cu, bodyCount))
	left, right := x.Slice(0, product*product), x.Slice(product*product, 2*product*product)

	// The start of the output is enough to tell two algorithms apart.
	start := draining(b, s, y.Slice(0, product*product), func(v float32) float32 { return v })
	resident := launch.Grid(8 * b.cu.Device().Info().Multiprocessors).Block(threads)
	return []contest{
		{"saxpy", launch.Over(elements).Block(threads), [...]launch.Call{
			peer("Saxpy", elements, x, y, float32(2)), unchecked.SaxpyCall(2, x, y), checked.SaxpyCall(2, x, y)}, start},
		{"reduction", resident, [...]launch.Call{
			peer("Reduce", elements, x, y), unchecked.ReduceCall(x, y), checked.ReduceCall(x, y)}, start},
		{"transpose", launch.Grid(side/tile, side/tile).Block(tile, threads/tile), [...]launch.Call{
			peer("Transpose", side, x, y), unchecked.TransposeCall(side, x, y), checked.TransposeCall(side, x, y)}, start},
		{"2D stencil", launch.Over2(side, side).Block(tile, threads/tile), [...]launch.Call{
			peer("Stencil", side, x, y), unchecked.StencilCall(side, x, y), checked.StencilCall(side, x, y)}, start},
		{"histogram", resident, [...]launch.Call{
			peer("Histogram", data.Len(), data, counts), unchecked.HistogramCall(data, counts), checked.HistogramCall(data, counts)},
			draining(b, s, counts, func(n uint32) float32 { return float32(n % 1024) })},
		{"matrix product", launch.Over2(product, product).Block(tile, tile), [...]launch.Call{
			peer("Multiply", product, left, right, y), unchecked.MultiplyCall(product, left, right, y), checked.MultiplyCall(product, left, right, y)}, start},
		{"n-body", launch.Over(bodyCount).Block(threads), [...]launch.Call{
			peer("Bodies", bodyCount, bodies, pulls), unchecked.BodiesCall(bodies, pulls), checked.BodiesCall(bodies, pulls)},
			draining(b, s, pulls, func(a [4]float32) float32 { return a[0] + a[1] + a[2] + 20*bodyCount })},
		{"softmax", launch.Grid(elements / rowLength).Block(threads), [...]launch.Call{
			peer("Softmax", rowLength, x, y), unchecked.SoftmaxCall(rowLength, x, y), checked.SoftmaxCall(rowLength, x, y)}, start},
	}
}

// verify fails unless the contenders compute the same.
func (c *contest) verify(s *cuda.Stream) {
	var want []float32
	c.result()
	for _, call := range c.calls {
		check(s.Launch(c.config, call))
		got := c.result()
		if want == nil {
			want = got
		}
		var total float64
		for i, v := range got {
			total += float64(v)
			if !(math.Abs(float64(v-want[i])) <= 1e-4*math.Abs(float64(want[i]))) {
				log.Fatalf("%s: element %d is %v, and by nvcc %v", c.name, i, v, want[i])
			}
		}
		if total == 0 {
			log.Fatalf("%s: the result is all zeros", c.name)
		}
	}
}

// race times some work on a stream, interleaved.
func (b *bench) race(s *cuda.Stream, contenders ...func()) []sample {
	var batches []func(int)
	for _, submit := range contenders {
		batches = append(batches, func(n int) {
			repeat(submit)(n)
			check(s.Wait(b.ctx))
		})
	}
	return interleave(11, 20, func() {}, batches...)
}

// kernels compares kernels in Go with the same in CUDA C++.
func (b *bench) kernels() {
	s := must(b.cu.NewStream(nil))
	defer s.Close()
	fmt.Println("| kernel | nvcc -O3, µs | Go without index checks | Go |\n|---|---|---|---|")
	contests, means := b.contests(s), [2]float64{1, 1}
	six := means // of the kernels that nvcc unrolls alike by itself
	for _, c := range contests {
		c.verify(s)
		var contenders []func()
		for _, call := range c.calls {
			contenders = append(contenders, func() { check(s.Launch(c.config, call)) })
		}
		times := b.race(s, contenders...)
		fmt.Printf("| %s | %.0f |", c.name, times[0].median()/1000)
		for i := range means {
			ratios := times[i+1].with(times[0], ratio)
			means[i] *= math.Pow(ratios.median(), 1/float64(len(contests)))
			if c.name != "reduction" && c.name != "histogram" {
				six[i] *= math.Pow(ratios.median(), 1/float64(len(contests)-2))
			}
			fmt.Printf(" %s |", ratios.spread("%.2f"))
		}
		fmt.Println()
	}
	fmt.Printf("| geometric mean | | %.3f | %.3f |\n", means[0], means[1])
	fmt.Printf("| the same, without reduction and histogram | | %.3f | %.3f |\n", six[0], six[1])
}
