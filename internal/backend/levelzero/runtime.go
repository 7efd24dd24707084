// Package levelzero adapts Level Zero, as of version 1.4, to package backend.
//
// A lane is an immediate command list. Those run their commands in any order, so
// a barrier follows each operation. An event that the host can see makes the device
// flush its caches, so an operation's event is the device's alone, and gets a
// host-visible proxy when the host asks.
package levelzero

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/internal/native/guard"
	ze "github.com/gustgpu/gust/internal/native/levelzeroapi"
)

// Runtime lists the devices of every driver.
var Runtime = backend.Runtime{Name: "levelzero", Devices: devices}

var load = sync.OnceValues(func() (*ze.Lib, error) {
	defer guard.KeepSignals()()
	name := "libze_loader.so.1"
	if runtime.GOOS == "windows" {
		name = "ze_loader.dll"
	}
	library, err := ffi.Find([]string{name}, "zeInit")
	if err != nil {
		return nil, failure.Newf(failure.ErrNoDriver, "%w; for an Intel GPU, install Level Zero's loader and Intel's compute runtime", err)
	}
	return ze.New(library), nil
})

// Library returns the loader's path, and the versions of the API that its drivers have.
func Library() (path, version string, err error) {
	lib, err := load()
	if err != nil {
		return "", "", err
	}
	found, _ := drivers() // Devices says why there are none
	var versions []string
	for _, driver := range found {
		if v, err := lib.DriverGetApiVersion(driver); err == nil {
			versions = append(versions, fmt.Sprintf("%d.%d", v>>16, v&0xffff))
		}
	}
	return lib.Path(), strings.Join(versions, ", "), nil
}

// list calls a function that first counts its results and then fills them in. Each
// starts as blank.
func list[T any](blank T, get func(count *uint32, first *T) error) ([]T, error) {
	var n uint32
	if err := get(&n, nil); err != nil || n == 0 {
		return nil, err
	}
	all := slices.Repeat([]T{blank}, int(n))
	if err := get(&n, &all[0]); err != nil {
		return nil, err
	}
	return all[:n], nil
}

var drivers = sync.OnceValues(func() (found []ze.DriverHandle, err error) {
	lib, err := load()
	if err != nil {
		return nil, err
	}
	defer guard.KeepSignals()()
	err = guard.Preflight(strings.Split(cmp.Or(os.Getenv("ZE_ENABLE_ALT_DRIVERS"), "libze_intel_gpu.so.1"), ","), nil, func() (err error) {
		if err = lib.Init(0); err == nil {
			found, err = list(0, lib.DriverGet)
		}
		return err
	})
	if errors.Is(err, ze.ErrUninitialized) || err == nil && len(found) == 0 {
		return nil, failure.Newf(failure.ErrNoDriver, "%s found no driver with a device; install Intel's compute runtime, and check that this user may open /dev/dri (the group render)", lib.Path())
	} else if err != nil {
		return nil, failure.Newf(failure.ErrNoDriver, "%s: %w", lib.Path(), err)
	}
	return found, nil
})

func devices() (candidates []*backend.Candidate, err error) {
	all, err := examineAll()
	for _, h := range all {
		candidates = append(candidates, &backend.Candidate{Info: h.info, Open: h.open})
	}
	return candidates, err
}

var examineAll = sync.OnceValues(func() (all []*hardware, err error) {
	found, err := drivers()
	if err != nil {
		return nil, err
	}
	lib, _ := load()
	problems := []string{"no Level Zero driver has a device that can be used"} // one must not hide the others
	for _, driver := range found {
		handles, err := list(0, func(n *uint32, first *ze.DeviceHandle) error { return lib.DeviceGet(driver, n, first) })
		if err != nil {
			problems = append(problems, err.Error())
		}
		for _, handle := range handles {
			if h, err := examine(lib, driver, handle); err != nil {
				problems = append(problems, err.Error())
			} else {
				all = append(all, h)
			}
		}
	}
	if len(all) == 0 {
		return nil, failure.Newf(failure.ErrNoDevice, "%s", strings.Join(problems, "; "))
	}
	return all, nil
})

// engines is a group of them.
type engines struct{ ordinal, count uint32 }

// hardware is what a device says of itself.
type hardware struct {
	lib    *ze.Lib
	driver ze.DriverHandle
	handle ze.DeviceHandle
	info   backend.Info

	limits        ze.DeviceComputeProperties
	compute, copy engines
	maxAlloc      uint64
	clock         clock
}

func examine(lib *ze.Lib, driver ze.DriverHandle, handle ze.DeviceHandle) (*hardware, error) {
	h := &hardware{lib: lib, driver: driver, handle: handle}
	version, err := lib.DriverGetApiVersion(driver)
	if err != nil {
		return nil, err
	}
	// The older form gives a tick in whole nanoseconds, which is off by up to a percent.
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
	h.limits.Stype = ze.StructureTypeDeviceComputeProperties
	return h, errors.Join(lib.DeviceGetComputeProperties(handle, &h.limits), h.examineMemory(p.Flags&ze.DevicePropertyFlagIntegrated != 0), h.examineEngines())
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
	// For a discrete GPU, Intel's driver reports concurrent access where the kernel moves
	// the pages. Elsewhere it protects them, and copies them back in a handler of SIGSEGV
	// that would run on a goroutine's small stack.
	if shared := access.SharedSingleDeviceAllocCapabilities; shared&ze.MemoryAccessCapFlagRW != 0 && (integrated || shared&ze.MemoryAccessCapFlagConcurrent != 0) {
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
	for i, group := range slices.Backward(groups) { // so that the first of a kind stays
		switch found := (engines{uint32(i), group.NumQueues}); group.Flags & both {
		case both:
			h.compute, h.info.MaxPattern = found, 1<<(bits.Len64(min(max(group.MaxMemoryFillPatternSize, 1), 128))-1)
		case ze.CommandQueueGroupPropertyFlagCopy:
			h.copy = found
		}
	}
	if h.compute.count == 0 {
		return fmt.Errorf("%s has no engine that runs kernels", h.info.Name)
	}
	if h.copy.count == 0 {
		h.copy = h.compute
	}
	return nil
}
