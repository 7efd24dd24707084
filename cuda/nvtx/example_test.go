package nvtx_test

import (
	"fmt"
	"log"

	"github.com/gustgpu/gust/cuda/nvtx"
	"github.com/gustgpu/gust/cuda/soft"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleStart() {
	defer nvtx.Start("solve").End()
	for step := range 2 {
		if nvtx.Enabled() { // only a profiler is worth the formatting
			nvtx.Mark(fmt.Sprint("step ", step))
		}
		fmt.Println("step", step)
	}
	// Output:
	// step 0
	// step 1
}

func ExampleNameStream() {
	dev, err := soft.Fallback()
	check(err)
	cu, err := dev.PrimaryContext()
	check(err)
	defer cu.Close()
	s, err := cu.NewStream(nil)
	check(err)
	fmt.Println(nvtx.NameContext(cu, "decoder"), nvtx.NameStream(s, "uploads"))
	// Output: <nil> <nil>
}
