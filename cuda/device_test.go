package cuda_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/gusttest"
	"github.com/gustgpu/gust/internal/native/seam"
	"github.com/gustgpu/gust/internal/softgpu"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/internal/testing/testenv"
)

func TestDeviceInfo(t *testing.T) {
	dev := gusttest.CUDADevice(t)
	info := dev.Info()
	if info.Name == "" || info.Memory <= 0 || info.Capability.Major < 5 || info.Driver.Major < 12 || info.Multiprocessors < 1 ||
		info.WarpSize != 32 || info.MaxThreadsPerBlock != 1024 || info.MaxBlock != [3]int{1024, 1024, 64} ||
		info.MaxGrid != [3]int{1<<31 - 1, 65535, 65535} || info.SharedPerBlock != 48<<10 {
		t.Errorf("implausible: %+v", info)
	}
	if again := cudatest.Must(cuda.WrapDevice(dev.Lib(), dev.Handle()))(t); !cmp.Equal(again.Info(), info) {
		t.Errorf("wrapped, it is %+v", again.Info())
	}
	fails(t, errOf(cuda.WrapDevice(nil, 0)), cuda.ErrInvalid)
	fails(t, errOf(cuda.WrapDevice(dev.Lib(), 1000)), driver.ErrInvalidDevice)
}

func TestUnknownDeviceListsTheOthers(t *testing.T) {
	devices, err := cuda.Devices()
	if err != nil {
		testenv.Missing(t, testenv.CUDA, err)
	}
	for _, index := range []int{-1, len(devices)} {
		fails(t, errOf(cuda.DeviceAt(index)), cuda.ErrNoDevice, devices[0].Info().Name)
	}
}

func TestNoDriverIsNoFallback(t *testing.T) {
	if _, err := driver.Load(); err == nil {
		t.Skip("this machine has a driver")
	}
	fails(t, errOf(cuda.DeviceAt(0)), cuda.ErrNoDriver, "not found", "install the NVIDIA driver")
	fails(t, errOf(cuda.Devices()), cuda.ErrNoDriver)
}

func TestStubDriver(t *testing.T) {
	folder := t.TempDir()
	if err := os.Symlink(testenv.ToolkitPath(t, "lib/stubs/libcuda.so"), filepath.Join(folder, "libcuda.so.1")); err != nil {
		t.Fatal(err)
	}
	if testenv.InOwnProcess(t, "LD_LIBRARY_PATH="+folder) {
		fails(t, errOf(cuda.DeviceAt(0)), cuda.ErrNoDriver, "libcuda.so.1", "stub", "install the NVIDIA driver")
	}
}

type driver11 struct{ *softgpu.Driver }

func (driver11) DriverGetVersion(driver.Context) (int32, error) { return 11080, nil }

func TestDriverBefore12(t *testing.T) {
	lib := seam.NewLib(driver11{softgpu.New(softgpu.Options{})}).(*driver.Lib)
	fails(t, errOf(cuda.WrapDevice(lib, 0)), errors.ErrUnsupported, "11.8", "12.0")
}
