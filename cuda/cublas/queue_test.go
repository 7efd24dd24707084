package cublas_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/cuda/cublas"
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/schedule"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/launch"
	"github.com/gustgpu/gust/trace"
)

// queueRig is a queue and a handle for it. What it makes is closed when the test ends.
type queueRig struct {
	*testing.T
	q    *gust.Queue
	blas *cublas.Handle
	rng  *rand.Rand
}

func eachDevice(t *testing.T, test func(r *queueRig)) {
	cudatest.EachDevice(t, func(t *testing.T, q *gust.Queue) {
		test(&queueRig{t, q, cudatest.Keep(cublas.NewOn(q.Device()))(t), rand.New(rand.NewPCG(3, 4))})
	})
}

func upload[T any](r *queueRig, values ...T) *gust.Buffer[T] {
	r.Helper()
	return cudatest.Keep(gust.Upload(r.Context(), r.q, values))(r)
}

func (r *queueRig) square(values ...float32) matrix {
	return matrix{Data: upload(r, values...), Rows: 2, Cols: 2}
}

func (r *queueRig) holds(m matrix, want ...float32) {
	r.Helper()
	if got, err := gust.Download(r.Context(), r.q, m.Data); !slices.Equal(got, want) {
		r.Errorf("got %v and %v, want %v", got, err, want)
	}
}

func (r *queueRig) readError(m matrix) error {
	_, err := gust.Download(r.Context(), r.q, m.Data)
	return err
}

func (r *queueRig) multiply(q *gust.Queue, c, a, b matrix) *gust.Event {
	return cublas.GemmOn(r.blas, q, 1, a, b, 0, c, nil)
}

func integerFormat[T int8 | int32]() format[T] {
	return format[T]{func(x float64) T { return T(127 * x) }, func(x T) float64 { return float64(x) }, 0}
}

// randomOn returns count matrices of that shape in a random layout, and the values of all their
// memory. Their start, their stride and their step are multiples of unit.
func (f format[T]) randomOn(r *queueRig, count, rows, cols, unit int, transposed bool) (cublas.Matrix[T], []float64) {
	m := cublas.Matrix[T]{Rows: rows, Cols: cols}
	if transposed {
		m = cublas.Matrix[T]{Rows: cols, Cols: rows}.T()
	}
	m.Stride = (max(m.Cols, 1)+unit-1)/unit*unit + unit*r.rng.IntN(3)
	m.Step = m.Rows*m.Stride + unit*r.rng.IntN(3)
	size, start := count*m.Step, unit*r.rng.IntN(2)
	if count > 1 && r.rng.IntN(3) == 0 { // side by side
		m.Step, m.Stride = m.Stride, count*m.Stride
		size = m.Rows * m.Stride
	}
	elements, values := f.values(r.rng, start+size)
	m.Data = upload(r, elements...).Slice(start, start+size)
	return m, values[start:]
}

// compare checks memory, gaps included. Each element may be off by one rounding and by slack.
func (f format[T]) compare(r *queueRig, what string, data launch.Span[T], want []float64, slack float64) {
	r.Helper()
	got, err := gust.Download(r.Context(), r.q, data)
	if err != nil {
		r.Errorf("%s: %v", what, err)
	}
	for i, element := range got {
		if value := f.value(element); !(math.Abs(value-want[i]) <= f.epsilon*math.Abs(want[i])+slack) {
			r.Errorf("%s: element %d is %v, want %v", what, i, value, want[i])
			return
		}
	}
}

var activations = []func(float64) float64{
	cublas.Identity: func(x float64) float64 { return x },
	cublas.ReLU:     func(x float64) float64 { return max(x, 0) },
	cublas.GELU:     func(x float64) float64 { return x / 2 * (1 + math.Tanh(math.Sqrt(2/math.Pi)*(x+0.044715*x*x*x))) },
}

