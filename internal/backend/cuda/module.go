package cuda

import (
	"errors"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/bridge"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/launch"
)

type module struct{ native *cuda.Module }

func (d *device) LoadModule(code []byte, opts backend.ModuleOptions) (backend.Module, error) {
	if len(opts.Flags) > 0 {
		return nil, failure.Invalidf("ModuleOptions.Flags are for a compiler, and a CUDA device takes only compiled code; see package nvrtc")
	}
	o := cuda.ModuleOptions{Signatures: make(map[string][]launch.Param)}
	for name, params := range opts.Signatures {
		o.Signatures[name] = make([]launch.Param, len(params))
		for i, p := range params {
			o.Signatures[name][i] = launch.Param(p)
		}
	}
	m, err := d.cu.LoadModule(code, &o)
	return module{m}, plain(err)
}

func (m module) Kernel(name string) (*backend.Kernel, error) {
	k, err := m.native.Kernel(name)
	if err != nil {
		return nil, plain(err)
	}
	return describe(k), nil
}

func (m module) Kernels() []string { return m.native.Kernels() }
func (m module) Handle() uintptr   { return uintptr(m.native.Handle()) }
func (m module) Close()            { _ = m.native.Close() }

func (d *device) Adopt(kernel any) (*backend.Kernel, error) {
	if compiled, ok := kernel.(*kernelcall.Compiled); ok {
		var err error
		if kernel, err = bridge.Load(d.cu, compiled); err != nil {
			return nil, bridge.Explain(err)
		}
	}
	k, ok := kernel.(*cuda.Kernel)
	if !ok {
		return nil, failure.Newf(errors.ErrUnsupported, "the call's kernel is not for a CUDA device")
	}
	return describe(k), nil
}

func describe(k *cuda.Kernel) *backend.Kernel {
	about := bridge.KernelOf(k)
	return &backend.Kernel{Name: k.Name(), Params: about.Params, Limits: about.Limits, Reports: about.Compiled, Prints: about.Prints, Handle: uintptr(k.Handle()), State: &about, Lifetime: about.Lifetime}
}

// allowShared prepares the kernel of a launch for its dynamic shared memory.
func allowShared(op *backend.Op) error {
	if op.Shape.Shared == 0 {
		return nil
	}
	return failed("cuFuncSetAttribute", op.Kernel.State.(*bridge.Kernel).AllowShared(op.Shape.Shared))
}
