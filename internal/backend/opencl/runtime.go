// Package opencl adapts OpenCL 1.2 and later to package backend.
//
// Where a device has shared virtual memory, that is what it allocates, because a
// kernel can take a view of it at any offset. Each allocation is a cl_mem too,
// which rectangles, images and foreign code need.
package opencl

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/internal/native/guard"
	cl "github.com/gustgpu/gust/internal/native/openclapi"
)

// Runtime lists the devices of every platform.
var Runtime = backend.Runtime{Name: "opencl", Devices: devices}

var load = sync.OnceValues(func() (*cl.Lib, error) {
	defer guard.KeepSignals()()
	name := "libOpenCL.so.1"
	if runtime.GOOS == "windows" {
		name = "OpenCL.dll"
	}
	library, err := ffi.Find([]string{name}, "clGetPlatformIDs")
	if err != nil {
		return nil, failure.Newf(failure.ErrNoDriver, "%w; install an OpenCL loader, such as ocl-icd, and the device's driver", err)
	}
	return cl.New(library), nil
})

// Library returns the loader's path, and the platforms that it has.
func Library() (path, version string, err error) {
	lib, err := load()
	if err != nil {
		return "", "", err
	}
	found, _ := platforms() // Devices says why there are none
	var versions []string
	for _, p := range found {
		var q query = func(name uint32, size uint64, value unsafe.Pointer) (uint64, error) {
			return lib.GetPlatformInfo(p, name, size, value)
		}
		name, _ := q.text(cl.PlatformName)
		version, _ := q.text(cl.PlatformVersion)
		words := strings.Fields(version)
		versions = append(versions, fmt.Sprintf("%s (%s)", strings.Join(words[:min(4, len(words))], " "), name))
	}
	return lib.Path(), strings.Join(versions, ", "), nil
}

// query is one of the clGet…Info functions, bound to its object.
type query func(name uint32, size uint64, value unsafe.Pointer) (uint64, error)

func ask[T any](q query, name uint32) (value T, err error) {
	_, err = q(name, uint64(unsafe.Sizeof(value)), unsafe.Pointer(&value))
	return value, err
}

func (q query) text(name uint32) (string, error) {
	size, err := q(name, 0, nil)
	if err != nil || size == 0 {
		return "", err
	}
	text := make([]byte, size)
	_, err = q(name, size, unsafe.Pointer(&text[0]))
	text, _, _ = bytes.Cut(text, []byte{0})
	return strings.TrimSpace(string(text)), err
}

// list calls a function that first counts its results and then returns them.
func list[T any](get func(room uint32, first *T) (uint32, error)) ([]T, error) {
	n, err := get(0, nil)
	if err != nil || n == 0 {
		return nil, err
	}
	all := make([]T, n)
	_, err = get(n, &all[0])
	return all, err
}

