package cublas

import (
	"cmp"
	"context"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/cuda/cublas/internal/blas"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/cudacore"
	"github.com/gustgpu/gust/internal/native/cublasapi"
	"github.com/gustgpu/gust/internal/schedule"
	"github.com/gustgpu/gust/launch"
)

// GemmOptions are the options of [GemmOn] and [GemmBatchOn], for a result of type T. To use a bias
// or an activation, the inputs must be floats, the product's inner dimension must not be 0, and c
// must not be transposed.
type GemmOptions[T Element] struct {
	_ [0]func()

	// Bias has an element for each column of c, and is added to each row of each product.
	Bias launch.Span[T]
	// Activation is applied last.
	Activation Activation
	// TF32 lets a GPU round float32 inputs to a fraction of 10 bits, for its tensor cores.
	// It has no effect on other types, or without a GPU.
	TF32 bool
}

// Activation is a function that a product applies to each element of its result.
type Activation uint8

// The activations.
const (
	Identity Activation = iota
	ReLU                // max(x, 0)
	GELU                // x/2 · (1 + tanh(√(2/π) · (x + 0.044715·x³)))
)

// GemmOn is [Gemm] as a command of a queue. The options may be nil. It takes these types:
//
//   - If In is a float, Out is the same type. For floats of 16 bits, Out may also be float32.
//   - If In is int8, Out is float32 or int32. Matrices of int8 must start at a multiple of 4
//     elements, and their Stride and Step must be multiples of 4 too.
//
// For a result of int32, cuBLAS has only the form a·bᵀ. The Cols of each matrix and the Stride of c
// must then be multiples of 4, and alpha and beta must be whole numbers.
func GemmOn[In, Out Element](h *Handle, q *gust.Queue, alpha float64, a, b Matrix[In], beta float64, c Matrix[Out], opts *GemmOptions[Out]) *gust.Event {
	var call blas.Call
	return submitOn("cublas.Gemm", h, q, matrixNames, &call, gemm(&call, 1, alpha, &a, &b, beta, &c, opts))
}

// GemmBatchOn is like [GemmOn], but computes count products at once. From one product to the next,
// each matrix advances by its Step.
func GemmBatchOn[In, Out Element](h *Handle, q *gust.Queue, count int, alpha float64, a, b Matrix[In], beta float64, c Matrix[Out], opts *GemmOptions[Out]) *gust.Event {
	var call blas.Call
	return submitOn("cublas.GemmBatch", h, q, matrixNames, &call, gemm(&call, count, alpha, &a, &b, beta, &c, opts))
}

// GemvOn is [Gemv] as a command of a queue. For inputs of 16 bits, y may be of float32.
func GemvOn[In, Out Float](h *Handle, q *gust.Queue, alpha float64, a Matrix[In], x Vector[In], beta float64, y Vector[Out]) *gust.Event {
	var call blas.Call
	return submitOn("cublas.Gemv", h, q, gemvNames, &call, gemv(&call, alpha, &a, &x, beta, &y))
}

// AxpyOn is [Axpy] as a command of a queue.
func AxpyOn[T Real](h *Handle, q *gust.Queue, alpha float64, x, y Vector[T]) *gust.Event {
	var call blas.Call
	return submitOn("cublas.Axpy", h, q, axpyNames, &call, axpy(&call, alpha, &x, &y))
}

// DotOn is [Dot] as a command of a queue.
func DotOn[T Real](h *Handle, q *gust.Queue, result launch.Span[T], x, y Vector[T]) *gust.Event {
	var call blas.Call
	return submitOn("cublas.Dot", h, q, reductionNames, &call, dot(&call, result, &x, &y))
}

// NormOn is [Norm] as a command of a queue.
func NormOn[T Real](h *Handle, q *gust.Queue, result launch.Span[T], x Vector[T]) *gust.Event {
	var call blas.Call
	return submitOn("cublas.Norm", h, q, reductionNames, &call, norm(&call, result, &x))
}

