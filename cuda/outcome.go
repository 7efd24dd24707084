package cuda

import (
	"context"
	"errors"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/core/outcome"
	"github.com/gustgpu/gust/launch"
)

// ClearFailure makes m count as holding a right result again, and keeps its contents. That
// covers the work submitted so far, of streams and of queues, even if it is still pending.
// It is for memory that failed work is known to have left fit for use, such as a cache.
func ClearFailure(m launch.Memory) error { return fail("clear a failure", nil, memory.ClearFailure(m)) }

// newScope returns what gathers the failures of a new context's streams.
func (d *Device) newScope() *outcome.Scope {
	scope := outcome.NewScope()
	lifetime.TrackerOf(d).AskForFaults(func(ctx context.Context) error {
		for _, timeline := range scope.Timelines() {
			_ = timeline.Wait(ctx) // a lost device or a hang is reported elsewhere
		}
		return scope.Faults()
	})
	return scope
}

// note passes the failures of what the submission seq reads on to what it writes.
func (s *Stream) note(seq uint64, uses ...memory.Use) {
	if s.capture != nil {
		s.capture.kept.note(uses...)
		return
	}
	s.claims = memory.AppendClaims(s.claims[:0], uses...)
	if s.journal.Needs(s.claims) {
		s.journal.Enter(seq, s.claims, nil)
	}
}

// noteLaunch is note for a launch outside a capture, of a kernel that is not written in Go.
func (s *Stream) noteLaunch(seq uint64, c *kernelcall.Call) {
	s.claims = c.AppendClaims(s.claims[:0])
	if s.journal.Needs(s.claims) {
		s.journal.Enter(seq, s.claims, nil)
	}
}

// noteError fails what some work was to write, if the driver may have taken a part of it.
func (s *Stream) noteError(err error, uses ...memory.Use) {
	if _, native := errors.AsType[driver.Error](err); native && s.capture == nil {
		outcome.Spoil(err, memory.AppendClaims(nil, uses...)...)
	}
}

// ticketForEvent returns what an event needs in order to report the failures before the
// submission seq.
func (s *Stream) ticketForEvent(seq uint64) outcome.Ticket {
	if s.journal.Clean() {
		return outcome.Ticket{}
	}
	return s.journal.EnterEvent(seq)
}