// mixedProducts checks random products. Each term of a sum may be off by termError.
func mixedProducts[In, Out cublas.Element](r *queueRig, in format[In], out format[Out], tf32 bool, termError float64) {
	_, whole := any(*new(In)).(int8)
	rounds := 16
	if r.q.Device().Info().GPU { // cuBLAS has many kernels to choose from
		rounds = 100
	}
	for range rounds {
		size := func() int { return []int{0, 1, 2, 5, 16, 16, 19, 32}[r.rng.IntN(8)] }
		coin := func() bool { return r.rng.IntN(2) == 0 }
		count, m, n, k, unit := []int{1, 1, 3}[r.rng.IntN(3)], size(), size(), size(), []int{1, 8}[r.rng.IntN(2)]
		if whole {
			unit = 4
		}
		epilogue := !whole && k > 0 && coin()
		transposed := [3]bool{coin(), coin(), !epilogue && coin()}
		if _, exact := any(*new(Out)).(int32); exact {
			transposed[0], transposed[1], k, n = false, true, 4*k, 4*n
			if transposed[2] {
				m, n = n, m
			}
		}
		a, as := in.randomOn(r, count, m, k, unit, transposed[0])
		b, bs := in.randomOn(r, count, k, n, unit, transposed[1])
		c, want := out.randomOn(r, count, m, n, unit, transposed[2])
		if coin() {
			b.Step = 0
		}
		opts, biases := &cublas.GemmOptions[Out]{TF32: tf32}, make([]float64, n)
		if epilogue {
			opts.Activation = cublas.Activation(r.rng.IntN(3))
		}
		if epilogue && (opts.Activation == cublas.Identity || coin()) {
			var elements []Out
			elements, biases = out.values(r.rng, n)
			opts.Bias = upload(r, elements...)
		}
		alpha, beta := 2.0, -float64(r.rng.IntN(2))
		for batch := range count {
			for e := range m * n {
				sum, at := 0.0, index(c, batch, e/n, e%n)
				for l := range k {
					sum += as[index(a, batch, e/n, l)] * bs[index(b, batch, l, e%n)]
				}
				want[at] = activations[opts.Activation](alpha*sum + beta*want[at] + biases[e%n])
			}
		}
		slack := alpha * termError * float64(k+1)
		if epilogue { // some of cuBLASLt's kernels round before they add the bias, too
			slack += out.epsilon
		}
		if opts.Activation == cublas.GELU { // a GPU's tanh is approximate
			slack += 1e-3
		}
		cublas.GemmBatchOn(r.blas, r.q, count, alpha, a, b, beta, c, opts)
		out.compare(r, fmt.Sprintf("%d of %T%+v × %+v to %T%+v with %+v", count, a, a, b, c, c, opts), c.Data, want, slack)
	}
}

func TestProductsOnQueuesMatchFloat64(t *testing.T) {
	eachDevice(t, func(r *queueRig) {
		const sumError = 0x1p-21
		mixedProducts(r, single, single, false, sumError)
		mixedProducts(r, single, single, true, 0x1p-9)
		mixedProducts(r, double, double, false, 0x1p-50)
		mixedProducts(r, half, half, false, sumError)
		mixedProducts(r, half, single, false, sumError)
		mixedProducts(r, brain, brain, false, sumError)
		mixedProducts(r, brain, single, false, sumError)
		mixedProducts(r, integerFormat[int8](), integerFormat[int32](), false, 0)
		mixedProducts(r, integerFormat[int8](), single, false, 0)
	})
}

func TestTF32IsOnlyOnRequest(t *testing.T) {
	eachDevice(t, func(r *queueRig) {
		const n, fine = 256, 1 + 0x1p-12
		a := matrix{Data: upload(r, slices.Repeat([]float32{fine}, n*n)...), Rows: n, Cols: n}
		ones := matrix{Data: upload(r, slices.Repeat([]float32{1}, n*n)...), Rows: n, Cols: n}
		c := upload(r, make([]float32, n*n)...)
		for _, tf32 := range []bool{false, true} {
			cublas.GemmOn(r.blas, r.q, 1, a, ones, 0, matrix{Data: c, Rows: n, Cols: n}, &cublas.GemmOptions[float32]{TF32: tf32})
			got := cudatest.Must(gust.Download(r.Context(), r.q, c.Slice(0, 1)))(r)[0]
			if r.Log(tf32, got); got != n*fine && (!tf32 || got != n) {
				r.Errorf("with TF32 %v, the sum is %v", tf32, got)
			}
		}
	})
}