// These name the [operandUses] of a call.
var (
	matrixNames    = []string{"a", "b", "c", "the bias", "the handle"}
	swappedNames   = []string{"b", "a", "c", "the bias", "the handle"}
	gemvNames      = []string{"a", "x", "y", "", "the handle"}
	axpyNames      = []string{"x", "", "y", "", "the handle"}
	reductionNames = []string{"x", "y", "result", "", "the handle"}
)

// submitOn makes a command of a call, which bad refuses unless it is nil.
func submitOn(name string, h *Handle, q *gust.Queue, names []string, call *blas.Call, bad error) *gust.Event {
	var uses operandUses
	for i, o := range call.Operands() {
		setUse(&uses[i], call, o)
	}
	if h != nil {
		uses[4].Lifetime = h.lifetime
	}
	queue := (*schedule.Queue)(q)
	if bad != nil || h == nil || h.lib == nil || call.HasEpilogue() || !h.mu.TryLock() {
		return (&work{h: h, call: *call, uses: uses}).submit(name, queue, names, bad)
	}
	var turn schedule.Turn
	if !h.loaded.has(call) || !queue.TryCall(&turn, name, uses[:]) {
		h.mu.Unlock()
		return (&work{h: h, call: *call, uses: uses}).submit(name, queue, names, nil)
	}
	// This function calls cuBLAS itself, since each one on the way back from there takes time.
	adapted, event := turn.Stream()
	stream := adapted.(*cudacore.Stream)
	err := h.prepare(driver.Stream(stream.Handle()), call, memory.Region{})
	if err == nil {
		h.routine.Next = stream.Marking(event)
		err = cublasapi.Check(h.routine.Call())
	}
	marked := h.routine.Followed()
	h.mu.Unlock()
	if err != nil {
		err = explain(err)
	}
	return (*gust.Event)(turn.End(marked, err))
}

// operandUses are the uses of a call: its operands, and then the handle.
type operandUses [5]memory.Use

// work is a call that the scheduler keeps, with all that it allocates.
type work struct {
	h       *Handle
	call    blas.Call
	uses    operandUses
	library schedule.LibraryCall
}

func (w *work) submit(name string, queue *schedule.Queue, names []string, bad error) *gust.Event {
	h, call, l := w.h, &w.call, &w.library
	if call.Swapped {
		names = swappedNames
	}
	l.Name, l.Names, l.Uses = name, names, w.uses[:]
	for _, o := range call.Operands() {
		o.Region = memory.Region{} // each run gets its memory from the uses
	}
	if h == nil {
		return (*gust.Event)(queue.Call(l, cmp.Or(bad, failure.Nil("handle"))))
	}
	if h.lib == nil {
		l.Host = w
	} else {
		l.Native = w
		// In a capture cuBLAS would allocate by itself, which a part of another graph cannot.
		if call.HasEpilogue() || queue.Capturing() {
			l.Scratch = h.workspace
		}
	}
	return (*gust.Event)(queue.Call(l, bad))
}

// on returns the call with the memory of uses.
func (w *work) on(uses []memory.Use) blas.Call {
	call := w.call
	for i, o := range call.Operands() {
		o.Address, o.Host = uses[i].Address, uses[i].Host
	}
	return call
}

func (w *work) Run(uses []memory.Use) {
	call := w.on(uses)
	if call.C.Extent > 0 {
		call.Run()
	}
}

func (w *work) Submit(_ context.Context, stream uintptr, uses []memory.Use) error {
	var workspace memory.Region
	if w.library.Scratch > 0 {
		workspace = uses[len(w.uses)].Region
	}
	call := w.on(uses)
	if call.C.Extent == 0 {
		return nil
	}
	w.h.mu.Lock()
	defer w.h.mu.Unlock()
	err := w.h.run(driver.Stream(stream), &call, workspace)
	if err == nil && workspace.Size == 0 {
		w.h.loaded.add(&call)
	}
	return explain(err)
}
