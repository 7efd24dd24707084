package cuda

import (
	"cmp"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/launch"
)

// Copy submits a copy from src to dst, which must be equally long and must not
// overlap. Each may be a [Buffer], [Pinned] or [Managed], of any context and
// device. For Go slices, see [Buffer.Write].
func Copy[T any](s *Stream, dst, src launch.Span[T]) error {
	return s.copy(memory.RowOf(memory.RegionOf(dst)), memory.RowOf(memory.RegionOf(src)), memory.SizeOf[T]())
}

// CopyRect is [Copy] for rectangles, which must have the same size and must not
// overlap. It leaves the gaps between rows alone.
func CopyRect[T any](s *Stream, dst, src Rect[T]) error {
	return s.copy(rectOf(dst), rectOf(src), memory.SizeOf[T]())
}

// checkCopy is for rectangles whose elements have that size.
func checkCopy(to, from *memory.Rect, element int) error {
	if err := cmp.Or(to.Err, from.Err); err != nil {
		return err
	}
	return memory.CheckCopy(to, from, element, true)
}

// copy submits a copy between any kinds of memory. The stream may be nil.
func (s *Stream) copy(to, from memory.Rect, element int) error {
	const op = "copy"
	if err := checkCopy(&to, &from, element); err != nil {
		return fail(op, nil, err)
	}
	if s == nil {
		return fail(op, nil, failure.Nil("stream"))
	}
	if err := cmp.Or(s.checkPitch(&to), s.checkPitch(&from)); err != nil {
		return fail(op, s, err)
	}
	dst, src := to.Use(memory.Overwrite), from.Use(memory.Read)
	if to.Host == nil || from.Host == nil || to.Bytes() == 0 {
		return s.submitAcross(func() error {
			if to.Bytes() > 0 && (s.crosses(to.Lifetime) || s.crosses(from.Lifetime)) {
				return s.copyPeer(to, from)
			}
			return s.encoder.Copy(to, from)
		}, dst, src)
	}
	// The driver would do this copy on the calling thread, after waiting for the stream.
	bounce, err := allocate[byte](s.cu, backend.BounceSize(to.Bytes(), 1))
	if err != nil {
		return fail(op, s, err)
	}
	defer bounce.Lifetime.Close()
	return s.submitAcross(func() error { return s.encoder.CopyThrough(&to, &from, bounce) }, dst, src, reading(bounce))
}

func (s *Stream) checkPitch(r *memory.Rect) error { return r.CheckPitch(s.encoder.Info.MaxPitch) }

func reading(r memory.Region) memory.Use     { return memory.Use{Region: r, Access: memory.Read} }
func overwriting(r memory.Region) memory.Use { return memory.Use{Region: r, Access: memory.Overwrite} }

// submitOn submits an operation that uses memory, of which the first is its destination. The
// stream may be nil.
func (s *Stream) submitOn(step backend.Step, enqueue func() error, uses ...memory.Use) error {
	op := cmp.Or(step.Name, step.Kind.String())
	if s == nil {
		return fail(op, nil, failure.Nil("stream"))
	}
	return fail(op, s, s.submit(func(seq uint64) error { return s.enqueueOn(step, seq, enqueue, s.use, uses) }))
}

// enqueueOn is the submission seq of such an operation, whose memory it passes to keep.
func (s *Stream) enqueueOn(step backend.Step, seq uint64, enqueue func() error, keep func(*lifetime.Object, uint64) error, uses []memory.Use) (err error) {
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
	step.Bytes = uses[0].Size
	if err := s.traced(step, enqueue); err != nil {
		s.noteError(err, uses...)
		return err
	}
	s.note(seq, uses...)
	return nil
}