func mixedVectors[In, Out cublas.Float](r *queueRig, in format[In], out format[Out]) {
	for _, shape := range [][2]int{{0, 3}, {3, 0}, {1, 1}, {7, 5}, {64, 48}} {
		m, n, xStride, yStride := shape[0], shape[1], 1+r.rng.IntN(2), 1+r.rng.IntN(2)
		a, as := in.randomOn(r, 1, m, n, 1, r.rng.IntN(2) == 0)
		x, xs := in.values(r.rng, n*xStride)
		y, ys := out.values(r.rng, m*yStride)
		for i := range m {
			ys[i*yStride] *= 0.5
			for j := range n {
				ys[i*yStride] -= as[index(a, 0, i, j)] * xs[j*xStride]
			}
		}
		result := cublas.Vector[Out]{Data: upload(r, y...), Stride: yStride}
		cublas.GemvOn(r.blas, r.q, -1, a, cublas.Vector[In]{Data: upload(r, x...), Stride: xStride}, 0.5, result)
		out.compare(r, fmt.Sprintf("Gemv of %v, %T to %T", shape, x, y), result.Data, ys, 0x1p-21*float64(n+1))
	}
}

func TestVectorsOnQueuesMatchFloat64(t *testing.T) {
	eachDevice(t, func(r *queueRig) {
		mixedVectors(r, single, single)
		mixedVectors(r, double, double)
		mixedVectors(r, half, half)
		mixedVectors(r, half, single)
		mixedVectors(r, brain, brain)
		mixedVectors(r, brain, single)

		x, y := cublas.Vector[float32]{Data: upload[float32](r, 3, 9, 4), Stride: 2}, cublas.Vector[float32]{Data: upload[float32](r, 1, 2)}
		results := cudatest.Keep(gust.AllocPinned[float32](r.q.Device(), 2))(r)
		cublas.AxpyOn(r.blas, r.q, 2, x, y)
		cublas.DotOn(r.blas, r.q, results.Slice(0, 1), x, y)
		cublas.NormOn(r.blas, r.q, results.Slice(1, 2), x)
		single.compare(r, "Dot and Norm", results, []float64{61, 5}, 0)
	})
}

func TestCallsAreOrdinaryCommands(t *testing.T) {
	eachDevice(t, func(r *queueRig) {
		a, b, c := r.square(0, 0, 0, 0), r.square(0, 0, 0, 0), r.square(0, 0, 0, 0)
		user, end := gust.NewUserEvent()
		gust.Fill(r.q.After(user), a.Data, 3)
		first := r.multiply(r.q, b, a, a) // it returns although it is held
		r.multiply(r.q, c, b, a)
		if status := first.Status(); status != gust.Queued || first.Kind() != gust.KindNative || first.Name() != "cublas.Gemm" {
			r.Errorf("%v is %v", first, status)
		}
		end(nil)
		r.holds(c, 108, 108, 108, 108)

		cause := errors.New("the test's own failure")
		r.q.CallHost(func(context.Context) error { return cause }, b.Data)
		r.multiply(r.q, c, b, a)
		cudatest.Fails(r, r.readError(c), cause)
		r.holds(a, 3, 3, 3, 3)
		cudatest.Fails(r, cublas.GemmOn(r.blas, r.q, 1, a, a, 1, b, nil).Wait(r.Context()), cause)
		r.multiply(r.q, b, a, a) // a zero beta overwrites
		r.holds(b, 18, 18, 18, 18)
		_ = r.q.Wait(r.Context())
	})
}

