package launch

import (
	"fmt"
	"runtime"
	"sync"

	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/program"
)

// Program is the Go kernels of one package, compiled. It is for the files that gust
// build writes, which have a typed function for each kernel's calls.
type Program struct {
	kernels   func() ([]*kernelcall.Compiled, error)
	variables []any
}

// NewProgram takes the text that gust build wrote, of this or any earlier version of
// gust. It reads the text when a call is first made. Each context loads a kernel
// once, and keeps it until it is closed.
func NewProgram(text string) *Program {
	var caller [1]uintptr
	runtime.Callers(2, caller[:])
	p := new(Program)
	p.kernels = sync.OnceValues(func() (kernels []*kernelcall.Compiled, err error) {
		stored, err := program.Parse(text)
		if err != nil {
			frame, _ := runtime.CallersFrames(caller[:]).Next()
			return nil, fmt.Errorf("%s: %w", frame.File, err)
		}
		stored.Pointers = p.variables
		for _, k := range stored.Kernels {
			kernels = append(kernels, kernelcall.Compile(k))
		}
		return kernels, nil
	})
	return p
}

// WithVariables gives a new Program the addresses of the package variables that its kernels
// read, and returns it.
func (p *Program) WithVariables(pointers ...any) *Program {
	p.variables = pointers
	return p
}

// Call returns a call of the kernel of that index, with a copy of args. A [Span] stands
// for a slice or a pointer, and nil for a nil one.
func (p *Program) Call(kernel int, args ...any) (call Call) {
	c := (*kernelcall.Call)(&call)
	switch kernels, err := p.kernels(); {
	case err != nil:
		c.Refuse(err)
	case kernel < 0 || kernel >= len(kernels):
		c.Refuse(failure.Invalidf("the program has %d kernels, and none of index %d", len(kernels), kernel))
	default:
		c.Init(&kernels[kernel].Unloaded, args)
	}
	return call
}

// FaultError is the cause of an error when a thread of a Go kernel did what would be a panic
// in Go. That thread stopped, the others ran on, and the device is as usable as before.
// It has these fields:
//
//	Kernel        string
//	File          string // after its package's path, if that is not the kernel's
//	Line          int
//	Block, Thread [3]int // of the first thread to report
//	Reason        string // such as "index out of range [7] with length 5"
//	Calls         string // a line for each call that led there from the kernel, the innermost first
type FaultError = program.FaultError
