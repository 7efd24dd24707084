package cublas_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/cublas"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/kernel"
)

type rig struct {
	*cudatest.Rig
	blas *cublas.Handle
	rng  *rand.Rand
}

func newRig(t *testing.T) *rig {
	r := cudatest.New(t)
	return &rig{r, cudatest.Keep(cublas.New(r.Cu))(t), rand.New(rand.NewPCG(1, 2))}
}

// format converts an element type, whose relative error is at most epsilon.
type format[T cublas.Element] struct {
	of      func(float64) T
	value   func(T) float64
	epsilon float64
}

func realFormat[T cublas.Real](epsilon float64) format[T] {
	return format[T]{func(x float64) T { return T(x) }, func(x T) float64 { return float64(x) }, epsilon}
}

func shortFormat[T cublas.Float](of func(float32) T, value func(T) float32, epsilon float64) format[T] {
	return format[T]{func(x float64) T { return of(float32(x)) }, func(x T) float64 { return float64(value(x)) }, epsilon}
}

var (
	single, double = realFormat[float32](0x1p-23), realFormat[float64](0x1p-52)
	half, brain    = shortFormat(kernel.HalfOf, kernel.Half.Float32, 0x1p-10), shortFormat(kernel.BFloat16Of, kernel.BFloat16.Float32, 0x1p-7)
)

// values returns n random elements, and their values.
func (f format[T]) values(rng *rand.Rand, n int) ([]T, []float64) {
	elements, values := make([]T, n), make([]float64, n)
	for i := range elements {
		elements[i] = f.of(2*rng.Float64() - 1)
		values[i] = f.value(elements[i])
	}
	return elements, values
}

// random is values in a buffer.
func (f format[T]) random(r *rig, n int) (*cuda.Buffer[T], []float64) {
	elements, values := f.values(r.rng, n)
	return cudatest.Upload(r.Rig, elements...), values
}

// check compares a buffer, gaps included, with sums of that many terms.
func (f format[T]) check(r *rig, what string, b *cuda.Buffer[T], want []float64, terms int) {
	r.T.Helper()
	for i, element := range cudatest.Download(r.Rig, b) {
		if got := f.value(element); !(math.Abs(got-want[i]) <= f.epsilon*float64(2*terms+2)) {
			r.T.Fatalf("%s: element %d is %v, want %v", what, i, got, want[i])
		}
	}
}

// matrices returns count random ones of that shape, in a random layout.
func (f format[T]) matrices(r *rig, count, rows, cols int) (cublas.Matrix[T], []float64) {
	m := cublas.Matrix[T]{Rows: rows, Cols: cols}
	if r.rng.IntN(2) == 0 {
		m = cublas.Matrix[T]{Rows: cols, Cols: rows}.T()
	}
	m.Stride = max(m.Cols, 1) + r.rng.IntN(3)
	m.Step = m.Rows*m.Stride + r.rng.IntN(3)
	size := count * m.Step
	if count > 1 && r.rng.IntN(3) == 0 { // side by side
		m.Step, m.Stride = m.Stride, count*m.Stride
		size = m.Rows * m.Stride
	}
	data, values := f.random(r, size)
	m.Data = data
	return m, values
}

func index[T cublas.Element](m cublas.Matrix[T], n, i, j int) int {
	if m.Transposed {
		i, j = j, i
	}
	return n*m.Step + i*m.Stride + j
}

func products[T cublas.Float](r *rig, f format[T]) {
	size := func() int { return []int{0, 1, 2, 5, 16, 19}[r.rng.IntN(6)] }
	for range 40 {
		count, m, n, k := []int{0, 1, 1, 3}[r.rng.IntN(4)], size(), size(), size()
		a, as := f.matrices(r, count, m, k)
		b, bs := f.matrices(r, count, k, n)
		c, want := f.matrices(r, count, m, n)
		if r.rng.IntN(3) == 0 {
			b.Step = 0
		}
		alpha, beta := 0.75, []float64{0, -0.5}[r.rng.IntN(2)]
		for batch := range count {
			for e := range m * n {
				sum := 0.0
				for l := range k {
					sum += as[index(a, batch, e/n, l)] * bs[index(b, batch, l, e%n)]
				}
				at := index(c, batch, e/n, e%n)
				want[at] = alpha*sum + beta*want[at]
			}
		}
		if count == 1 {
			r.OK(cublas.Gemm(r.blas, r.S, alpha, a, b, beta, c))
		} else {
			r.OK(cublas.GemmBatch(r.blas, r.S, count, alpha, a, b, beta, c))
		}
		f.check(r, fmt.Sprintf("%d of %T%+v × %+v", count, a, a, b), c.Data.(*cuda.Buffer[T]), want, min(k, 4))
	}
}

