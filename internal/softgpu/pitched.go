package softgpu

import (
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
)

// MemAllocPitch implements cuMemAllocPitch.
func (d *Driver) MemAllocPitch(scope driver.Context, width, height uint64, elementSize uint32) (driver.DevicePtr, uint64, error) {
	if elementSize != 4 && elementSize != 8 && elementSize != 16 {
		return 0, 0, driver.ErrInvalidValue
	}
	pitch := sum(width, textureAlign-1) / textureAlign * textureAlign
	p, err := d.MemAlloc(scope, product(pitch, height))
	if err != nil {
		return 0, 0, err
	}
	return p, pitch, nil
}

func (d *Driver) copyRows(scope driver.Context, on driver.Stream, when timing, p *driver.Memcpy2D) error {
	if p == nil {
		return driver.ErrInvalidValue
	}
	return d.transfer(scope, on, when,
		endpoint{p.DstMemoryType, p.DstHost, p.DstDevice, p.DstArray, p.DstXInBytes, p.DstY, 0, p.DstPitch, 0},
		endpoint{p.SrcMemoryType, p.SrcHost, p.SrcDevice, p.SrcArray, p.SrcXInBytes, p.SrcY, 0, p.SrcPitch, 0},
		extent{p.WidthInBytes, p.Height, 1})
}

// Memcpy2D implements cuMemcpy2D.
func (d *Driver) Memcpy2D(scope driver.Context, p *driver.Memcpy2D) error {
	return d.copyRows(scope, driver.StreamLegacy, synchronous, p)
}

// Memcpy2DUnaligned implements cuMemcpy2DUnaligned.
func (d *Driver) Memcpy2DUnaligned(scope driver.Context, p *driver.Memcpy2D) error {
	return d.Memcpy2D(scope, p)
}

// Memcpy2DAsync implements cuMemcpy2DAsync.
func (d *Driver) Memcpy2DAsync(scope driver.Context, p *driver.Memcpy2D, on driver.Stream) error {
	return d.copyRows(scope, on, asynchronous, p)
}

func (d *Driver) copyBox(scope driver.Context, on driver.Stream, when timing, p *driver.Memcpy3D) error {
	if p == nil || p.SrcLOD != 0 || p.DstLOD != 0 {
		return driver.ErrInvalidValue
	}
	dst, src, box := unpack(p)
	return d.transfer(scope, on, when, dst, src, box)
}

// Memcpy3D implements cuMemcpy3D.
func (d *Driver) Memcpy3D(scope driver.Context, p *driver.Memcpy3D) error {
	return d.copyBox(scope, driver.StreamLegacy, synchronous, p)
}

// Memcpy3DAsync implements cuMemcpy3DAsync.
func (d *Driver) Memcpy3DAsync(scope driver.Context, p *driver.Memcpy3D, on driver.Stream) error {
	return d.copyBox(scope, on, asynchronous, p)
}

// inArray is a place in the first row of an array.
func inArray(h driver.Array, offset uint64) endpoint {
	return endpoint{kind: driver.MemoryTypeArray, array: h, x: offset}
}

// MemcpyHtoA implements cuMemcpyHtoA.
func (d *Driver) MemcpyHtoA(scope driver.Context, dst driver.Array, offset uint64, src unsafe.Pointer, size uint64) error {
	return d.copy(scope, driver.StreamLegacy, synchronous, inArray(dst, offset), hosted(src), size)
}

// MemcpyAtoH implements cuMemcpyAtoH.
func (d *Driver) MemcpyAtoH(scope driver.Context, dst unsafe.Pointer, src driver.Array, offset, size uint64) error {
	return d.copy(scope, driver.StreamLegacy, synchronous, hosted(dst), inArray(src, offset), size)
}

// MemcpyDtoA implements cuMemcpyDtoA.
func (d *Driver) MemcpyDtoA(scope driver.Context, dst driver.Array, offset uint64, src driver.DevicePtr, size uint64) error {
	return d.copy(scope, driver.StreamLegacy, synchronous, inArray(dst, offset), mapped(src), size)
}

