package cuda

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/core/stage"
	"github.com/gustgpu/gust/internal/cudacore"
)

// Image is a rectangle of texels in the device's own layout, or a view of part of
// one: what CUDA calls an array. It has no address, and kernels reach it through a
// [Texture] or a [Surface].
//
// T is a channel, or an array of two or four. A channel is an integer of up to
// 32 bits, a float32 or a kernel.Half.
type Image[T any] struct {
	_ [0]func()

	r     memory.Rect
	desc  driver.Array3DDescriptor // of the whole image
	owner bool
}

// ImageOptions are the options of [AllocImage].
type ImageOptions struct {
	_ [0]func()

	// Surface allows [NewSurface], through which kernels write to the image.
	Surface bool
	// Layered makes the last of two or three sizes a number of layers, between
	// which textures do not interpolate. Views and copies take layers as planes.
	Layered bool
}

// AllocImage allocates a zeroed image. The size is a
// width, and optionally a height and a depth; kernels must address the image in
// just as many dimensions.
func AllocImage[T any](cu *Context, opts *ImageOptions, size ...int) (*Image[T], error) {
	a, err := AllocImageUninitialized[T](cu, opts, size...)
	if err == nil {
		cu.core.Zeroer.Defer(a.r)
	}
	return a, err
}

// AllocImageUninitialized is [AllocImage] without the zeros.
func AllocImageUninitialized[T any](cu *Context, opts *ImageOptions, size ...int) (*Image[T], error) {
	op := fmt.Sprintf("allocate an image of %v %v", size, reflect.TypeFor[T]())
	desc, err := describeImage[T](valueOf(opts), size)
	if err != nil {
		return nil, fail(op, nil, err)
	}
	return adoptImage[T](op, cu, Owned(), func() (driver.Array, error) {
		handle, err := cu.core.Lib.Array3DCreate(&desc)
		if errors.Is(err, driver.ErrInvalidValue) {
			err = fmt.Errorf("%w: that is beyond the device's largest image of this kind", err)
		}
		return handle, err
	})
}

func describeImage[T any](o ImageOptions, size []int) (desc driver.Array3DDescriptor, err error) {
	desc.Format, desc.NumChannels, err = texelOf[T]()
	if err != nil {
		return desc, err
	}
	switch b, err := memory.BoxOf[T](size); {
	case err != nil:
		return desc, err
	case b.Bytes() == 0:
		return desc, failure.Invalidf("an image cannot be empty")
	case o.Layered && len(size) == 1:
		return desc, failure.Invalidf("a layered image needs the number of layers after its width")
	}
	extent := []*uint64{&desc.Width, &desc.Height, &desc.Depth}
	if o.Layered {
		extent[len(size)-1] = &desc.Depth
		desc.Flags |= driver.Array3DLayered
	}
	for i, n := range size {
		*extent[i] = uint64(n)
	}
	if o.Surface {
		desc.Flags |= driver.Array3DSurfaceLdst
	}
	return desc, nil
}

// WrapImage makes an Image from a native array of the context. T may be any type
// of the size of its texels.
func WrapImage[T any](cu *Context, handle driver.Array, own Ownership) (*Image[T], error) {
	return adoptImage[T]("wrap an image", cu, own, given(handle))
}

func adoptImage[T any](op string, cu *Context, own Ownership, create func() (driver.Array, error)) (*Image[T], error) {
	if cu == nil {
		return nil, fail(op, nil, failure.Nil("context"))
	}
	var a *Image[T]
	object, _, err := adopt(cu.lifetime, "image", own, lifetime.Stalling, func() (driver.Array, error) {
		handle, err := create()
		if err == nil {
			a, err = imageOf[T](cu.lifetime, handle)
		}
		return handle, err
	}, cu.core.Lib.ArrayDestroy)
	if err != nil {
		return nil, fail(op, cu, err)
	}
	a.r.Lifetime, a.owner = object, true
	return a, nil
}

// imageOf returns a view of the whole of a native array that lives as long as
// lifetime, which the caller holds.
func imageOf[T any](object *lifetime.Object, handle driver.Array) (*Image[T], error) {
	texel, err := memory.Size[T](1)
	if err != nil {
		return nil, err
	}
	desc, err := cudacore.ContextOf(object).Lib.Array3DGetDescriptor(handle)
	if err != nil {
		return nil, err
	}
	switch size := texelSize(desc.Format, desc.NumChannels); size {
	case texel:
	case 0:
		return nil, failure.Newf(errors.ErrUnsupported, "its format, %#x, is compressed, planar or unknown", uint32(desc.Format))
	default:
		return nil, failure.Invalidf("its texels take %d bytes, and a %v takes %d", size, reflect.TypeFor[T](), texel)
	}
	b := memory.Box{Width: int(desc.Width) * texel, Height: max(1, int(desc.Height)), Depth: max(1, int(desc.Depth))}
	return &Image[T]{r: memory.Rect{Region: memory.Region{Lifetime: object, Size: b.Bytes()}, Layout: b.Packed(), Image: cudacore.Array(handle)}, desc: desc}, nil
}