func TestProductsMatchFloat64(t *testing.T) {
	r := newRig(t)
	products(r, single)
	products(r, double)
	products(r, half)
	products(r, brain)
}

func vectors[T cublas.Real](r *rig, f format[T]) {
	vector := func(n int) (cublas.Vector[T], *cuda.Buffer[T], []float64) {
		stride := 1 + r.rng.IntN(3)
		b, values := f.random(r, max(0, n*stride-r.rng.IntN(stride)))
		return cublas.Vector[T]{Data: b, Stride: stride}, b, values
	}
	for _, shape := range [][2]int{{0, 3}, {3, 0}, {1, 1}, {7, 5}, {5, 7}, {40, 33}, {2, 9}} {
		m, n := shape[0], shape[1]
		a, as := f.matrices(r, 1, m, n)
		x, _, xs := vector(n)
		y, out, ys := vector(m)
		for i := range m {
			ys[i*y.Stride] *= 0.5
			for j := range n {
				ys[i*y.Stride] -= as[index(a, 0, i, j)] * xs[j*x.Stride]
			}
		}
		r.OK(cublas.Gemv(r.blas, r.S, -1, a, x, 0.5, y))
		f.check(r, fmt.Sprint("Gemv of ", shape), out, ys, n)

		z, out, zs := vector(n)
		results, _ := f.random(r, 2)
		var dot, square float64
		for j := range n {
			dot, square = dot+xs[j*x.Stride]*zs[j*z.Stride], square+xs[j*x.Stride]*xs[j*x.Stride]
			zs[j*z.Stride] = 2 * (zs[j*z.Stride] + xs[j*x.Stride]/4)
		}
		r.OK(cublas.Dot(r.blas, r.S, results.Slice(0, 1), x, z), cublas.Norm(r.blas, r.S, results.Slice(1, 2), x),
			cublas.Axpy(r.blas, r.S, 0.25, x, z), cublas.Axpy(r.blas, r.S, 1, z, z))
		f.check(r, fmt.Sprint("Dot and Norm of ", n), results, []float64{dot, math.Sqrt(square)}, n)
		f.check(r, fmt.Sprint("Axpy of ", n), out, zs, 2)
	}
}

func TestVectorsMatchFloat64(t *testing.T) {
	r := newRig(t)
	vectors(r, single)
	vectors(r, double)
}

type matrix = cublas.Matrix[float32]

func square(r *rig, values ...float32) matrix {
	return matrix{Data: cudatest.Upload(r.Rig, values...), Rows: 2, Cols: 2}
}

func (r *rig) holds(m matrix, want ...float32) {
	r.T.Helper()
	if got := cudatest.Download(r.Rig, m.Data.(*cuda.Buffer[float32])); !slices.Equal(got, want) {
		r.T.Errorf("got %v, want %v", got, want)
	}
}

func TestAZeroBetaIgnoresWhatCHeld(t *testing.T) {
	r, nan := newRig(t), float32(math.NaN())
	a, c := square(r, 1, 2, 3, 4), square(r, nan, nan, nan, nan)
	r.OK(cublas.Gemm(r.blas, r.S, 1, a, a, 0, c))
	r.holds(c, 7, 10, 15, 22)
}

