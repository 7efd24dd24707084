package soft_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/soft"
	"github.com/gustgpu/gust/launch"
)

// squares sets out[i] to i*i in thread i, and checks no bounds.
const squares = `
.version 7.0
.target sm_70
.address_size 64
.visible .entry squares(.param .u64 out)
{
	.reg .u32 %i, %v;
	.reg .u64 %p;
	ld.param.u64 %p, [out];
	mov.u32 %i, %tid.x;
	mad.wide.u32 %p, %i, 4, %p;
	mul.lo.u32 %v, %i, %i;
	st.global.u32 [%p], %v;
	ret;
}`

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func ExampleNew() {
	dev := must(soft.New(nil))
	cu := must(dev.PrimaryContext())
	defer cu.Close()

	kernel := must(must(cu.LoadModule([]byte(squares), nil)).Kernel("squares"))
	s := must(cu.NewStream(nil))
	out := must(cuda.Alloc[uint32](cu, 5))
	result := make([]uint32, 5)
	err := errors.Join(
		s.Launch(launch.Grid(1).Block(5), kernel.With(out)),
		out.Read(context.Background(), s, result),
	)
	fmt.Println(result, err)
	// Output: [0 1 4 9 16] <nil>
}

// An overrun by one element, which a GPU would most likely let pass, is a fault.
func ExampleNew_fault() {
	cu := must(must(soft.New(nil)).PrimaryContext())
	defer cu.Close()

	kernel := must(must(cu.LoadModule([]byte(squares), nil)).Kernel("squares"))
	s := must(cu.NewStream(nil))
	out := must(cuda.Alloc[uint32](cu, 5))
	err := errors.Join(
		s.Launch(launch.Grid(1).Block(6), kernel.With(out)),
		s.Wait(context.Background()),
	)
	fmt.Println(errors.Is(err, cuda.ErrDeviceLost))
	// Output: true
}

// A small device shows how a program copes with running out of memory.
func ExampleOptions() {
	cu := must(must(soft.New(&soft.Options{Memory: 1 << 20})).PrimaryContext())
	defer cu.Close()

	_, err := cuda.Alloc[float32](cu, 1<<20)
	fmt.Println(errors.Is(err, cuda.ErrOutOfMemory))
	// Output: true
}

func ExampleNewDevices() {
	for _, dev := range must(soft.NewDevices(2, nil)) {
		fmt.Println(dev.Handle(), dev.Info().Name)
	}
	// Output:
	// 0 gust software device
	// 1 gust software device
}

func ExampleFallback() {
	dev := must(soft.Fallback())
	log.Printf("running on %v", dev)

	cu := must(dev.PrimaryContext())
	defer cu.Close()
	fmt.Println(must(cuda.Alloc[float32](cu, 1024)).Len())
	// Output: 1024
}

// The second stream does not wait for the first, which a GPU would not mention.
func ExampleOptions_check() {
	cu := must(must(soft.New(&soft.Options{Check: true})).PrimaryContext())
	defer cu.Close()

	kernel := must(must(cu.LoadModule([]byte(squares), nil)).Kernel("squares"))
	first, second := must(cu.NewStream(nil)), must(cu.NewStream(nil))
	out := must(cuda.Alloc[uint32](cu, 5))
	err := errors.Join(
		cuda.Fill(first, out, 0),
		second.Launch(launch.Grid(1).Block(5), kernel.With(out)),
		second.Wait(context.Background()),
		first.Wait(context.Background()),
	)
	fmt.Println(errors.Is(err, soft.ErrMissingEvent))
	// Output: true
}

func ExampleControl_FailAllocations() {
	dev := must(soft.New(nil))
	cu := must(dev.PrimaryContext())
	defer cu.Close()

	control, _ := soft.ControlOf(dev)
	defer control.FailAllocations(1)()
	for range 2 {
		_, err := cuda.Alloc[float32](cu, 10)
		fmt.Println(errors.Is(err, cuda.ErrOutOfMemory))
	}
	// Output:
	// false
	// true
}

func ExampleControl_Stop() {
	dev := must(soft.New(nil))
	cu := must(dev.PrimaryContext())
	defer cu.Close()

	const endless = ".version 7.0 .target sm_70 .address_size 64 .entry endless() { again: bra again; }"
	kernel := must(must(cu.LoadModule([]byte(endless), nil)).Kernel("endless"))
	s := must(cu.NewStream(nil))
	if err := s.Launch(launch.Grid(1).Block(1), kernel.With()); err != nil {
		fmt.Println(err)
	}
	control, _ := soft.ControlOf(dev)
	fmt.Println(errors.Is(control.Stop(), soft.ErrStopped))
	// Output: true
}
