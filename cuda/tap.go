package cuda

import (
	"github.com/gustgpu/gust/internal/bridge"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/stage"
)

// setTap is how package trace comes to see the work of s.
func (s *Stream) setTap(tap bridge.Tap) (stop func(), err error) {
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
func (s *Stream) traced(step bridge.Step, enqueue func() error) error {
	if s.tap == nil {
		return enqueue()
	}
	end := s.tap.Begin(step)
	err := enqueue()
	end(err)
	return err
}

func stagedStep(dir stage.Direction, pinned []byte) bridge.Step {
	if dir == stage.ToDevice {
		return bridge.Step{Kind: "write", Bytes: len(pinned)}
	}
	return bridge.Step{Kind: "read", Bytes: len(pinned)}
}
