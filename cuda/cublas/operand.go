package cublas

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/gustgpu/gust/cuda/cublas/internal/blas"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/native/cublasapi"
	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/launch"
)

// Real is an element of any routine.
type Real interface{ float32 | float64 }

// Float is an element of a matrix product. Those of 16 bits are summed in float32.
type Float interface {
	Real | kernel.Half | kernel.BFloat16
}

// Matrix is a view of a buffer as rows and columns. Element (i, j) is at
// i*Stride + j. For a part of a larger matrix, slice Data at its first element.
type Matrix[T Float] struct {
	Data       launch.Span[T]
	Rows, Cols int
	// Stride counts the elements from one row to the next. Zero means Cols.
	Stride int
	// Step counts the elements from one matrix to the next in [GemmBatch]. Zero gives
	// the same matrix each time.
	Step int
	// Transposed makes a routine take the transpose. The other fields still describe
	// the matrix as it is stored.
	Transposed bool
}

// T returns the transpose of m, which shares its memory.
func (m Matrix[T]) T() Matrix[T] {
	m.Transposed = !m.Transposed
	return m
}

// Vector is every Stride'th element of a buffer, from the first to its end.
type Vector[T Real] struct {
	Data   launch.Span[T]
	Stride int // zero means 1
}

func newCall[T Float](c *blas.Call, routine blas.Routine, count int, alpha, beta float64) {
	c.Routine, c.Size, c.Count, c.Alpha, c.Beta = routine, memory.SizeOf[T](), count, alpha, beta
	switch any((*T)(nil)).(type) {
	case *float32:
		c.Type = cublasapi.R32F
	case *float64:
		c.Type = cublasapi.R64F
	case *kernel.Half:
		c.Type = cublasapi.R16F
	default:
		c.Type = cublasapi.R16BF
	}
}

// into fills in an operand of c, or says what is wrong with m.
func (m *Matrix[T]) into(c *blas.Call, o *blas.Operand, name string) error {
	o.Region, o.Rows, o.Cols, o.Stride, o.Step, o.Transposed = *memory.Peek(m.Data), m.Rows, m.Cols, m.Stride, m.Step, m.Transposed
	if o.Stride == 0 {
		o.Stride = max(o.Cols, 1)
	}
	switch {
	case o.Err != nil:
		return fmt.Errorf("%s: %w", name, o.Err)
	case o.Rows < 0 || o.Cols < 0 || o.Step < 0:
		return failure.Invalidf("%s has %d rows, %d columns and a step of %d; none can be negative", name, o.Rows, o.Cols, o.Step)
	case o.Stride < o.Cols:
		return failure.Invalidf("%s has a stride of %d, which is less than its %d columns", name, o.Stride, o.Cols)
	case extent(o, c.Count) > memory.Len[T](o.Region):
		return failure.Invalidf("%s is %s, which needs %d elements, but its view of %v has %d", name, describe(o, c.Count), extent(o, c.Count), o.Lifetime, memory.Len[T](o.Region))
	}
	return nil
}

func describe(o *blas.Operand, count int) string {
	text := fmt.Sprintf("%d×%d with a stride of %d", o.Rows, o.Cols, o.Stride)
	if count > 1 {
		text += fmt.Sprintf(", %d times with a step of %d", count, o.Step)
	}
	return text
}

func (v *Vector[T]) into(o *blas.Operand, name string) error {
	o.Region, o.Cols, o.Stride = *memory.Peek(v.Data), 1, max(v.Stride, 1)
	switch n := memory.Len[T](o.Region); {
	case o.Err != nil:
		return fmt.Errorf("%s: %w", name, o.Err)
	case v.Stride < 0:
		return failure.Invalidf("%s has the negative stride %d", name, v.Stride)
	case n > 0:
		o.Rows = (n-1)/o.Stride + 1
	}
	return nil
}

// extent returns the elements from the first of count matrices to the last, or
// the largest int if there are more.
func extent(o *blas.Operand, count int) int {
	if o.Rows == 0 || o.Cols == 0 || count == 0 {
		return 0
	}
	high1, rows := bits.Mul64(uint64(o.Rows-1), uint64(o.Stride))
	high2, steps := bits.Mul64(uint64(count-1), uint64(o.Step))
	if high1|high2|(rows|steps|uint64(o.Cols))>>61 != 0 {
		return math.MaxInt
	}
	return int(rows+steps) + o.Cols
}

// overlap reports whether two operands of c may share an element. It is exact for
// single matrices of one stride, such as the blocks of a larger one.
func overlap(c *blas.Call, first, second *blas.Operand) bool {
	if first.Address > second.Address {
		first, second = second, first
	}
	distance := (second.Address - first.Address) / uint64(c.Size)
	if distance >= uint64(extent(first, c.Count)) || extent(second, c.Count) == 0 {
		return false
	}
	if c.Count > 1 || first.Stride != second.Stride && second.Rows > 1 || second.Cols > first.Stride {
		return true
	}
	// The rows of second begin within those of first, and may run into the next.
	column := int(distance) % first.Stride
	return column < first.Cols || column+second.Cols > first.Stride
}

// apart fails if the output of c overlaps an input.
func apart(c *blas.Call, output string, input *blas.Operand, name string) error {
	if overlap(c, &c.C, input) {
		return failure.Invalidf("%s may overlap %s; give the result memory of its own", output, name)
	}
	return nil
}
