package cuda

import (
	"cmp"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/bridge"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/launch"
)

// Copy submits a copy from src to dst, which must be equally long and must not
// overlap. Each may be a [Buffer], [Pinned] or [Managed], of any context and
// device. For Go slices, see [Buffer.Write].
func Copy[T any](s *Stream, dst, src launch.Span[T]) error {
	to, from := memory.RegionOf(dst), memory.RegionOf(src)
	if err := checkCopy[T](to, from); err != nil {
		return fail("copy", nil, err)
	}
	if s != nil && (to.Host != nil && from.Host != nil || s.crosses(to) || s.crosses(from)) {
		return s.submitCopy(rowOf(to), rowOf(from))
	}
	return s.submitOn("copy", func() error { return s.copy(to, from) }, overwriting(to), reading(from))
}

func checkCopy[T any](to, from memory.Region) error {
	switch {
	case to.Err != nil || from.Err != nil:
		return cmp.Or(to.Err, from.Err)
	case to.Size != from.Size:
		return failure.Invalidf("the destination has %d elements and the source has %d; slice one to match", memory.Len[T](to), memory.Len[T](from))
	case to.Size > 0 && to.Lifetime.Domain() == from.Lifetime.Domain() && to.Overlaps(from):
		return errOverlap(to)
	}
	return nil
}

func errOverlap(r memory.Region) error {
	return failure.Invalidf("the destination and the source overlap in %v; copy through another buffer", r.Lifetime)
}

// copy is for regions of which at most one is on the host.
func (s *Stream) copy(to, from memory.Region) error {
	lib, size := s.core.lib, uint64(to.Size)
	switch {
	case size == 0:
		return nil
	case from.Host != nil:
		return lib.MemcpyHtoDAsync(driver.DevicePtr(to.Address), from.Host, size, s.handle)
	case to.Host != nil:
		return lib.MemcpyDtoHAsync(to.Host, driver.DevicePtr(from.Address), size, s.handle)
	}
	return lib.MemcpyDtoDAsync(driver.DevicePtr(to.Address), driver.DevicePtr(from.Address), size, s.handle)
}

func reading(r memory.Region) memory.Use     { return memory.Use{Region: r, Access: memory.Read} }
func overwriting(r memory.Region) memory.Use { return memory.Use{Region: r, Access: memory.Overwrite} }

// submitOn submits an operation that uses memory, of which the first is its destination. The
// stream may be nil.
func (s *Stream) submitOn(op string, enqueue func() error, uses ...memory.Use) error {
	if s == nil {
		return fail(op, nil, errNil("stream"))
	}
	return fail(op, s, s.submit(func(seq uint64) error { return s.enqueueOn(op, seq, enqueue, s.use, uses) }))
}

// enqueueOn is the submission seq of such an operation, whose memory it passes to keep.
func (s *Stream) enqueueOn(op string, seq uint64, enqueue func() error, keep func(*lifetime.Object, uint64) error, uses []memory.Use) (err error) {
	if s.skipZeroing(uses...) {
		defer func() {
			if err != nil {
				uses[0].Lifetime.Zeroing().Restore(nil)
			}
		}()
	}
	for i := range uses {
		if uses[i].Err != nil {
			return uses[i].Err
		}
		if err := keep(uses[i].Lifetime, seq); err != nil {
			return err
		}
	}
	if err := s.traced(bridge.Step{Kind: op, Bytes: uses[0].Size}, enqueue); err != nil {
		s.noteError(err, uses...)
		return err
	}
	s.note(seq, uses...)
	return nil
}
