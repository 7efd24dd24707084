// Package blas describes a checked BLAS call, for whichever implementation runs it.
package blas

import (
	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/native/cublasapi"
)

// Routine says what a [Call] does.
type Routine uint8

// The routines.
const (
	Gemm Routine = iota // C = Alpha·A·B + Beta·C, Count times
	Gemv                // the same, where B and C are columns
	Axpy                // C = Alpha·A + Beta·C, where Beta is 1
	Dot                 // C = A·B
	Norm                // C = |A|
)

// Operand is a matrix as it is stored, row after row. A vector is one column.
// All sizes count elements.
type Operand struct {
	memory.Region
	Rows, Cols, Stride int
	Step               int  // to the next matrix of a batch
	Transposed         bool // the routine takes its transpose
}

// Shape returns the size that the routine sees.
func (o *Operand) Shape() (rows, cols int) {
	if o.Transposed {
		return o.Cols, o.Rows
	}
	return o.Rows, o.Cols
}

// Call is a routine and its arguments. Only C is written.
type Call struct {
	Routine     Routine
	Type        cublasapi.DataType
	Size        int // of an element, in bytes
	Count       int
	Alpha, Beta float64
	A, B, C     Operand
}

// Software submits a call on a software device. Package softblas sets it.
var Software func(s *cuda.Stream, call Call) error
