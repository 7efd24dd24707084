package cudacore

import (
	"encoding/binary"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/backend"
)

func (s *Stream) copy(op *backend.Op) error {
	to, from, size := driver.DevicePtr(op.Dst.Address), driver.DevicePtr(op.Src.Address), uint64(op.Size)
	switch {
	case op.Kind == backend.CopyBox:
		return Failed("cuMemcpy3DAsync", s.Lib.Memcpy3DAsync(describeCopy(op), s.Native))
	case op.Src.Host != nil:
		return Failed("cuMemcpyHtoDAsync", s.Lib.MemcpyHtoDAsync(to, op.Src.Host, size, s.Native))
	case op.Dst.Host != nil:
		return Failed("cuMemcpyDtoHAsync", s.Lib.MemcpyDtoHAsync(op.Dst.Host, from, size, s.Native))
	}
	return Failed("cuMemcpyDtoDAsync", s.Lib.MemcpyDtoDAsync(to, from, size, s.Native))
}

// CopyPeer submits a copy where the stream's context has no access to that of one side.
func (s *Stream) CopyPeer(op *backend.Op, dst, src *Context) error {
	if op.Kind == backend.Copy && (op.Dst.Host != nil || op.Src.Host != nil) {
		return s.copy(op)
	}
	if op.Kind == backend.Copy {
		to, from := driver.DevicePtr(op.Dst.Address), driver.DevicePtr(op.Src.Address)
		return Failed("cuMemcpyPeerAsync", s.Lib.MemcpyPeerAsync(to, dst.Native, from, src.Native, uint64(op.Size), s.Native))
	}
	p := describeCopy(op)
	return Failed("cuMemcpy3DPeerAsync", s.Lib.Memcpy3DPeerAsync(&driver.Memcpy3DPeer{
		DstContext: dst.Native, DstMemoryType: p.DstMemoryType, DstHost: p.DstHost, DstDevice: p.DstDevice, DstArray: p.DstArray,
		DstXInBytes: p.DstXInBytes, DstY: p.DstY, DstZ: p.DstZ, DstPitch: p.DstPitch, DstHeight: p.DstHeight,
		SrcContext: src.Native, SrcMemoryType: p.SrcMemoryType, SrcHost: p.SrcHost, SrcDevice: p.SrcDevice, SrcArray: p.SrcArray,
		SrcXInBytes: p.SrcXInBytes, SrcY: p.SrcY, SrcZ: p.SrcZ, SrcPitch: p.SrcPitch, SrcHeight: p.SrcHeight,
		WidthInBytes: p.WidthInBytes, Height: p.Height, Depth: p.Depth,
	}, s.Native))
}

func describeCopy(op *backend.Op) *driver.Memcpy3D {
	p := &driver.Memcpy3D{WidthInBytes: uint64(op.Size), Height: 1, Depth: 1}
	p.DstMemoryType, p.DstHost, p.DstDevice, p.DstArray = memoryOf(&op.Dst)
	p.SrcMemoryType, p.SrcHost, p.SrcDevice, p.SrcArray = memoryOf(&op.Src)
	if op.Kind == backend.CopyBox {
		p.WidthInBytes, p.Height, p.Depth = widen(op.Extent)
		p.DstXInBytes, p.DstY, p.DstZ = widen(op.Dst.Origin)
		p.SrcXInBytes, p.SrcY, p.SrcZ = widen(op.Src.Origin)
		p.DstPitch, p.DstHeight = pitchOf(&op.Dst)
		p.SrcPitch, p.SrcHeight = pitchOf(&op.Src)
	}
	return p
}

func widen(v [3]int) (x, y, z uint64) { return uint64(v[0]), uint64(v[1]), uint64(v[2]) }

func memoryOf(p *backend.Place) (driver.MemoryType, unsafe.Pointer, driver.DevicePtr, driver.Array) {
	switch {
	case p.Image != nil:
		return driver.MemoryTypeArray, nil, 0, driver.Array(p.Image.Handle())
	case p.Host != nil:
		return driver.MemoryTypeHost, p.Host, 0, 0
	}
	return driver.MemoryTypeDevice, nil, driver.DevicePtr(p.Address), 0
}

func pitchOf(p *backend.Place) (pitch, rows uint64) {
	if p.Image != nil {
		return 0, 0
	}
	return uint64(p.Pitch), uint64(p.LayerPitch / p.Pitch)
}

// FillNode describes a fill as a node of a graph.
func FillNode(op *backend.Op) driver.MemsetNodeParams {
	var word [4]byte
	copy(word[:], op.Pattern)
	p := driver.MemsetNodeParams{
		Dst: driver.DevicePtr(op.Dst.Address), Value: binary.LittleEndian.Uint32(word[:]),
		ElementSize: uint32(len(op.Pattern)), Width: uint64(op.Size / len(op.Pattern)), Height: 1,
	}
	if op.Kind == backend.FillRows {
		p.Pitch, p.Height = uint64(op.Dst.Pitch), uint64(op.Extent[1])
	}
	return p
}

// Zero submits a fill with zeros. It is a short cut for memory from a pool, whose allocation
// costs less than the way through [Stream.Enqueue].
func (s *Stream) Zero(address uint64, size int) error {
	if s.quick.MemsetD8Async(driver.DevicePtr(address), 0, uint64(size), s.Native) == nil {
		return nil
	}
	return Failed("cuMemsetD8Async", s.Lib.MemsetD8Async(driver.DevicePtr(address), 0, uint64(size), s.Native))
}

func (s *Stream) fill(op *backend.Op) error {
	p := FillNode(op)
	rows := op.Kind == backend.FillRows
	switch {
	case rows && p.ElementSize == 1:
		return Failed("cuMemsetD2D8Async", s.Lib.MemsetD2D8Async(p.Dst, p.Pitch, uint8(p.Value), p.Width, p.Height, s.Native))
	case rows && p.ElementSize == 2:
		return Failed("cuMemsetD2D16Async", s.Lib.MemsetD2D16Async(p.Dst, p.Pitch, uint16(p.Value), p.Width, p.Height, s.Native))
	case rows:
		return Failed("cuMemsetD2D32Async", s.Lib.MemsetD2D32Async(p.Dst, p.Pitch, p.Value, p.Width, p.Height, s.Native))
	case p.ElementSize == 1:
		return Failed("cuMemsetD8Async", s.Lib.MemsetD8Async(p.Dst, uint8(p.Value), p.Width, s.Native))
	case p.ElementSize == 2:
		return Failed("cuMemsetD16Async", s.Lib.MemsetD16Async(p.Dst, uint16(p.Value), p.Width, s.Native))
	}
	return Failed("cuMemsetD32Async", s.Lib.MemsetD32Async(p.Dst, p.Value, p.Width, s.Native))
}
