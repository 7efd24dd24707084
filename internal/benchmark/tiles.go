//go:build linux

package main

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/cublas"
	"github.com/gustgpu/gust/internal/benchmark/tiled"
	"github.com/gustgpu/gust/internal/cudacore"
	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/launch"
)

// tiler measures the kernels of package tiled. PyTorch runs in a process of its own, which takes turns with this one.
type tiler struct {
	*bench
	s       *cuda.Stream
	blas    *cublas.Handle
	torch   *peer
	started chan struct{} // closed once PyTorch has started, or has failed to

	values    []kernel.BFloat16 // random; each operand starts at another of them
	data, out *cuda.Buffer[kernel.BFloat16]
}

// A rival returns the nanoseconds of one run, from a batch.
type rival struct {
	name string
	time func() float64
}

const (
	largestOperand = 8192 * 8192
	operandStep    = 1 << 24
	tileRounds     = 7
	batchFLOP      = 4e12 // about 5 ms
	mostInBatch    = 500
	sampledResults = 64
	// Under lasting load the device lowers its clock, and each rival would run at the clock that the last one left.
	restBeforeBatch = 20 * time.Millisecond
)

// tiles compares kernels with tiles with NVIDIA's libraries and with Triton, on random bfloat16s.
func (b *bench) tiles() {
	t := &tiler{bench: b, s: must(b.cu.NewStream(nil)), started: make(chan struct{})}
	defer t.s.Close()
	t.torch = &peer{title: "PyTorch", command: []string{"python3", "with_torch.py"}}
	go func() {
		startAll([]*peer{t.torch}, b.folder)
		close(t.started)
	}()
	t.blas = must(cublas.New(b.cu))
	defer t.blas.Close()
	random := rand.New(rand.NewPCG(1, 2))
	t.values = make([]kernel.BFloat16, largestOperand+2*operandStep)
	for i := range t.values {
		t.values[i] = kernel.BFloat16Of(2*random.Float32() - 1)
	}
	t.data, t.out = must(cuda.Alloc[kernel.BFloat16](b.cu, len(t.values))), must(cuda.Alloc[kernel.BFloat16](b.cu, largestOperand))
	defer t.data.Close()
	defer t.out.Close()
	check(t.data.Write(b.ctx, t.s, t.values))

	fmt.Println("| work | code | time | TFLOP/s | speed ÷ the first's |\n|---|---|---|---|---|")
	// The first rows run while PyTorch starts. The matrices of the last have rows that are not aligned.
	t.layer(4096, 4096, 4096)
	t.layer(8192, 3072, 768)
	for _, size := range [][3]int{{4000, 4008, 4016}, {1024, 2304, 768}, {4095, 4095, 4095}} {
		w, rivals := t.product(size[0], size[1], size[2])
		w.compare(rivals...)
	}
	for _, n := range []int{4096, 8192} {
		w, rivals := t.product(n, n, n)
		w.compare(append(rivals, t.foreign(w, "Triton", "triton", n, n, n)...)...)
	}
	t.attention(64, 4096, 128)
	t.torch.stop()
	fmt.Printf("\nPyTorch is %s.\n", t.torch.version)
}

// operand returns the i-th operand, and a function that gives its elements.
func (t *tiler) operand(i, rows, cols int) (tiled.Matrix, func(row, col int) float64) {
	start := i * operandStep
	return tiled.Matrix{Data: t.data.Slice(start, start+rows*cols), Rows: rows, Cols: cols}, func(row, col int) float64 {
		return float64(t.values[start+row*cols+col].Float32())
	}
}

// work is a result and how it should come out.
type work struct {
	name      string
	flop      float64
	result    tiled.Matrix
	want      func(row, col int) float64
	tolerance float64 // of the error's norm, as a share of the result's
}

func (w *work) batch() int { return min(int(math.Ceil(batchFLOP/w.flop)), mostInBatch) }

// own checks some work of this process against float64, at the corners and at random places. A batch is a graph, so
// that the host's speed does not count.
func (t *tiler) own(w *work, name string, submit func(*cuda.Stream) error) rival {
	check(cuda.Fill(t.s, t.out, kernel.BFloat16Of(float32(math.NaN()))))
	check(submit(t.s))
	var wrong, size float64
	got := make([]kernel.BFloat16, 1)
	for i := range sampledResults {
		row, col := rand.IntN(w.result.Rows), rand.IntN(w.result.Cols)
		if i < 4 {
			row, col = i/2*(w.result.Rows-1), i%2*(w.result.Cols-1)
		}
		at, want := row*w.result.Cols+col, w.want(row, col)
		check(t.out.Slice(at, at+1).Read(t.ctx, t.s, got))
		wrong, size = math.Hypot(wrong, float64(got[0].Float32())-want), math.Hypot(size, want)
	}
	if !(wrong <= w.tolerance*size) {
		log.Panicf("%s: the error of %s is %g", w.name, name, wrong/size)
	}
	graph := must(t.cu.Capture(func(s *cuda.Stream) error {
		repeat(func() { check(submit(s)) })(w.batch())
		return nil
	}))
	defer graph.Close()
	batch := must(graph.Instantiate())
	return rival{name, func() float64 {
		check(submit(t.s)) // the device switches to this process
		check(t.s.Wait(t.ctx))
		start := time.Now()
		check(t.s.LaunchGraph(batch))
		finish(t.s)
		return float64(time.Since(start)) / float64(w.batch())
	}}
}

