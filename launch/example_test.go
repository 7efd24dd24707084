package launch_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/cuda/soft"
	"github.com/gustgpu/gust/launch"
)

// Each thread of count adds 1 to *total, and each of countVia to **table.
const kernels = `
.version 7.0
.target sm_70
.address_size 64
.visible .entry count(.param .u64 total)
{
	.reg .u64 %p;
	ld.param.u64 %p, [total];
	red.global.add.u32 [%p], 1;
	ret;
}
.visible .entry countVia(.param .u64 table)
{
	.reg .u64 %p;
	ld.param.u64 %p, [table];
	ld.global.u64 %p, [%p];
	red.global.add.u32 [%p], 1;
	ret;
}`

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(errs ...error) {
	if err := errors.Join(errs...); err != nil {
		log.Fatal(err)
	}
}

// threads returns the number of threads that a launch runs.
func threads(config launch.Config) uint32 {
	cu := must(must(soft.New(nil)).PrimaryContext())
	defer cu.Close()
	count := must(must(cu.LoadModule([]byte(kernels), nil)).Kernel("count"))
	s, total := must(cu.NewStream(nil)), must(cuda.AllocPinned[uint32](cu, 1))
	check(s.Launch(config, count.With(total)), s.Wait(context.Background()))
	return total.Data()[0]
}

func ExampleOver() {
	fmt.Println(threads(launch.Over(100).Block(64))) // two whole blocks
	fmt.Println(threads(launch.Over2(10, 10).Block(8, 4)))
	fmt.Println(threads(launch.Over(0)))
	// Output:
	// 128
	// 192
	// 0
}

func ExampleGrid() {
	fmt.Println(threads(launch.Grid(3, 2).Block(10).Shared(1024)))
	// Output: 60
}

func ExampleCall_Using() {
	ctx, cu := context.Background(), must(must(soft.New(nil)).PrimaryContext())
	defer cu.Close()
	countVia := must(must(cu.LoadModule([]byte(kernels), nil)).Kernel("countVia"))
	s := must(cu.NewStream(nil))
	total, table := must(cuda.AllocPinned[uint32](cu, 1)), must(cuda.Alloc[driver.DevicePtr](cu, 1))
	check(table.Write(ctx, s, []driver.DevicePtr{total.Handle()}))

	// total is no argument, so only Using keeps it until the kernel ends.
	check(s.Launch(launch.Grid(1).Block(5), countVia.With(table).Using(total)), total.Close(), s.Wait(ctx))
	fmt.Println(total.Data())
	// Output: [5]
}

func ExampleParamOf() {
	cu := must(must(soft.New(nil)).PrimaryContext())
	defer cu.Close()
	native := must(must(cu.LoadModule([]byte(kernels), nil)).Kernel("count")).Handle()
	count := must(cu.WrapKernel(native, "count", []launch.Param{launch.ParamOf[*uint32]()}))

	err := must(cu.NewStream(nil)).Launch(launch.Over(1), count.With(42))
	fmt.Println(errors.Unwrap(err))
	// Output: argument 1: got int, but the kernel takes a pointer
}
