package levelzero

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/compiler/target/portable"
	ze "github.com/gustgpu/gust/internal/native/levelzeroapi"
)

// engines is a group of engines of one kind, which Level Zero calls a command queue group.
type engines struct{ ordinal, count uint32 }

// hardware is a device as its driver describes it.
type hardware struct {
	lib    *ze.Lib
	driver ze.DriverHandle
	handle ze.DeviceHandle
	info   backend.Info

	compute, copy engines
	maxAlloc      uint64
	clock         clock
	compiler      goCompiler
	importer      importer
}

func examine(lib *ze.Lib, driver ze.DriverHandle, handle ze.DeviceHandle) (*hardware, error) {
	h := &hardware{lib: lib, driver: driver, handle: handle, importer: findImporter(lib, driver)}
	version, err := lib.DriverGetApiVersion(driver)
	if err != nil {
		return nil, err
	}
	// The older structure type gives a tick in whole nanoseconds, which is off by up to a percent.
	p := ze.DeviceProperties{Stype: ze.StructureTypeDeviceProperties1_2}
	if version < ze.APIVersion1_2 {
		p.Stype = ze.StructureTypeDeviceProperties
	}
	if err := lib.DeviceGetProperties(handle, &p); err != nil {
		return nil, err
	}
	name, _, _ := bytes.Cut(p.Name[:], []byte{0})
	if p.Type != ze.DeviceTypeGPU && p.Type != ze.DeviceTypeCPU {
		return nil, fmt.Errorf("%s is neither a GPU nor a CPU", name)
	}
	h.info = backend.Info{Name: string(name), GPU: p.Type == ze.DeviceTypeGPU, Features: backend.Addresses | backend.Priorities | backend.SPIRV}
	h.info.Multiprocessors = int(p.NumSlices * p.NumSubslicesPerSlice)
	h.maxAlloc, h.clock = p.MaxMemAllocSize, clock{bits: p.KernelTimestampValidBits, tick: 1e9 / float64(p.TimerResolution)}
	if version < ze.APIVersion1_2 {
		h.clock.tick = float64(p.TimerResolution)
	}
	h.examineCompiler(&p)
	return h, errors.Join(h.examineLimits(), h.examineMemory(p.Flags&ze.DevicePropertyFlagIntegrated != 0), h.examineEngines())
}

func (h *hardware) examineLimits() error {
	p := ze.DeviceComputeProperties{Stype: ze.StructureTypeDeviceComputeProperties}
	err := h.lib.DeviceGetComputeProperties(h.handle, &p)
	h.info.MaxGrid = [3]int{int(p.MaxGroupCountX), int(p.MaxGroupCountY), int(p.MaxGroupCountZ)}
	h.info.MaxBlock = [3]int{int(p.MaxGroupSizeX), int(p.MaxGroupSizeY), int(p.MaxGroupSizeZ)}
	h.info.MaxThreadsPerBlock, h.info.MaxSharedPerBlock = int(p.MaxTotalGroupSize), int(p.MaxSharedLocalMemory)
	if p.NumSubGroupSizes == 1 { // otherwise the compiler chooses a size for each kernel
		h.info.WarpSize = int(p.SubGroupSizes[0])
	}
	if slices.Contains(p.SubGroupSizes[:min(p.NumSubGroupSizes, uint32(len(p.SubGroupSizes)))], portable.WarpSize) {
		h.compiler.toolchain.Device.SubGroup = portable.WarpSize
	}
	return err
}

func (h *hardware) examineMemory(integrated bool) error {
	memories, err := list(ze.DeviceMemoryProperties{Stype: ze.StructureTypeDeviceMemoryProperties}, func(n *uint32, first *ze.DeviceMemoryProperties) error {
		return h.lib.DeviceGetMemoryProperties(h.handle, n, first)
	})
	for _, memory := range memories {
		h.info.Memory += int64(memory.TotalSize)
	}
	access := ze.DeviceMemoryAccessProperties{Stype: ze.StructureTypeDeviceMemoryAccessProperties}
	err = errors.Join(err, h.lib.DeviceGetMemoryAccessProperties(h.handle, &access))
	// For a discrete GPU, Intel's driver reports concurrent access if the operating system
	// moves the pages. Otherwise the driver protects them, and copies them back in a handler
	// of SIGSEGV, which would run on a goroutine's small stack.
	shared := access.SharedSingleDeviceAllocCapabilities
	if shared&ze.MemoryAccessCapFlagRW != 0 && (integrated || shared&ze.MemoryAccessCapFlagConcurrent != 0) {
		h.info.Features |= backend.ManagedMemory
	}
	if access.SharedSystemAllocCapabilities&ze.MemoryAccessCapFlagRW != 0 {
		h.info.Features |= backend.PinnedArguments
	}
	images := ze.DeviceImageProperties{Stype: ze.StructureTypeDeviceImageProperties}
	if h.lib.DeviceGetImageProperties(h.handle, &images) == nil && images.MaxImageDims2D > 0 {
		flat, deep := int(images.MaxImageDims2D), int(images.MaxImageDims3D)
		h.info.Features |= backend.Images
		h.info.MaxImage2D, h.info.MaxImage3D = [3]int{flat, flat, 1}, [3]int{deep, deep, deep}
	}
	return err
}

func (h *hardware) examineEngines() error {
	groups, err := list(ze.CommandQueueGroupProperties{Stype: ze.StructureTypeCommandQueueGroupProperties}, func(n *uint32, first *ze.CommandQueueGroupProperties) error {
		return h.lib.DeviceGetCommandQueueGroupProperties(h.handle, n, first)
	})
	if err != nil {
		return err
	}
	const both = ze.CommandQueueGroupPropertyFlagCompute | ze.CommandQueueGroupPropertyFlagCopy
	var compute ze.CommandQueueGroupProperties
	for i, group := range slices.Backward(groups) { // backward, so that the first of each kind wins
		found := engines{uint32(i), group.NumQueues}
		switch group.Flags & both {
		case both:
			h.compute, compute = found, group
		case ze.CommandQueueGroupPropertyFlagCopy:
			h.copy = found
		}
	}
	if h.compute.count == 0 {
		return fmt.Errorf("%s has no engine that runs kernels", h.info.Name)
	}
	longest := min(max(compute.MaxMemoryFillPatternSize, 1), 128)
	h.info.MaxPattern = 1 << (bits.Len64(longest) - 1)
	if compute.Flags&ze.CommandQueueGroupPropertyFlagCooperativeKernels != 0 {
		h.info.Features |= backend.Cooperative
	}
	if h.copy.count == 0 {
		h.copy = h.compute
	}
	return nil
}
