package gust

import (
	"context"
	"fmt"
	"reflect"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/core/stage"
	"github.com/gustgpu/gust/internal/schedule"
)

// Image is a rectangle of pixels in the device's own layout, or a view of part of
// one. It has no address, and is no kernel's argument: native code reaches it by
// its handle, in a [Queue.Do] that lists it.
//
// T is a channel, or an array of two or four. A channel is an integer of up to 32
// bits, a float32 or a kernel.Half.
type Image[T any] struct {
	pixels[T]
	r     memory.Rect
	owner bool
}

// An image embeds pixels to be a launch.Memory. The alias keeps the embedded field unexported.
type pixels[T any] = memory.Opaque[T]

func newImage[T any](r memory.Rect, owner bool) *Image[T] {
	return &Image[T]{pixels[T]{View: memory.ViewOfRect[T](r.Region, r.Layout)}, r, owner}
}

// AllocImage allocates a zeroed image. The size is a width
// and a height, and optionally a depth. It needs [Features].Images.
func AllocImage[T any](d *Device, size ...int) (*Image[T], error) {
	return allocImage[T](d, size, schedule.Zeroed)
}

// AllocImageUninitialized is [AllocImage] without the zeros.
func AllocImageUninitialized[T any](d *Device, size ...int) (*Image[T], error) {
	return allocImage[T](d, size, schedule.Uninitialized)
}

func allocImage[T any](d *Device, size []int, initial schedule.Initial) (*Image[T], error) {
	op := fmt.Sprintf("allocate an image of %v %v", size, reflect.TypeFor[T]())
	if d == nil {
		return nil, schedule.Fail(op, nil, failure.Nil("device"))
	}
	format, ok := backend.FormatOf(reflect.TypeFor[T]())
	if !ok {
		return nil, schedule.Fail(op, d, failure.Invalidf("%v is no pixel; use an integer of up to 32 bits, a float32 or a kernel.Half, or an array of two or four", reflect.TypeFor[T]()))
	}
	box, err := memory.BoxOf[T](size)
	if err != nil {
		return nil, schedule.Fail(op, d, err)
	}
	r, err := d.inner().NewImage(format, box, len(size), initial)
	if err != nil {
		return nil, schedule.Fail(op, d, err)
	}
	return newImage[T](r, true), nil
}

func (*Image[T]) cell() *T { return nil } //nolint:unused // it is for Rect

func (m *Image[T]) rect() memory.Rect {
	if m == nil || m.r.Lifetime == nil {
		return memory.Rect{Region: memory.Region{Err: failure.Invalidf("the image is nil, or was not made by gust")}}
	}
	return m.r
}

// Size returns the number of columns, rows and planes.
func (m *Image[T]) Size() (width, height, depth int) { return memory.Extent[T](m.rect()) }

// Columns returns a view of columns i to j-1, as [Buffer.Slice] does.
func (m *Image[T]) Columns(i, j int) *Image[T] { return m.cut(memory.Columns, i, j) }

// Rows returns a view of rows i to j-1 of each plane, as [Buffer.Slice] does.
func (m *Image[T]) Rows(i, j int) *Image[T] { return m.cut(memory.Rows, i, j) }

// Planes returns a view of planes i to j-1, as [Buffer.Slice] does.
func (m *Image[T]) Planes(i, j int) *Image[T] { return m.cut(memory.Planes, i, j) }

func (m *Image[T]) cut(axis memory.Axis, i, j int) *Image[T] {
	return newImage[T](memory.ViewAlong[T](m.rect(), axis, i, j), false)
}

// Handle returns the native image, the whole of it even for a view.
func (m *Image[T]) Handle() uintptr {
	if image := m.rect().Image; image != nil {
		m.r.Expose()
		return image.Handle()
	}
	return 0
}

// String names the image as errors do.
func (m *Image[T]) String() string { return m.rect().String() }

// Write copies src into m, as [Pitched.Write] does.
func (m *Image[T]) Write(ctx context.Context, q *Queue, src []T, strides ...int) error {
	return transferRect(ctx, stage.ToDevice, q, m.rect(), src, strides)
}

// Read copies m into dst, as [Pitched.Read] does.
func (m *Image[T]) Read(ctx context.Context, q *Queue, dst []T, strides ...int) error {
	return transferRect(ctx, stage.FromDevice, q, m.rect(), dst, strides)
}

// Close frees the image once the commands that use it have ended, and ends all its
// views. A view cannot be closed by itself.
func (m *Image[T]) Close() error { return closeRegion(m.rect().Region, valueOf(m).owner) }
