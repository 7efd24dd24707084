// Package hipnvrtc lets tests run the HIP C++ of Go kernels without an AMD GPU. NVRTC compiles that
// text as CUDA C++, and a CUDA device runs it.
//
// A test binary that imports the package has the device "hipnvrtc:0" while GUST_DEVICE names it.
// That is NVIDIA's first GPU, or without one the software device.
package hipnvrtc

import (
	"context"
	"os"
	"strings"
	"unsafe"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/nvrtc"
	"github.com/gustgpu/gust/cuda/soft"
	"github.com/gustgpu/gust/internal/backend"
	cudabackend "github.com/gustgpu/gust/internal/backend/cuda"
	"github.com/gustgpu/gust/internal/backend/gokernel"
	"github.com/gustgpu/gust/internal/backend/registry"
	"github.com/gustgpu/gust/internal/compiler/target/cfamily"
	"github.com/gustgpu/gust/internal/compiler/target/portable"
	"github.com/gustgpu/gust/internal/core/program"
	"github.com/gustgpu/gust/internal/cudacore"
	"github.com/gustgpu/gust/internal/format/devcode"
)

// Name is that of the runtime.
const Name = "hipnvrtc"

func init() {
	if strings.HasPrefix(os.Getenv(registry.Variable), Name) {
		registry.Runtimes = append(registry.Runtimes, backend.Runtime{Name: Name, Devices: devices})
	}
}

// maxStaticShared is the most shared memory that CUDA C++ can declare.
const maxStaticShared = 48 << 10

func devices() ([]*backend.Candidate, error) {
	dev, err := cuda.DeviceAt(0)
	if err != nil {
		dev, err = soft.New(nil)
	}
	if err != nil {
		return nil, err
	}
	plain := cudabackend.Candidate((*cudacore.Device)(dev))
	c := &backend.Candidate{Info: plain.Info, Open: func() (backend.Device, error) {
		opened, err := plain.Open()
		return &device{opened, dev}, err
	}}
	c.Info.Features &^= backend.Graphs | backend.Images
	c.Info.MaxSharedPerBlock = min(c.Info.MaxSharedPerBlock, maxStaticShared)
	return []*backend.Candidate{c}, nil
}

// device hides that a CUDA device runs Go kernels by itself, and that it shares its context.
type device struct {
	backend.Device
	compileFor *cuda.Device
}

var _ gokernel.Adapter = (*device)(nil)

// Alloc also gives staging memory, which a CUDA device is otherwise never asked for.
func (d *device) Alloc(kind backend.MemoryKind, size int) (backend.Allocation, error) {
	if kind != backend.Staging {
		return d.Device.Alloc(kind, size)
	}
	page := os.Getpagesize()
	size = (size + page - 1) / page * page
	memory := make([]byte, size+page)
	skew := int(uintptr(unsafe.Pointer(&memory[0])) % uintptr(page))
	return d.Pin(memory[page-skew:][:size])
}

func (d *device) Toolchain() gokernel.Toolchain {
	return gokernel.Toolchain{Language: cfamily.HIP, Identity: Name, Device: portable.Device{
		Float64: true, Atomics64: true, Subnormals: true, ExactDivision: true, Parameters: program.MaxWords,
	}}
}

// BuildGo returns no binary, since package nvrtc has a cache of its own.
func (d *device) BuildGo(code []byte, entry *devcode.Kernel) (backend.Module, []byte, error) {
	// NVRTC's defaults are those of the HIP adapter's other flags.
	built, err := nvrtc.Compile(context.Background(), d.compileFor, string(code), &nvrtc.Options{Flags: []string{"--fmad=false"}})
	if err != nil {
		return nil, nil, err
	}
	binary := built.Cubin
	if binary == nil {
		binary = built.PTX
	}
	module, err := d.ReloadGo(binary, entry)
	return module, nil, err
}

func (d *device) ReloadGo(binary []byte, _ *devcode.Kernel) (backend.Module, error) {
	return d.LoadModule(binary, backend.ModuleOptions{})
}
