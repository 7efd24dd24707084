package softgpu_test

import (
	"testing"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
)

func counting(n int) []byte {
	b := make([]byte, n)
	for i := range b {
		b[i] = byte(i)
	}
	return b
}

func TestPitchedRows(t *testing.T) {
	r := newRig(t)
	p, pitch, err := r.MemAllocPitch(6, 3, 4)
	r.ok(err)
	keep(r, p, r.MemFree)
	equal(r, "the pitch", pitch, 512)
	r.ok(r.MemsetD2D8(p, pitch, 9, 6, 3))
	r.ok(r.MemsetD2D16Async(p+2, pitch, 0x0201, 1, 2, 0))
	r.ok(r.MemsetD2D32Async(p+driver.DevicePtr(2*pitch), pitch, 0x06050403, 1, 1, 0))
	got := make([]byte, 3*7)
	rows := driver.Memcpy2D{
		SrcMemoryType: driver.MemoryTypeDevice, SrcDevice: p, SrcPitch: pitch,
		DstMemoryType: driver.MemoryTypeHost, DstHost: unsafe.Pointer(&got[0]), DstPitch: 7, DstXInBytes: 1,
		WidthInBytes: 6, Height: 3,
	}
	r.ok(r.Memcpy2D(&rows))
	equalSlices(r, "the bytes", got, []byte{0, 9, 9, 1, 2, 9, 9, 0, 9, 9, 1, 2, 9, 9, 0, 3, 4, 5, 6, 9, 9})

	rows.DstXInBytes = 2
	r.invalid(r.Memcpy2D(&rows))
	rows.DstXInBytes, rows.SrcY = 0, 1
	r.invalid(r.Memcpy2DAsync(&rows, 0))
	r.invalid(r.MemsetD2D8(p, 4, 0, 6, 2))
	r.invalid(r.MemsetD2D32(p, 510, 0, 1, 2))
	r.invalid(r.MemsetD2D8(p, pitch, 0, 6, 4))
	_, _, err = r.MemAllocPitch(6, 3, 3)
	r.invalid(err)
}

func (r *rig) array(desc driver.Array3DDescriptor, texels []byte) driver.Array {
	r.Helper()
	a, height, depth := keep(r, must(r.Array3DCreate(&desc)), r.ArrayDestroy), max(desc.Height, 1), max(desc.Depth, 1)
	width := uint64(len(texels)) / height / depth
	r.ok(r.Memcpy3D(&driver.Memcpy3D{
		SrcMemoryType: driver.MemoryTypeHost, SrcHost: unsafe.Pointer(&texels[0]), SrcPitch: width, SrcHeight: height,
		DstMemoryType: driver.MemoryTypeArray, DstArray: a, WidthInBytes: width, Height: height, Depth: depth,
	}))
	return a
}

func TestBoxOfAnArray(t *testing.T) {
	r := newRig(t)
	desc := driver.Array3DDescriptor{Width: 4, Height: 3, Depth: 3, Format: driver.ADFormatUnsignedInt8, NumChannels: 2}
	a, p := r.array(desc, counting(72)), r.alloc(8)
	equal(r, "the descriptor", must(r.Array3DGetDescriptor(a)), desc)
	box := driver.Memcpy3D{
		SrcMemoryType: driver.MemoryTypeArray, SrcArray: a, SrcXInBytes: 6, SrcY: 1, SrcZ: 1,
		DstMemoryType: driver.MemoryTypeDevice, DstDevice: p, DstPitch: 2, DstHeight: 2,
		WidthInBytes: 2, Height: 2, Depth: 2,
	}
	r.ok(r.Memcpy3DAsync(&box, 0))
	equalSlices(r, "the bytes", download[byte](r, p, 8), []byte{38, 39, 46, 47, 62, 63, 70, 71})
	for _, origin := range [][3]uint64{{8, 0, 0}, {0, 2, 0}, {0, 0, 2}} {
		box.SrcXInBytes, box.SrcY, box.SrcZ = origin[0], origin[1], origin[2]
		r.invalid(r.Memcpy3D(&box))
	}
	for _, bad := range []driver.Array3DDescriptor{
		{Width: 0, Format: driver.ADFormatFloat, NumChannels: 1},
		{Width: 4, Format: driver.ADFormatFloat, NumChannels: 3},
		{Width: 4, Depth: 4, Format: driver.ADFormatFloat, NumChannels: 1},
		{Width: 1 << 20, Format: driver.ADFormatFloat, NumChannels: 1},
	} {
		r.invalid(errorOf(r.Array3DCreate(&bad)))
	}
}

func TestRowOfAnArray(t *testing.T) {
	r := newRig(t)
	a := r.array(driver.Array3DDescriptor{Width: 8, Format: driver.ADFormatUnsignedInt8, NumChannels: 1}, counting(8))
	s, c, got := r.stream(), r.cell(), make([]byte, 8)
	r.ok(r.sync(0))
	r.ok(r.MemcpyAtoHAsync(c.host(), a, 4, 4, s))
	r.ok(r.MemcpyHtoAAsync(a, 1, c.host(), 2, s))
	r.ok(r.sync(s))
	r.ok(r.MemcpyAtoH(unsafe.Pointer(&got[0]), a, 0, 8))
	equalSlices(r, "the bytes", got, []byte{0, 4, 5, 3, 4, 5, 6, 7})
	r.invalid(r.MemcpyHtoA(a, 6, c.host(), 4))
}
