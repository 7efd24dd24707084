package kernel_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/soft"
	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/launch"
)

// litter leaves bytes in shared memory for the next kernel to find.
//
//gust:kernel
func litter() {
	memory := kernel.DynamicSharedUninitialized[uint32]()
	for i := kernel.Thread().X; i < len(memory); i += kernel.BlockSize().X {
		memory[i] = 0xfefefefe
	}
}

// spoil returns the number of elements that are zero, and then makes them all 1.
func spoil[T uint8 | uint16 | uint64](memory []T) (zeros int) {
	for i, x := range memory {
		if x == 0 {
			zeros++
		}
		memory[i] = 1
	}
	return zeros
}

// countZeros leaves all its work to the last thread of each block. The others return, or
// fault if divisor is 0.
//
//gust:kernel
func countZeros(counts [][5]int, divisor int) {
	t, size := kernel.Thread(), kernel.BlockSize()
	if t != (kernel.Dim{X: size.X - 1, Y: size.Y - 1, Z: size.Z - 1}) {
		_ = 1 / divisor
		return
	}
	counts[kernel.Block().X] = [...]int{
		spoil(kernel.Shared[[3]uint8]()[:]), spoil(kernel.Shared[[1003]uint16]()[:]), spoil(kernel.Shared[[5]uint64]()[:]),
		spoil(kernel.Shared[[16]uint8]()[:]), spoil(kernel.DynamicShared[uint8]()),
	}
}

func TestSharedMemoryStartsZeroed(t *testing.T) {
	q := newQueue(t, nil)
	info := q.Device().Info()
	// There are so many blocks that later ones take the place of earlier ones.
	blocks := 40 * max(1, info.Multiprocessors)
	for _, c := range []struct {
		shape            []int
		dynamic, divisor int
	}{
		{[]int{1}, 31, 1}, {[]int{7}, 0, 1}, {[]int{32}, 1, 0}, {[]int{1, 1, 33}, 16, 1},
		{[]int{5, 3, 2}, 1000, 0}, {[]int{2, 100}, 4099, 1}, {[]int{largestBlock(t, q, countZerosCall(nil, 0))}, 33, 1},
	} {
		counts := upload(t, q, make([][5]int, blocks)...)
		check(t, run(t, q, launch.Grid(blocks/10).Block(256).Shared(min(48<<10, info.Limits.SharedPerBlock*3/4)), litterCall()))
		err := run(t, q, launch.Grid(blocks).Block(c.shape...).Shared(c.dynamic), countZerosCall(counts, c.divisor))
		_, faulted := errors.AsType[*launch.FaultError](err)
		if faulted != (c.divisor == 0) || !faulted && err != nil {
			t.Errorf("%+v: got %v", c, err)
		}
		check(t, gust.ClearFailure(counts))
		got, want := download(t, q, counts), [...]int{3, 1003, 5, 16, c.dynamic}
		if n := slices.IndexFunc(got, func(zeros [5]int) bool { return zeros != want }); n >= 0 {
			t.Errorf("%+v: block %d found %v zeros, want %v", c, n, got[n], want)
		}
	}
}

//gust:kernel
func readStatic(out *int32) { *out = kernel.SharedUninitialized[[4]int32]()[1] }

//gust:kernel
func readPerCall(out *int32) { *out = kernel.SharedPerCallUninitialized[[4]int32]()[1] }

//gust:kernel
func readDynamic(out *int32) { *out = kernel.DynamicSharedUninitialized[int32]()[1] }

//gust:kernel
func readBesideZeroed(out *int32) {
	*out = kernel.Shared[[4]int32]()[1] + kernel.SharedUninitialized[[4]int32]()[1]
}

//gust:kernel
func readInBothWays(out *int32) {
	*out = kernel.DynamicShared[int32]()[0] + kernel.DynamicSharedUninitialized[int32]()[1]
}

func TestUninitializedSharedMemoryIsChecked(t *testing.T) {
	for i, c := range []struct {
		call func(launch.Span[int32]) launch.Call
		want error
	}{
		{readStaticCall, soft.ErrUninitialized}, {readPerCallCall, soft.ErrUninitialized}, {readDynamicCall, soft.ErrUninitialized},
		{readBesideZeroedCall, soft.ErrUninitialized}, {readInBothWaysCall, nil},
	} {
		dev, err := soft.New(&soft.Options{Check: true})
		check(t, err)
		cu, err := dev.PrimaryContext()
		check(t, err)
		s, err := cu.NewStream(nil)
		check(t, err)
		out, err := cuda.Alloc[int32](cu, 1)
		check(t, err)
		err = errors.Join(s.Launch(launch.Grid(1).Block(1).Shared(16), c.call(out)), s.Wait(t.Context()))
		if !errors.Is(err, c.want) {
			t.Errorf("kernel %d: got %v, want %v", i, err, c.want)
		}
		_ = cu.Close() // a lost device reports its fault again
	}
}

func countShared() int32 { return kernel.AtomicAdd(kernel.Shared[int32](), 1) }

func countPerCall() int32 { return kernel.AtomicAdd(kernel.SharedPerCall[int32](), 1) }

func countIndirectly() int32 { return countPerCall() }

//gust:kernel
func Counts(x []int32) {
	for range 3 {
		x[0], x[1] = countShared(), countShared()
		x[2], x[3] = countIndirectly(), countIndirectly()
	}
}

// Two calls of a helper count with one variable from Shared, but with two from SharedPerCall.
func ExampleSharedPerCall() {
	fmt.Println(apply(launch.Grid(1).Block(1), make([]int32, 4), CountsCall))
	// Output: [4 5 2 2] <nil>
}