// texelOf returns the format that T stands for.
func texelOf[T any]() (format driver.ArrayFormat, channels uint32, err error) {
	texel, ok := backend.FormatOf(reflect.TypeFor[T]())
	if !ok {
		return 0, 0, failure.Invalidf("%v is no texel; use an integer of up to 32 bits, a float32 or a kernel.Half, or an array of two or four", reflect.TypeFor[T]())
	}
	return cudacore.ArrayFormat(texel), uint32(texel.Channels), nil
}

// texelSize returns the bytes of a texel, or 0 if its format has no such size.
func texelSize(format driver.ArrayFormat, channels uint32) int {
	switch format {
	case driver.ADFormatUnsignedInt8, driver.ADFormatSignedInt8,
		driver.ADFormatUnormInt8X1, driver.ADFormatUnormInt8X2, driver.ADFormatUnormInt8X4,
		driver.ADFormatSnormInt8X1, driver.ADFormatSnormInt8X2, driver.ADFormatSnormInt8X4:
		return int(channels)
	case driver.ADFormatUnsignedInt16, driver.ADFormatSignedInt16, driver.ADFormatHalf,
		driver.ADFormatUnormInt16X1, driver.ADFormatUnormInt16X2, driver.ADFormatUnormInt16X4,
		driver.ADFormatSnormInt16X1, driver.ADFormatSnormInt16X2, driver.ADFormatSnormInt16X4:
		return 2 * int(channels)
	case driver.ADFormatUnsignedInt32, driver.ADFormatSignedInt32, driver.ADFormatFloat:
		return 4 * int(channels)
	case driver.ADFormatUnormInt101010_2:
		return 4
	}
	return 0
}

func (*Image[T]) cell() *T { return nil } //nolint:unused // it satisfies a generic interface

func (a *Image[T]) rect() memory.Rect {
	if a == nil || a.r.Lifetime == nil {
		return memory.Rect{Region: memory.Region{Err: failure.Invalidf("the image is nil, or was not made by gust")}}
	}
	return a.r
}

// Size returns the number of columns, rows and planes.
func (a *Image[T]) Size() (width, height, depth int) { return memory.Extent[T](a.rect()) }

// Columns returns a view of columns i to j-1, as [Buffer.Slice] does.
func (a *Image[T]) Columns(i, j int) *Image[T] { return a.cut(memory.Columns, i, j) }

// Rows returns a view of rows i to j-1 of each plane, as [Buffer.Slice] does.
func (a *Image[T]) Rows(i, j int) *Image[T] { return a.cut(memory.Rows, i, j) }

// Planes returns a view of planes i to j-1, as [Buffer.Slice] does.
func (a *Image[T]) Planes(i, j int) *Image[T] { return a.cut(memory.Planes, i, j) }

func (a *Image[T]) cut(axis memory.Axis, i, j int) *Image[T] {
	return &Image[T]{r: memory.ViewAlong[T](a.rect(), axis, i, j), desc: valueOf(a).desc}
}

// Handle returns the native array, the whole of it even for a view.
func (a *Image[T]) Handle() driver.Array {
	expose(a.rect().Region)
	return arrayOf(a.rect())
}

// arrayOf returns the native array of a rectangle, or 0 for linear memory.
func arrayOf(r memory.Rect) driver.Array {
	array, _ := r.Image.(cudacore.Array)
	return driver.Array(array)
}

// String names the image as errors do.
func (a *Image[T]) String() string { return a.rect().String() }

// Write copies src into a, as [Pitched.Write] does.
func (a *Image[T]) Write(ctx context.Context, s *Stream, src []T, strides ...int) error {
	return transferRect(ctx, "write an image", stage.ToDevice, s, a.rect(), src, strides)
}

// Read copies a into dst, as [Pitched.Read] does.
func (a *Image[T]) Read(ctx context.Context, s *Stream, dst []T, strides ...int) error {
	return transferRect(ctx, "read an image", stage.FromDevice, s, a.rect(), dst, strides)
}

// Close frees the image once the work that uses it is complete, and ends all its
// views, textures and surfaces. A view cannot be closed by itself.
func (a *Image[T]) Close() error { return closeRegion(a.rect().Region, valueOf(a).owner) }
