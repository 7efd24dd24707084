// Package cfamily writes kernels as OpenCL C and as HIP C++.
package cfamily

import "github.com/gustgpu/gust/internal/compiler/target/portable"

// The languages.
var (
	OpenCL = &portable.Language{Name: "opencl"}
	HIP    = &portable.Language{Name: "hip"}
)
