// Package bridge shows gust's other packages what package cuda does not export.
// Package cuda sets the functions, and imports this package, which therefore
// cannot name its types.
package bridge

import (
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/program"
)

// Kernel is what a launch needs of a *cuda.Kernel, beside its handle.
type Kernel struct {
	Lifetime *lifetime.Object
	Params   []kernelcall.Param
	Limits   kernelcall.Limits
	// Compiled says that it is a Go kernel, and Prints that its report needs a log.
	Compiled, Prints bool
	// AllowShared prepares it for that many bytes of dynamic shared memory.
	AllowShared func(bytes uint32) error
}

// Step describes one piece of a stream's work.
type Step struct {
	Kind  string // as a queue's commands have it, such as "copy"
	Name  string // of a kernel
	Bytes int
	Shape kernelcall.Shape
}

// Tap watches a stream. The stream's submissions, and so its calls, never overlap.
type Tap interface {
	// Begin precedes the submission of a step, and end follows it.
	Begin(step Step) (end func(error))
	// Last returns the number of the latest step, or 0.
	Last() uint64
	// After notes that the next step waits for another stream's.
	After(step uint64)
}

var (
	// SetTap gives a *cuda.Stream a tap, unless it is captured or has one. Once stop
	// returns, the stream has let go of it.
	SetTap func(stream any, tap Tap) (stop func(), err error)
	// KernelOf describes a *cuda.Kernel.
	KernelOf func(kernel any) Kernel
	// Load returns the *cuda.Kernel for a Go kernel in a *cuda.Context.
	Load func(cu any, kernel *kernelcall.Compiled) (any, error)
	// Reports returns those of a *cuda.Context.
	Reports func(cu any) *program.Reports
	// Explain gives a driver's error the cause and the remedy that package cuda would.
	Explain func(error) error
)
