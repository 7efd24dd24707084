package levelzero

import (
	"math"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	ze "github.com/gustgpu/gust/internal/native/levelzeroapi"
)

type image struct {
	lib    *ze.Lib
	handle ze.ImageHandle
	pixel  int // in bytes
}

var (
	// By the size of a channel, and their number.
	layouts = [5][5]ze.ImageFormatLayout{
		1: {1: ze.ImageFormatLayout8, 2: ze.ImageFormatLayout8_8, 4: ze.ImageFormatLayout8_8_8_8},
		2: {1: ze.ImageFormatLayout16, 2: ze.ImageFormatLayout16_16, 4: ze.ImageFormatLayout16_16_16_16},
		4: {1: ze.ImageFormatLayout32, 2: ze.ImageFormatLayout32_32, 4: ze.ImageFormatLayout32_32_32_32},
	}
	channelTypes = [...]ze.ImageFormatType{kernelcall.Signed: ze.ImageFormatTypeSint, kernelcall.Unsigned: ze.ImageFormatTypeUint, kernelcall.Float: ze.ImageFormatTypeFloat}
)

func (d *device) NewImage(format backend.ImageFormat, width, height, depth int) (backend.Image, error) {
	desc := ze.ImageDesc{
		Stype: ze.StructureTypeImageDesc, Flags: ze.ImageFlagKernelWrite, Type: ze.ImageType3D,
		Width: uint64(width), Height: uint32(height), Depth: uint32(max(depth, 1)),
		Format: ze.ImageFormat{
			Layout: layouts[format.Size][format.Channels], Type: channelTypes[format.Kind],
			X: ze.ImageFormatSwizzleR, Y: ze.ImageFormatSwizzleG, Z: ze.ImageFormatSwizzleB, W: ze.ImageFormatSwizzleA,
		},
	}
	if depth == 0 {
		desc.Type = ze.ImageType2D
	}
	handle, err := d.lib.ImageCreate(d.context, d.handle, &desc)
	if err != nil {
		return nil, err
	}
	return &image{d.lib, handle, format.Size * format.Channels}, nil
}

func (i *image) Handle() uintptr { return uintptr(i.handle) }
func (i *image) Close()          { _ = i.lib.ImageDestroy(i.handle) }

// region returns the part of the image that a run of a box at origin covers.
func (i *image) region(origin [3]int, width int, run backend.Run) *ze.ImageRegion {
	return &ze.ImageRegion{
		OriginX: uint32(origin[0] / i.pixel), OriginY: uint32(origin[1] + run.Row), OriginZ: uint32(origin[2] + run.Layer),
		Width: uint32(width / i.pixel), Height: uint32(run.Rows), Depth: uint32(run.Layers),
	}
}

func (l *lane) copyBox(op *backend.Op, m *mark) (err error) {
	lib, dst, src := l.d.lib, &op.Dst, &op.Src
	width, height, depth := op.Extent[0], op.Extent[1], op.Extent[2]
	to, _ := dst.Image.(*image)
	from, _ := src.Image.(*image)
	switch {
	case to != nil && from != nil:
		whole := backend.Run{Rows: height, Layers: depth}
		return lib.CommandListAppendImageCopyRegion(l.list, to.handle, from.handle, to.region(dst.Origin, width, whole), from.region(src.Origin, width, whole), m.event, 0, nil)
	case to == nil && from == nil && max(dst.LayerPitch, src.LayerPitch, depth) <= math.MaxUint32 && !interleave(op):
		region := ze.CopyRegion{Width: uint32(width), Height: uint32(height), Depth: uint32(depth)}
		return lib.CommandListAppendMemoryCopyRegion(l.list, dst.Pointer(), &region, uint32(dst.Pitch), uint32(dst.LayerPitch),
			src.Pointer(), &region, uint32(src.Pitch), uint32(src.LayerPitch), m.event, 0, nil)
	}

	// The rest take several commands, which may run side by side.
	if m.pool == &l.d.timed {
		if m.first, err = m.pool.get(); err == nil {
			err = l.barrier(m.first)
		}
	}
	switch {
	case to != nil:
		for run := range src.Runs(op.Extent) {
			if err == nil {
				err = lib.CommandListAppendImageCopyFromMemory(l.list, to.handle, src.Pointer()+uint64(run.Offset), to.region(dst.Origin, width, run), 0, 0, nil)
			}
		}
	case from != nil:
		for run := range dst.Runs(op.Extent) {
			if err == nil {
				err = lib.CommandListAppendImageCopyToMemory(l.list, dst.Pointer()+uint64(run.Offset), from.handle, from.region(src.Origin, width, run), 0, 0, nil)
			}
		}
	default:
		for i := 0; i < height*depth && err == nil; i++ {
			y, z := i%height, i/height
			err = lib.CommandListAppendMemoryCopy(l.list, dst.Pointer()+uint64(z*dst.LayerPitch+y*dst.Pitch), src.Pointer()+uint64(z*src.LayerPitch+y*src.Pitch), uint64(width), 0, 0, nil)
		}
	}
	if err != nil {
		return err
	}
	return l.barrier(m.event)
}

// interleave reports whether the two boxes of op reach into each other's span, which
// a driver may take for an overlap.
func interleave(op *backend.Op) bool {
	end := func(p *backend.Place) uint64 {
		return p.Pointer() + uint64((op.Extent[2]-1)*p.LayerPitch+(op.Extent[1]-1)*p.Pitch+op.Extent[0])
	}
	return op.Dst.Pointer() < end(&op.Src) && op.Src.Pointer() < end(&op.Dst)
}
