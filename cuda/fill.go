package cuda

import (
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/launch"
)

// Fill submits work that sets every element of dst to value.
func Fill[T any](s *Stream, dst launch.Span[T], value T) error {
	return s.fill(memory.RowOf(memory.RegionOf(dst)), memory.Bytes([]T{value}))
}

// FillRect is [Fill] for a [Pitched] or an [Image]. It leaves the gaps between rows alone.
func FillRect[T any](s *Stream, dst Rect[T], value T) error {
	return s.fill(rectOf(dst), memory.Bytes([]T{value}))
}

// fill submits a fill of any kind of memory. The stream may be nil.
func (s *Stream) fill(r memory.Rect, pattern []byte) error {
	step, dst := backend.Step{Kind: backend.KindFill}, r.Use(memory.Overwrite)
	if s == nil || r.Err != nil || r.Bytes() == 0 { // the pattern may be empty too
		return s.submitOn(step, func() error { return nil }, dst)
	}
	if err := s.checkPitch(&r); err != nil {
		return fail("fill", s, err)
	}
	if !s.encoder.Info.FillNeedsBounce(&r, pattern) {
		return s.submitOn(step, func() error { return s.encoder.Fill(r, pattern, memory.Region{}) }, dst)
	}
	bounce, err := allocate[byte](s.cu, backend.BounceSize(r.Bytes(), len(pattern)))
	if err != nil {
		return fail("fill", s, err)
	}
	defer bounce.Lifetime.Close()
	return s.submitOn(step, func() error { return s.encoder.Fill(r, pattern, bounce) }, dst, reading(bounce))
}
