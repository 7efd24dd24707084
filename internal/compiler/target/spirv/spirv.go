// Package spirv writes kernels as SPIR-V, for Level Zero and for the OpenCL devices that take it.
package spirv

import "github.com/gustgpu/gust/internal/compiler/target/portable"

// Language is SPIR-V. Its code is the module's bytes.
var Language = &portable.Language{Name: "spirv"}
