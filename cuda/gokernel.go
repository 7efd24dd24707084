package cuda

import (
	"errors"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/program"
	"github.com/gustgpu/gust/launch"
)

var errNoKernel = failure.Invalidf("the call has no CUDA kernel; make it with Kernel.With, or with a function that gust build wrote")

// KernelOf returns the kernel that a call runs in this context, for [Kernel.Info] and
// [Kernel.Occupancy]. The first use of a Go kernel loads all those of its package, which
// waits as [Context.LoadModule] does; call KernelOf to have that over before the work starts.
func (cu *Context) KernelOf(call launch.Call) (*Kernel, error) {
	k, err := cu.kernelOf((*kernelcall.Call)(&call))
	if err == nil && k.core != cu.core {
		k, err = nil, errForeign(k.lifetime)
	}
	return k, fail("find the kernel of a call", cu, err)
}

func (cu *Context) kernelOf(c *kernelcall.Call) (*Kernel, error) {
	switch k := c.Kernel().(type) {
	case *Kernel:
		return k, nil
	case *kernelcall.Compiled:
		return cu.load(k)
	}
	if err := c.Err(); err != nil {
		return nil, err
	}
	return nil, errNoKernel
}

// load returns the context's form of a Go kernel.
func (cu *Context) load(compiled *kernelcall.Compiled) (*Kernel, error) {
	if k, ok := cu.compiled.Load(compiled); ok {
		return k.(*Kernel), nil
	}
	err := holding(cu.lifetime, func() error {
		if cu.device.info.Capability.Major < 7 {
			return failure.Newf(errors.ErrUnsupported, "a Go kernel needs compute capability 7.0, and the device has %v", cu.device.info.Capability)
		}
		module, err := cu.core.moduleOf(compiled.Program)
		if err != nil {
			return err
		}
		handle, err := reclaiming(func() (driver.Function, error) { return cu.core.lib.ModuleGetFunction(module, compiled.Symbol) })
		if err != nil {
			return err
		}
		k, err := cu.newKernel(compiled.Name, handle, cu.lifetime, []kernelcall.Param{kernelcall.NewParam("", 8*program.Words(compiled.Params), kernelcall.Struct)})
		if err != nil {
			return err
		}
		k.signature, k.prints = compiled.Signature, compiled.Prints()
		k.signature.Kernel = k
		cu.compiled.LoadOrStore(compiled, k)
		return nil
	})
	if err != nil {
		return nil, failure.Newf(err, "load the Go kernel %s: %w", compiled.Name, err)
	}
	return cu.load(compiled)
}

// moduleOf loads a program, unless it is loaded. It stays so as long as the core.
func (c *core) moduleOf(p *program.Program) (driver.Module, error) {
	c.loading.Lock()
	defer c.loading.Unlock()
	if module, ok := c.programs[p]; ok {
		return module, nil
	}
	code := p.PTX()
	if code == "" {
		return 0, failure.Newf(errors.ErrUnsupported, "it has no code for CUDA devices; run gust build again")
	}
	module, err := reclaiming(func() (driver.Module, error) {
		module, _, err := new(JITOptions).load(c.lib, []byte(code))
		return module, err
	})
	if err == nil {
		p.Register()
		c.programs[p] = module
	}
	return module, err
}

// mapReports allocates memory for [program.Reports].
func (c *core) mapReports(words int) ([]uint64, uint64, error) {
	slab, err := reclaiming(func() (unsafe.Pointer, error) { return c.pin(8 * words) })
	if err != nil {
		return nil, 0, err
	}
	address, err := c.lib.MemHostGetDevicePointer(slab, 0)
	return unsafe.Slice((*uint64)(slab), words), uint64(address), err
}

// launchCompiled submits a Go kernel outside a capture, with a report of its own.
func (s *Stream) launchCompiled(lib *driver.Lib, config *driver.LaunchConfig, k *Kernel, c *kernelcall.Call, seq uint64) error {
	report, err := s.core.reports.Get(k.prints)
	if err != nil {
		return err
	}
	if err := lib.LaunchKernelEx(config, k.handle, s.frame.PackCompiled(c, report.Address), nil); err != nil {
		report.Release()
		return err
	}
	s.noteLaunch(seq, c, report)
	return nil
}

// arguments lays out a call of kernel for a node, whose relay is that of owner.
func (k *kept) arguments(cu *Context, owner *relayOwner, kernel *Kernel, c *kernelcall.Call) (*unsafe.Pointer, error) {
	if kernel.signature.Compiled == nil {
		return new(kernelcall.Frame).Pack(c), nil
	}
	address, err := owner.lend(cu, k)
	k.prints = k.prints || kernel.prints
	return new(kernelcall.Frame).PackCompiled(c, address), err
}
