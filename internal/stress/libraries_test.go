package stress_test

import (
	"slices"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/cuda/cublas"
	"github.com/gustgpu/gust/cuda/cufft"
	"github.com/gustgpu/gust/launch"
)

const samples = 16 // of a Fourier transform

// libraryJobs returns the jobs of the libraries that the device has. Goroutines share
// the handles and the plans, and close them under each other.
func (w *queueWorld) libraryJobs() (jobs []job) {
	w.handles.create = func() (*cublas.Handle, error) { return cublas.NewOn(w.dev) }
	w.plans.create = func() (*cufft.Plan[float32, complex64], error) {
		return cufft.NewPlan[float32, complex64](w.dev, 1, samples)
	}
	info := w.dev.Info()
	if info.Runtime != "cuda" && info.Runtime != "cpu" {
		return nil
	}
	if _, err := cublas.Library(); err == nil || !info.GPU {
		jobs = append(jobs, job{"cuBLAS", w.gemm})
	}
	if _, err := cufft.Library(); err == nil || !info.GPU {
		jobs = append(jobs, job{"cuFFT", w.transform})
	}
	return jobs
}

func (w *queueWorld) gemm(t *turn) error {
	q, blas, n, value := w.queues.get(t), w.handles.get(t), 1+t.rng.IntN(20), float32(1+t.rng.IntN(100))
	x, y := alloc[float32](w, t, n*n), alloc[float32](w, t, n*n)
	a, c := cublas.Matrix[float32]{Data: x, Rows: n, Cols: n}, cublas.Matrix[float32]{Data: y, Rows: n, Cols: n}
	return t.try(func() error {
		return submit(t, q, func(q *gust.Queue) events {
			return events{gust.Fill(q, x, value), cublas.GemmOn(blas, q, 1, a, a.T(), 0, c, nil),
				q.Launch(launch.Over(n*n), axpyCall(float32(1), x, y))}
		})
	}, x.Close, func() error { return expect(w, t, y, slices.Repeat([]float32{value*value*float32(n) + value}, n*n)...) })
}

// transform takes an impulse, whose spectrum has no rounding error.
func (w *queueWorld) transform(t *turn) error {
	q, plan, value := w.queues.get(t), w.plans.get(t), float32(1+t.rng.IntN(100))
	signal, spectrum := alloc[float32](w, t, samples), alloc[complex64](w, t, samples/2+1)
	return t.try(func() error {
		return submit(t, q, func(q *gust.Queue) events {
			return events{gust.Fill(q, signal.Slice(0, 1), value), plan.Forward(q, spectrum, signal)}
		})
	}, signal.Close, func() error {
		return expect(w, t, spectrum, slices.Repeat([]complex64{complex(value, 0)}, samples/2+1)...)
	})
}
