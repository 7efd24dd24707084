package cuda

import "github.com/gustgpu/gust/internal/failure"

type capture struct{}

// refuseInCapture fails if s is being captured.
func (s *Stream) refuseInCapture(op string) error {
	if s.capture == nil {
		return nil
	}
	return failure.Invalidf("%s cannot be part of a graph; do it before or after the capture", op)
}
