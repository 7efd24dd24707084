package kernel_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/launch"
)

//go:generate go tool gust build

// apply runs a kernel on a copy of data, and returns the copy, even after a fault.
func apply[T any](config launch.Config, data []T, call func(launch.Span[T]) launch.Call) ([]T, error) {
	dev, err := gust.Open("any")
	if err != nil {
		return nil, err
	}
	defer dev.Close()
	q, err := dev.NewQueue(nil)
	if err != nil {
		return nil, err
	}
	x, err := gust.Alloc[T](dev, len(data))
	if err != nil {
		return nil, err
	}
	ctx, result := context.Background(), make([]T, len(data))
	if err := x.Write(ctx, q, data); err != nil {
		return nil, err
	}
	err = q.Launch(config, call(x)).Wait(ctx)
	return result, errors.Join(err, gust.ClearFailure(x), x.Read(ctx, q, result))
}

//gust:kernel
func Roots(x []float32) {
	if i := kernel.Global().X; i < len(x) {
		x[i] = kernel.Sqrt(x[i])
	}
}

func Example() {
	fmt.Println(apply(launch.Over(3), []float32{1, 4, 9}, RootsCall))
	// Output: [1 2 3] <nil>
}

func Example_fault() {
	x, err := apply(launch.Grid(1).Block(4), []int32{1, 2, 3}, DoubleCall)
	if fault, ok := errors.AsType[*launch.FaultError](err); ok {
		fmt.Println(x, fault.Thread, fault.Reason)
	} else {
		fmt.Println(x, err)
	}
	// Output: [2 4 6] [3 0 0] index out of range [3] with length 3
}

//gust:kernel
func Double(x []int32) { x[kernel.Global().X] *= 2 }

//gust:kernel
func Reverse(x []int32) {
	tile, t := kernel.Shared[[256]int32](), kernel.Thread().X
	tile[t] = x[t]
	kernel.Sync()
	x[t] = tile[len(x)-1-t]
}

func ExampleShared() {
	fmt.Println(apply(launch.Grid(1).Block(4), []int32{1, 2, 3, 4}, ReverseCall))
	// Output: [4 3 2 1] <nil>
}

//gust:kernel
func Rotate(x []int64) {
	tile, t := kernel.DynamicShared[int64](), kernel.Thread().X
	tile[t] = x[t]
	kernel.Sync()
	x[t] = tile[(t+1)%len(tile)]
}

func ExampleDynamicShared() {
	fmt.Println(apply(launch.Grid(1).Block(3).Shared(3*8), []int64{1, 2, 3}, RotateCall))
	// Output: [2 3 1] <nil>
}

//gust:kernel
func Count(n *int32) { kernel.AtomicAdd(n, 1) }

func ExampleAtomicAdd() {
	fmt.Println(apply(launch.Grid(3).Block(100), []int32{0}, CountCall))
	// Output: [300] <nil>
}

//gust:kernel
func LaneSum(sum *float32) {
	v := float32(kernel.Lane())
	for delta := kernel.WarpSize / 2; delta > 0; delta /= 2 {
		v += kernel.ShuffleDown(v, delta)
	}
	if kernel.Lane() == 0 {
		*sum = v
	}
}

func ExampleShuffleDown() {
	fmt.Println(apply(launch.Grid(1).Block(kernel.WarpSize), []float32{0}, LaneSumCall))
	// Output: [496] <nil>
}

//gust:kernel
func Greet(x []float32) {
	if g := kernel.Global(); g.X == 1 {
		kernel.Printf("%s %+v has %.2f, 100%% %t\n", "thread", g, x[g.X], x[0] < 1)
	}
}

func ExamplePrintf() {
	fmt.Println(apply(launch.Over(2), []float32{0, 2.5}, GreetCall))
	// Output:
	// thread {X:1 Y:0 Z:0} has 2.50, 100% true
	// [0 2.5] <nil>
}

func ExampleHalf() {
	third := kernel.HalfOf(1).Div(kernel.HalfOf(3))
	fmt.Printf("%#x %v\n", third.Bits(), third.Float32())
	// Output: 0x3555 0.33325195
}
