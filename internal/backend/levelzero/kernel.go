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
	ze "github.com/gustgpu/gust/internal/native/levelzeroapi"
)

type kernel struct {
	*devcode.Kernel
	d         *device
	handle    ze.KernelHandle
	resources kernelcall.Resources

	// The arguments and the block size are state of the native kernel, so mu is held from
	// when they are set until they have been used.
	mu sync.Mutex
}

func (m *module) Kernel(name string) (_ *kernelcall.Kernel, err error) {
	if !slices.Contains(m.names, name) {
		return nil, devcode.NotFound(m.names)
	}
	d, described := m.d, m.described[name]
	if described == nil {
		described, err = devcode.Declared(m.signatures, name)
	}
	if err != nil {
		return nil, err
	}
	params, err := described.Signature(m.signatures, name)
	if err != nil {
		return nil, err
	}
	handle, err := d.lib.KernelCreate(m.handle, &ze.KernelDesc{Stype: ze.StructureTypeKernelDesc, KernelName: terminated(name)})
	if err != nil {
		return nil, err
	}
	k := &kernel{Kernel: described, d: d, handle: handle}
	limits, err := k.prepare()
	if err != nil {
		_ = d.lib.KernelDestroy(handle)
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.kernels = append(m.kernels, handle)
	return &kernelcall.Kernel{Name: name, Params: params, Limits: limits, Handle: uintptr(handle), Native: k}, nil
}

// prepare makes a new native kernel ready for launches, and reads its properties.
func (k *kernel) prepare() (limits kernelcall.Limits, err error) {
	lib, info := k.d.lib, &k.d.info
	// The driver must keep all memory resident, since a kernel may load a pointer to any of it.
	const indirect = ze.KernelIndirectAccessFlagHost | ze.KernelIndirectAccessFlagDevice | ze.KernelIndirectAccessFlagShared
	p := ze.KernelProperties{Stype: ze.StructureTypeKernelProperties}
	if err := errors.Join(lib.KernelSetIndirectAccess(k.handle, indirect), lib.KernelGetProperties(k.handle, &p)); err != nil {
		return limits, err
	}
	if int(p.NumKernelArgs) != len(k.Params) {
		return limits, failure.Invalidf("the signature has %d parameters, but the kernel has %d", len(k.Params), p.NumKernelArgs)
	}
	k.resources = kernelcall.Resources{Local: int(p.PrivateMemSize), StaticShared: int(p.LocalMemSize)}
	k.Block = [3]int{int(p.RequiredGroupSizeX), int(p.RequiredGroupSizeY), int(p.RequiredGroupSizeZ)}
	threads := cmp.Or(int(p.MaxSubgroupSize*p.MaxNumSubgroups), info.MaxThreadsPerBlock)
	limits = kernelcall.Limits{Grid: info.MaxGrid, Block: info.MaxBlock, Threads: min(threads, info.MaxThreadsPerBlock)}
	if k.HasLocal() {
		limits.Shared = max(info.MaxSharedPerBlock-k.resources.StaticShared, 0)
	}
	k.Prefer(&limits)
	return limits, nil
}

func (k *kernel) Resources() (kernelcall.Resources, error) { return k.resources, nil }

// Occupancy shares the blocks of the largest cooperative launch among the multiprocessors.
// Level Zero has no other measure of it.
func (k *kernel) Occupancy(threads, shared int) (int, error) {
	info := &k.d.info
	if info.Features&backend.Cooperative == 0 || info.Multiprocessors == 0 {
		return 0, failure.Newf(errors.ErrUnsupported, "Level Zero tells it only for cooperative launches, which %s lacks", info.Name)
	}
	block := [3]uint32{uint32(threads), 1, 1}
	if k.Block[0] > 0 {
		if threads != k.Block[0]*k.Block[1]*k.Block[2] {
			return 0, failure.Invalidf("a block of %d threads: the kernel requires %v", threads, k.Block)
		}
		block = [3]uint32{uint32(k.Block[0]), uint32(k.Block[1]), uint32(k.Block[2])}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if err := k.setBlock(block, max(uint32(shared), 1)); err != nil { // a local pointer cannot have 0 bytes
		return 0, err
	}
	resident, err := k.d.lib.KernelSuggestMaxCooperativeGroupCount(k.handle)
	return int(resident) / info.Multiprocessors, err
}

// setBlock sets the size of a block, and that of the memory behind a local pointer.
func (k *kernel) setBlock(block [3]uint32, shared uint32) error {
	for i := range k.Params {
		if k.Params[i].Role != devcode.Local {
			continue
		}
		if err := k.d.lib.KernelSetArgumentValue(k.handle, uint32(i), uint64(shared), nil); err != nil {
			return fmt.Errorf("parameter %d: %w", i+1, err)
		}
	}
	return k.d.lib.KernelSetGroupSize(k.handle, block[0], block[1], block[2])
}

// setArguments takes a value for each parameter but a local pointer.
func (k *kernel) setArguments(values []unsafe.Pointer, params []kernelcall.Param) error {
	arg := 0
	for i := range k.Params {
		role := k.Params[i].Role
		if role == devcode.Local {
			continue
		}
		value := values[arg]
		if role == devcode.Pointer && *(*uint64)(value) == 0 {
			value = nil
		}
		if err := k.d.lib.KernelSetArgumentValue(k.handle, uint32(i), uint64(params[arg].Size()), value); err != nil {
			return fmt.Errorf("parameter %d: %w", i+1, err)
		}
		arg++
	}
	return nil
}

func (s *stream) launch(op *backend.Op, signal ze.EventHandle) error {
	lib, k, shape := s.d.lib, op.Kernel.Native.(*kernel), &op.Shape
	if err := k.Check(shape); err != nil {
		return err
	}
	values := unsafe.Slice(s.frame.Pack(&op.Call), len(op.Kernel.Params))

	k.mu.Lock()
	defer k.mu.Unlock()
	if err := k.setArguments(values, op.Kernel.Params); err != nil {
		return err
	}
	if err := k.setBlock(shape.Block, shape.Shared); err != nil {
		return err
	}
	g := shape.Grid
	grid := ze.GroupCount{GroupCountX: g[0], GroupCountY: g[1], GroupCountZ: g[2]}
	if op.Options == nil || !op.Options.Cooperative {
		return lib.CommandListAppendLaunchKernel(s.list, k.handle, &grid, signal, 0, nil)
	}
	// The driver need not check the grid, and one that is too large could wait for ever.
	resident, err := lib.KernelSuggestMaxCooperativeGroupCount(k.handle)
	if err != nil {
		return err
	}
	if float64(g[0])*float64(g[1])*float64(g[2]) > float64(resident) {
		return backend.NotResident(int(resident), g)
	}
	return lib.CommandListAppendLaunchCooperativeKernel(s.list, k.handle, &grid, signal, 0, nil)
}
