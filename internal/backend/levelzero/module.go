package levelzero

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/format/devcode"
	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/internal/native/guard"
	ze "github.com/gustgpu/gust/internal/native/levelzeroapi"
)

type module struct {
	d          *device
	handle     ze.ModuleHandle
	names      []string
	described  devcode.Kernels // nil for a native binary
	signatures map[string][]kernelcall.Param

	mu      sync.Mutex
	kernels []ze.KernelHandle
}

func terminated(s string) *byte { return &[]byte(s + "\x00")[0] }

func (d *device) LoadModule(code []byte, opts backend.ModuleOptions) (backend.Module, error) {
	flags, err := devcode.JoinFlags(opts.Flags)
	if err != nil {
		return nil, err
	}
	m := &module{d: d, signatures: opts.Signatures}
	desc := ze.ModuleDesc{Stype: ze.StructureTypeModuleDesc, Format: ze.ModuleFormatILSPIRV, BuildFlags: terminated(flags)}
	format := devcode.Detect(code)
	switch format {
	case devcode.SPIRV:
		m.described, code, err = devcode.ReadSPIRV(code)
	case devcode.OtherELF:
		desc.Format = ze.ModuleFormatNative
	default:
		err = format.Refuse("SPIR-V and its own native binaries")
	}
	if err != nil {
		return nil, err
	}
	desc.InputModule, desc.InputSize = &code[0], uint64(len(code))
	m.handle, err = d.build(&desc)
	if err != nil {
		return nil, err
	}
	names, err := list(nil, func(n *uint32, first **byte) error { return d.lib.ModuleGetKernelNames(m.handle, n, first) })
	if err != nil {
		m.Close()
		return nil, err
	}
	for _, name := range names {
		m.names = append(m.names, ffi.GoString(name))
	}
	slices.Sort(m.names)
	return m, nil
}

func (d *device) build(desc *ze.ModuleDesc) (handle ze.ModuleHandle, err error) {
	defer guard.KeepSignals()()
	var log ze.ModuleBuildLogHandle
	err = guard.OnBigStack(func() (err error) {
		handle, log, err = d.lib.ModuleCreate(d.context, d.handle, desc)
		return err
	})
	var text string
	if log != 0 {
		var size uint64
		if err != nil && d.lib.ModuleBuildLogGetString(log, &size, nil) == nil {
			content := make([]byte, size+1)
			_ = d.lib.ModuleBuildLogGetString(log, &size, &content[0])
			text = ffi.GoString(&content[0])
		}
		_ = d.lib.ModuleBuildLogDestroy(log)
	}
	if errors.Is(err, ze.ErrModuleBuildFailure) || errors.Is(err, ze.ErrModuleLinkFailure) {
		err = failure.Compile(cmp.Or(text, err.Error()))
	}
	return handle, err
}

func (m *module) Kernels() []string { return slices.Clone(m.names) }
func (m *module) Handle() uintptr   { return uintptr(m.handle) }

func (m *module) Close() {
	for _, k := range m.kernels {
		_ = m.d.lib.KernelDestroy(k)
	}
	_ = m.d.lib.ModuleDestroy(m.handle)
}
