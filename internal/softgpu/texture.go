package softgpu

import (
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/softgpu/machine"
)

// A view is what textures and surfaces have in common. It holds an address, so a
// kernel faults if it uses one that has outlived its memory.
type view struct {
	owned
	resource driver.ResourceDesc
	image    machine.Image
}

type texture struct {
	view
	sampling driver.TextureDesc
}

type surface struct{ view }

// Image implements [machine.Memory].
func (c *gpuContext) Image(h uint64) *machine.Image {
	c.d.mu.Lock()
	defer c.d.mu.Unlock()
	if obj, ok := c.d.objects[handle(h)].(interface{ base() *view }); ok && obj.base().ctx == c {
		return &obj.base().image
	}
	return nil
}

func (v *view) base() *view { return v }

func newImage(addr uint64, format driver.ArrayFormat, channels uint32, width, height, depth, pitch uint64) machine.Image {
	return machine.Image{
		Address: addr, Type: channelTypes[format], Channels: int(channels),
		Size: [3]int{int(width), int(max(height, 1)), int(max(depth, 1))}, Pitch: pitch,
	}
}

func (a *array) image() machine.Image {
	return newImage(a.memory.base, a.Format, a.NumChannels, a.Width, a.Height, a.Depth, a.extent.width)
}

// imageOf checks the memory that a texture is to read.
func (d *Driver) imageOf(p *driver.ResourceDesc) (m machine.Image, err error) {
	var valid bool
	var span uint64
	switch p.ResType {
	case driver.ResourceTypeArray:
		a, err := find[*array](d, p.Res.Array().Array)
		if err != nil {
			return m, err
		}
		return a.image(), nil
	case driver.ResourceTypeMipmappedArray:
		return m, lacking("mipmaps")
	case driver.ResourceTypeLinear:
		r := p.Res.Linear()
		texel := texelSize(r.Format, r.NumChannels)
		valid = texel > 0 && r.SizeInBytes/texel <= maxLinearTexels
		if valid {
			m, span = newImage(uint64(r.DevPtr), r.Format, r.NumChannels, r.SizeInBytes/texel, 1, 1, r.SizeInBytes), r.SizeInBytes
			m.Buffer = true
		}
	case driver.ResourceTypePitch2D:
		r := p.Res.Pitch2D()
		row := r.Width * texelSize(r.Format, r.NumChannels)
		valid = r.Width <= max2DWidth && r.Height-1 < maxPitchedHeight && row > 0 && row <= r.PitchInBytes &&
			r.PitchInBytes <= maxTexturePitch && r.PitchInBytes%pitchedAlign == 0
		m, span = newImage(uint64(r.DevPtr), r.Format, r.NumChannels, r.Width, r.Height, 1, r.PitchInBytes), (r.Height-1)*r.PitchInBytes+row
	}
	if !valid || m.Address%textureAlign != 0 {
		return m, driver.ErrInvalidValue
	}
	_, err = d.regionOf(m.Address, span)
	return m, err
}

var addressModes = map[driver.AddressMode]machine.AddressMode{
	driver.TRAddressModeWrap: machine.Wrap, driver.TRAddressModeClamp: machine.Clamp,
	driver.TRAddressModeMirror: machine.Mirror, driver.TRAddressModeBorder: machine.Border,
}

func newSampler(p *driver.TextureDesc) (machine.Sampler, error) {
	const known = driver.TRSFReadAsInteger | driver.TRSFNormalizedCoordinates | driver.TRSFDisableTrilinearOptimization
	s := machine.Sampler{
		Linear: p.FilterMode == driver.TRFilterModeLinear, Border: p.BorderColor,
		Normalized: p.Flags&driver.TRSFNormalizedCoordinates != 0, Promote: p.Flags&driver.TRSFReadAsInteger == 0,
	}
	switch {
	case p.Flags&driver.TRSFSRGB != 0:
		return s, lacking("sRGB textures")
	case p.Flags&^known != 0, !s.Linear && p.FilterMode != driver.TRFilterModePoint:
		return s, driver.ErrInvalidValue
	}
	for i, mode := range p.AddressMode {
		var ok bool
		s.Edges[i], ok = addressModes[mode]
		if !ok {
			return s, driver.ErrInvalidValue
		}
	}
	return s, nil
}

// TexObjectCreate implements cuTexObjectCreate.
func (d *Driver) TexObjectCreate(scope driver.Context, resource *driver.ResourceDesc, sampling *driver.TextureDesc, reinterpreted *driver.ResourceViewDesc) (driver.TexObject, error) {
	return inContext(d, scope, func(c *gpuContext) (_ driver.TexObject, err error) {
		switch {
		case resource == nil || resource.Flags != 0 || sampling == nil:
			return 0, driver.ErrInvalidValue
		case reinterpreted != nil:
			return 0, lacking("resource views")
		}
		t := &texture{view{owned: c.newOwned("texture"), resource: *resource}, *sampling}
		if t.image, err = d.imageOf(resource); err != nil {
			return 0, err
		}
		if t.image.Sampler, err = newSampler(sampling); err != nil {
			return 0, err
		}
		if t.image.Linear && !t.image.Buffer && !t.image.YieldsFloats() {
			return 0, driver.ErrInvalidValue
		}
		d.objects[t.handle] = t
		return driver.TexObject(t.handle), nil
	})
}

// TexObjectDestroy implements cuTexObjectDestroy. It waits for nothing, so a
// pending kernel that uses the texture faults.
func (d *Driver) TexObjectDestroy(_ driver.Context, h driver.TexObject) error {
	return forget[*texture](d, h)
}

// TexObjectGetResourceDesc implements cuTexObjectGetResourceDesc.
func (d *Driver) TexObjectGetResourceDesc(_ driver.Context, h driver.TexObject) (driver.ResourceDesc, error) {
	return query(d, h, func(t *texture) (driver.ResourceDesc, error) { return t.resource, nil })
}

// TexObjectGetTextureDesc implements cuTexObjectGetTextureDesc.
func (d *Driver) TexObjectGetTextureDesc(_ driver.Context, h driver.TexObject) (driver.TextureDesc, error) {
	return query(d, h, func(t *texture) (driver.TextureDesc, error) { return t.sampling, nil })
}

// SurfObjectCreate implements cuSurfObjectCreate.
func (d *Driver) SurfObjectCreate(scope driver.Context, resource *driver.ResourceDesc) (driver.SurfObject, error) {
	return inContext(d, scope, func(c *gpuContext) (driver.SurfObject, error) {
		if resource == nil || resource.Flags != 0 || resource.ResType != driver.ResourceTypeArray {
			return 0, driver.ErrInvalidValue
		}
		a, err := find[*array](d, resource.Res.Array().Array)
		if err != nil {
			return 0, err
		}
		s := &surface{view{c.newOwned("surface"), *resource, a.image()}}
		s.image.Surface = true
		d.objects[s.handle] = s
		return driver.SurfObject(s.handle), nil
	})
}

// SurfObjectDestroy implements cuSurfObjectDestroy, like [Driver.TexObjectDestroy].
func (d *Driver) SurfObjectDestroy(_ driver.Context, h driver.SurfObject) error {
	return forget[*surface](d, h)
}

// SurfObjectGetResourceDesc implements cuSurfObjectGetResourceDesc.
func (d *Driver) SurfObjectGetResourceDesc(_ driver.Context, h driver.SurfObject) (driver.ResourceDesc, error) {
	return query(d, h, func(s *surface) (driver.ResourceDesc, error) { return s.resource, nil })
}
