package gust

import (
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/schedule"
	"github.com/gustgpu/gust/launch"
)

// Module is code that is loaded on a device.
type Module schedule.Module

func (m *Module) inner() *schedule.Module { return (*schedule.Module)(m) }

// ModuleOptions tell gust and the device what a module's code does not.
type ModuleOptions struct {
	// Flags go to the runtime's compiler, on a device that takes source code.
	Flags []string
	// Signatures declares the parameters of kernels, by name, for code that does
	// not tell them.
	Signatures map[string][]launch.Param
}

// LoadModule loads code in a format of the device's runtime: PTX, a cubin or a fatbin
// for CUDA; PTX for the CPU; HIP C++ or a code object for HIP; OpenCL C for OpenCL; and SPIR-V where
// [Features] has it. Any other is [errors.ErrUnsupported]. If a compiler refuses the
// code, the error has a [*CompileError].
//
// It may wait for the device's pending work, so load modules before the work starts.
func (d *Device) LoadModule(code []byte, opts *ModuleOptions) (*Module, error) {
	o := valueOf(opts)
	native := backend.ModuleOptions{Flags: o.Flags, Signatures: make(map[string][]kernelcall.Param)}
	for name, params := range o.Signatures {
		native.Signatures[name] = make([]kernelcall.Param, len(params))
		for i, p := range params {
			native.Signatures[name][i] = kernelcall.Param(p)
		}
	}
	m, err := d.inner().LoadModule(code, native)
	return (*Module)(m), err
}

// Kernel returns the kernel of that name. It is valid until the module is closed.
func (m *Module) Kernel(name string) (*Kernel, error) {
	k, err := m.inner().Kernel(name)
	return (*Kernel)(k), err
}

// Kernels returns the names of the module's kernels, sorted.
func (m *Module) Kernels() []string { return m.inner().Kernels() }

// Handle returns the native module, which is valid until Close.
func (m *Module) Handle() uintptr { return m.inner().Handle() }

// String names the module as errors do.
func (m *Module) String() string { return m.inner().Lifetime().String() }

// Close unloads the module once the work that uses its kernels is complete.
func (m *Module) Close() error { return schedule.Close(m.inner().Lifetime()) }
