package hip

import (
	"errors"
	"maps"
	"runtime"
	"slices"
	"unsafe"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/format/devcode"
	"github.com/gustgpu/gust/internal/native/guard"
	api "github.com/gustgpu/gust/internal/native/hipapi"
)

type module struct {
	d          *device
	handle     api.Module
	described  devcode.Kernels // nil if the code does not tell
	signatures map[string][]kernelcall.Param
	pin        runtime.Pinner // HIP keeps pointing into the code
}

func (d *device) LoadModule(code []byte, opts backend.ModuleOptions) (_ backend.Module, err error) {
	format := devcode.Detect(code)
	if format != devcode.Source && len(opts.Flags) > 0 {
		return nil, failure.Invalidf("flags are for source code, and this is %v", format)
	}
	switch format {
	case devcode.Source:
		code, err = compile(d.do, devcode.Text(code), opts.Flags)
	case devcode.SPIRV:
		if d.info.Features&backend.SPIRV == 0 {
			err = format.Refuse("that only from ROCm 6.4 on")
		} else if _, code, err = devcode.ReadSPIRV(code); err == nil {
			code = devcode.BundleSPIRV(code)
		}
	case devcode.AMDObject, devcode.Bundle, devcode.CompressedBundle:
		code = slices.Clone(code)
	default:
		err = format.Refuse("HIP C++, AMD code objects, offload bundles and SPIR-V")
	}
	if err != nil {
		return nil, err
	}
	m := &module{d: d, signatures: opts.Signatures}
	if m.described, err = devcode.ReadAMD(code); err != nil {
		return nil, err
	}
	m.pin.Pin(&code[0])
	defer guard.KeepSignals()()
	if err := guard.OnBigStack(func() error { // SPIR-V is compiled here
		return d.do(func() (err error) {
			m.handle, err = d.lib.ModuleLoadData(unsafe.Pointer(&code[0]))
			return err
		})
	}); err != nil {
		if m.pin.Unpin(); errors.Is(err, api.ErrNoBinaryForGPU) {
			return nil, failure.Newf(errors.ErrUnsupported, "%w; the code has nothing for %s, so build it with that GPU's --offload-arch", err, d.info.Name)
		}
		return nil, err
	}
	return m, nil
}

func (m *module) Kernels() []string {
	if m.described == nil {
		return slices.Sorted(maps.Keys(m.signatures))
	}
	return m.described.Names()
}

func (m *module) Kernel(name string) (_ *kernelcall.Kernel, err error) {
	d, described := m.d, m.described[name]
	switch {
	case m.described == nil:
		described, err = devcode.Declared(m.signatures, name)
	case described == nil:
		err = devcode.NotFound(m.Kernels())
	case described.HasLocal():
		err = failure.Newf(errors.ErrUnsupported, "the kernel has a local pointer, which HIP cannot pass; declare the memory extern __shared__")
	}
	if err != nil {
		return nil, err
	}
	k := &kernelcall.Kernel{Name: name}
	if k.Params, err = described.Signature(m.signatures, name); err != nil {
		return nil, err
	}
	err = d.do(func() error {
		function, err := d.lib.ModuleGetFunction(m.handle, name)
		if err != nil {
			return err
		}
		threads, err1 := d.lib.FuncGetAttribute(api.FuncAttributeMaxThreadsPerBlock, function)
		static, err2 := d.lib.FuncGetAttribute(api.FuncAttributeSharedSizeBytes, function)
		k.Handle, k.Limits = uintptr(function), kernelcall.Limits{Grid: d.grid, Block: d.block, Threads: int(threads), Shared: max(d.shared-int(static), 0)}
		return errors.Join(err1, err2)
	})
	described.Prefer(&k.Limits)
	return k, err
}

func (m *module) Handle() uintptr { return uintptr(m.handle) }

func (m *module) Close() {
	releasing(m.d.hardware, m.d.lib.ModuleUnload, m.handle)()
	m.pin.Unpin()
}
