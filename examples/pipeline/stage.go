package main

import (
	"errors"
	"time"

	"github.com/gustgpu/gust/cuda"
)

// A stage is a stream that does one step for each tile in turn, with an event
// before and after each. The events order the stages, and time them.
type stage struct {
	cu           *cuda.Context
	stream       *cuda.Stream
	starts, ends []*cuda.Event // by tile
}

func newStage(cu *cuda.Context) (*stage, error) {
	stream, err := cu.NewStream(nil)
	if err != nil {
		return nil, err
	}
	return &stage{cu: cu, stream: stream}, nil
}

// enqueue adds the next tile's step, to start once the events have happened.
// It returns at once: the device does the waiting.
func (s *stage) enqueue(step func(*cuda.Stream) error, after ...*cuda.Event) error {
	for _, event := range after {
		if err := s.stream.After(event); err != nil {
			return err
		}
	}
	if err := s.mark(&s.starts); err != nil {
		return err
	}
	if err := step(s.stream); err != nil {
		return err
	}
	return s.mark(&s.ends)
}

func (s *stage) mark(events *[]*cuda.Event) error {
	event, err := s.cu.NewEvent(&cuda.EventOptions{Timed: true})
	if err != nil {
		return err
	}
	*events = append(*events, event)
	return s.stream.Record(event)
}

// busy adds up the time that the finished stage spent on its steps.
func (s *stage) busy() (time.Duration, error) {
	var total time.Duration
	for i, end := range s.ends {
		d, err := end.Since(s.starts[i])
		if err != nil {
			return 0, err
		}
		total += d
	}
	return total, nil
}

func (s *stage) Close() error {
	err := s.stream.Close()
	for _, event := range append(s.starts, s.ends...) {
		err = errors.Join(err, event.Close())
	}
	return err
}
