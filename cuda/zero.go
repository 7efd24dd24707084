package cuda

import (
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/cudacore"
)

// deferZeroing has an allocation zeroed before its first use. It may be the zero Region.
func deferZeroing(r memory.Region) {
	if r.Lifetime != nil {
		cudacore.ContextOf(r.Lifetime).Zeroer.Defer(memory.RowOf(r))
	}
}

// awaitZeros orders the later work of s after the zeroing of new memory, which the caller
// keeps from being released.
func (s *Stream) awaitZeros(object *lifetime.Object) error {
	event, err := backend.AwaitZeros(object.Zeroing())
	if event == nil {
		return err
	}
	return s.native.After(event.(*cudacore.Event).Native)
}

// skipZeroing gives up the zeroing of new memory that the first of uses overwrites and
// the others leave alone. If it reports true and the work fails, restore that.
func (s *Stream) skipZeroing(uses ...memory.Use) bool {
	if s.capture != nil || len(uses) == 0 {
		return false
	}
	for _, other := range uses[1:] {
		if other.Lifetime == uses[0].Lifetime {
			return false
		}
	}
	return uses[0].SkipZeroing()
}

// skipZeroingOf is [Stream.skipZeroing] for each argument of a call. It returns what to
// call with the launch's error.
func (s *Stream) skipZeroingOf(c *kernelcall.Call) (end func(error)) {
	var skipped []*lifetime.Object
	uses := c.AppendUses(nil)
	for i := range uses {
		uses[0], uses[i] = uses[i], uses[0]
		if s.skipZeroing(uses...) {
			skipped = append(skipped, uses[0].Lifetime)
		}
	}
	return func(err error) {
		for _, object := range skipped {
			if err != nil {
				object.Zeroing().Restore(nil)
			}
		}
	}
}
