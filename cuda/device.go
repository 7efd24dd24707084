package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/cudacore"
)

// Version is a version of CUDA, or a compute capability.
type Version struct{ Major, Minor int }

func (v Version) String() string { return fmt.Sprintf("%d.%d", v.Major, v.Minor) }

// versionOf decodes the number that the driver has for a version of CUDA.
func versionOf(n int) Version { return Version{n / 1000, n % 1000 / 10} }

// Device is a GPU or a software device. It holds no resources.
type Device cudacore.Device

func (d *Device) inner() *cudacore.Device { return (*cudacore.Device)(d) }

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

func systemDevices() (devices []*Device, err error) {
	found, err := cudacore.Devices()
	for _, d := range found {
		devices = append(devices, (*Device)(d))
	}
	return devices, err
}

// WrapDevice returns a device of a driver that is already initialised.
func WrapDevice(lib *driver.Lib, handle driver.Device) (*Device, error) {
	if lib == nil {
		return nil, fail("wrap a device", nil, failure.Nil("driver"))
	}
	d, err := cudacore.Describe(lib.In(0), handle)
	return (*Device)(d), fail("wrap a device", nil, err)
}

// require fails unless the device has the feature that an attribute stands for.
func (d *Device) require(attribute driver.DeviceAttribute, feature string) error {
	has, err := d.Lib().DeviceGetAttribute(attribute, d.Handle())
	if err == nil && has == 0 || errors.Is(err, driver.ErrInvalidValue) { // an older driver does not know it
		return failure.Newf(errors.ErrUnsupported, "%v lacks %s", d, feature)
	}
	return err
}

// requireDriver fails unless the driver is as new as a feature needs. It is for
// features that have no symbol of their own, whose absence would say so.
func (d *Device) requireDriver(since Version, feature string) error {
	has := d.Info().Driver
	if cmp.Or(has.Major-since.Major, has.Minor-since.Minor) < 0 {
		return failure.Newf(errors.ErrUnsupported, "%s needs a driver for CUDA %v, and this one is for %v; update it", feature, since, has)
	}
	return nil
}

// Info describes the device.
func (d *Device) Info() DeviceInfo {
	info, facts := d.inner().Info(), d.inner().Facts()
	return DeviceInfo{
		Name: info.Name, UUID: facts.UUID, Memory: info.Memory, Capability: Version{facts.Major, facts.Minor}, Driver: versionOf(facts.Driver),
		Multiprocessors: info.Multiprocessors, WarpSize: info.WarpSize, MaxThreadsPerBlock: info.MaxThreadsPerBlock,
		MaxBlock: info.MaxBlock, MaxGrid: info.MaxGrid, SharedPerBlock: facts.SharedPerBlock, MaxSharedPerBlock: info.MaxSharedPerBlock,
	}
}

// Attribute returns any of the driver's facts about the device, for those that
// [Device.Info] leaves out.
func (d *Device) Attribute(attribute driver.DeviceAttribute) (int, error) {
	value, err := reclaiming(func() (int32, error) { return d.Lib().DeviceGetAttribute(attribute, d.Handle()) })
	if err != nil {
		return 0, fail(fmt.Sprint("read attribute ", attribute), d, err)
	}
	return int(value), nil
}

// String returns the device's name.
func (d *Device) String() string { return d.inner().String() }

// Handle returns the native device.
func (d *Device) Handle() driver.Device { return d.inner().Handle() }

// Lib returns the device's driver, bound to no context.
func (d *Device) Lib() *driver.Lib { return d.inner().Lib() }
