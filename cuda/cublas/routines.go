package cublas

import (
	"cmp"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/cublas/internal/blas"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/launch"
)

// Gemm submits c = alpha·a·b + beta·c. If beta is 0, c is not read. It must not
// overlap a or b. Unless T is float64, alpha and beta are rounded to float32.
func Gemm[T Float](h *Handle, s *cuda.Stream, alpha float64, a, b Matrix[T], beta float64, c Matrix[T]) error {
	return gemm(h, s, 1, alpha, &a, &b, beta, &c)
}

// GemmBatch is [Gemm] for count products at once. Each matrix moves on by its Step.
func GemmBatch[T Float](h *Handle, s *cuda.Stream, count int, alpha float64, a, b Matrix[T], beta float64, c Matrix[T]) error {
	return gemm(h, s, count, alpha, &a, &b, beta, &c)
}

func gemm[T Float](h *Handle, s *cuda.Stream, count int, alpha float64, a, b *Matrix[T], beta float64, c *Matrix[T]) error {
	const op = "cublas.Gemm"
	var call blas.Call
	newCall[T](&call, blas.Gemm, count, alpha, beta)
	if count < 0 {
		return h.submit(op, s, &call, failure.Invalidf("the count %d is negative", count))
	}
	err := cmp.Or(a.into(&call, &call.A, "a"), b.into(&call, &call.B, "b"), c.into(&call, &call.C, "c"))
	if err == nil {
		err = checkProduct(&call)
	}
	if call.C.Transposed { // (a·b)ᵀ = bᵀ·aᵀ
		call.A, call.B = call.B, call.A
		call.A.Transposed, call.B.Transposed, call.C.Transposed = !call.A.Transposed, !call.B.Transposed, false
	}
	return h.submit(op, s, &call, err)
}

func checkProduct(call *blas.Call) error {
	m, k := call.A.Shape()
	inner, n := call.B.Shape()
	c := &call.C
	switch rows, cols := c.Shape(); {
	case inner != k:
		return failure.Invalidf("a is %d×%d, so b needs %d rows, but it is %d×%d", m, k, k, inner, n)
	case rows != m || cols != n:
		return failure.Invalidf("a·b is %d×%d, but c is %d×%d", m, n, rows, cols)
	case call.Count > 1 && c.Step < extent(c, 1) && (c.Step < c.Cols || (call.Count-1)*c.Step+c.Cols > c.Stride):
		return failure.Invalidf("c is %s, so its matrices overlap; put them one after another, or side by side", describe(c, call.Count))
	}
	return cmp.Or(apart(call, "c", &call.A, "a"), apart(call, "c", &call.B, "b"))
}

// Gemv submits y = alpha·a·x + beta·y. If beta is 0, y is not read. It must not
// overlap a or x.
func Gemv[T Real](h *Handle, s *cuda.Stream, alpha float64, a Matrix[T], x Vector[T], beta float64, y Vector[T]) error {
	const op = "cublas.Gemv"
	var call blas.Call
	newCall[T](&call, blas.Gemv, 1, alpha, beta)
	err := cmp.Or(a.into(&call, &call.A, "a"), x.into(&call.B, "x"), y.into(&call.C, "y"))
	switch m, n := call.A.Shape(); {
	case err != nil:
	case call.B.Rows != n:
		err = failure.Invalidf("a is %d×%d, so x needs %d elements, but it has %d", m, n, n, call.B.Rows)
	case call.C.Rows != m:
		err = failure.Invalidf("a is %d×%d, so y needs %d elements, but it has %d", m, n, m, call.C.Rows)
	default:
		err = cmp.Or(apart(&call, "y", &call.A, "a"), apart(&call, "y", &call.B, "x"))
		if n == 0 {
			call.Routine = blas.Gemm // gemv would leave y unscaled
		}
	}
	return h.submit(op, s, &call, err)
}

// Axpy submits y += alpha·x. They must be the same vector, or not overlap.
func Axpy[T Real](h *Handle, s *cuda.Stream, alpha float64, x, y Vector[T]) error {
	const op = "cublas.Axpy"
	var call blas.Call
	newCall[T](&call, blas.Axpy, 1, alpha, 1)
	err := pair(&x, &y, &call.A, &call.C)
	if err == nil && (call.A.Address != call.C.Address || call.A.Stride != call.C.Stride) {
		err = apart(&call, "y", &call.A, "x")
	}
	return h.submit(op, s, &call, err)
}

func pair[T Real](x, y *Vector[T], first, second *blas.Operand) error {
	err := cmp.Or(x.into(first, "x"), y.into(second, "y"))
	if err == nil && first.Rows != second.Rows {
		return failure.Invalidf("x has %d elements and y has %d; slice one to match", first.Rows, second.Rows)
	}
	return err
}

// Dot submits work that stores x·y in result, which has one element. If that is
// pinned, the host can read it after a wait.
func Dot[T Real](h *Handle, s *cuda.Stream, result launch.Span[T], x, y Vector[T]) error {
	var call blas.Call
	newCall[T](&call, blas.Dot, 1, 1, 0)
	return reduce(h, "cublas.Dot", s, &call, result, pair(&x, &y, &call.A, &call.B))
}

// Norm submits work that stores the Euclidean length of x in result, as [Dot] does.
func Norm[T Real](h *Handle, s *cuda.Stream, result launch.Span[T], x Vector[T]) error {
	var call blas.Call
	newCall[T](&call, blas.Norm, 1, 1, 0)
	return reduce(h, "cublas.Norm", s, &call, result, x.into(&call.A, "x"))
}

func reduce[T Real](h *Handle, op string, s *cuda.Stream, call *blas.Call, result launch.Span[T], err error) error {
	err = cmp.Or(err, (&Vector[T]{Data: result}).into(&call.C, "result"))
	if n := memory.Len[T](call.C.Region); err == nil && n != 1 {
		err = failure.Invalidf("result has %d elements; slice it to one", n)
	}
	if err == nil {
		err = cmp.Or(apart(call, "result", &call.A, "x"), apart(call, "result", &call.B, "y"))
	}
	return h.submit(op, s, call, err)
}