func TestWrongCallsFailTheirResult(t *testing.T) {
	eachDevice(t, func(r *queueRig) {
		a, c, closed := r.square(1, 2, 3, 4), r.square(0, 0, 0, 0), upload[float32](r, 1, 2, 3, 4)
		spent := cudatest.Must(cublas.NewOn(r.q.Device()))(r)
		if err := errors.Join(closed.Close(), spent.Close()); err != nil {
			r.Fatal(err)
		}
		type options = cublas.GemmOptions[float32]
		with := func(c matrix, opts options) *gust.Event { return cublas.GemmOn(r.blas, r.q, 1, a, a, 0, c, &opts) }
		bytes := cublas.Matrix[int8]{Data: upload(r, make([]int8, 16)...), Rows: 2, Cols: 2, Stride: 4}
		odd, wide := bytes, cublas.Matrix[float64]{Data: upload(r, make([]float64, 4)...), Rows: 2, Cols: 2}
		odd.Stride = 3
		sums := cublas.Matrix[int32]{Data: launch.Reinterpret[int32](c.Data), Rows: 2, Cols: 2}
		for words, call := range map[string]func() *gust.Event{
			"b needs 4 rows":        func() *gust.Event { return r.multiply(r.q, c, matrix{Data: a.Data, Rows: 1, Cols: 4}, a) },
			"c is 3×3":              func() *gust.Event { return r.multiply(r.q, matrix{Data: c.Data, Rows: 3, Cols: 3}, a, a) },
			"c has -2 rows":         func() *gust.Event { return r.multiply(r.q, matrix{Data: c.Data, Rows: -2, Cols: 2}, a, a) },
			"a: the buffer is nil":  func() *gust.Event { return r.multiply(r.q, c, matrix{}, a) },
			"b: buffer":             func() *gust.Event { return r.multiply(r.q, c.T(), a, matrix{Data: closed, Rows: 2, Cols: 2}) },
			"queue is nil":          func() *gust.Event { return r.multiply(nil, c, a, a) },
			"handle is nil":         func() *gust.Event { return cublas.GemmOn(nil, r.q, 1, a, a, 0, c, nil) },
			"the handle: cuBLAS":    func() *gust.Event { return cublas.GemmOn(spent, r.q, 1, a, a, 0, c, nil) },
			"the count -1":          func() *gust.Event { return cublas.GemmBatchOn(r.blas, r.q, -1, 1, a, a, 0, c, nil) },
			"bias has 4 elements":   func() *gust.Event { return with(c, options{Bias: a.Data}) },
			"c may overlap the bia": func() *gust.Event { return with(c, options{Bias: launch.Slice(c.Data, 1, 3)}) },
			"7 is no Activation":    func() *gust.Event { return with(c, options{Activation: 7}) },
			"not transposed":        func() *gust.Event { return with(c.T(), options{Activation: cublas.GELU}) },
			"product of float64":    func() *gust.Event { return cublas.GemmOn(r.blas, r.q, 1, wide, wide, 0, c, nil) },
			"b is of int8":          func() *gust.Event { return cublas.GemmOn(r.blas, r.q, 1, bytes, odd, 0, c, nil) },
			"needs a transposed b":  func() *gust.Event { return cublas.GemmOn(r.blas, r.q, 1, bytes, bytes, 0, sums, nil) },
			"alpha is 0.5":          func() *gust.Event { return cublas.GemmOn(r.blas, r.q, 0.5, bytes, bytes, 0, sums, nil) },
		} {
			gust.Fill(r.q, c.Data, 0)
			err := call().Err()
			cudatest.Fails(r, err, err, words)
			cudatest.Fails(r, r.readError(c), gust.ErrDependency, words)
		}
		r.holds(a, 1, 2, 3, 4)
	})
}

func TestCallsInGraphsAndAmongSteps(t *testing.T) {
	eachDevice(t, func(r *queueRig) {
		a, c, other, bias := r.square(1, 2, 3, 4), r.square(0, 0, 0, 0), r.square(1, 0, 0, 2), upload[float32](r, 100, -1000)
		blas := cudatest.Must(cublas.NewOn(r.q.Device()))(r)
		cube := func(q *gust.Queue) error {
			return q.Compose("cube", func(q *gust.Queue) error {
				data, err := gust.ScratchUninitialized[float32](q, 4)
				square := matrix{Data: data, Rows: 2, Cols: 2}
				cublas.GemmOn(blas, q, 1, a, a, 0, square, nil)
				cublas.GemmOn(blas, q, 1, square, a, 0, c, &cublas.GemmOptions[float32]{Bias: bias, Activation: cublas.ReLU})
				gust.Fill(q, launch.Slice(c.Data, 3, 4), 5)
				return err
			}).Wait(r.Context())
		}
		if err := cube(r.q); err != nil {
			r.Fatal(err)
		}
		r.holds(c, 137, 0, 181, 5)
		g := cudatest.Keep(r.q.Capture(func(q *gust.Queue) error {
			_ = cube(q) // a captured command has no result
			cublas.AxpyOn(blas, q, 1, cublas.Vector[float32]{Data: a.Data}, cublas.Vector[float32]{Data: c.Data})
			return blas.Close()
		}))(r)
		replay := func(in matrix, want ...float32) {
			r.Helper()
			if err := errors.Join(gust.Bind(g, a.Data, in.Data), r.q.LaunchGraph(g).Err()); err != nil {
				r.Fatal(err)
			}
			r.holds(c, want...)
		}
		replay(a, 138, 2, 184, 9)
		replay(other, 102, 0, 100, 7)
		replay(other, 102, 0, 100, 7)
		replay(a, 138, 2, 184, 9)
		cudatest.Fails(r, errors.Join(gust.Bind(g, a.Data, c.Data), r.q.LaunchGraph(g).Err()), gust.ErrInvalid, "cublas.Gemm", "overlaps")
	})
}

