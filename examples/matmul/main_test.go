package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/gusttest"
	"github.com/gustgpu/gust/internal/testing/standin"
	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/kernel/tile"
	"github.com/gustgpu/gust/launch"
)

func Example() {
	main()
	// Output:
	// [4 -1 10 -1]
	// [5 0 11 0]
}

// size is that of a product, and how many elements there are between the rows of each matrix.
type size struct{ rows, cols, depth, gap int }

// sizes returns those that a device is fast enough for.
func sizes(dev *gust.Device) []size {
	all := []size{{129, 40, 72, 8}, {3, 257, 5, 1}, {2, 3, 0, 0}}
	if dev.String() != "soft" {
		all = append(all, size{256, 256, 128, 0}, size{17*rows + 1, 260, 3, 3})
	}
	return all
}

// format says how the host handles an element.
type format[E tile.Element] struct {
	of      func(float32) E
	float32 func(E) float32
	epsilon float64
}

var (
	single = format[float32]{func(x float32) float32 { return x }, func(x float32) float32 { return x }, 0x1p-24}
	brain  = format[kernel.BFloat16]{kernel.BFloat16Of, kernel.BFloat16.Float32, 0x1p-8}
)

// random returns a matrix, and its values.
func (f format[E]) random(tb testing.TB, q *gust.Queue, rows, cols, gap int) (MatrixArg[E], func(row, col int) float64) {
	r := rand.New(rand.NewPCG(uint64(rows), uint64(cols)))
	values := make([]E, rows*(cols+gap)+1)
	for i := range values {
		values[i] = f.of(float32(r.NormFloat64()))
	}
	data := must(gust.Upload(tb.Context(), q, values))
	tb.Cleanup(func() { must(0, data.Close()) })
	return MatrixArg[E]{Data: data, Rows: rows, Cols: cols, Stride: cols + gap},
		func(row, col int) float64 { return float64(f.float32(values[row*(cols+gap)+col])) }
}

// compare checks a call against the product in float64, after which comes a function of each element. The gaps must stay as they are.
func (f format[E]) compare(t *testing.T, q *gust.Queue, s size, call func(c, a, b MatrixArg[E]) (launch.Config, launch.Call), after func(x float64, col int) float64) {
	a, ofA := f.random(t, q, s.rows, s.depth, s.gap)
	b, ofB := f.random(t, q, s.depth, s.cols, s.gap)
	c, before := f.random(t, q, s.rows, s.cols, s.gap)
	q.Launch(call(c, a, b))
	for i, element := range must(gust.Download(t.Context(), q, c.Data))[:s.rows*c.Stride] {
		row, col := i/c.Stride, i%c.Stride
		want, allowed := before(row, col), 0.0
		if col < s.cols {
			want = 0
			for k := range s.depth {
				want += ofA(row, k) * ofB(k, col)
			}
			want = after(want, col)
			allowed = f.epsilon*math.Abs(want) + 1e-6*float64(s.depth+1)
		}
		if got := float64(f.float32(element)); !(math.Abs(got-want) <= allowed) {
			t.Fatalf("element %d, %d is %v, and should be %v", row, col, got, want)
		}
	}
}

func newQueue(tb testing.TB, dev *gust.Device) *gust.Queue {
	q := must(dev.NewQueue(nil))
	tb.Cleanup(func() { must(0, q.Close()) })
	return q
}

func inParts[S partSize, E tile.Element](c, a, b MatrixArg[E]) (launch.Config, launch.Call) {
	return launch.Grid(parts[S](c)), MatmulCall[S](c, a, b)
}

func TestNarrowPartsAreForSmallProducts(t *testing.T) {
	for _, product := range []struct{ rows, cols, blocks int }{{1024, 2304, 8 * 16}, {4096, 4096, 32 * 16}, {8192, 8192, 64 * 32}} {
		c := MatrixArg[kernel.BFloat16]{Rows: product.rows, Cols: product.cols}
		if config, _ := Multiply(132, c, c, c); !reflect.DeepEqual(config, launch.Grid(product.blocks)) {
			t.Errorf("%+v has the launch %v", product, config)
		}
	}
}

func TestProducts(t *testing.T) {
	dev := gusttest.Device(t)
	q := newQueue(t, dev)
	same := func(x float64, _ int) float64 { return x }
	for i, s := range sizes(dev) {
		t.Run(fmt.Sprint(s), func(t *testing.T) {
			brain.compare(t, q, s, inParts[wide], same)
			brain.compare(t, q, s, inParts[narrow], same)
			if i > 0 && dev.String() == "soft" {
				return
			}
			single.compare(t, q, s, inParts[wide], same)
			bias, ofBias := single.random(t, q, 1, s.cols, 0)
			layer := func(c, a, b MatrixArg[kernel.BFloat16]) (launch.Config, launch.Call) {
				return launch.Grid(parts[wide](c)), LayerCall(c, a, b, bias)
			}
			brain.compare(t, q, s, layer, func(x float64, col int) float64 {
				x += ofBias(0, col)
				return x / 2 * (1 + math.Tanh(math.Sqrt(2/math.Pi)*(x+0.044715*x*x*x)))
			})
		})
	}
}

func TestOtherRuntimes(t *testing.T) {
	for _, r := range []standin.Runtime{standin.CPU, standin.PoCL} {
		t.Run(r.Name, func(t *testing.T) {
			if r.InOwnProcess(t, "GUST_DEVICE="+r.Device) {
				TestProducts(t)
			}
		})
	}
}

// BenchmarkMatmul compares the kernel in float32 with gonum, which also uses all the cores.
func BenchmarkMatmul(b *testing.B) {
	const n = 1024
	q := newQueue(b, gusttest.Device(b))
	x, _ := single.random(b, q, n, n, 0)
	y, _ := single.random(b, q, n, n, 0)
	factor, sum := must(gust.Download(b.Context(), q, x.Data)), make([]float32, n*n)
	var own, other time.Duration
	for b.Loop() {
		start := time.Now()
		must(0, q.Launch(inParts[wide](y, x, x)).Wait(b.Context()))
		own += time.Since(start)

		start = time.Now()
		gonum.Implementation{}.Sgemm(blas.NoTrans, blas.NoTrans, n, n, n, 1, factor, n, factor, n, 0, sum, n)
		other += time.Since(start)
	}
	b.ReportMetric(2*n*n*n*float64(b.N)/float64(own), "GFLOP/s")
	b.ReportMetric(2*n*n*n*float64(b.N)/float64(other), "gonum-GFLOP/s")
}
