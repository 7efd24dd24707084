package softgpu

import (
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/format/ptx"
)

// The largest arrays and textures, in texels, are those of an H100.
const (
	max1DWidth                 = 131072
	max1DSurface               = 32768
	max2DWidth, max2DHeight    = 131072, 65536
	max3DExtent                = 16384
	maxLinearTexels            = 1 << 28
	maxPitchedHeight           = 65000
	maxTexturePitch            = 2097120
	textureAlign, pitchedAlign = 512, 32
)

// channelTypes holds the formats that the device has.
var channelTypes = map[driver.ArrayFormat]ptx.Type{
	driver.ADFormatUnsignedInt8: ptx.U8, driver.ADFormatUnsignedInt16: ptx.U16, driver.ADFormatUnsignedInt32: ptx.U32,
	driver.ADFormatSignedInt8: ptx.S8, driver.ADFormatSignedInt16: ptx.S16, driver.ADFormatSignedInt32: ptx.S32,
	driver.ADFormatHalf: ptx.F16, driver.ADFormatFloat: ptx.F32,
}

// texelSize returns the bytes of a texel, or zero if there is no such texel.
func texelSize(format driver.ArrayFormat, channels uint32) uint64 {
	t, ok := channelTypes[format]
	if !ok || channels != 1 && channels != 2 && channels != 4 {
		return 0
	}
	return uint64(t.Size()) * uint64(channels)
}

// An array keeps its texels row after row, in a region whose address no caller
// is told.
type array struct {
	owned
	driver.Array3DDescriptor
	extent extent
	memory *region
}

func (a *array) texelSize() uint64 { return texelSize(a.Format, a.NumChannels) }

func checkArray(desc *driver.Array3DDescriptor) error {
	const exotic = driver.Array3DLayered | driver.Array3DCubemap | driver.Array3DTextureGather |
		driver.Array3DSparse | driver.Array3DDeferredMapping
	if desc == nil || texelSize(desc.Format, desc.NumChannels) == 0 || desc.Flags&^(exotic|driver.Array3DSurfaceLdst) != 0 {
		return driver.ErrInvalidValue
	}
	var fits bool
	switch {
	case desc.Flags&exotic != 0:
		return lacking("layered, cubemap, gathered and sparse arrays")
	case desc.Depth > 0:
		fits = desc.Height > 0 && max(desc.Width, desc.Height, desc.Depth) <= max3DExtent
	case desc.Height > 0:
		fits = desc.Width <= max2DWidth && desc.Height <= max2DHeight
	default:
		fits = desc.Width <= max1DWidth
	}
	if !fits {
		return driver.ErrInvalidValue
	}
	return nil
}

// Array3DCreate implements cuArray3DCreate, for plain arrays of integers and
// floats.
func (d *Driver) Array3DCreate(scope driver.Context, desc *driver.Array3DDescriptor) (driver.Array, error) {
	return inContext(d, scope, func(c *gpuContext) (_ driver.Array, err error) {
		if err := checkArray(desc); err != nil {
			return 0, err
		}
		if err := d.uncapturable("an allocation"); err != nil {
			return 0, err
		}
		a := &array{owned: c.newOwned("array"), Array3DDescriptor: *desc}
		a.extent = extent{a.Width * a.texelSize(), max(a.Height, 1), max(a.Depth, 1)}
		if a.memory, err = c.allocate(arrayMemory, a.extent.width*a.extent.height*a.extent.depth, granule); err != nil {
			return 0, err
		}
		d.objects[a.handle] = a
		return driver.Array(a.handle), nil
	})
}

// ArrayCreate implements cuArrayCreate.
func (d *Driver) ArrayCreate(scope driver.Context, desc *driver.ArrayDescriptor) (driver.Array, error) {
	if desc == nil {
		return 0, driver.ErrInvalidValue
	}
	return d.Array3DCreate(scope, &driver.Array3DDescriptor{Width: desc.Width, Height: desc.Height, Format: desc.Format, NumChannels: desc.NumChannels})
}

// ArrayDestroy implements cuArrayDestroy. It waits like [Driver.MemFree].
func (d *Driver) ArrayDestroy(_ driver.Context, h driver.Array) error {
	return useObject(d, h, func(a *array) error {
		if err := d.release(a.memory.base, driver.ErrInvalidHandle, arrayMemory); err != nil {
			return err
		}
		delete(d.objects, a.handle)
		return nil
	})
}

// Array3DGetDescriptor implements cuArray3DGetDescriptor.
func (d *Driver) Array3DGetDescriptor(_ driver.Context, h driver.Array) (driver.Array3DDescriptor, error) {
	return inspect(d, h, func(a *array) driver.Array3DDescriptor { return a.Array3DDescriptor })
}

// ArrayGetDescriptor implements cuArrayGetDescriptor.
func (d *Driver) ArrayGetDescriptor(scope driver.Context, h driver.Array) (driver.ArrayDescriptor, error) {
	desc, err := d.Array3DGetDescriptor(scope, h)
	if err == nil && desc.Depth > 0 {
		return driver.ArrayDescriptor{}, driver.ErrInvalidValue
	}
	return driver.ArrayDescriptor{Width: desc.Width, Height: desc.Height, Format: desc.Format, NumChannels: desc.NumChannels}, err
}
