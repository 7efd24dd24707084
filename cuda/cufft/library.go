package cufft

import (
	"errors"
	"sync"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/internal/release"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/native/cufftapi"
	"github.com/gustgpu/gust/internal/native/seam"
	"github.com/gustgpu/gust/internal/schedule"
)

// ErrNoLibrary means that cuFFT is not installed, or cannot be loaded.
var ErrNoLibrary = errors.New("no usable cuFFT library")

// LibraryInfo describes the cuFFT that is in use.
type LibraryInfo struct {
	_ [0]func()

	Path    string
	Version cuda.Version // cuFFT's own: CUDA 13 has cuFFT 12
}

// Library loads cuFFT, and describes it. Of those that are installed, it is the newest
// that the driver can run and that supports all of the machine's GPUs.
func Library() (LibraryInfo, error) {
	lib, err := load()
	if err != nil {
		return LibraryInfo{}, schedule.Fail("load cuFFT", nil, err)
	}
	version, err := lib.GetVersion()
	return LibraryInfo{Path: lib.Path(), Version: cuda.Version{Major: int(version / 1000), Minor: int(version / 100 % 10)}}, schedule.Fail("load cuFFT", nil, err)
}

var load = sync.OnceValues(func() (*cufftapi.Lib, error) {
	majors := release.Majors(release.GPUs())
	for i := range majors {
		majors[i]--
	}
	lib, err := cufftapi.Load(majors...)
	if err != nil {
		return nil, failure.Newf(ErrNoLibrary, "%w; install the CUDA toolkit or conda-forge's libcufft, and set CUDA_PATH to its folder", err)
	}
	return lib, nil
})

// libraryFor returns cuFFT, bound to a device's context, or nil if the host stands in for it.
func libraryFor(dev *gust.Device) (*cufftapi.Lib, error) {
	if (*schedule.Device)(dev).IsHost() {
		return nil, nil
	}
	cu, err := dev.CUDA()
	if errors.Is(err, errors.ErrUnsupported) {
		return nil, failure.Newf(errors.ErrUnsupported, "cuFFT needs one of NVIDIA's GPUs, device cpu or the software device")
	} else if err != nil {
		return nil, err
	}
	defer cu.Close()
	if cu.Lib().Path() == "" {
		return nil, nil
	}
	lib, err := load()
	if err != nil {
		return nil, err
	}
	return lib.In(seam.ScopeOf(cu.Lib())), nil
}

// explain gives a status of cuFFT its cause.
func explain(err error) error {
	if err == nil {
		return nil
	}
	switch status, _ := errors.AsType[cufftapi.Error](err); status {
	case cufftapi.ErrAllocFailed:
		return failure.Newf(gust.ErrOutOfMemory, "%w; close what is no longer needed", err)
	case cufftapi.ErrInvalidValue:
		return failure.Newf(gust.ErrInvalid, "%w", err)
	case cufftapi.ErrInvalidSize, cufftapi.ErrNotSupported, cufftapi.ErrNotImplemented:
		return failure.Newf(errors.ErrUnsupported, "%w; this device or this cuFFT lacks a transform of that size", err)
	}
	return err
}