// The calls share a workspace, and the streams of one queue.
// On a GPU, a call that repeats takes the fast path, and the later ones use the events of earlier ones.
func TestRepeatedCalls(t *testing.T) {
	eachDevice(t, func(r *queueRig) {
		const n = 150
		a, c, dot := r.square(1, 0, 0, 1), r.square(0, 0, 0, 0), upload(r, float32(0))
		x, y := cublas.Vector[float32]{Data: a.Data}, cublas.Vector[float32]{Data: c.Data}
		for _, opts := range []gust.QueueOptions{{}, {InOrder: true}, {InOrder: true, DiscardEvents: true}} {
			q := cudatest.Keep(r.q.Device().NewQueue(&opts))(r)
			gust.Fill(q, c.Data, 0)
			var last *gust.Event
			for i := range n {
				cublas.GemmOn(r.blas, q, float64(i), a, a, 1, c, nil)
				cublas.AxpyOn(r.blas, q, -1, x, y)
				last = cublas.DotOn(r.blas, q, dot, x, y)
			}
			const sum = n*(n-1)/2 - n
			if err := last.Wait(r.Context()); err != nil || last.Name() != "cublas.Dot" || last.Kind() != gust.KindNative {
				r.Errorf("%v: %v", last, err)
			}
			r.holds(c, sum, 0, 0, sum)
			r.holds(matrix{Data: dot}, 2*sum)
		}
	})
}

func TestOneQueueFromManyGoroutines(t *testing.T) {
	eachDevice(t, func(r *queueRig) {
		var group sync.WaitGroup
		var results []matrix
		for i := range 6 {
			a, c, opts := r.square(1, 0, 0, 1), r.square(0, 0, 0, 0), &cublas.GemmOptions[float32]{Activation: cublas.Activation(i % 2)}
			results = append(results, c)
			group.Go(func() {
				for range 20 {
					cublas.GemmOn(r.blas, r.q, 1, a, a, 1, c, opts)
				}
			})
		}
		group.Wait()
		for _, c := range results {
			r.holds(c, 20, 0, 0, 20)
		}
	})
}

func TestATraceNamesTheCall(t *testing.T) {
	eachDevice(t, func(r *queueRig) {
		q, tr := cudatest.Keep(r.q.Device().NewQueue(&gust.QueueOptions{Timed: true}))(r), trace.New(nil)
		a, c := r.square(1, 2, 3, 4), r.square(0, 0, 0, 0)
		if err := errors.Join(tr.AddQueue("q", q), r.multiply(q, c, a, a).Wait(r.Context()), tr.Close()); err != nil {
			r.Fatal(err)
		}
		if totals := tr.Summary(); len(totals) != 1 || totals[0].Name != "cublas.Gemm" {
			r.Errorf("the trace has %+v", totals)
		}
	})
}

func TestATraceOfStepsNamesTheCalls(t *testing.T) {
	eachDevice(t, func(r *queueRig) {
		q, a, c := cudatest.Keep(r.q.Device().NewQueue(&gust.QueueOptions{Timed: true}))(r), r.square(1, 2, 3, 4), r.square(0, 0, 0, 0)
		both := func(q *gust.Queue) error { r.multiply(q, c, a, a); gust.Fill(q, a.Data, 1); return nil }
		g := cudatest.Keep(q.Capture(both))(r)
		var names []string
		stop := cudatest.Must((*schedule.Queue)(q).ObserveSteps(func(command *schedule.Record) {
			for _, step := range command.Steps {
				if step.Kind != backend.KindCopy { // the software device stages the operands
					names = append(names, step.Name)
				}
			}
		}))(r)
		err := errors.Join(q.Compose("both", both).Wait(r.Context()), q.LaunchGraph(g).Wait(r.Context()))
		if stop(); err != nil || !slices.Equal(names, []string{"cublas.Gemm", "fill", "cublas.Gemm", "fill"}) {
			r.Errorf("the steps are %q: %v", names, err)
		}
	})
}