var platforms = sync.OnceValues(func() (found []cl.PlatformID, err error) {
	lib, err := load()
	if err != nil {
		return nil, err
	}
	defer guard.KeepSignals()()
	err = guard.Preflight(guard.OpenCLDrivers(), nil, func() (err error) {
		found, err = list(lib.GetPlatformIDs)
		return err
	})
	if errors.Is(err, guard.ErrClash) {
		return nil, failure.Newf(failure.ErrNoDriver, "%w; open the OpenCL device first and by its name, or leave that driver out with OCL_ICD_VENDORS", err)
	} else if errors.Is(err, cl.ErrPlatformNotFoundKHR) || err == nil && len(found) == 0 {
		return nil, failure.Newf(failure.ErrNoDriver, "%s found no platform; install the device's OpenCL driver, or set OCL_ICD_VENDORS to the folder of its .icd file", lib.Path())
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
	found, err := platforms()
	if err != nil {
		return nil, err
	}
	lib, _ := load()
	defer guard.KeepSignals()()
	var problems []string // of one platform or device, which must not hide the others
	for _, platform := range found {
		ids, err := list(func(room uint32, first *cl.DeviceID) (uint32, error) {
			return lib.GetDeviceIDs(platform, cl.DeviceTypeAll, room, first)
		})
		if err != nil {
			problems, ids = append(problems, err.Error()), nil
		}
		for _, id := range ids {
			if h, err := examine(lib, platform, id); err != nil {
				problems = append(problems, err.Error())
			} else {
				all = append(all, h)
			}
		}
	}
	if len(all) == 0 {
		return nil, failure.Newf(failure.ErrNoDevice, "no OpenCL platform has a device that can be used: %s", strings.Join(problems, "; "))
	}
	return all, nil
})

// hardware is what a device says of itself.
type hardware struct {
	lib      *cl.Lib
	platform cl.PlatformID
	id       cl.DeviceID
	info     backend.Info

	version         int    // 120 for 1.2
	svm             uint64 // its capabilities
	maxAlloc, local uint64
	alignment       uint64 // of a sub-buffer
	block           [3]int
}

func examine(lib *cl.Lib, platform cl.PlatformID, id cl.DeviceID) (*hardware, error) {
	var q query = func(name uint32, size uint64, value unsafe.Pointer) (uint64, error) {
		return lib.GetDeviceInfo(id, name, size, value)
	}
	var failed error
	number := func(name uint32) uint64 { // of 4 or 8 bytes, on a little-endian host
		value, err := ask[uint64](q, name)
		failed = errors.Join(failed, err)
		return value
	}
	text := func(name uint32) string {
		value, err := q.text(name)
		failed = errors.Join(failed, err)
		return value
	}
	h := &hardware{lib: lib, platform: platform, id: id}
	kind := number(cl.DeviceType)
	h.info = backend.Info{Name: text(cl.DeviceName), Memory: int64(number(cl.DeviceGlobalMemSize)), GPU: kind&cl.DeviceTypeCPU == 0, MaxPattern: 128}
	var major, minor int
	_, _ = fmt.Sscanf(text(cl.DeviceVersion), "OpenCL %d.%d", &major, &minor)
	h.version = 100*major + 10*minor
	usable := h.version >= 120 && kind&cl.DeviceTypeCustom == 0 && number(cl.DeviceAddressBits) == 64 && number(cl.DeviceEndianLittle) != 0
	switch available := number(cl.DeviceAvailable) != 0; {
	case failed != nil:
		return nil, failed
	case !usable:
		return nil, fmt.Errorf("%s is not a 64-bit, little-endian device of OpenCL 1.2 or later", h.info.Name)
	case !available:
		return nil, fmt.Errorf("%s is not available", h.info.Name)
	}

	h.info.Multiprocessors = int(number(cl.DeviceMaxComputeUnits))
	h.maxAlloc, h.local, h.alignment = number(cl.DeviceMaxMemAllocSize), number(cl.DeviceLocalMemSize), max(number(cl.DeviceMemBaseAddrAlign)/8, 1)
	sizes, err := ask[[16]uint64](q, cl.DeviceMaxWorkItemSizes)
	h.block = [3]int{int(sizes[0]), int(sizes[1]), int(sizes[2])}
	if h.version >= 200 && os.Getenv("GUST_OPENCL_SVM") != "0" {
		h.svm = number(cl.DeviceSVMCapabilities)
	}
	if h.svm == 0 {
		h.info.ViewAlignment = int(h.alignment)
	}
	offer := func(feature backend.Feature, has bool) {
		if has {
			h.info.Features |= feature
		}
	}
	offer(backend.SPIRV, h.version >= 210 && strings.Contains(text(cl.DeviceILVersion), "SPIR-V"))
	offer(backend.ManagedMemory, h.svm&cl.DeviceSVMFineGrainBuffer != 0)
	offer(backend.PinnedArguments, h.svm&cl.DeviceSVMFineGrainSystem != 0)
	offer(backend.Priorities, h.version >= 200 && slices.Contains(strings.Fields(text(cl.DeviceExtensions)), "cl_khr_priority_hints"))
	if number(cl.DeviceImageSupport) != 0 {
		h.info.Features |= backend.Images
		h.info.MaxImage2D = [3]int{int(number(cl.DeviceImage2DMaxWidth)), int(number(cl.DeviceImage2DMaxHeight)), 1}
		h.info.MaxImage3D = [3]int{int(number(cl.DeviceImage3DMaxWidth)), int(number(cl.DeviceImage3DMaxHeight)), int(number(cl.DeviceImage3DMaxDepth))}
	}
	return h, errors.Join(failed, err)
}
