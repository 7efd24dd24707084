// Package hip adapts AMD's HIP runtime, from ROCm 6 on, to package backend.
package hip

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/internal/native/guard"
	api "github.com/gustgpu/gust/internal/native/hipapi"
)

// Runtime lists HIP's devices.
var Runtime = backend.Runtime{Name: "hip", Devices: devices}

var load = sync.OnceValues(func() (*api.Lib, error) {
	defer guard.KeepSignals()()
	names := []string{"libamdhip64.so.7", "libamdhip64.so.6"}
	if runtime.GOOS == "windows" {
		names = []string{"amdhip64_7.dll", "amdhip64_6.dll"}
	}
	// Without a GPU to show for it, HIP must not keep OpenCL out.
	var rivals []string
	if !exists("/dev/kfd") && !exists("/dev/dxg") {
		rivals = guard.OpenCLDrivers()
	}
	var library *ffi.Library
	err := guard.Preflight(guard.FirstLibrary(names), rivals, func() (err error) {
		if library, err = ffi.Find(names, "hipGetDeviceCount"); err != nil {
			err = fmt.Errorf("%w; for an AMD GPU, install ROCm 6 or later, and set ROCM_PATH if it is not in /opt/rocm", err)
		}
		return err
	})
	switch clash := errors.Is(err, guard.ErrClash); {
	case clash && rivals != nil:
		return nil, failure.Newf(failure.ErrNoDevice, "found no AMD GPU, as there is no /dev/kfd, and left HIP unloaded: %w", err)
	case clash:
		return nil, failure.Newf(failure.ErrNoDriver, "%w; open the HIP device first", err)
	case err != nil:
		return nil, failure.Newf(failure.ErrNoDriver, "%w", err)
	}
	return api.New(library), nil
})

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Library returns the runtime's path and version.
func Library() (path, version string, err error) {
	lib, err := load()
	if err != nil {
		return "", "", err
	}
	defer guard.KeepSignals()()
	if v, err := lib.RuntimeGetVersion(); err == nil {
		version = fmt.Sprintf("%d.%d", v/10_000_000, v/100_000%100)
	}
	return lib.Path(), version, nil
}

func devices() (candidates []*backend.Candidate, err error) {
	all, err := examineAll()
	for _, h := range all {
		candidates = append(candidates, &backend.Candidate{Info: h.info, Open: h.open})
	}
	return candidates, err
}

var examineAll = sync.OnceValues(func() (all []*hardware, err error) {
	lib, err := load()
	if err != nil {
		return nil, err
	}
	defer guard.KeepSignals()()
	count, err := lib.GetDeviceCount() // this starts the runtime
	if errors.Is(err, api.ErrNoDevice) || err == nil && count == 0 {
		return nil, failure.Newf(failure.ErrNoDevice, "%s found no AMD GPU; check that the amdgpu driver is loaded, that this user may open /dev/kfd (the group render), and HIP_VISIBLE_DEVICES", lib.Path())
	} else if err != nil {
		return nil, failure.Newf(failure.ErrNoDriver, "%s: %w", lib.Path(), err)
	}
	for ordinal := range count {
		h, err := examine(lib, ordinal)
		if err != nil { // to leave one out would give the others the wrong numbers
			return nil, failure.Newf(failure.ErrNoDevice, "HIP's device %d: %w", ordinal, err)
		}
		h.alone = count == 1
		all = append(all, h)
	}
	return all, nil
})

// hardware is what a device says of itself.
type hardware struct {
	lib     *api.Lib
	ordinal int32
	alone   bool // so it is current on every thread
	info    backend.Info

	grid, block     [3]int
	shared          int
	urgent, patient int32 // the range of priorities
}

func examine(lib *api.Lib, ordinal int32) (*hardware, error) {
	handle, err := lib.DeviceGet(ordinal)
	if err != nil {
		return nil, err
	}
	var name [256]byte
	memory, failed := lib.DeviceTotalMem(handle)
	failed = errors.Join(failed, lib.DeviceGetName(&name[0], int32(len(name)), handle))
	text, _, _ := bytes.Cut(name[:], []byte{0})
	h := &hardware{lib: lib, ordinal: ordinal}
	h.info = backend.Info{Name: string(text), Memory: int64(memory), GPU: true, MaxPattern: 4, Features: backend.Graphs | backend.Addresses}

	get := func(attributes ...api.DeviceAttribute) (values [3]int) {
		for i, attribute := range attributes {
			value, err := lib.DeviceGetAttribute(attribute, ordinal)
			values[i], failed = int(value), errors.Join(failed, err)
		}
		return values
	}
	offer := func(feature backend.Feature, attribute api.DeviceAttribute) bool {
		value, _ := lib.DeviceGetAttribute(attribute, ordinal)
		if value != 0 {
			h.info.Features |= feature
		}
		return value != 0
	}
	h.grid = get(api.DeviceAttributeMaxGridDimX, api.DeviceAttributeMaxGridDimY, api.DeviceAttributeMaxGridDimZ)
	h.block = get(api.DeviceAttributeMaxBlockDimX, api.DeviceAttributeMaxBlockDimY, api.DeviceAttributeMaxBlockDimZ)
	h.shared = get(api.DeviceAttributeMaxSharedMemoryPerBlock)[0]
	h.info.Multiprocessors = get(api.DeviceAttributeMultiprocessorCount)[0]
	offer(backend.ManagedMemory, api.DeviceAttributeManagedMemory)
	offer(backend.PinnedArguments, api.DeviceAttributeCanMapHostMemory)
	// In a copy with an array, ROCm 6.0 takes any pointer for the start of its allocation.
	const firstWithImages, firstWithSPIRV = 60100000, 60400000
	version, _ := lib.RuntimeGetVersion()
	if version >= firstWithImages && offer(backend.Images, api.DeviceAttributeImageSupport) {
		h.info.MaxImage2D = get(api.DeviceAttributeMaxTexture2DWidth, api.DeviceAttributeMaxTexture2DHeight)
		h.info.MaxImage2D[2] = 1
		h.info.MaxImage3D = get(api.DeviceAttributeMaxTexture3DWidth, api.DeviceAttributeMaxTexture3DHeight, api.DeviceAttributeMaxTexture3DDepth)
	}
	if version >= firstWithSPIRV {
		h.info.Features |= backend.SPIRV
	}
	// HIP has one range for all devices.
	if h.patient, h.urgent, _ = lib.DeviceGetStreamPriorityRange(); h.urgent < h.patient {
		h.info.Features |= backend.Priorities
	}
	return h, failed
}

// do runs f with the device current. That is a setting of the thread, which foreign
// code may rely on, and which HIP's stack of contexts does not restore.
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

// releasing returns a function that destroys a handle. Nobody can act on a failure.
func releasing[T any](h *hardware, destroy func(T) error, handle T) func() {
	return func() { _ = h.do(func() error { return destroy(handle) }) }
}
