package hip

import (
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	api "github.com/gustgpu/gust/internal/native/hipapi"
)

type image struct {
	array uintptr
	pixel int // in bytes
	free  func()
}

var channelKinds = [...]api.ChannelFormatKind{
	kernelcall.Signed: api.ChannelFormatKindSigned, kernelcall.Unsigned: api.ChannelFormatKindUnsigned, kernelcall.Float: api.ChannelFormatKindFloat,
}

func (d *device) NewImage(format backend.ImageFormat, width, height, depth int) (backend.Image, error) {
	var bits [4]int32
	for i := range format.Channels {
		bits[i] = int32(8 * format.Size)
	}
	desc := api.ChannelFormatDesc{X: bits[0], Y: bits[1], Z: bits[2], W: bits[3], F: channelKinds[format.Kind]}
	i := &image{pixel: format.Size * format.Channels}
	err := d.do(func() (err error) {
		i.array, err = d.lib.Malloc3DArray(&desc, api.Extent{Width: uint64(width), Height: uint64(height), Depth: uint64(depth)}, 0)
		return err
	})
	if err != nil {
		return nil, err
	}
	i.free = releasing(d.hardware, d.lib.FreeArray, i.array)
	return i, nil
}

func (i *image) Handle() uintptr { return i.array }
func (i *image) Close()          { i.free() }
