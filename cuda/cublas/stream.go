package cublas

import (
	"errors"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/cublas/internal/blas"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/cudacore"
	"github.com/gustgpu/gust/internal/native/cublasapi"
	"github.com/gustgpu/gust/launch"
)

// Gemm submits c = alpha·a·b + beta·c. The matrix c must not overlap a or b, and it is not read if
// beta is 0. Unless T is float64, alpha and beta are rounded to float32.
func Gemm[T Float](h *Handle, s *cuda.Stream, alpha float64, a, b Matrix[T], beta float64, c Matrix[T]) error {
	var call blas.Call
	return h.submit("cublas.Gemm", s, &call, gemm(&call, 1, alpha, &a, &b, beta, &c, nil))
}

// GemmBatch is like [Gemm], but computes count products at once. From one product to the next, each
// matrix advances by its Step.
func GemmBatch[T Float](h *Handle, s *cuda.Stream, count int, alpha float64, a, b Matrix[T], beta float64, c Matrix[T]) error {
	var call blas.Call
	return h.submit("cublas.Gemm", s, &call, gemm(&call, count, alpha, &a, &b, beta, &c, nil))
}

// Gemv submits y = alpha·a·x + beta·y. The vector y must not overlap a or x, and it is not read if
// beta is 0.
func Gemv[T Float](h *Handle, s *cuda.Stream, alpha float64, a Matrix[T], x Vector[T], beta float64, y Vector[T]) error {
	var call blas.Call
	return h.submit("cublas.Gemv", s, &call, gemv(&call, alpha, &a, &x, beta, &y))
}

// Axpy submits y += alpha·x. The vectors x and y must either be the same vector or not overlap.
func Axpy[T Real](h *Handle, s *cuda.Stream, alpha float64, x, y Vector[T]) error {
	var call blas.Call
	return h.submit("cublas.Axpy", s, &call, axpy(&call, alpha, &x, &y))
}

// Dot submits work that stores x·y in result, which has one element. If result is pinned memory,
// the host can read it directly after waiting for s.
func Dot[T Real](h *Handle, s *cuda.Stream, result launch.Span[T], x, y Vector[T]) error {
	var call blas.Call
	return h.submit("cublas.Dot", s, &call, dot(&call, result, &x, &y))
}

// Norm submits work that stores the Euclidean length of x in result, as [Dot] does.
func Norm[T Real](h *Handle, s *cuda.Stream, result launch.Span[T], x Vector[T]) error {
	var call blas.Call
	return h.submit("cublas.Norm", s, &call, norm(&call, result, &x))
}

// submit runs a call on a stream, unless bad says what is wrong with its operands.
func (h *Handle) submit(op string, s *cuda.Stream, call *blas.Call, bad error) error {
	if bad == nil && (h == nil || s == nil) {
		bad = failure.Invalidf("the handle or the stream is nil")
	}
	switch {
	case s == nil:
		return &cuda.Error{Op: op, Err: bad}
	case bad != nil:
		return cudacore.Inside(s).Fail(op, bad)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	target := cudacore.Inside(s)
	stream, seq, err := target.Begin()
	if err != nil {
		return target.Fail(op, err)
	}
	for _, object := range [...]*lifetime.Object{h.lifetime, call.A.Lifetime, call.B.Lifetime, call.C.Lifetime} {
		if object != nil && err == nil {
			err = target.Use(object, seq)
		}
	}
	work := err == nil && call.C.Extent > 0
	if work && h.lib != nil {
		err = h.run(stream, call, memory.Region{})
		if err == nil {
			for i, o := range [...]*blas.Operand{&call.A, &call.B, &call.C} {
				setUse(&h.uses[i], call, o)
			}
			target.Note(seq, nil, h.uses[:]...)
			clear(h.uses[:])
		}
	}
	target.End()
	if work && h.lib == nil {
		err = submitStaged(s, call)
	}
	if err == nil {
		return nil
	}
	if _, native := errors.AsType[cublasapi.Error](err); native && s.Graph() == nil {
		if _, lost := s.Query(); errors.Is(lost, cuda.ErrDeviceLost) { // cuBLAS has no status for a lost device
			return lost
		}
	}
	return target.Fail(op, explain(err))
}
