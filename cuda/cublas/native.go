package cublas

import (
	"cmp"
	"unsafe"

	"github.com/gustgpu/gust/cuda/cublas/internal/blas"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/native/cublasapi"
)

// configure gives the native handle a stream and a pointer mode, unless it has them. Without a
// workspace, cuBLAS uses its own.
func (h *Handle) configure(stream driver.Stream, mode cublasapi.PointerMode, workspace memory.Region) error {
	if !h.exposed && h.stream == stream && h.mode == mode && workspace.Size == 0 {
		return nil
	}
	h.stream = 0
	err := cmp.Or(h.lib.SetStreamV2(h.native, uintptr(stream)), h.lib.SetPointerModeV2(h.native, mode))
	switch {
	case err != nil:
	case workspace.Size > 0: // the next call sets the stream again, which ends the use of this memory
		err = h.lib.SetWorkspaceV2(h.native, workspace.Address, uint64(workspace.Size))
	default:
		h.stream, h.mode = stream, mode
	}
	return err
}

func operation(transposed bool) cublasapi.Operation {
	if transposed {
		return cublasapi.OpT
	}
	return cublasapi.OpN
}

// scalars are alpha and beta, in the type that cuBLAS computes in.
type scalars struct {
	narrow  [2]float32
	wide    [2]float64
	integer [2]int32
}

func (s *scalars) set(call *blas.Call) (alpha, beta unsafe.Pointer, compute cublasapi.ComputeType) {
	switch call.C.Type {
	case cublasapi.R64F:
		s.wide = [2]float64{call.Alpha, call.Beta}
		return unsafe.Pointer(&s.wide[0]), unsafe.Pointer(&s.wide[1]), cublasapi.Compute64F
	case cublasapi.R32I:
		s.integer = [2]int32{int32(call.Alpha), int32(call.Beta)}
		return unsafe.Pointer(&s.integer[0]), unsafe.Pointer(&s.integer[1]), cublasapi.Compute32I
	}
	s.narrow, compute = [2]float32{float32(call.Alpha), float32(call.Beta)}, cublasapi.Compute32F
	if call.TF32 {
		compute = cublasapi.Compute32FFastTF32
	}
	return unsafe.Pointer(&s.narrow[0]), unsafe.Pointer(&s.narrow[1]), compute
}

// run calls cuBLAS. The caller holds h.mu. Only a call with an epilogue must have a workspace.
func (h *Handle) run(stream driver.Stream, call *blas.Call, workspace memory.Region) error {
	if call.HasEpilogue() {
		return h.epilogues.run(h.native, stream, call, workspace)
	}
	if err := h.prepare(stream, call, workspace); err != nil {
		return err
	}
	return cublasapi.Check(h.routine.Call())
}

// prepare sets h.routine for a call without an epilogue. cuBLAS is column-major, and so sees the transpose of each matrix.
func (h *Handle) prepare(stream driver.Stream, call *blas.Call, workspace memory.Region) error {
	mode := cublasapi.PointerModeHost
	if call.Routine == blas.Dot || call.Routine == blas.Norm {
		mode = cublasapi.PointerModeDevice
	}
	if err := h.configure(stream, mode, workspace); err != nil {
		return err
	}
	s := &h.scalars
	alpha, beta, compute := s.set(call)
	a, b, c, t := &call.A, &call.B, &call.C, call.A.Type
	rows, cols, lda, ldb, ldc := int64(a.Rows), int64(a.Cols), int64(a.Stride), int64(b.Stride), int64(c.Stride)
	switch _, k := a.Shape(); {
	case call.Routine == blas.Gemm && call.Count == 1: // cᵀ = bᵀ·aᵀ
		return h.describe.GemmEx(h.native, operation(b.Transposed), operation(a.Transposed), int64(c.Cols), int64(c.Rows), int64(k),
			alpha, b.Address, t, ldb, a.Address, t, lda, beta, c.Address, c.Type, ldc, compute, cublasapi.GemmDefault)
	case call.Routine == blas.Gemm:
		return h.describe.GemmStridedBatchedEx(h.native, operation(b.Transposed), operation(a.Transposed), int64(c.Cols), int64(c.Rows), int64(k),
			alpha, b.Address, t, ldb, int64(b.Step), a.Address, t, lda, int64(a.Step), beta, c.Address, c.Type, ldc, int64(c.Step),
			int64(call.Count), compute, cublasapi.GemmDefault)
	case call.Routine == blas.Gemv && t == cublasapi.R32F:
		return h.describe.SgemvV2(h.native, operation(!a.Transposed), cols, rows, &s.narrow[0], a.Address, lda, b.Address, ldb, &s.narrow[1], c.Address, ldc)
	case call.Routine == blas.Gemv:
		return h.describe.DgemvV2(h.native, operation(!a.Transposed), cols, rows, &s.wide[0], a.Address, lda, b.Address, ldb, &s.wide[1], c.Address, ldc)
	case call.Routine == blas.Axpy:
		return h.describe.AxpyEx(h.native, rows, alpha, t, a.Address, t, lda, c.Address, t, ldc, t)
	case call.Routine == blas.Dot:
		return h.describe.DotEx(h.native, rows, a.Address, t, lda, b.Address, t, ldb, c.Address, t, t)
	default:
		return h.describe.Nrm2Ex(h.native, rows, a.Address, t, lda, c.Address, t, t)
	}
}
