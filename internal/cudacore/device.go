package cudacore

import (
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/native/ffi"
)

// oldestDriver is the first version of CUDA whose symbols gust relies on.
const oldestDriver = 12

// Device is a GPU or a software device. It holds no resources. Package cuda defines its
// Device as this type, so it has no exported field.
type Device struct {
	_ [0]func()

	lib    *driver.Lib
	handle driver.Device
	info   backend.Info
	facts  Facts
}

// Facts are what CUDA tells of a device beyond a [backend.Info].
type Facts struct {
	UUID           [16]byte
	Major, Minor   int // the compute capability
	Driver         int // the newest CUDA that the driver supports, as 1000×major + 10×minor
	SharedPerBlock int // the bytes of shared memory that a kernel can declare
}

var systemDriver = sync.OnceValues(func() (*driver.Lib, error) {
	lib, err := driver.Load()
	if err != nil {
		return nil, failure.Newf(failure.ErrNoDriver, "%w; install the NVIDIA driver, or use the software device", err)
	}
	if err := lib.Init(0); err != nil {
		if errors.Is(err, driver.ErrNoDevice) {
			return nil, fmt.Errorf("%s: %w", lib.Path(), err)
		}
		return nil, failure.Newf(failure.ErrNoDriver, "%s: %w", lib.Path(), err)
	}
	return lib, nil
})

// Devices returns the machine's NVIDIA GPUs.
func Devices() ([]*Device, error) {
	lib, err := systemDriver()
	if err != nil {
		return nil, err
	}
	count, err := lib.DeviceGetCount()
	if err != nil {
		return nil, err
	}
	if count == 0 {
		return nil, driver.ErrNoDevice
	}
	devices := make([]*Device, count)
	for i := range count {
		handle, err := lib.DeviceGet(i)
		if err == nil {
			devices[i], err = Describe(lib, handle)
		}
		if err != nil {
			return nil, err
		}
	}
	return devices, nil
}

// Describe returns a device of a driver that is initialised, and bound to no context.
func Describe(lib *driver.Lib, handle driver.Device) (*Device, error) {
	version, err := lib.DriverGetVersion()
	if err != nil {
		return nil, err
	}
	if version/1000 < oldestDriver {
		return nil, failure.Newf(failure.ErrNoDriver, "%w: the driver is for CUDA %d.%d; update it to %d.0 or later", errors.ErrUnsupported, version/1000, version%1000/10, oldestDriver)
	}
	name := make([]byte, 256)
	if err := lib.DeviceGetName(&name[0], int32(len(name)-1), handle); err != nil {
		return nil, err
	}
	uuid, err := lib.DeviceGetUuid(handle)
	if err != nil {
		return nil, err
	}
	total, err := lib.DeviceTotalMem(handle)
	if err != nil {
		return nil, err
	}
	gpu := lib.Path() != ""
	d := &Device{lib: lib, handle: handle, facts: Facts{UUID: uuid.Bytes, Driver: int(version)}, info: backend.Info{
		Name: ffi.GoString(&name[0]), Memory: int64(total), GPU: gpu, ChecksBounds: !gpu, MaxPattern: 4, MaxPitch: math.MaxInt32,
		Features: backend.PinnedArguments | backend.Images | backend.Graphs | backend.Addresses | backend.RowFills,
	}}
	if err := d.readLimits(); err != nil {
		return nil, err
	}
	d.readFeatures()
	return d, nil
}

func (d *Device) readLimits() error {
	info := &d.info
	for attribute, field := range map[driver.DeviceAttribute]*int{
		driver.DeviceAttributeComputeCapabilityMajor:       &d.facts.Major,
		driver.DeviceAttributeComputeCapabilityMinor:       &d.facts.Minor,
		driver.DeviceAttributeMaxSharedMemoryPerBlock:      &d.facts.SharedPerBlock,
		driver.DeviceAttributeMultiprocessorCount:          &info.Multiprocessors,
		driver.DeviceAttributeWarpSize:                     &info.WarpSize,
		driver.DeviceAttributeMaxThreadsPerBlock:           &info.MaxThreadsPerBlock,
		driver.DeviceAttributeMaxBlockDimX:                 &info.MaxBlock[0],
		driver.DeviceAttributeMaxBlockDimY:                 &info.MaxBlock[1],
		driver.DeviceAttributeMaxBlockDimZ:                 &info.MaxBlock[2],
		driver.DeviceAttributeMaxGridDimX:                  &info.MaxGrid[0],
		driver.DeviceAttributeMaxGridDimY:                  &info.MaxGrid[1],
		driver.DeviceAttributeMaxGridDimZ:                  &info.MaxGrid[2],
		driver.DeviceAttributeMaxSharedMemoryPerBlockOptin: &info.MaxSharedPerBlock,
		driver.DeviceAttributeMaximumTexture2DWidth:        &info.MaxImage2D[0],
		driver.DeviceAttributeMaximumTexture2DHeight:       &info.MaxImage2D[1],
		driver.DeviceAttributeMaximumTexture3DWidth:        &info.MaxImage3D[0],
		driver.DeviceAttributeMaximumTexture3DHeight:       &info.MaxImage3D[1],
		driver.DeviceAttributeMaximumTexture3DDepth:        &info.MaxImage3D[2],
	} {
		value, err := d.lib.DeviceGetAttribute(attribute, d.handle)
		if err != nil {
			return err
		}
		*field = int(value)
	}
	info.MaxImage2D[2] = 1
	info.Architecture = fmt.Sprintf("%d.%d", d.facts.Major, d.facts.Minor)
	return nil
}

func (d *Device) readFeatures() {
	for attribute, feature := range map[driver.DeviceAttribute]backend.Feature{
		// Without concurrent access, the GPU owns all managed memory while any kernel runs. A queue
		// promises the host whatever no pending command uses, so it could not keep its promise.
		driver.DeviceAttributeConcurrentManagedAccess:   backend.ManagedMemory | backend.ConcurrentManaged,
		driver.DeviceAttributeStreamPrioritiesSupported: backend.Priorities,
		driver.DeviceAttributeCooperativeLaunch:         backend.Cooperative,
		driver.DeviceAttributeClusterLaunch:             backend.Clusters,
	} {
		if has, _ := d.lib.DeviceGetAttribute(attribute, d.handle); has != 0 { // an error means that the driver predates the feature
			d.info.Features |= feature
		}
	}
	if !d.info.GPU {
		d.info.Features &^= backend.Priorities
	}
	if d.facts.Major >= 7 {
		d.info.Features |= backend.GoKernels | backend.Float64 | backend.Atomics64
	}
	if d.facts.Major >= 9 {
		d.info.Features |= backend.Overlap
	}
}

// Lib returns the device's driver, bound to no context.
func (d *Device) Lib() *driver.Lib { return d.lib }

// Handle returns the native device.
func (d *Device) Handle() driver.Device { return d.handle }

// Info describes the device. It must not be changed.
func (d *Device) Info() *backend.Info { return &d.info }

// Facts returns the part of the description that only CUDA has.
func (d *Device) Facts() Facts { return d.facts }

func (d *Device) String() string { return d.info.Name }
