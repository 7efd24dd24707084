package cublas

import (
	"cmp"
	"errors"
	"math"
	"reflect"

	"github.com/gustgpu/gust/cuda/cublas/internal/blas"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/native/cublasapi"
	"github.com/gustgpu/gust/launch"
)

// Each function here fills in a zero call, and returns what is wrong with its arguments. Even a
// wrong call gets its operands, since a queue fails the one that it was to write.

func gemm[In, Out Element](call *blas.Call, count int, alpha float64, a, b *Matrix[In], beta float64, c *Matrix[Out], opts *GemmOptions[Out]) (err error) {
	call.Routine, call.Count, call.Alpha, call.Beta = blas.Gemm, count, alpha, beta
	if count < 0 {
		call.Count, err = 1, failure.Invalidf("the count %d is negative", count)
	}
	errA, errB, errC := a.into(call, &call.A, "a"), b.into(call, &call.B, "b"), c.into(call, &call.C, "c")
	if errA != nil || errB != nil || errC != nil { // cmp.Or takes a hundred instructions to find none
		err = cmp.Or(err, errA, errB, errC)
	}
	if err == nil {
		err = checkTypes[In, Out](call)
	}
	if err == nil {
		err = checkProduct(call)
	}
	if err == nil && opts != nil {
		err = opts.into(call)
	}
	if call.C.Transposed { // (a·b)ᵀ = bᵀ·aᵀ
		call.A, call.B, call.Swapped = call.B, call.A, true
		call.A.Transposed, call.B.Transposed, call.C.Transposed = !call.A.Transposed, !call.B.Transposed, false
	}
	return err
}

// checkTypes fails unless cuBLAS has a product for the types of a call.
func checkTypes[In, Out Element](call *blas.Call) error {
	in, out := call.A.Type, call.C.Type
	whole := func(x float64) bool { return x == math.Trunc(x) && math.Abs(x) <= math.MaxInt32 }
	aligned := func(o *blas.Operand) bool { return (o.Address|uint64(o.Stride)|uint64(o.Step))%4 == 0 }
	switch {
	case in == out && in != cublasapi.R8I && in != cublasapi.R32I, call.A.Element == 2 && out == cublasapi.R32F:
		return nil
	case in != cublasapi.R8I || out != cublasapi.R32I && out != cublasapi.R32F:
		return failure.Newf(errors.ErrUnsupported, "there is no product of %v with a result of %v; floats give their own type, those of 16 bits float32 too, and int8 gives int32 or float32",
			reflect.TypeFor[In](), reflect.TypeFor[Out]())
	case out == cublasapi.R32I && (!whole(call.Alpha) || !whole(call.Beta)):
		return failure.Invalidf("alpha is %v and beta is %v, but a result of int32 needs both to be numbers of that type", call.Alpha, call.Beta)
	case !aligned(&call.A):
		return errNotAligned("a")
	case !aligned(&call.B):
		return errNotAligned("b")
	case out == cublasapi.R32I && (call.A.Transposed || !call.B.Transposed || (call.A.Cols|call.C.Cols|call.C.Stride)%4 != 0):
		return failure.Newf(errors.ErrUnsupported, "a result of int32 needs a transposed b and an a that is not, and multiples of 4 for the columns of a and of c "+
			"and for the stride of c; store the matrices so, or take a result of float32")
	}
	return nil
}

func errNotAligned(name string) error {
	return failure.Invalidf("%s is of int8, so its start, its stride and its step must be multiples of 4; pad its rows", name)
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
	if err := apart(call, "c", &call.A, "a"); err != nil {
		return err
	}
	return apart(call, "c", &call.B, "b")
}

