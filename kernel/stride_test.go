package kernel_test

import (
	"fmt"
	"testing"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/launch"
)

//gust:kernel
func Squares(x []int32) {
	for i := range kernel.GridStride(len(x)) {
		x[i] *= x[i]
	}
}

func ExampleGridStride() {
	fmt.Println(apply(launch.Grid(2).Block(2), []int32{1, 2, 3, 4, 5, 6, 7, 8, 9}, SquaresCall))
	// Output: [1 4 9 16 25 36 49 64 81] <nil>
}

//gust:kernel
func sumByIterator(x []int32, total *int32) {
	var sum int32
	for i := range kernel.GridStride(len(x)) {
		sum += x[i]
	}
	kernel.AtomicAdd(total, sum)
}

//gust:kernel
func sumByHand(x []int32, total *int32) {
	var sum int32
	for i := kernel.Global().X; i < len(x); i += kernel.GridSize().X * kernel.BlockSize().X {
		sum += x[i]
	}
	kernel.AtomicAdd(total, sum)
}

func TestGridStrideCostsNothing(t *testing.T) {
	got, want := lowered(t, sumByIteratorCall(nil, nil), 9).Func, lowered(t, sumByHandCall(nil, nil), 9).Func
	if countOps(want, ir.Load) < 2 {
		t.Error("the loop is not unrolled")
	}
	for _, op := range []ir.Op{ir.Load, ir.Check, ir.Phi, ir.Local} {
		if countOps(got, op) != countOps(want, op) {
			t.Errorf("the iterator leaves %d of %v, and the plain loop %d:\n%v", countOps(got, op), op, countOps(want, op), got)
		}
	}
}
