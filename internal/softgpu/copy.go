package softgpu

import (
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
)

// copy submits a transfer of size bytes in a row.
func (d *Driver) copy(scope driver.Context, on driver.Stream, when timing, dst, src endpoint, size uint64) error {
	return d.transfer(scope, on, when, dst, src, extent{size, 1, 1})
}

// Memcpy implements cuMemcpy.
func (d *Driver) Memcpy(scope driver.Context, dst, src driver.DevicePtr, size uint64) error {
	return d.copy(scope, driver.StreamLegacy, synchronous, unified(dst), unified(src), size)
}

// MemcpyHtoD implements cuMemcpyHtoD.
func (d *Driver) MemcpyHtoD(scope driver.Context, dst driver.DevicePtr, src unsafe.Pointer, size uint64) error {
	return d.copy(scope, driver.StreamLegacy, synchronous, mapped(dst), hosted(src), size)
}

// MemcpyDtoH implements cuMemcpyDtoH.
func (d *Driver) MemcpyDtoH(scope driver.Context, dst unsafe.Pointer, src driver.DevicePtr, size uint64) error {
	return d.copy(scope, driver.StreamLegacy, synchronous, hosted(dst), mapped(src), size)
}

// MemcpyDtoD implements cuMemcpyDtoD.
func (d *Driver) MemcpyDtoD(scope driver.Context, dst, src driver.DevicePtr, size uint64) error {
	return d.copy(scope, driver.StreamLegacy, synchronous, mapped(dst), mapped(src), size)
}

// MemcpyAsync implements cuMemcpyAsync.
func (d *Driver) MemcpyAsync(scope driver.Context, dst, src driver.DevicePtr, size uint64, on driver.Stream) error {
	return d.copy(scope, on, asynchronous, unified(dst), unified(src), size)
}

// MemcpyHtoDAsync implements cuMemcpyHtoDAsync.
func (d *Driver) MemcpyHtoDAsync(scope driver.Context, dst driver.DevicePtr, src unsafe.Pointer, size uint64, on driver.Stream) error {
	return d.copy(scope, on, asynchronous, mapped(dst), hosted(src), size)
}

// MemcpyDtoHAsync implements cuMemcpyDtoHAsync.
func (d *Driver) MemcpyDtoHAsync(scope driver.Context, dst unsafe.Pointer, src driver.DevicePtr, size uint64, on driver.Stream) error {
	return d.copy(scope, on, asynchronous, hosted(dst), mapped(src), size)
}

// MemcpyDtoDAsync implements cuMemcpyDtoDAsync.
func (d *Driver) MemcpyDtoDAsync(scope driver.Context, dst, src driver.DevicePtr, size uint64, on driver.Stream) error {
	return d.copy(scope, on, asynchronous, mapped(dst), mapped(src), size)
}