// into adds the options to a product that is right without them.
func (opts *GemmOptions[T]) into(call *blas.Call) error {
	call.Activation, call.TF32 = blas.Activation(opts.Activation), opts.TF32 && call.A.Type == cublasapi.R32F
	if opts.Bias != nil {
		row := Matrix[T]{Data: opts.Bias, Rows: 1, Cols: memory.Len[T](memory.RegionOf(opts.Bias))}
		if err := row.into(call, &call.Bias, "the bias"); err != nil {
			return err
		}
	}
	switch _, k := call.A.Shape(); {
	case !call.HasEpilogue():
		return nil
	case opts.Activation > GELU:
		return failure.Invalidf("%d is no Activation", opts.Activation)
	case call.A.Type == cublasapi.R8I || call.C.Transposed || k == 0:
		return failure.Newf(errors.ErrUnsupported, "a bias or an activation needs inputs that are floats, a sum of at least one term, and a c that is not transposed")
	case opts.Bias != nil && call.Bias.Cols != call.C.Cols:
		return failure.Invalidf("c has %d columns, but the bias has %d elements", call.C.Cols, call.Bias.Cols)
	}
	return apart(call, "c", &call.Bias, "the bias")
}

func gemv[In, Out Float](call *blas.Call, alpha float64, a *Matrix[In], x *Vector[In], beta float64, y *Vector[Out]) error {
	call.Routine, call.Count, call.Alpha, call.Beta = blas.Gemv, 1, alpha, beta
	err := cmp.Or(a.into(call, &call.A, "a"), x.into(&call.B, "x"), y.into(&call.C, "y"))
	m, n := call.A.Shape()
	switch {
	case err != nil:
		return err
	case call.B.Rows != n:
		return failure.Invalidf("a is %d×%d, so x needs %d elements, but it has %d", m, n, n, call.B.Rows)
	case call.C.Rows != m:
		return failure.Invalidf("a is %d×%d, so y needs %d elements, but it has %d", m, n, m, call.C.Rows)
	case n == 0 || call.A.Element == 2: // cuBLAS's gemv would leave y unscaled, or lacks the type
		call.Routine = blas.Gemm
	}
	return cmp.Or(checkTypes[In, Out](call), apart(call, "y", &call.A, "a"), apart(call, "y", &call.B, "x"))
}

func axpy[T Real](call *blas.Call, alpha float64, x, y *Vector[T]) error {
	call.Routine, call.Count, call.Alpha, call.Beta = blas.Axpy, 1, alpha, 1
	err := pair(x, y, &call.A, &call.C)
	if err == nil && (call.A.Address != call.C.Address || call.A.Stride != call.C.Stride) {
		err = apart(call, "y", &call.A, "x")
	}
	return err
}

func pair[T Real](x, y *Vector[T], first, second *blas.Operand) error {
	err := cmp.Or(x.into(first, "x"), y.into(second, "y"))
	if err == nil && first.Rows != second.Rows {
		return failure.Invalidf("x has %d elements and y has %d; slice one to match", first.Rows, second.Rows)
	}
	return err
}

func dot[T Real](call *blas.Call, result launch.Span[T], x, y *Vector[T]) error {
	return reduce(call, blas.Dot, result, pair(x, y, &call.A, &call.B))
}

func norm[T Real](call *blas.Call, result launch.Span[T], x *Vector[T]) error {
	return reduce(call, blas.Norm, result, x.into(&call.A, "x"))
}

// reduce completes a call whose inputs are filled in, and are wrong if err is set.
func reduce[T Real](call *blas.Call, routine blas.Routine, result launch.Span[T], err error) error {
	call.Routine, call.Count, call.Alpha = routine, 1, 1
	err = cmp.Or(err, (&Vector[T]{Data: result}).into(&call.C, "result"))
	if n := memory.Len[T](call.C.Region); err == nil && n != 1 {
		err = failure.Invalidf("result has %d elements; slice it to one", n)
	}
	if err == nil {
		err = cmp.Or(apart(call, "result", &call.A, "x"), apart(call, "result", &call.B, "y"))
	}
	return err
}
