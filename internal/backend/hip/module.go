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

func (d *device) LoadModule(code []byte, opts backend.ModuleOptions) (backend.Module, error) {
	code, err := d.loadable(code, opts.Flags)
	if err != nil {
		return nil, err
	}
	described, err := devcode.ReadAMD(code)
	if err != nil {
		return nil, err
	}
	code = padded(code)
	m := &module{d: d, described: described, signatures: opts.Signatures}
	m.pin.Pin(&code[0])
	defer guard.KeepSignals()()
	err = guard.OnBigStack(func() error { // SPIR-V is compiled here
		return d.do(func() (err error) {
			m.handle, err = d.lib.ModuleLoadData(unsafe.Pointer(&code[0]))
			return err
		})
	})
	if err == nil {
		return m, nil
	}
	m.pin.Unpin()
	if errors.Is(err, api.ErrNoBinaryForGPU) {
		err = failure.Newf(errors.ErrUnsupported, "%w; the code has nothing for %s, so build it with that GPU's --offload-arch", err, d.info.Name)
	}
	return nil, err
}

// loadable returns the code in a form that hipModuleLoadData takes.
func (d *device) loadable(code []byte, flags []string) ([]byte, error) {
	format := devcode.Detect(code)
	if format != devcode.Source && len(flags) > 0 {
		return nil, failure.Invalidf("flags are for source code, and this is %v", format)
	}
	switch format {
	case devcode.Source:
		return compile(d.do, devcode.Text(code), flags)
	case devcode.SPIRV:
		if d.info.Features&backend.SPIRV == 0 {
			return nil, format.Refuse("that only from ROCm 6.4 on")
		}
		_, spirv, err := devcode.ReadSPIRV(code)
		if err != nil {
			return nil, err
		}
		return devcode.BundleSPIRV(spirv), nil
	case devcode.AMDObject, devcode.Bundle, devcode.CompressedBundle:
		return code, nil
	}
	return nil, format.Refuse("HIP C++, AMD code objects, offload bundles and SPIR-V")
}

// padded returns a copy of the code that is at least 4,096 bytes long, because ROCm 6 reads
// that much of any bundle.
func padded(code []byte) []byte {
	copied := make([]byte, max(len(code), 4096))
	copy(copied, code)
	return copied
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
	params, err := described.Signature(m.signatures, name)
	if err != nil {
		return nil, err
	}
	k := &kernel{d: d}
	if err := d.do(func() error { return k.load(m.handle, name) }); err != nil {
		return nil, err
	}
	limits := kernelcall.Limits{Grid: d.info.MaxGrid, Block: d.info.MaxBlock, Threads: k.maxThreads, Shared: max(d.info.MaxSharedPerBlock-k.resources.StaticShared, 0)}
	described.Prefer(&limits)
	return &kernelcall.Kernel{Name: name, Params: params, Limits: limits, Handle: uintptr(k.handle), Native: k}, nil
}

func (m *module) Handle() uintptr { return uintptr(m.handle) }

func (m *module) Close() {
	releasing(m.d.hardware, m.d.lib.ModuleUnload, m.handle)()
	m.pin.Unpin()
}
