package cuda

import (
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
)

// setTap is how package trace comes to see the work of s.
func (s *Stream) setTap(tap backend.Tap) (stop func(), err error) {
	err = s.submit(func(uint64) error {
		if s.tap != nil {
			return failure.Invalidf("%v is in a trace already", s)
		}
		if err := s.refuseInCapture("tracing"); err != nil {
			return err
		}
		s.tap = tap
		return nil
	})
	return func() {
		s.timeline.Begin()
		defer s.timeline.End()
		s.tap = nil
	}, err
}

// traced calls enqueue, within a submission.
func (s *Stream) traced(step backend.Step, enqueue func() error) error {
	if s.tap == nil {
		return enqueue()
	}
	end := s.tap.Begin(step)
	err := enqueue()
	end(err)
	return err
}
