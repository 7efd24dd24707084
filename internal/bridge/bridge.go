// Package bridge shows the portable layer what package cuda does not export.
// Package cuda sets the functions, and imports this package, which therefore
// cannot name its types.
package bridge

import (
	"github.com/gustgpu/gust/internal/lifetime"
	"github.com/gustgpu/gust/internal/pack"
)

// Kernel is what a launch needs of a *cuda.Kernel, beside its handle.
type Kernel struct {
	Life   *lifetime.Object
	Params []pack.Param
	Limits pack.Limits
	// AllowShared prepares it for that many bytes of dynamic shared memory.
	AllowShared func(bytes uint32) error
}

var (
	// KernelOf describes a *cuda.Kernel.
	KernelOf func(kernel any) Kernel
	// Explain gives a driver's error the cause and the remedy that package cuda would.
	Explain func(error) error
)
