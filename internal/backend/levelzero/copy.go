package levelzero

import (
	"math"

	"github.com/gustgpu/gust/internal/backend"
	ze "github.com/gustgpu/gust/internal/native/levelzeroapi"
)

func (s *stream) copyBox(op *backend.Op, e *event) (err error) {
	lib, dst, src := s.d.lib, &op.Dst, &op.Src
	signal := e.end.orZero()
	width, height, depth := op.Extent[0], op.Extent[1], op.Extent[2]
	to, _ := dst.Image.(*image)
	from, _ := src.Image.(*image)
	switch {
	case to != nil && from != nil:
		whole := backend.Run{Rows: height, Layers: depth}
		return lib.CommandListAppendImageCopyRegion(s.list, to.handle, from.handle, to.region(dst.Origin, width, whole), from.region(src.Origin, width, whole), signal, 0, nil)
	case to == nil && from == nil && max(dst.LayerPitch, src.LayerPitch, depth) <= math.MaxUint32 && !interleave(op):
		region := ze.CopyRegion{Width: uint32(width), Height: uint32(height), Depth: uint32(depth)}
		return lib.CommandListAppendMemoryCopyRegion(s.list, dst.Pointer(), &region, uint32(dst.Pitch), uint32(dst.LayerPitch),
			src.Pointer(), &region, uint32(src.Pitch), uint32(src.LayerPitch), signal, 0, nil)
	}

	// Any other copy takes several commands, which may run side by side. So barriers signal
	// its start and its end.
	if e.end != nil && e.end.pool == &s.d.timed {
		e.start, err = s.d.timed.get()
		if err == nil {
			err = s.barrier(e.start.handle)
		}
	}
	switch {
	case to != nil:
		for run := range src.Runs(op.Extent) {
			if err == nil {
				err = lib.CommandListAppendImageCopyFromMemory(s.list, to.handle, src.Pointer()+uint64(run.Offset), to.region(dst.Origin, width, run), 0, 0, nil)
			}
		}
	case from != nil:
		for run := range dst.Runs(op.Extent) {
			if err == nil {
				err = lib.CommandListAppendImageCopyToMemory(s.list, dst.Pointer()+uint64(run.Offset), from.handle, from.region(src.Origin, width, run), 0, 0, nil)
			}
		}
	default:
		for i := 0; i < height*depth && err == nil; i++ {
			y, z := i%height, i/height
			err = lib.CommandListAppendMemoryCopy(s.list, dst.Pointer()+uint64(z*dst.LayerPitch+y*dst.Pitch), src.Pointer()+uint64(z*src.LayerPitch+y*src.Pitch), uint64(width), 0, 0, nil)
		}
	}
	if err != nil {
		return err
	}
	return s.barrier(signal)
}

// interleave reports whether the two boxes of op reach into each other's span, which
// a driver may take for an overlap.
func interleave(op *backend.Op) bool {
	end := func(p *backend.Place) uint64 {
		return p.Pointer() + uint64((op.Extent[2]-1)*p.LayerPitch+(op.Extent[1]-1)*p.Pitch+op.Extent[0])
	}
	return op.Dst.Pointer() < end(&op.Src) && op.Src.Pointer() < end(&op.Dst)
}
