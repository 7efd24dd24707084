// Package levelzero adapts Level Zero, as of version 1.4, to package backend. It uses one later
// call and one extension of Intel's, where the driver has them.
//
// A stream is an immediate command list. Such a list runs its commands in any order, so
// a barrier follows each operation. An event that the host can see makes the device
// flush its caches. So an operation signals a private event, which only the device can
// see, and that gets a host-visible proxy when the host first asks about it.
package levelzero

import (
	"cmp"
	"errors"
	"fmt"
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
		v, err := lib.DriverGetApiVersion(driver)
		if err == nil {
			versions = append(versions, fmt.Sprintf("%d.%d", v>>16, v&0xffff))
		}
	}
	return lib.Path(), strings.Join(versions, ", "), nil
}

// list calls a function that first counts its results and then fills them in. Each result
// starts as a copy of blank, which holds its structure type.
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
		err = lib.Init(0)
		if err == nil {
			found, err = list(0, lib.DriverGet)
		}
		return err
	})
	if errors.Is(err, ze.ErrUninitialized) || err == nil && len(found) == 0 {
		return nil, failure.Newf(failure.ErrNoDriver, "%s found no driver with a device; install Intel's compute runtime, and check that this user may open /dev/dri (the group render)", lib.Path())
	}
	if err != nil {
		return nil, failure.Newf(failure.ErrNoDriver, "%s: %w", lib.Path(), err)
	}
	return found, nil
})

var devices = sync.OnceValues(func() (all []*backend.Candidate, err error) {
	found, err := drivers()
	if err != nil {
		return nil, err
	}
	lib, _ := load()
	// A broken driver or device must not hide the others, so its error is only noted.
	problems := []string{"no Level Zero driver has a device that can be used"}
	for _, driver := range found {
		handles, err := list(0, func(n *uint32, first *ze.DeviceHandle) error { return lib.DeviceGet(driver, n, first) })
		if err != nil {
			problems = append(problems, err.Error())
		}
		for _, handle := range handles {
			h, err := examine(lib, driver, handle)
			if err != nil {
				problems = append(problems, err.Error())
			} else {
				all = append(all, &backend.Candidate{Info: h.info, Open: h.open})
			}
		}
	}
	if len(all) == 0 {
		return nil, failure.Newf(failure.ErrNoDevice, "%s", strings.Join(problems, "; "))
	}
	return all, nil
})
