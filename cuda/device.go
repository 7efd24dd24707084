package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/native/ffi"
)

// Version is a version of CUDA, or a compute capability.
type Version struct{ Major, Minor int }

func (v Version) String() string { return fmt.Sprintf("%d.%d", v.Major, v.Minor) }

// versionOf decodes the number that the driver has for a version of CUDA.
func versionOf(n int) Version { return Version{n / 1000, n % 1000 / 10} }

// oldestDriver is the first version whose symbols this package relies on.
var oldestDriver = Version{12, 0}

// Device is a GPU or a software device. It holds no resources.
type Device struct {
	_ [0]func()

	lib    *driver.Lib
	handle driver.Device
	info   DeviceInfo
}

// DeviceInfo describes a device.
type DeviceInfo struct {
	_ [0]func()

	Name       string
	UUID       [16]byte
	Memory     int64   // in bytes
	Capability Version // the compute capability
	Driver     Version // the newest CUDA that the driver supports

	Multiprocessors    int
	WarpSize           int
	MaxThreadsPerBlock int
	MaxBlock           [3]int // threads in x, y and z
	MaxGrid            [3]int // blocks in x, y and z
	SharedPerBlock     int    // bytes of shared memory that a kernel can declare
	MaxSharedPerBlock  int    // and that it can have with dynamic shared memory
}

var systemDriver = sync.OnceValues(func() (*driver.Lib, error) {
	lib, err := driver.Load()
	if err != nil {
		return nil, failure.Newf(ErrNoDriver, "%w; install the NVIDIA driver, or use the software device", err)
	}
	if err := lib.Init(0); err != nil {
		if errors.Is(err, driver.ErrNoDevice) {
			return nil, fmt.Errorf("%s: %w", lib.Path(), err)
		}
		return nil, failure.Newf(ErrNoDriver, "%s: %w", lib.Path(), err)
	}
	return lib, nil
})

// Devices returns the machine's NVIDIA GPUs. With none, it fails with
// [ErrNoDriver] or [ErrNoDevice].
func Devices() ([]*Device, error) {
	devices, err := systemDevices()
	return devices, fail("list devices", nil, err)
}

// DeviceAt returns the GPU of that index in [Devices].
func DeviceAt(index int) (*Device, error) {
	op := fmt.Sprint("open device ", index)
	devices, err := systemDevices()
	if err != nil {
		return nil, fail(op, nil, err)
	}
	if index < 0 || index >= len(devices) {
		var names []string
		for i, d := range devices {
			names = append(names, fmt.Sprintf("%d (%v)", i, d))
		}
		return nil, fail(op, nil, failure.Newf(ErrNoDevice, "no such device; the devices are %s", strings.Join(names, ", ")))
	}
	return devices[index], nil
}

func systemDevices() ([]*Device, error) {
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
		if err != nil {
			return nil, err
		}
		if devices[i], err = describe(lib, handle); err != nil {
			return nil, err
		}
	}
	return devices, nil
}

// WrapDevice returns a device of a driver that is already initialised.
func WrapDevice(lib *driver.Lib, handle driver.Device) (*Device, error) {
	if lib == nil {
		return nil, fail("wrap a device", nil, errNil("driver"))
	}
	d, err := describe(lib.In(0), handle)
	return d, fail("wrap a device", nil, err)
}

func errNil(what string) error { return failure.Invalidf("the %s is nil", what) }

func describe(lib *driver.Lib, handle driver.Device) (*Device, error) {
	d := &Device{lib: lib, handle: handle}
	info := &d.info
	version, err := lib.DriverGetVersion()
	if err != nil {
		return nil, err
	}
	info.Driver = versionOf(int(version))
	if info.Driver.Major < oldestDriver.Major {
		return nil, failure.Newf(ErrNoDriver, "%w: the driver is for CUDA %v; update it to %v or later", errors.ErrUnsupported, info.Driver, oldestDriver)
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
	info.Name, info.UUID, info.Memory = ffi.GoString(&name[0]), uuid.Bytes, int64(total)

	for attribute, field := range map[driver.DeviceAttribute]*int{
		driver.DeviceAttributeComputeCapabilityMajor:       &info.Capability.Major,
		driver.DeviceAttributeComputeCapabilityMinor:       &info.Capability.Minor,
		driver.DeviceAttributeMultiprocessorCount:          &info.Multiprocessors,
		driver.DeviceAttributeWarpSize:                     &info.WarpSize,
		driver.DeviceAttributeMaxThreadsPerBlock:           &info.MaxThreadsPerBlock,
		driver.DeviceAttributeMaxBlockDimX:                 &info.MaxBlock[0],
		driver.DeviceAttributeMaxBlockDimY:                 &info.MaxBlock[1],
		driver.DeviceAttributeMaxBlockDimZ:                 &info.MaxBlock[2],
		driver.DeviceAttributeMaxGridDimX:                  &info.MaxGrid[0],
		driver.DeviceAttributeMaxGridDimY:                  &info.MaxGrid[1],
		driver.DeviceAttributeMaxGridDimZ:                  &info.MaxGrid[2],
		driver.DeviceAttributeMaxSharedMemoryPerBlock:      &info.SharedPerBlock,
		driver.DeviceAttributeMaxSharedMemoryPerBlockOptin: &info.MaxSharedPerBlock,
	} {
		value, err := lib.DeviceGetAttribute(attribute, handle)
		if err != nil {
			return nil, err
		}
		*field = int(value)
	}
	return d, nil
}

// require fails unless the device has the feature that an attribute stands for.
func (d *Device) require(attribute driver.DeviceAttribute, feature string) error {
	has, err := d.lib.DeviceGetAttribute(attribute, d.handle)
	if err == nil && has == 0 || errors.Is(err, driver.ErrInvalidValue) { // an older driver does not know it
		return failure.Newf(errors.ErrUnsupported, "%v lacks %s", d, feature)
	}
	return err
}

// requireDriver fails unless the driver is as new as a feature needs. It is for
// features that have no symbol of their own, whose absence would say so.
func (d *Device) requireDriver(since Version, feature string) error {
	if has := d.info.Driver; cmp.Or(has.Major-since.Major, has.Minor-since.Minor) < 0 {
		return failure.Newf(errors.ErrUnsupported, "%s needs a driver for CUDA %v, and this one is for %v; update it", feature, since, has)
	}
	return nil
}

// Info describes the device.
func (d *Device) Info() DeviceInfo { return d.info }

// Attribute returns any of the driver's facts about the device, for those that
// [Device.Info] leaves out.
func (d *Device) Attribute(attribute driver.DeviceAttribute) (int, error) {
	value, err := reclaiming(func() (int32, error) { return d.lib.DeviceGetAttribute(attribute, d.handle) })
	if err != nil {
		return 0, fail(fmt.Sprint("read attribute ", attribute), d, err)
	}
	return int(value), nil
}

// String returns the device's name.
func (d *Device) String() string { return d.info.Name }

// Handle returns the native device.
func (d *Device) Handle() driver.Device { return d.handle }

// Lib returns the device's driver, bound to no context.
func (d *Device) Lib() *driver.Lib { return d.lib }
