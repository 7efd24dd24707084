package hip

import (
	"errors"
	"runtime"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/backend/gokernel"
	"github.com/gustgpu/gust/internal/native/ffi"
	api "github.com/gustgpu/gust/internal/native/hipapi"
)

// hardware is a GPU as the runtime describes it.
type hardware struct {
	lib     *api.Lib
	ordinal int32
	alone   bool // it is the only device, and so is current on every thread
	info    backend.Info

	mostUrgent, leastUrgent int32 // the range of stream priorities
	toolchain               gokernel.Toolchain
}

// These are releases, as hipRuntimeGetVersion numbers them.
const (
	// In a copy with an array, ROCm 6.0 takes any pointer for the start of its allocation.
	firstWithImages = 6_01_00000
	firstWithSPIRV  = 6_04_00000
)

func examine(lib *api.Lib, ordinal int32) (*hardware, error) {
	handle, err := lib.DeviceGet(ordinal)
	if err != nil {
		return nil, err
	}
	var name [256]byte
	memory, failed := lib.DeviceTotalMem(handle)
	failed = errors.Join(failed, lib.DeviceGetName(&name[0], int32(len(name)-1), handle))
	get := func(attribute api.DeviceAttribute) int {
		value, err := lib.DeviceGetAttribute(attribute, ordinal)
		failed = errors.Join(failed, err)
		return int(value)
	}
	h := &hardware{lib: lib, ordinal: ordinal}
	h.info = backend.Info{
		Name: ffi.GoString(&name[0]), Memory: int64(memory), GPU: true, MaxPattern: 4, Features: backend.Graphs | backend.Addresses,
		Multiprocessors:    get(api.DeviceAttributeMultiprocessorCount),
		MaxGrid:            [3]int{get(api.DeviceAttributeMaxGridDimX), get(api.DeviceAttributeMaxGridDimY), get(api.DeviceAttributeMaxGridDimZ)},
		MaxBlock:           [3]int{get(api.DeviceAttributeMaxBlockDimX), get(api.DeviceAttributeMaxBlockDimY), get(api.DeviceAttributeMaxBlockDimZ)},
		MaxThreadsPerBlock: get(api.DeviceAttributeMaxThreadsPerBlock),
		MaxSharedPerBlock:  get(api.DeviceAttributeMaxSharedMemoryPerBlock),
		WarpSize:           get(api.DeviceAttributeWarpSize),
		MaxPitch:           get(api.DeviceAttributeMaxPitch),
	}
	offer := func(feature backend.Feature, has bool) {
		if has {
			h.info.Features |= feature
		}
	}
	version, _ := lib.RuntimeGetVersion()
	h.leastUrgent, h.mostUrgent, _ = lib.DeviceGetStreamPriorityRange() // HIP has one range for all devices
	offer(backend.Priorities, h.mostUrgent < h.leastUrgent)
	offer(backend.SPIRV, version >= firstWithSPIRV)
	offer(backend.ManagedMemory|backend.BlockingPrefetch, h.has(api.DeviceAttributeManagedMemory))
	offer(backend.PinnedArguments, h.has(api.DeviceAttributeCanMapHostMemory))
	offer(backend.Cooperative, h.has(api.DeviceAttributeCooperativeLaunch))
	if version >= firstWithImages && h.has(api.DeviceAttributeImageSupport) {
		h.info.Features |= backend.Images
		h.info.MaxImage2D = [3]int{get(api.DeviceAttributeMaxTexture2DWidth), get(api.DeviceAttributeMaxTexture2DHeight), 1}
		h.info.MaxImage3D = [3]int{get(api.DeviceAttributeMaxTexture3DWidth), get(api.DeviceAttributeMaxTexture3DHeight), get(api.DeviceAttributeMaxTexture3DDepth)}
	}
	h.examineCompiler(version)
	return h, failed
}

// has is false too if the runtime does not know the attribute.
func (h *hardware) has(attribute api.DeviceAttribute) bool {
	value, _ := h.lib.DeviceGetAttribute(attribute, h.ordinal)
	return value != 0
}

// do runs f with the device current, and then restores the thread's current device, because
// foreign code may rely on it. HIP's stack of contexts would not restore it.
func (h *hardware) do(f func() error) error {
	if h.alone {
		return f()
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	before, err := h.lib.GetDevice()
	if err != nil {
		return err
	}
	if before != h.ordinal {
		if err := h.lib.SetDevice(h.ordinal); err != nil {
			return err
		}
		defer func() { _ = h.lib.SetDevice(before) }()
	}
	return f()
}

// releasing returns a function that destroys a handle. The function drops any error, since
// no caller could act on it.
func releasing[T any](h *hardware, destroy func(T) error, handle T) func() {
	return func() { _ = h.do(func() error { return destroy(handle) }) }
}
