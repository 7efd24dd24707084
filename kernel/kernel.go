// Package kernel is what a GPU kernel that is written in Go can ask of the device.
//
// A kernel is a function with the directive //gust:kernel:
//
//	//go:generate go tool gust build
//
//	//gust:kernel
//	func Saxpy(a float32, x, y []float32) {
//		if i := kernel.Global().X; i < len(y) {
//			y[i] += a * x[i]
//		}
//	}
//
// gust build compiles it, and writes SaxpyCall, which makes a launch.Call of it for
// a stream, a graph or a queue. docs/go-kernels.md says which Go a kernel may use.
//
// The float32 functions, [Half] and [BFloat16] work on the host too. All else panics there.
package kernel

import "fmt"

// onHost is a variable so that linters do not take a kernel's code for unreachable.
var onHost = true

// onDevice is the body of the functions that the compiler replaces.
func onDevice[T any](name string, _ ...any) (result T) {
	if onHost {
		panic("kernel." + name + " works only on a device: launch the kernel's Call function, which gust build writes")
	}
	return result
}

// Dim is a size or an index in three dimensions.
type Dim struct{ X, Y, Z int }

// Thread returns the index of the thread in its block.
func Thread() Dim { return onDevice[Dim]("Thread") }

// Block returns the index of the block in the grid.
func Block() Dim { return onDevice[Dim]("Block") }

// BlockSize returns the number of threads in a block.
func BlockSize() Dim { return onDevice[Dim]("BlockSize") }

// GridSize returns the number of blocks in the grid.
func GridSize() Dim { return onDevice[Dim]("GridSize") }

// Global returns the index of the thread in the grid.
func Global() Dim {
	block, size, thread := Block(), BlockSize(), Thread()
	return Dim{block.X*size.X + thread.X, block.Y*size.Y + thread.Y, block.Z*size.Z + thread.Z}
}

// Sync waits until each thread of the block has reached this same call or has
// ended. Whatever any thread wrote before the call, all can read after it.
func Sync() { onDevice[any]("Sync") }

// Shared returns a variable that the threads of a block have in common. There is one
// for each place in the source that calls Shared, and in generic code for each
// instance. It is zero when the block starts, and a later call from the same place does
// not clear it again. T cannot hold pointers.
func Shared[T any]() *T { return onDevice[*T]("Shared") }

// SharedUninitialized is [Shared] without the zeroing, which costs a block some stores
// and a barrier. The variable starts with whatever earlier kernels left there, so write
// each part before reading it. The software device's checks report a read before a write.
func SharedUninitialized[T any]() *T { return onDevice[*T]("SharedUninitialized") }

// DynamicShared returns the block's memory that the launch asked for with
// launch.Config.Shared, as the elements that fit in it. Every call returns the same
// memory, which is zero when the block starts. T cannot hold pointers.
func DynamicShared[T any]() []T { return onDevice[[]T]("DynamicShared") }

// DynamicSharedUninitialized is [DynamicShared] without the zeroing, as
// [SharedUninitialized] is for [Shared]. If the kernel also uses DynamicShared, the memory
// starts zeroed for both.
func DynamicSharedUninitialized[T any]() []T { return onDevice[[]T]("DynamicSharedUninitialized") }

// Printf prints as fmt.Printf does. The text reaches [os.Stdout] when the host learns
// that the launch is over. The format must be a constant. An operand is a constant
// string, a number, a bool, or an array or a struct of up to 32 numbers and bools.
//
// gust build refuses what it cannot print as fmt does. Chiefly that is a verb for which fmt
// would call a String, Error, Format or GoString method, except the methods of this package.
func Printf(format string, args ...any) {
	onDevice[any]("Printf", fmt.Sprintf(format, args...)) // go vet then checks the callers' formats
}