// MemcpyAtoD implements cuMemcpyAtoD.
func (d *Driver) MemcpyAtoD(scope driver.Context, dst driver.DevicePtr, src driver.Array, offset, size uint64) error {
	return d.copy(scope, driver.StreamLegacy, synchronous, mapped(dst), inArray(src, offset), size)
}

// MemcpyAtoA implements cuMemcpyAtoA.
func (d *Driver) MemcpyAtoA(scope driver.Context, dst driver.Array, dstOffset uint64, src driver.Array, srcOffset, size uint64) error {
	return d.copy(scope, driver.StreamLegacy, synchronous, inArray(dst, dstOffset), inArray(src, srcOffset), size)
}

// MemcpyHtoAAsync implements cuMemcpyHtoAAsync.
func (d *Driver) MemcpyHtoAAsync(scope driver.Context, dst driver.Array, offset uint64, src unsafe.Pointer, size uint64, on driver.Stream) error {
	return d.copy(scope, on, asynchronous, inArray(dst, offset), hosted(src), size)
}

// MemcpyAtoHAsync implements cuMemcpyAtoHAsync.
func (d *Driver) MemcpyAtoHAsync(scope driver.Context, dst unsafe.Pointer, src driver.Array, offset, size uint64, on driver.Stream) error {
	return d.copy(scope, on, asynchronous, hosted(dst), inArray(src, offset), size)
}

func rows(dst driver.DevicePtr, pitch uint64, value, size uint32, width, height uint64) driver.MemsetNodeParams {
	return driver.MemsetNodeParams{Dst: dst, Pitch: pitch, Value: value, ElementSize: size, Width: width, Height: height}
}

// MemsetD2D8 implements cuMemsetD2D8.
func (d *Driver) MemsetD2D8(scope driver.Context, dst driver.DevicePtr, pitch uint64, value uint8, width, height uint64) error {
	return d.fillRows(scope, driver.StreamLegacy, synchronous, rows(dst, pitch, uint32(value), 1, width, height))
}

// MemsetD2D16 implements cuMemsetD2D16.
func (d *Driver) MemsetD2D16(scope driver.Context, dst driver.DevicePtr, pitch uint64, value uint16, width, height uint64) error {
	return d.fillRows(scope, driver.StreamLegacy, synchronous, rows(dst, pitch, uint32(value), 2, width, height))
}

// MemsetD2D32 implements cuMemsetD2D32.
func (d *Driver) MemsetD2D32(scope driver.Context, dst driver.DevicePtr, pitch uint64, value uint32, width, height uint64) error {
	return d.fillRows(scope, driver.StreamLegacy, synchronous, rows(dst, pitch, value, 4, width, height))
}

// MemsetD2D8Async implements cuMemsetD2D8Async.
func (d *Driver) MemsetD2D8Async(scope driver.Context, dst driver.DevicePtr, pitch uint64, value uint8, width, height uint64, on driver.Stream) error {
	return d.fillRows(scope, on, asynchronous, rows(dst, pitch, uint32(value), 1, width, height))
}

// MemsetD2D16Async implements cuMemsetD2D16Async.
func (d *Driver) MemsetD2D16Async(scope driver.Context, dst driver.DevicePtr, pitch uint64, value uint16, width, height uint64, on driver.Stream) error {
	return d.fillRows(scope, on, asynchronous, rows(dst, pitch, uint32(value), 2, width, height))
}

// MemsetD2D32Async implements cuMemsetD2D32Async.
func (d *Driver) MemsetD2D32Async(scope driver.Context, dst driver.DevicePtr, pitch uint64, value uint32, width, height uint64, on driver.Stream) error {
	return d.fillRows(scope, on, asynchronous, rows(dst, pitch, value, 4, width, height))
}
