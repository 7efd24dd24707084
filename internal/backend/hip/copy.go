package hip

import (
	"encoding/binary"

	"github.com/gustgpu/gust/internal/backend"
	api "github.com/gustgpu/gust/internal/native/hipapi"
)

func (s *stream) fill(op *backend.Op) error {
	lib, size, value := s.d.lib, uint64(op.Size), patternOf(op)
	switch len(op.Pattern) {
	case 1:
		return lib.MemsetD8Async(op.Dst.Address, uint8(value), size, s.handle)
	case 2:
		return lib.MemsetD16Async(op.Dst.Address, uint16(value), size/2, s.handle)
	}
	return lib.MemsetD32Async(op.Dst.Address, int32(value), size/4, s.handle)
}

func patternOf(op *backend.Op) uint32 {
	var word [4]byte
	copy(word[:], op.Pattern)
	return binary.LittleEndian.Uint32(word[:])
}

func direction(op *backend.Op) api.MemcpyKind {
	switch {
	case op.Src.Host != nil:
		return api.MemcpyHostToDevice
	case op.Dst.Host != nil:
		return api.MemcpyDeviceToHost
	}
	return api.MemcpyDeviceToDevice
}

func (s *stream) copyBox(op *backend.Op) error {
	dst, src := &op.Dst, &op.Src
	if dst.Image == nil && src.Image == nil {
		return s.copyLayers(op)
	}
	p := api.Memcpy3DParms{Kind: direction(op), Extent: api.Extent{Width: uint64(op.Extent[0]), Height: uint64(op.Extent[1]), Depth: uint64(op.Extent[2])}}
	side := func(place *backend.Place) (uintptr, api.Pos, api.PitchedPtr) {
		i, isImage := place.Image.(*image)
		if isImage { // a copy with an array counts its width in pixels
			p.Extent.Width = uint64(op.Extent[0] / i.pixel)
			return i.array, api.Pos{X: uint64(place.Origin[0] / i.pixel), Y: uint64(place.Origin[1]), Z: uint64(place.Origin[2])}, api.PitchedPtr{}
		}
		return 0, api.Pos{}, api.PitchedPtr{Ptr: place.Pointer(), Pitch: uint64(place.Pitch), Xsize: uint64(op.Extent[0]), Ysize: uint64(place.LayerPitch / place.Pitch)}
	}
	p.DstArray, p.DstPos, p.DstPtr = side(dst)
	p.SrcArray, p.SrcPos, p.SrcPtr = side(src)
	return s.d.lib.Memcpy3DAsync(&p, s.handle)
}

// copyLayers copies a box between two pointers, layer by layer. hipMemcpy3DAsync would
// refuse an allocation that ends before the padding of its last layer does.
func (s *stream) copyLayers(op *backend.Op) error {
	dst, src, rows, layers := &op.Dst, &op.Src, op.Extent[1], op.Extent[2]
	if dst.LayerPitch == rows*dst.Pitch && src.LayerPitch == rows*src.Pitch {
		rows, layers = rows*layers, 1
	}
	for z := range layers {
		err := s.d.lib.Memcpy2DAsync(dst.Pointer()+uint64(z*dst.LayerPitch), uint64(dst.Pitch), src.Pointer()+uint64(z*src.LayerPitch), uint64(src.Pitch),
			uint64(op.Extent[0]), uint64(rows), direction(op), s.handle)
		if err != nil {
			return err
		}
	}
	return nil
}
