package opencl

import (
	"errors"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	cl "github.com/gustgpu/gust/internal/native/openclapi"
)

type image struct {
	lib   *cl.Lib
	mem   cl.Mem
	pixel int // in bytes
	flat  bool
}

var (
	channelOrders = [...]uint32{1: cl.R, 2: cl.RG, 4: cl.RGBA}
	channelTypes  = [...][5]uint32{
		kernelcall.Signed:   {1: cl.SignedInt8, 2: cl.SignedInt16, 4: cl.SignedInt32},
		kernelcall.Unsigned: {1: cl.UnsignedInt8, 2: cl.UnsignedInt16, 4: cl.UnsignedInt32},
		kernelcall.Float:    {2: cl.HalfFloat, 4: cl.Float},
	}
)

func (d *device) NewImage(format backend.ImageFormat, width, height, depth int) (backend.Image, error) {
	native := cl.ImageFormat{ImageChannelOrder: channelOrders[format.Channels], ImageChannelDataType: channelTypes[format.Kind][format.Size]}
	desc := cl.ImageDesc{ImageType: cl.MemObjectImage3D, ImageWidth: uint64(width), ImageHeight: uint64(height), ImageDepth: uint64(depth)}
	if depth == 0 {
		desc.ImageType = cl.MemObjectImage2D
	}
	mem, err := d.lib.CreateImage(d.context, cl.MemReadWrite, &native, &desc, 0)
	if errors.Is(err, cl.ErrInvalidImageFormatDescriptor) { // some drivers say this of a valid format that they lack
		err = failure.Newf(errors.ErrUnsupported, "%w", err)
	}
	if err != nil {
		return nil, allocationError(err)
	}
	return &image{d.lib, mem, format.Size * format.Channels, depth == 0}, nil
}

func (i *image) Handle() uintptr { return uintptr(i.mem) }
func (i *image) Close()          { _ = i.lib.ReleaseMemObject(i.mem) }

// inPixels converts an origin or an extent whose first part is in bytes.
func (i *image) inPixels(v [3]int) *uint64 { return triple(v[0]/i.pixel, v[1], v[2]) }

// layerPitch returns the layer pitch of p for a copy with i. For a 2D image it must be 0.
func (i *image) layerPitch(p *backend.Place) uint64 {
	if i.flat {
		return 0
	}
	return uint64(p.LayerPitch)
}

func (s *stream) copyImage(op *backend.Op, o order) error {
	lib, dst, src := s.d.lib, &op.Dst, &op.Src
	to, _ := dst.Image.(*image)
	from, _ := src.Image.(*image)
	switch {
	case to != nil && from != nil:
		return lib.EnqueueCopyImage(s.queue, from.mem, to.mem, from.inPixels(src.Origin), to.inPixels(dst.Origin), to.inPixels(op.Extent), o.n, o.waits, o.done)
	case src.Host != nil:
		return lib.EnqueueWriteImage(s.queue, to.mem, cl.False, to.inPixels(dst.Origin), to.inPixels(op.Extent), uint64(src.Pitch), to.layerPitch(src), src.Pointer(), o.n, o.waits, o.done)
	case dst.Host != nil:
		return lib.EnqueueReadImage(s.queue, from.mem, cl.False, from.inPixels(src.Origin), from.inPixels(op.Extent), uint64(dst.Pitch), from.layerPitch(dst), dst.Pointer(), o.n, o.waits, o.done)
	}

	// A copy between an image and a buffer takes no pitch, so it is cut into runs.
	img, origin, linear := to, dst.Origin, src
	if to == nil {
		img, origin, linear = from, src.Origin, dst
	}
	b, offset, err := s.d.buffers.find(linear.Address)
	if err != nil {
		return err
	}
	for run := range linear.Runs(op.Extent) {
		at := img.inPixels([3]int{origin[0], origin[1] + run.Row, origin[2] + run.Layer})
		region := img.inPixels([3]int{op.Extent[0], run.Rows, run.Layers})
		part := o.next(run.Last)
		if to != nil {
			err = lib.EnqueueCopyBufferToImage(s.queue, b.mem, img.mem, offset+uint64(run.Offset), at, region, part.n, part.waits, part.done)
		} else {
			err = lib.EnqueueCopyImageToBuffer(s.queue, img.mem, b.mem, at, region, offset+uint64(run.Offset), part.n, part.waits, part.done)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
