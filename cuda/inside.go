package cuda

import (
	"slices"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/core/outcome"
	"github.com/gustgpu/gust/internal/cudacore"
)

// The public types embed these links under names that keep the fields unexported.
type (
	objectLink = cudacore.Link[cudacore.Object]
	streamLink = cudacore.Link[cudacore.UserStream]
)

// These are the public types as gust's other packages see them.
type (
	contextInside Context
	eventInside   Event
	streamInside  Stream
)

func (cu *contextInside) Lifetime() *lifetime.Object { return cu.lifetime }
func (cu *contextInside) Handle() uintptr            { return cu.core.Handle() }

func (e *eventInside) Lifetime() *lifetime.Object { return e.lifetime }

func (e *eventInside) Handle() uintptr {
	e.mu.Lock()
	defer e.mu.Unlock()
	return uintptr(e.handle)
}

func (s *streamInside) Lifetime() *lifetime.Object { return s.lifetime }
func (s *streamInside) Handle() uintptr            { return uintptr(s.handle) }

func (s *streamInside) SetTap(tap backend.Tap) (stop func(), err error) {
	return (*Stream)(s).setTap(tap)
}

func (s *streamInside) Begin() (driver.Stream, uint64, error) {
	if hostThreads.has() {
		return 0, 0, errInHostFunction
	}
	seq := s.timeline.Begin()
	if s.lifetime.Closed() {
		s.timeline.End()
		return 0, 0, s.lifetime.ErrClosed()
	}
	return driver.Stream(s.native.Handle()), seq, nil
}

func (s *streamInside) Use(object *lifetime.Object, seq uint64) error {
	if object.Reuse(s.timeline, seq) {
		return nil
	}
	return (*Stream)(s).use(object, seq)
}

func (s *streamInside) Note(seq uint64, hazard *outcome.Hazard, uses ...memory.Use) {
	if hazard != nil && s.capture == nil {
		s.claims = memory.AppendClaims(s.claims[:0], uses...)
		_ = hazard.Expose(s.journal.Enter(seq, s.claims, nil))
		return
	}
	(*Stream)(s).note(seq, uses...)
	if hazard != nil && !slices.Contains(s.capture.kept.hazards, hazard) {
		s.capture.kept.hazards = append(s.capture.kept.hazards, hazard)
	}
}

func (s *streamInside) Journal() *outcome.Journal { return s.journal }

func (s *streamInside) End() { s.timeline.End() }

func (s *streamInside) Fail(op string, err error) error { return fail(op, (*Stream)(s), err) }
