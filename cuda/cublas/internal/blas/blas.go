// Package blas describes a checked BLAS call, and runs one on the host.
package blas

import (
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/native/cublasapi"
)

// Routine says what a [Call] does.
type Routine uint8

// The routines.
const (
	Gemm Routine = iota // C = Activation(Alpha·A·B + Beta·C + Bias), Count times
	Gemv                // C = Alpha·A·B + Beta·C, where B and C are columns
	Axpy                // C = Alpha·A + Beta·C, where Beta is 1
	Dot                 // C = A·B
	Norm                // C = |A|
)

// Activation is a function of each element of a product.
type Activation uint8

// The activations, as package cublas documents them.
const (
	Identity Activation = iota
	ReLU
	GELU
)

// Operand is a matrix as it is stored, row after row. A vector is one column.
// All sizes but that of an element count elements.
type Operand struct {
	memory.Region
	Rows, Cols, Stride int
	Step               int // to the next matrix of a batch
	Extent             int // from the first element of the first matrix, to past the last one of the last
	Element            int // the size of one, in bytes
	Type               cublasapi.DataType
	Transposed         bool // the routine takes its transpose
}

// Shape returns the size that the routine sees.
func (o *Operand) Shape() (rows, cols int) {
	if o.Transposed {
		return o.Cols, o.Rows
	}
	return o.Rows, o.Cols
}

// Call is a routine and its arguments. Only C is written. An operand that the call lacks is zero.
type Call struct {
	Routine     Routine
	Activation  Activation
	TF32        bool
	Swapped     bool // A and B have changed places, since the user's C was transposed
	Count       int
	Alpha, Beta float64
	A, B, C     Operand
	Bias        Operand // one row
}

// Operands returns A, B, C and Bias.
func (c *Call) Operands() [4]*Operand { return [...]*Operand{&c.A, &c.B, &c.C, &c.Bias} }

// HasEpilogue reports whether something follows the product.
func (c *Call) HasEpilogue() bool { return c.Bias.Rows > 0 || c.Activation != Identity }
