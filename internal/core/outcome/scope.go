package outcome

import (
	"maps"
	"slices"
	"sync/atomic"

	"github.com/gustgpu/gust/internal/core/poll"
)

// Scope gathers the failures of the streams that one context has made, closed ones included.
type Scope struct {
	journals map[*Journal]struct{}
	// The failures for the context's Wait and for its Close, and the faults for a test.
	unawaited, unreported, faults Unseen

	settling atomic.Bool
}

// NewScope returns a scope with no streams.
func NewScope() *Scope {
	s := &Scope{journals: make(map[*Journal]struct{})}
	s.unawaited.Level, s.unreported.Level, s.faults.Level = Awaited, Reported, Reported
	return s
}

// NewJournal returns the journal of a native stream, which stays in s until it is closed.
func (s *Scope) NewJournal(timeline *poll.Timeline, native uintptr) *Journal {
	j := &Journal{timeline: timeline, native: native, context: s}
	j.unawaited.Level, j.unreported.Level = Examined, Reported
	lock()
	defer mu.Unlock()
	s.journals[j] = struct{}{}
	return j
}

// Timelines returns those of the streams that have not drained.
func (s *Scope) Timelines() (timelines []*poll.Timeline) {
	lock()
	defer mu.Unlock()
	for j := range s.journals {
		timelines = append(timelines, j.timeline)
	}
	return timelines
}

// settleSoon settles the streams that have become idle with nobody waiting, as their
// entries keep the logs of kernels that print from being used again.
func (s *Scope) settleSoon() {
	if s.settling.Swap(true) {
		return
	}
	go func() {
		defer s.settling.Store(false)
		for _, j := range s.all() {
			if j.open.Load() {
				_, _ = j.timeline.Idle() // a wait reports a lost device
				j.Settle()
			}
		}
	}()
}

func (s *Scope) all() []*Journal {
	lock()
	defer mu.Unlock()
	return slices.Collect(maps.Keys(s.journals))
}

// evaluate finds the failures that have happened so far.
func (s *Scope) evaluate() {
	journals := s.all()
	for _, j := range journals {
		j.Settle()
	}
	lock()
	defer mu.Unlock()
	pass++
	for _, j := range journals {
		j.evaluateAll()
	}
}

// Waits returns what to pass to [Scope.Waited], before the wait.
func (s *Scope) Waits() uint64 { return s.unawaited.Takes() }

// Waited follows a wait for the context, and returns the failures that it is to report.
func (s *Scope) Waited(waits uint64) error {
	s.evaluate()
	return s.unawaited.Take(Reported, waits)
}

// Left returns the failures that nobody has seen, as far as they have happened.
func (s *Scope) Left() error {
	s.evaluate()
	return s.unreported.Left()
}

// Faults is [Scope.Left] for the faults of Go kernels.
func (s *Scope) Faults() error {
	s.evaluate()
	return s.faults.Left()
}
