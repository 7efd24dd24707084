package levelzero

import (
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
	// layouts is indexed by the size of a channel, and then by the number of channels.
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
