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

// Real is the set of element types that every routine takes.
type Real interface{ float32 | float64 }

// Float is the set of floating-point types that matrix products take. Floats of 16 bits are summed
// in float32.
type Float interface {
	Real | kernel.Half | kernel.BFloat16
}

// Element is the set of element types of [GemmOn] and [GemmBatchOn].
type Element interface{ Float | int8 | int32 }

// Matrix is a view of a buffer as rows and columns. Element (i, j) is at
// i*Stride + j. For a part of a larger matrix, slice Data at its first element.
type Matrix[T Element] struct {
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
type Vector[T Float] struct {
	Data   launch.Span[T]
	Stride int // zero means 1
}

// setMemory gives an operand its memory, and its type.
func setMemory[T Element](o *blas.Operand, data launch.Span[T]) {
	o.Region = *memory.Peek(data)
	o.Element = memory.SizeOf[T]()
	switch any((*T)(nil)).(type) {
	case *float32:
		o.Type = cublasapi.R32F
	case *float64:
		o.Type = cublasapi.R64F
	case *kernel.Half:
		o.Type = cublasapi.R16F
	case *kernel.BFloat16:
		o.Type = cublasapi.R16BF
	case *int8:
		o.Type = cublasapi.R8I
	default:
		o.Type = cublasapi.R32I
	}
}

// into fills in an operand of c, or says what is wrong with m.
func (m *Matrix[T]) into(c *blas.Call, o *blas.Operand, name string) error {
	setMemory(o, m.Data)
	o.Rows, o.Cols, o.Stride, o.Step, o.Transposed = m.Rows, m.Cols, m.Stride, m.Step, m.Transposed
	if o.Stride == 0 {
		o.Stride = max(o.Cols, 1)
	}
	o.Extent = extent(o, c.Count)
	switch {
	case o.Err != nil:
		return fmt.Errorf("%s: %w", name, o.Err)
	case o.Rows < 0 || o.Cols < 0 || o.Step < 0:
		return failure.Invalidf("%s has %d rows, %d columns and a step of %d; none can be negative", name, o.Rows, o.Cols, o.Step)
	case o.Stride < o.Cols:
		return failure.Invalidf("%s has a stride of %d, which is less than its %d columns", name, o.Stride, o.Cols)
	case o.Extent > memory.Len[T](o.Region):
		return failure.Invalidf("%s is %s, which needs %d elements, but its view of %v has %d", name, describe(o, c.Count), o.Extent, o.Lifetime, memory.Len[T](o.Region))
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
	setMemory(o, v.Data)
	o.Cols, o.Stride = 1, max(v.Stride, 1)
	switch n := memory.Len[T](o.Region); {
	case o.Err != nil:
		return fmt.Errorf("%s: %w", name, o.Err)
	case v.Stride < 0:
		return failure.Invalidf("%s has the negative stride %d", name, v.Stride)
	case n > 0:
		o.Rows = (n-1)/o.Stride + 1
		o.Extent = extent(o, 1)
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

// overlap reports whether two operands of c, whose views overlap, may share an element. It is exact for
// single matrices of one stride, such as the blocks of a larger one.
func overlap(c *blas.Call, first, second *blas.Operand) bool {
	if first.Address > second.Address {
		first, second = second, first
	}
	distance, stride := second.Address-first.Address, first.Stride*first.Element // all in bytes
	if distance >= uint64(first.Extent*first.Element) || second.Extent == 0 {
		return false
	}
	width := second.Cols * second.Element
	if c.Count > 1 || first.Rows == 1 || second.Stride*second.Element != stride && second.Rows > 1 || width > stride {
		return true
	}
	// The rows of second begin within those of first, and may run into the next.
	column := int(distance) % stride
	return column < first.Cols*first.Element || column+width > stride
}

// apart fails if the output of c overlaps an input.
func apart(c *blas.Call, output string, input *blas.Operand, name string) error {
	if input.Overlaps(c.C.Region) && overlap(c, &c.C, input) {
		return failure.Invalidf("%s may overlap %s; give the result memory of its own", output, name)
	}
	return nil
}

// setUse makes a zero use what a call does to the elements of an operand. If the operand is wrong,
// that is all of its view. If the call lacks it, the use stays zero.
func setUse(use *memory.Use, call *blas.Call, o *blas.Operand) {
	if o.Element == 0 {
		return
	}
	use.Region = o.Region
	use.Access = memory.Read
	if o == &call.C {
		use.Access = memory.ReadWrite
	}
	if o.Extent > o.Size || o.Extent*o.Element > o.Size || o.Rows|o.Cols|o.Step < 0 || o.Stride < o.Cols {
		return
	}
	use.Size = o.Extent * o.Element
	width, depth := o.Cols*o.Element, call.Count
	if o.Step == 0 {
		depth = min(depth, 1)
	}
	// The matrices of a result do not overlap, so they have no gaps if they have that many bytes.
	if use.Size != width*o.Rows*depth && !setGaps(use, memory.Box{Width: width, Height: o.Rows, Depth: depth}, o) {
		return
	}
	if o == &call.C && call.Beta == 0 {
		use.Access = memory.Overwrite
	}
}

// setGaps has a use leave out the bytes between the rows of an operand. It reports false if the
// matrices of the batch interleave.
func setGaps(use *memory.Use, box memory.Box, o *blas.Operand) bool {
	layout, err := box.Pitched(o.Stride*o.Element, o.Step*o.Element, o.Element)
	if err != nil || layout.Span() != use.Size {
		return false
	}
	use.Rows = layout.Gaps()
	return true
}
