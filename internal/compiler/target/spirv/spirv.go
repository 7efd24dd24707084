// Package spirv writes kernels as SPIR-V, for Level Zero and for the OpenCL devices that take it.
//
// A module is of version 1.0, which every such runtime takes, and needs no extension. Only one that
// uses sub-groups is of version 1.1, and needs Intel's extension for them. A module declares
// only the capabilities that its kernel uses, since a driver refuses a module for any that it lacks.
package spirv

import (
	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/compiler/target/portable"
)

// Language is SPIR-V. Its code is the module's bytes.
var Language = &portable.Language{Name: "spirv", Flat: true, Has: has, Emit: emit}

// has leaves out the exp2 of OpenCL.std, which may be off by 3 ulp.
func has(_ *portable.Device, v *ir.Value) bool { return libraryFunctions[v.Op] != 0 }
