package cpu

import "github.com/gustgpu/gust/internal/backend"

// image is pixels row after row, with no gaps. Its handle is their address.
type image struct {
	device            *device
	pixels            *region
	pitch, layerPitch int
}

func (d *device) NewImage(format backend.ImageFormat, width, height, depth int) (backend.Image, error) {
	pitch := width * format.Size * format.Channels
	pixels, err := d.memory.allocate(hostBudget(), imageMemory, pitch*height*max(depth, 1), alignment)
	if err != nil {
		return nil, err
	}
	return &image{d, pixels, pitch, pitch * height}, nil
}

func (m *image) Handle() uintptr { return uintptr(m.pixels.start()) }

func (m *image) Close() { m.device.memory.free(m.pixels) }