// foreign returns the rival that with_torch.py has by some name, unless PyTorch is absent.
func (t *tiler) foreign(w *work, name, task string, sizes ...any) []rival {
	<-t.started
	if t.torch.process == nil {
		return nil
	}
	must(t.torch.ask(openPatience, slices.Concat([]any{"prepare", task, w.batch()}, sizes)...))
	return []rival{{name, func() float64 {
		return must(strconv.ParseFloat(must(t.torch.ask(patience, "time", task)), 64))
	}}}
}

// compare prints a row for each rival. Each round has its own order.
func (w *work) compare(rivals ...rival) {
	times := make([]sample, len(rivals))
	for range tileRounds {
		for _, i := range rand.Perm(len(rivals)) {
			time.Sleep(restBeforeBatch)
			times[i] = append(times[i], rivals[i].time())
		}
	}
	for i, r := range rivals {
		own := times[i]
		fmt.Printf("| %s | %s | %s | %.0f | %s |\n", w.name, r.name, duration(own.median()), w.flop/own.median()/1000, times[0].with(own, ratio).spread("%.2f"))
	}
}

func launching(config launch.Config, call launch.Call) func(*cuda.Stream) error {
	return func(s *cuda.Stream) error { return s.Launch(config, call) }
}

// newProduct also returns the factors, and a function that has cuBLAS multiply them.
func (t *tiler) newProduct(m, n, k int) (w *work, a, b tiled.Matrix, library func(*cuda.Stream) error) {
	a, left := t.operand(0, m, k)
	b, right := t.operand(1, k, n)
	w = &work{name: fmt.Sprintf("%d × %d × %d", m, n, k), flop: 2 * float64(m*n*k), result: tiled.Matrix{Data: t.out, Rows: m, Cols: n}, tolerance: 0.004}
	w.want = func(row, col int) (sum float64) {
		for i := range k {
			sum += left(row, i) * right(i, col)
		}
		return sum
	}
	operand := func(m tiled.Matrix) cublas.Matrix[kernel.BFloat16] {
		return cublas.Matrix[kernel.BFloat16]{Data: m.Data, Rows: m.Rows, Cols: m.Cols}
	}
	return w, a, b, func(s *cuda.Stream) error {
		return cublas.Gemm(t.blas, s, 1, operand(a), operand(b), 0, operand(w.result))
	}
}

func (t *tiler) product(m, n, k int) (*work, []rival) {
	w, a, b, library := t.newProduct(m, n, k)
	grid, held := tiled.WideGrid(w.result), tiled.HeldMatmulCall(w.result, a, b)
	chosen, call := tiled.Product(t.cu.Device().Info().Multiprocessors, w.result, a, b)
	usual := os.Getenv(cudacore.TargetVariable)
	check(os.Setenv(cudacore.TargetVariable, "sm_80"))
	must(t.cu.KernelOf(held))
	check(os.Setenv(cudacore.TargetVariable, usual))
	return w, []rival{t.own(w, "cuBLAS", library), t.own(w, "`Matmul`", launching(chosen, call)), t.own(w, "`Matmul` for sm_80", launching(grid, held))}
}

func (t *tiler) layer(m, n, k int) {
	w, a, b, library := t.newProduct(m, n, k)
	biases, product := make([]float32, n), w.want
	for i := range biases {
		biases[i] = t.values[i].Float32()
	}
	bias := must(cuda.Alloc[float32](t.cu, n))
	defer bias.Close()
	check(bias.Write(t.ctx, t.s, biases))
	w.name, w.tolerance = w.name+", bias and GELU", 0.006
	w.want = func(row, col int) float64 {
		x := product(row, col) + float64(biases[col])
		return x / 2 * (1 + math.Tanh(math.Sqrt(2/math.Pi)*(x+0.044715*x*x*x)))
	}
	apart := func(s *cuda.Stream) error {
		check(library(s))
		return s.Launch(launch.Over2(n/tiled.Neighbours, m), tiled.ActivateCall(t.out, bias, m))
	}
	fused := launching(tiled.WideGrid(w.result), tiled.LayerCall(w.result, a, b, tiled.MatrixArg[float32]{Data: bias, Rows: 1, Cols: n}))
	w.compare(t.own(w, "cuBLAS and a second kernel", apart), t.own(w, "`Layer`", fused))
}

func (t *tiler) attention(heads, length, width int) {
	q, query := t.operand(0, heads*length, width)
	k, key := t.operand(1, heads*length, width)
	v, value := t.operand(2, heads*length, width)
	w := &work{
		name: fmt.Sprintf("causal attention, %d × %d × %d", heads, length, width), flop: 2 * float64(heads*length*length*width),
		result: tiled.Matrix{Data: t.out, Rows: heads * length, Cols: width}, tolerance: 0.006,
	}
	w.want = func(row, col int) float64 {
		var sum, total float64
		for other := row - row%length; other <= row; other++ {
			var score float64
			for i := range width {
				score += query(row, i) * key(other, i)
			}
			weight := math.Exp(score / math.Sqrt(float64(width)))
			sum, total = sum+weight*value(other, col), total+weight
		}
		return sum / total
	}
	own := t.own(w, "`Attention`", launching(tiled.AttentionGrid(heads, length), tiled.AttentionCall(w.result, q, k, v, length)))
	w.compare(slices.Concat(t.foreign(w, "cuDNN", "cudnn", heads, length, width), t.foreign(w, "FlashAttention-2", "flash", heads, length, width), []rival{own})...)
}
