package cuda

import (
	"errors"
	"fmt"
	"math"
	"reflect"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/cudacore"
)

// Texture lets kernels sample memory, through a cache that suits two and three
// dimensions. Pass it for a parameter of type cudaTextureObject_t. The launch keeps
// it and its memory until the kernel ends.
type Texture struct{ view[driver.TexObject] }

// Edge is what a texture gives for coordinates that lie outside it.
type Edge uint8

// The edges. EdgeWrap and EdgeMirror need normalized coordinates.
const (
	EdgeClamp  Edge = iota // the nearest texel
	EdgeBorder             // [TextureOptions.Border]
	EdgeWrap               // the texture repeats
	EdgeMirror             // it repeats, reversed every other time
)

func (e Edge) String() string { return nameOf(e, "clamp", "border", "wrap", "mirror") }

var addressModes = [...]driver.AddressMode{driver.TRAddressModeClamp, driver.TRAddressModeBorder, driver.TRAddressModeWrap, driver.TRAddressModeMirror}

// TextureOptions are the options of [NewTexture]. By default a texture gives the
// nearest texel, as it is stored.
type TextureOptions struct {
	_ [0]func()

	// Interpolate blends neighbouring texels linearly. It needs values that are floats.
	Interpolate bool
	// NormalizedCoordinates makes coordinates run from 0 to 1, rather than count texels.
	NormalizedCoordinates bool
	// NormalizedValues turns integers of 8 or 16 bits into floats, from 0 to 1 if
	// they are unsigned, and else from -1 to 1.
	NormalizedValues bool
	// Edges holds the edge in x, y and z.
	Edges [3]Edge
	// Border holds the channels that [EdgeBorder] gives.
	Border [4]float32
}

// NewTexture creates a texture over src, whose T is as for [Image]. Closing the
// memory closes the texture. The source is one of:
//
//   - a whole [Image];
//   - a [Pitched] of two dimensions, aligned as [AllocPitched] does it;
//   - a [Pitched] of one dimension, which kernels fetch from by index. Of the
//     options, only NormalizedValues applies.
func NewTexture[T any](src Rect[T], opts *TextureOptions) (*Texture, error) {
	const op = "create a texture"
	r := rectOf(src)
	if r.Err != nil {
		return nil, fail(op, nil, r.Err)
	}
	resource, format, err := src.resource()
	if err != nil {
		return nil, fail(op, r, err)
	}
	desc, err := describeTexture(valueOf(opts), format, resource.ResType == driver.ResourceTypeLinear)
	if err != nil {
		return nil, fail(op, r, err)
	}
	lib := cudacore.ContextOf(r.Lifetime).Lib
	if r.Image != nil && desc.AddressMode[1] == driver.TRAddressModeBorder {
		if shape, err := lib.Array3DGetDescriptor(arrayOf(r)); err == nil && shape.Height == 0 {
			// The device samples a row as the edge of a plane, and would blend in its border.
			desc.AddressMode[1] = driver.TRAddressModeClamp
		}
	}
	v, err := adoptObject(r.Lifetime, "texture", Owned(), func() (driver.TexObject, error) {
		handle, err := lib.TexObjectCreate(&resource, &desc, nil)
		if r.Image == nil && errors.Is(err, driver.ErrInvalidValue) {
			err = fmt.Errorf("%w: the memory is too large for a texture, or not aligned as AllocPitched aligns it; copy it to an Image", err)
		}
		return handle, err
	}, lib.TexObjectDestroy)
	if err != nil {
		return nil, fail(op, r, err)
	}
	standFor(&v, r, memory.Read)
	return &Texture{v}, nil
}

