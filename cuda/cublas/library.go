package cublas

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/native/cublasapi"
)

// ErrNoLibrary means that cuBLAS is not installed, or cannot be loaded.
var ErrNoLibrary = errors.New("no usable cuBLAS library")

// LibraryInfo describes the cuBLAS that is in use.
type LibraryInfo struct {
	_ [0]func()

	Path    string
	Version cuda.Version
}

// Library loads cuBLAS, and describes it. Of those that are installed, it is the newest
// that the driver can run and that supports all of the machine's GPUs.
func Library() (LibraryInfo, error) {
	lib, err := load()
	if err != nil {
		return LibraryInfo{}, &cuda.Error{Op: "load cuBLAS", Err: err}
	}
	return lib.LibraryInfo, nil
}

type library struct {
	LibraryInfo
	api *cublasapi.Lib
}

var load = sync.OnceValues(func() (*library, error) {
	devices, _ := cuda.Devices() // without any, the library can still be described
	var infos []cuda.DeviceInfo
	for _, dev := range devices {
		infos = append(infos, dev.Info())
	}
	return loadFor(infos)
})

const oldestMajor = 12

func loadFor(devices []cuda.DeviceInfo) (*library, error) {
	newest := driver.HeaderVersion / 1000
	for _, dev := range devices { // a driver cannot run a newer major version
		newest = min(newest, dev.Driver.Major)
	}
	var forAll, forSome []int
	for major := newest; major >= oldestMajor; major-- {
		if slices.ContainsFunc(devices, func(dev cuda.DeviceInfo) bool { return dropped(major, dev.Capability) }) {
			forSome = append(forSome, major)
		} else {
			forAll = append(forAll, major)
		}
	}
	api, err := cublasapi.Load(append(forAll, forSome...)...)
	if err != nil {
		return nil, failure.Newf(ErrNoLibrary, "%w; install the CUDA toolkit or conda-forge's libcublas, and set CUDA_PATH to its folder", err)
	}
	major, err1 := api.GetProperty(cublasapi.MajorVersion)
	minor, err2 := api.GetProperty(cublasapi.MinorVersion)
	return &library{LibraryInfo{Path: api.Path(), Version: cuda.Version{Major: int(major), Minor: int(minor)}}, api}, cmp.Or(err1, err2)
}

// dropped reports whether a major version of cuBLAS no longer has code for a compute capability.
func dropped(major int, capability cuda.Version) bool {
	return major >= 13 && 10*capability.Major+capability.Minor < 75
}

// serves fails if the library has no code for a device.
func (lib *library) serves(dev cuda.DeviceInfo) error {
	if dropped(lib.Version.Major, dev.Capability) {
		return failure.Newf(ErrNoLibrary, "%s has no code for the %s, whose compute capability is %v; install cuBLAS 12", lib.Path, dev.Name, dev.Capability)
	}
	return nil
}
