package cuda

import (
	"context"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/core/stage"
)

// Rect is a rectangle of elements in up to three dimensions: a [Pitched] or an
// [Image]. [Reshape] makes one of any other memory.
type Rect[T any] interface {
	// Size returns the number of columns, rows and planes. A dimension that is
	// missing counts as 1.
	Size() (width, height, depth int)

	rect() memory.Rect
	resource() (driver.ResourceDesc, driver.ArrayFormat, error) // for a texture
	cell() *T                                                   // lets T be inferred
}

func rectOf[T any](r Rect[T]) memory.Rect {
	if r == nil {
		return memory.Rect{Region: memory.RegionOf(nil)}
	}
	return r.rect()
}

// transferRect is the Write and the Read of a Rect[T].
func transferRect[T any](ctx context.Context, op string, dir stage.Direction, s *Stream, r memory.Rect, host []T, strides []int) error {
	layout, bad := memory.SliceLayout[T](&r, len(host), strides)
	return s.transfer(ctx, op, dir, r, memory.Bytes(host), layout, bad)
}
