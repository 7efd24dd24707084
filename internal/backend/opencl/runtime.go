// Package opencl adapts OpenCL 1.2 and later to package backend.
//
// Where a device has shared virtual memory, that is what it allocates, because a
// kernel can take a view of it at any offset. Each allocation is a cl_mem too,
// which rectangles, images and foreign code need.
package opencl

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"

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
	switch runtime.GOOS {
	case "windows":
		name = "OpenCL.dll"
	case "darwin": // the system's loader knows this path, though there is no such file
		name = "/System/Library/Frameworks/OpenCL.framework/OpenCL"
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
		q := about(lib.GetPlatformInfo, p)
		name, _ := q.text(cl.PlatformName)
		version, _ := q.text(cl.PlatformVersion)
		words := strings.Fields(version)
		versions = append(versions, fmt.Sprintf("%s (%s)", strings.Join(words[:min(4, len(words))], " "), name))
	}
	return lib.Path(), strings.Join(versions, ", "), nil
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
	}
	if errors.Is(err, cl.ErrPlatformNotFoundKHR) || err == nil && len(found) == 0 {
		return nil, failure.Newf(failure.ErrNoDriver, "%s found no platform; install the device's OpenCL driver, or set OCL_ICD_VENDORS to the folder of its .icd file", lib.Path())
	}
	if err != nil {
		return nil, failure.Newf(failure.ErrNoDriver, "%s: %w", lib.Path(), err)
	}
	return found, nil
})

var devices = sync.OnceValues(func() (all []*backend.Candidate, err error) {
	found, err := platforms()
	if err != nil {
		return nil, err
	}
	lib, _ := load()
	defer guard.KeepSignals()()
	// A broken platform or device must not hide the others, so its error is only noted.
	var problems []string
	for _, platform := range found {
		ids, err := list(func(room uint32, first *cl.DeviceID) (uint32, error) {
			return lib.GetDeviceIDs(platform, cl.DeviceTypeAll, room, first)
		})
		if err != nil {
			problems = append(problems, err.Error())
			continue
		}
		for _, id := range ids {
			h, err := examine(lib, platform, id)
			if err != nil {
				problems = append(problems, err.Error())
			} else {
				all = append(all, &backend.Candidate{Info: h.info, Open: h.open})
			}
		}
	}
	if len(all) == 0 {
		return nil, failure.Newf(failure.ErrNoDevice, "no OpenCL platform has a device that can be used: %s", strings.Join(problems, "; "))
	}
	return all, nil
})
