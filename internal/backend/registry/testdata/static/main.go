// Static says what a program can reach when it is built with the tag gust_nogpu.
package main

import (
	"context"
	"fmt"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/cuda/soft"
	"github.com/gustgpu/gust/internal/benchmark/checked"
	"github.com/gustgpu/gust/launch"
)

func main() {
	ctx := context.Background()
	for _, info := range gust.Devices() {
		dev := must(gust.Open(info.ID))
		x := must(gust.AllocPinned[float32](dev, 1))
		x.Data()[0] = 1
		err := must(dev.NewQueue(nil)).Launch(launch.Over(1), checked.SaxpyCall(2, x, x)).Wait(ctx)
		fmt.Println(dev, x.Data(), err)
	}
	fmt.Println("any is", must(gust.Open("any")))

	// In other builds, the software device calls a host function through C.
	s := must(must(must(soft.Fallback()).PrimaryContext()).NewStream(nil))
	err := s.CallHost(func() error { fmt.Print("a host function: "); return nil })
	if err == nil {
		fmt.Println(s.Wait(ctx))
	}
	for _, name := range []string{"cuda", "hip", "levelzero", "opencl"} {
		_, err := gust.Open(name)
		fmt.Println(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
