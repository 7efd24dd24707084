package kernel_test

import (
	"fmt"

	"github.com/gustgpu/gust/kernel"
)

func ExampleHalf_String() {
	fmt.Println(kernel.HalfOf(0.1), kernel.HalfOf(1e6), kernel.BFloat16Of(-1.5))
	// Output: 0.099975586 +Inf -1.5
}