func TestAGraphKeepsTheHandleAndTheOperands(t *testing.T) {
	r := newRig(t)
	a, c := square(r, 1, 2, 3, 4), square(r, 0, 0, 0, 0)
	length := cudatest.Keep(cuda.AllocPinned[float32](r.Cu, 1))(t)
	all := cublas.Vector[float32]{Data: c.Data}
	g := cudatest.Keep(r.Cu.Capture(func(s *cuda.Stream) error {
		return errors.Join(cublas.Gemm(r.blas, s, 1, a, a, 1, c), cublas.Dot(r.blas, s, length, all, all))
	}))(t)
	r.holds(c, 0, 0, 0, 0)
	r.OK(a.Data.(*cuda.Buffer[float32]).Close(), r.blas.Close())
	x := cudatest.Keep(g.Instantiate())(t)
	r.OK(r.S.LaunchGraph(x), r.S.LaunchGraph(x))
	if r.holds(c, 14, 20, 30, 44); length.Data()[0] != 3432 {
		t.Errorf("the dot product is %v", length.Data()[0])
	}
}

func TestAHandleMayBeReleasedDuringACapture(t *testing.T) {
	cudatest.GPU(t)
	r := cudatest.New(t)
	other := cudatest.Must(cublas.New(r.Cu))(t)
	cudatest.Keep(r.Cu.Capture(func(s *cuda.Stream) error {
		return errors.Join(other.Close(), r.Cu.Reclaim(r.Ctx), s.Launch(cudatest.One, r.Kernel("nothing").With()))
	}))(t)
}

func TestCallsFollowTheirStreamAndDoNotWait(t *testing.T) {
	r := newRig(t)
	a, c, sum := square(r, 0, 0, 0, 0), square(r, 0, 0, 0, 0), cudatest.Upload[float32](r.Rig, 0)
	both := func() {
		r.OK(cublas.Gemm(r.blas, r.S, 1, a, a, 0, c), cublas.Dot(r.blas, r.S, sum, cublas.Vector[float32]{Data: a.Data}, cublas.Vector[float32]{Data: c.Data}))
	}
	both() // cuBLAS loads its kernels
	open := r.Gate(r.S)
	r.OK(cuda.Fill(r.S, a.Data, 3))
	both()
	r.OK(a.Data.(*cuda.Buffer[float32]).Close())
	r.Pending(r.S.Wait)
	open()
	r.holds(c, 18, 18, 18, 18)
	r.holds(matrix{Data: sum}, 216)
}

