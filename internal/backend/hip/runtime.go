// Package hip adapts AMD's HIP runtime, from ROCm 6 on, to package backend.
package hip

import (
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
	// Some builds of HIP cannot share a process with OpenCL drivers. Without an AMD GPU, HIP gives way.
	var rivals []string
	if !exists("/dev/kfd") && !exists("/dev/dxg") {
		rivals = guard.OpenCLDrivers()
	}
	var library *ffi.Library
	err := guard.Preflight(guard.FirstLibrary(names), rivals, func() (err error) {
		library, err = ffi.Find(names, "hipGetDeviceCount")
		if err != nil {
			err = fmt.Errorf("%w; for an AMD GPU, install ROCm 6 or later, and set ROCM_PATH if it is not in /opt/rocm", err)
		}
		return err
	})
	clash := errors.Is(err, guard.ErrClash)
	switch {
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
	v, err := lib.RuntimeGetVersion()
	if err == nil {
		version = fmt.Sprintf("%d.%d", v/10_000_000, v/100_000%100)
	}
	return lib.Path(), version, nil
}

var devices = sync.OnceValues(func() (all []*backend.Candidate, err error) {
	lib, err := load()
	if err != nil {
		return nil, err
	}
	defer guard.KeepSignals()()
	count, err := lib.GetDeviceCount() // this starts the runtime
	if errors.Is(err, api.ErrNoDevice) || err == nil && count == 0 {
		return nil, failure.Newf(failure.ErrNoDevice, "%s found no AMD GPU; check that the amdgpu driver is loaded, that this user may open /dev/kfd (the group render), and HIP_VISIBLE_DEVICES", lib.Path())
	}
	if err != nil {
		return nil, failure.Newf(failure.ErrNoDriver, "%s: %w", lib.Path(), err)
	}
	for ordinal := range count {
		h, err := examine(lib, ordinal)
		if err != nil { // leaving one out would give the others the wrong numbers
			return nil, failure.Newf(failure.ErrNoDevice, "HIP's device %d: %w", ordinal, err)
		}
		h.alone = count == 1
		all = append(all, &backend.Candidate{Info: h.info, Open: h.open})
	}
	return all, nil
})
