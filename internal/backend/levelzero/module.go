package levelzero

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"unsafe"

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
	switch format := devcode.Detect(code); format {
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
	if m.handle, err = d.build(&desc); err != nil {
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
	if size := uint64(0); log != 0 {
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

type kernel struct {
	*devcode.Kernel
	handle   ze.KernelHandle
	hasLocal bool

	// The arguments and the block are part of the native kernel, so mu is held from
	// the first of them until it is appended.
	mu sync.Mutex
}

func (m *module) Kernel(name string) (_ *kernelcall.Kernel, err error) {
	if !slices.Contains(m.names, name) {
		return nil, devcode.NotFound(m.names)
	}
	d, k := m.d, &kernel{Kernel: m.described[name]}
	if k.Kernel == nil {
		if k.Kernel, err = devcode.Declared(m.signatures, name); err != nil {
			return nil, err
		}
	}
	params, err := k.Signature(m.signatures, name)
	if err != nil {
		return nil, err
	}
	if k.handle, err = d.lib.KernelCreate(m.handle, &ze.KernelDesc{Stype: ze.StructureTypeKernelDesc, KernelName: terminated(name)}); err != nil {
		return nil, err
	}
	// Memory that is reached through a table must be resident too.
	const indirect = ze.KernelIndirectAccessFlagHost | ze.KernelIndirectAccessFlagDevice | ze.KernelIndirectAccessFlagShared
	p := ze.KernelProperties{Stype: ze.StructureTypeKernelProperties}
	if err = errors.Join(d.lib.KernelSetIndirectAccess(k.handle, indirect), d.lib.KernelGetProperties(k.handle, &p)); err == nil && int(p.NumKernelArgs) != len(k.Params) {
		err = failure.Invalidf("the signature has %d parameters, but the kernel has %d", len(k.Params), p.NumKernelArgs)
	}
	if err != nil {
		_ = d.lib.KernelDestroy(k.handle)
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.kernels = append(m.kernels, k.handle)

	c := &d.limits
	limits := kernelcall.Limits{
		Grid:    [3]int{int(c.MaxGroupCountX), int(c.MaxGroupCountY), int(c.MaxGroupCountZ)},
		Block:   [3]int{int(c.MaxGroupSizeX), int(c.MaxGroupSizeY), int(c.MaxGroupSizeZ)},
		Threads: int(min(c.MaxTotalGroupSize, cmp.Or(p.MaxSubgroupSize*p.MaxNumSubgroups, c.MaxTotalGroupSize))),
	}
	if k.hasLocal = k.HasLocal(); k.hasLocal {
		limits.Shared = max(int(c.MaxSharedLocalMemory)-int(p.LocalMemSize), 0)
	}
	k.Block = [3]int{int(p.RequiredGroupSizeX), int(p.RequiredGroupSizeY), int(p.RequiredGroupSizeZ)}
	k.Prefer(&limits)
	return &kernelcall.Kernel{Name: name, Params: params, Limits: limits, Handle: uintptr(k.handle), Native: k}, nil
}

func (l *lane) launch(op *backend.Op, signal ze.EventHandle) error {
	lib, k, shape := l.d.lib, op.Kernel.Native.(*kernel), &op.Shape
	if err := k.Check(shape, k.hasLocal); err != nil {
		return err
	}
	values, arg := unsafe.Slice(l.frame.Pack(&op.Call), len(op.Kernel.Params)), 0

	k.mu.Lock()
	defer k.mu.Unlock()
	for i := range k.Params {
		size, value := uint64(shape.Shared), unsafe.Pointer(nil)
		if role := k.Params[i].Role; role != devcode.Local {
			if size = uint64(op.Kernel.Params[arg].Size()); role != devcode.Pointer || *(*uint64)(values[arg]) != 0 {
				value = values[arg]
			}
			arg++
		}
		if err := lib.KernelSetArgumentValue(k.handle, uint32(i), size, value); err != nil {
			return fmt.Errorf("parameter %d: %w", i+1, err)
		}
	}
	if err := lib.KernelSetGroupSize(k.handle, shape.Block[0], shape.Block[1], shape.Block[2]); err != nil {
		return err
	}
	grid := ze.GroupCount{GroupCountX: shape.Grid[0], GroupCountY: shape.Grid[1], GroupCountZ: shape.Grid[2]}
	return lib.CommandListAppendLaunchKernel(l.list, k.handle, &grid, signal, 0, nil)
}

func (*kernel) Resources() (kernelcall.Resources, error) {
	return kernelcall.Resources{}, errors.ErrUnsupported
}

func (*kernel) Occupancy(int, int) (int, error) { return 0, errors.ErrUnsupported }