func describeTexture(o TextureOptions, format driver.ArrayFormat, indexed bool) (desc driver.TextureDesc, err error) {
	integer := false
	switch format {
	case driver.ADFormatUnsignedInt8, driver.ADFormatSignedInt8, driver.ADFormatUnsignedInt16, driver.ADFormatSignedInt16:
		integer = !o.NormalizedValues
	case driver.ADFormatUnsignedInt32, driver.ADFormatSignedInt32, driver.ADFormatHalf, driver.ADFormatFloat:
		if o.NormalizedValues {
			return desc, failure.Invalidf("NormalizedValues is only for integers of 8 or 16 bits")
		}
		integer = format != driver.ADFormatHalf && format != driver.ADFormatFloat
	}
	switch {
	case indexed && !reflect.DeepEqual(o, TextureOptions{NormalizedValues: o.NormalizedValues}):
		return desc, failure.Invalidf("a row of linear memory is fetched by index, and takes no option but NormalizedValues; copy it to an Image")
	case o.Interpolate && integer:
		return desc, failure.Invalidf("integers cannot be interpolated; use floats, or NormalizedValues")
	case o.Interpolate:
		desc.FilterMode = driver.TRFilterModeLinear
	}
	for i, edge := range o.Edges {
		if int(edge) >= len(addressModes) {
			return desc, failure.Invalidf("%d is no Edge", edge)
		}
		if edge >= EdgeWrap && !o.NormalizedCoordinates { // the driver would clamp
			return desc, failure.Invalidf("EdgeWrap and EdgeMirror need NormalizedCoordinates")
		}
		desc.AddressMode[i] = addressModes[edge]
	}
	if o.NormalizedCoordinates {
		desc.Flags |= driver.TRSFNormalizedCoordinates
	}
	desc.BorderColor = o.Border
	if integer {
		desc.Flags |= driver.TRSFReadAsInteger
		for i, value := range o.Border { // the driver takes the integer's bits
			desc.BorderColor[i] = math.Float32frombits(uint32(int64(value)))
		}
	}
	return desc, nil
}

func (a *Image[T]) resource() (resource driver.ResourceDesc, format driver.ArrayFormat, err error) {
	if width, height, depth := a.Size(); uint64(width) != a.desc.Width || uint64(height) < a.desc.Height || uint64(depth) < a.desc.Depth || a.r.Bytes() == 0 {
		err = failure.Invalidf("this is a view of part of the image; use the whole")
	}
	resource.ResType, resource.Res.Array().Array = driver.ResourceTypeArray, arrayOf(a.r)
	return resource, a.desc.Format, err
}

func (p *Pitched[T]) resource() (resource driver.ResourceDesc, format driver.ArrayFormat, err error) { //nolint:unused // it satisfies a generic interface
	format, channels, err := texelOf[T]()
	width, height, _ := p.Size()
	switch {
	case err != nil:
	case p.layout.Bytes() == 0:
		err = failure.Invalidf("a texture cannot be empty")
	case p.rank == 1:
		resource.ResType = driver.ResourceTypeLinear
		*resource.Res.Linear() = driver.ResourceDescResLinear{DevPtr: p.Handle(), Format: format, NumChannels: channels, SizeInBytes: uint64(p.layout.Width)}
	case p.layout.Depth == 1:
		resource.ResType = driver.ResourceTypePitch2D
		*resource.Res.Pitch2D() = driver.ResourceDescResPitch2D{
			DevPtr: p.Handle(), Format: format, NumChannels: channels, Width: uint64(width), Height: uint64(height), PitchInBytes: uint64(p.layout.Row),
		}
	default:
		err = failure.Invalidf("a texture over pitched memory has only one plane; take a view of one, or copy it to an Image")
	}
	return resource, format, err
}

// WrapTexture makes a Texture from a native texture object of this context, whose
// memory its owner must keep.
func (cu *Context) WrapTexture(handle driver.TexObject, own Ownership) (*Texture, error) {
	v, err := adoptObject(cu.lifetime, "texture", own, given(handle), cu.core.Lib.TexObjectDestroy)
	if err != nil {
		return nil, fail("wrap a texture", cu, err)
	}
	return &Texture{v}, nil
}

