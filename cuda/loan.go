package cuda

import (
	"slices"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/bridge"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/core/outcome"
)

func init() {
	bridge.HandleOf = func(object any) (h bridge.Handle) {
		switch o := object.(type) {
		case *Context:
			if o != nil {
				h.Value, h.Lifetime = uintptr(o.core.handle), o.lifetime
			}
		case *Stream:
			if o != nil {
				h.Value, h.Lifetime = uintptr(o.handle), o.lifetime
			}
		case *Event:
			if o != nil {
				h.Value, h.Lifetime = uintptr(o.handle), o.lifetime
			}
		}
		h.Native = h.Lifetime != nil && coreOf(h.Lifetime).lib.Path() != ""
		return h
	}
	bridge.StreamOf = func(stream any) bridge.Stream {
		if s := stream.(*Stream); s != nil {
			return (*lentStream)(s)
		}
		return nil
	}
	bridge.Spec = func(ownership any, kind string, cost lifetime.Cost, destroy func() error) lifetime.Spec {
		return ownership.(Ownership).spec(kind, cost, destroy)
	}
	bridge.Owns = func(ownership any) bool { return ownership.(Ownership).owned }
	bridge.ReleaseOf = func(ownership any) func() { return ownership.(Ownership).release }
}

// lentStream is a Stream as a [bridge.Stream].
type lentStream Stream

func (s *lentStream) Begin() (driver.Stream, uint64, error) {
	if hostThreads.has() {
		return 0, 0, errInHostFunction
	}
	seq := s.timeline.Begin()
	if s.lifetime.Closed() {
		s.timeline.End()
		return 0, 0, s.lifetime.ErrClosed()
	}
	return s.handle, seq, nil
}

func (s *lentStream) Use(object *lifetime.Object, seq uint64) error {
	if object.Reuse(s.timeline, seq) {
		return nil
	}
	return (*Stream)(s).use(object, seq)
}

func (s *lentStream) Note(seq uint64, hazard *outcome.Hazard, uses ...memory.Use) {
	if hazard != nil && s.capture == nil {
		s.claims = memory.AppendClaims(s.claims[:0], uses...)
		hazard.Expose(s.journal.Enter(seq, s.claims, nil))
		return
	}
	(*Stream)(s).note(seq, uses...)
	if hazard != nil && !slices.Contains(s.capture.kept.hazards, hazard) {
		s.capture.kept.hazards = append(s.capture.kept.hazards, hazard)
	}
}

func (s *lentStream) End() { s.timeline.End() }

func (s *lentStream) Fail(op string, err error) error { return fail(op, (*Stream)(s), err) }
