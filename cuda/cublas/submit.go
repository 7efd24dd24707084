package cublas

import (
	"cmp"
	"errors"
	"unsafe"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/cublas/internal/blas"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/cudacore"
	"github.com/gustgpu/gust/internal/native/cublasapi"
)

// submit runs a call, unless bad says what is wrong with its operands.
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
	work := err == nil && extent(&call.C, call.Count) > 0
	if work && h.lib != nil {
		err = h.run(stream, call)
		if err == nil {
			result := memory.ReadWrite
			if call.Beta == 0 {
				result = memory.Overwrite
			}
			h.uses = [...]memory.Use{useOf(call, &call.A, memory.Read), useOf(call, &call.B, memory.Read), useOf(call, &call.C, result)}
			target.Note(seq, nil, h.uses[:]...)
			clear(h.uses[:])
		}
	}
	target.End()
	if work && h.lib == nil {
		err = blas.Software(s, *call)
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

// useOf returns the elements of an operand, which may be missing.
func useOf(call *blas.Call, o *blas.Operand, access memory.Access) memory.Use {
	use := memory.Use{Region: o.Region, Access: access}
	use.Size = extent(o, call.Count) * call.Size
	box := memory.Box{Width: o.Cols * call.Size, Height: o.Rows, Depth: call.Count}
	if use.Size == box.Bytes() {
		return use
	}
	layout, err := box.Pitched(o.Stride*call.Size, o.Step*call.Size, call.Size)
	if err == nil && layout.Span() == use.Size {
		use.Rows = layout.Gaps()
	} else if access == memory.Overwrite { // the matrices of the batch interleave
		use.Access = memory.ReadWrite
	}
	return use
}

// prepare gives the native handle a stream and a pointer mode, unless it has them.
func (h *Handle) prepare(stream driver.Stream, mode cublasapi.PointerMode) error {
	if !h.exposed && h.stream == stream && h.mode == mode {
		return nil
	}
	h.stream = 0
	err := cmp.Or(h.lib.SetStreamV2(h.native, uintptr(stream)), h.lib.SetPointerModeV2(h.native, mode))
	if err == nil {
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

// run calls cuBLAS, which is column-major and so sees the transpose of each matrix.
func (h *Handle) run(stream driver.Stream, call *blas.Call) error {
	mode := cublasapi.PointerModeHost
	if call.Routine == blas.Dot || call.Routine == blas.Norm {
		mode = cublasapi.PointerModeDevice
	}
	if err := h.prepare(stream, mode); err != nil {
		return err
	}
	narrow, wide := [2]float32{float32(call.Alpha), float32(call.Beta)}, [2]float64{call.Alpha, call.Beta}
	alpha, beta, compute := unsafe.Pointer(&narrow[0]), unsafe.Pointer(&narrow[1]), cublasapi.Compute32F
	if call.Type == cublasapi.R64F {
		alpha, beta, compute = unsafe.Pointer(&wide[0]), unsafe.Pointer(&wide[1]), cublasapi.Compute64F
	}
	a, b, c, t := &call.A, &call.B, &call.C, call.Type
	rows, cols, lda, ldb, ldc := int64(a.Rows), int64(a.Cols), int64(a.Stride), int64(b.Stride), int64(c.Stride)
	switch _, k := a.Shape(); {
	case call.Routine == blas.Gemm && call.Count == 1: // cᵀ = bᵀ·aᵀ
		return h.lib.GemmEx(h.native, operation(b.Transposed), operation(a.Transposed), int64(c.Cols), int64(c.Rows), int64(k),
			alpha, b.Address, t, ldb, a.Address, t, lda, beta, c.Address, t, ldc, compute, cublasapi.GemmDefault)
	case call.Routine == blas.Gemm:
		return h.lib.GemmStridedBatchedEx(h.native, operation(b.Transposed), operation(a.Transposed), int64(c.Cols), int64(c.Rows), int64(k),
			alpha, b.Address, t, ldb, int64(b.Step), a.Address, t, lda, int64(a.Step), beta, c.Address, t, ldc, int64(c.Step),
			int64(call.Count), compute, cublasapi.GemmDefault)
	case call.Routine == blas.Gemv && t == cublasapi.R32F:
		return h.lib.SgemvV2(h.native, operation(!a.Transposed), cols, rows, &narrow[0], a.Address, lda, b.Address, ldb, &narrow[1], c.Address, ldc)
	case call.Routine == blas.Gemv:
		return h.lib.DgemvV2(h.native, operation(!a.Transposed), cols, rows, &wide[0], a.Address, lda, b.Address, ldb, &wide[1], c.Address, ldc)
	case call.Routine == blas.Axpy:
		return h.lib.AxpyEx(h.native, rows, alpha, t, a.Address, t, lda, c.Address, t, ldc, t)
	case call.Routine == blas.Dot:
		return h.lib.DotEx(h.native, rows, a.Address, t, lda, b.Address, t, ldb, c.Address, t, t)
	default:
		return h.lib.Nrm2Ex(h.native, rows, a.Address, t, lda, c.Address, t, t)
	}
}