// Handle returns the native texture object. A kernel that gets it some other way
// than as an argument must declare t with [launch.Call.Using].
func (t *Texture) Handle() driver.TexObject { return driver.TexObject(memory.RegionOf(t).Address) }

// String names the texture as errors do.
func (t *Texture) String() string { return memory.RegionOf(t).String() }

// Close destroys the texture once the work that uses it is complete. Its memory stays.
func (t *Texture) Close() error { return closeRegion(memory.RegionOf(t), true) }

// Surface lets kernels read and write the texels of an image. Pass it for a
// parameter of type cudaSurfaceObject_t. The launch keeps it and its image until
// the kernel ends.
type Surface struct{ view[driver.SurfObject] }

// NewSurface creates a surface over the whole of an image that was made with
// [ImageOptions.Surface]. Closing the image closes the surface.
func NewSurface[T any](a *Image[T]) (*Surface, error) {
	const op = "create a surface"
	r := a.rect()
	if r.Err != nil {
		return nil, fail(op, nil, r.Err)
	}
	resource, _, err := a.resource()
	if err == nil && a.desc.Flags&driver.Array3DSurfaceLdst == 0 {
		err = failure.Invalidf("the image was not made for surfaces; set ImageOptions.Surface")
	}
	if err != nil {
		return nil, fail(op, r, err)
	}
	lib := cudacore.ContextOf(r.Lifetime).Lib
	v, err := adoptObject(r.Lifetime, "surface", Owned(), func() (driver.SurfObject, error) { return lib.SurfObjectCreate(&resource) }, lib.SurfObjectDestroy)
	if err != nil {
		return nil, fail(op, r, err)
	}
	standFor(&v, r, memory.ReadWrite)
	return &Surface{v}, nil
}

// WrapSurface makes a Surface from a native surface object of this context, whose
// image its owner must keep.
func (cu *Context) WrapSurface(handle driver.SurfObject, own Ownership) (*Surface, error) {
	v, err := adoptObject(cu.lifetime, "surface", own, given(handle), cu.core.Lib.SurfObjectDestroy)
	if err != nil {
		return nil, fail("wrap a surface", cu, err)
	}
	return &Surface{v}, nil
}

// Handle returns the native surface object, as [Texture.Handle] does.
func (s *Surface) Handle() driver.SurfObject { return driver.SurfObject(memory.RegionOf(s).Address) }

// String names the surface as errors do.
func (s *Surface) String() string { return memory.RegionOf(s).String() }

// Close destroys the surface once the work that uses it is complete. Its image stays.
func (s *Surface) Close() error { return closeRegion(memory.RegionOf(s), true) }

// adoptObject makes a texture or a surface object look like empty memory at the
// address of its handle, which is just how a launch must pass it and keep it. As
// the child of its memory, it keeps that too.
func adoptObject[H ~uint64](parent *lifetime.Object, kind string, own Ownership, create func() (H, error), destroy func(H) error) (view[H], error) {
	object, handle, err := adopt(parent, kind, own, lifetime.Stalling, create, destroy)
	return memory.ViewOf[H](memory.Region{Lifetime: object, Address: uint64(handle)}), err
}

// standFor makes a use of a texture or a surface count as one of the memory behind it.
func standFor(object memory.Span, r memory.Rect, access memory.Access) {
	r.Expose()
	use := r.Use(access)
	memory.RegionOf(object).Lifetime.Contents().StandFor(use.Claim())
}

// isTextureOrSurface also sees through [launch.In], which keeps only the region and the
// element type. A buffer of such handles differs by having a size.
func isTextureOrSurface(m memory.Span) bool {
	element := memory.ElementOf(m)
	return memory.RegionOf(m).Size == 0 && (element == reflect.TypeFor[driver.TexObject]() || element == reflect.TypeFor[driver.SurfObject]())
}