func TestOneHandleFromManyGoroutines(t *testing.T) {
	r := newRig(t)
	var group sync.WaitGroup
	var results []matrix
	for range 8 {
		s, a, c := r.Stream(), square(r, 1, 0, 0, 1), square(r, 0, 0, 0, 0)
		results = append(results, c)
		group.Go(func() {
			for range 20 {
				if err := cublas.Gemm(r.blas, s, 1, a, a, 1, c); err != nil {
					t.Error(err)
				}
			}
			if err := s.Wait(r.Ctx); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	for _, c := range results {
		r.holds(c, 20, 0, 0, 20)
	}
}

func TestBlocksOfOneMatrixAreRefusedJustWhereTheyOverlap(t *testing.T) {
	r := newRig(t)
	const stride = 5
	whole, other := cudatest.Upload(r.Rig, make([]float32, 40)...), cudatest.Upload(r.Rig, make([]float32, 16)...)
	for range 200 {
		rows, used, shared := 1+r.rng.IntN(3), map[int]bool{}, false
		block := func() matrix {
			first, cols := r.rng.IntN(20), 1+r.rng.IntN(4)
			for e := range rows * cols {
				at := first + e/cols*stride + e%cols
				shared, used[at] = shared || used[at], true
			}
			return matrix{Data: whole.Slice(first, 40), Rows: rows, Cols: cols, Stride: stride}
		}
		a, c := block(), block()
		if err := cublas.Gemm(r.blas, r.S, 1, a, matrix{Data: other, Rows: a.Cols, Cols: c.Cols}, 0, c); shared != (err != nil) {
			t.Fatalf("%+v and %+v: they overlap is %v, and the error is %v", a, c, shared, err)
		}
	}
}

func TestMistakesNameTheArgument(t *testing.T) {
	r := newRig(t)
	data, out := cudatest.Upload(r.Rig, make([]float32, 12)...), cudatest.Upload(r.Rig, make([]float32, 12)...)
	shape := func(rows, cols int) matrix { return matrix{Data: data, Rows: rows, Cols: cols} }
	ok, c := shape(2, 2), matrix{Data: out, Rows: 2, Cols: 2}
	gemm := func(a, b, c matrix) error { return cublas.Gemm(r.blas, r.S, 1, a, b, 0, c) }
	x, y := cublas.Vector[float32]{Data: data}, cublas.Vector[float32]{Data: out, Stride: 6}
	for words, err := range map[string]error{
		"b needs 3 rows":                       gemm(shape(2, 3), ok, c),
		"a·b is 3×2, but c is 2×2":             gemm(shape(2, 3).T(), ok, c),
		"b is 4×4 with a stride of 4, which n": gemm(ok, shape(4, 4), c),
		"a is 4294967297×1":                    gemm(matrix{Data: data, Rows: 1<<32 + 1, Cols: 1, Stride: 1 << 32}, ok, c),
		"a has -1 rows":                        gemm(shape(-1, 2), ok, c),
		"b has a stride of 1":                  gemm(ok, matrix{Data: data, Rows: 2, Cols: 2, Stride: 1}, c),
		"c: the buffer is nil":                 gemm(ok, ok, matrix{}),
		"a: the view [0:13]":                   gemm(matrix{Data: data.Slice(0, 13)}, ok, c),
		"c may overlap a":                      gemm(ok, ok, ok),
		"its matrices overlap":                 cublas.GemmBatch(r.blas, r.S, 2, 1, ok, ok, 0, c),
		"4 times with a step of 4":             cublas.GemmBatch(r.blas, r.S, 4, 1, ok, ok, 0, matrix{Data: out, Rows: 2, Cols: 2, Step: 4}),
		"the count -1":                         cublas.GemmBatch(r.blas, r.S, -1, 1, ok, ok, 0, c),
		"x needs 2 elements, but it has 12":    cublas.Gemv(r.blas, r.S, 1, ok, x, 0, y),
		"y needs 1 elements":                   cublas.Gemv(r.blas, r.S, 1, shape(1, 12), x, 0, y),
		"x has 12 elements and y has 2":        cublas.Axpy(r.blas, r.S, 1, x, y),
		"x has the negative stride":            cublas.Axpy(r.blas, r.S, 1, cublas.Vector[float32]{Data: data, Stride: -1}, y),
		"result has 12 elements":               cublas.Dot(r.blas, r.S, out, x, x),
		"result may overlap x":                 cublas.Norm(r.blas, r.S, data.Slice(3, 4), x),
		"handle or the stream is nil":          cublas.Gemm(nil, nil, 1, ok, ok, 0, c),
	} {
		cudatest.Fails(t, err, cuda.ErrInvalid, words)
	}
	stranger := cudatest.In(t, cudatest.Keep(r.Cu.Device().NewContext(nil))(t))
	cudatest.Fails(t, cublas.Gemm(r.blas, stranger.S, 1, ok, ok, 0, c), cuda.ErrWrongContext, "cuBLAS handle")
	r.OK(gemm(ok, ok, c), out.Close())
	cudatest.Fails(t, gemm(ok, ok, c), cuda.ErrClosed, "buffer")
	r.OK(r.blas.Close())
	cudatest.Fails(t, gemm(ok, ok, c), cuda.ErrClosed, "cuBLAS handle")
	cudatest.Fails(t, r.blas.Close(), cuda.ErrClosed)
}

func TestABorrowedHandleIsSharedAndSurvives(t *testing.T) {
	r := newRig(t)
	borrowed, err := cublas.Wrap(r.Cu, r.blas.Handle(), cuda.Borrowed())
	if r.blas.Handle() == 0 {
		cudatest.Fails(t, err, cuda.ErrInvalid, "software")
		t.Skip("the software device has no cuBLAS handle to share")
	}
	a, c, sum := square(r, 1, 2, 3, 4), square(r, 0, 0, 0, 0), cudatest.Upload[float32](r.Rig, 0)
	r.OK(err, cublas.Gemm(r.blas, r.S, 1, a, a, 1, c), cublas.Norm(borrowed, r.S, sum, cublas.Vector[float32]{Data: a.Data, Stride: 4}), borrowed.Close())
	r.OK(cublas.Gemm(r.blas, r.S, 1, a, a, 1, c))
	r.holds(c, 14, 20, 30, 44)
	r.holds(matrix{Data: sum}, 1)
}
