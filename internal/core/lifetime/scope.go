package lifetime

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/gustgpu/gust/internal/core/hosttime"
	"github.com/gustgpu/gust/internal/core/poll"
)

const (
	// Releases stop waiting for an idle moment, and try to make one, after this long
	// and this many rounds of work that completed and was replaced at once. With more
	// than maxBehind due, the rounds alone decide.
	patience       = time.Second
	patienceRounds = 8
	// leastPause is how long timelines get to drain, however short their last round was.
	leastPause = 10 * time.Millisecond
	// quietTime bounds how long releases keep idle timelines from new work.
	quietTime = time.Millisecond
)

// scope is a set of timelines, and the releases that would stall them. Started beside a
// long kernel, such a release would freeze the other timelines until that kernel ends, and
// forever if the kernel waits for the host. So it runs only while no timeline has work.
type scope struct {
	worker worker
	quiet  sync.Mutex // keeps new timelines out while releases run

	mu        sync.Mutex
	timelines map[*poll.Timeline]struct{}
	releases  []func() // those that are due
}

func (s *scope) add(timeline *poll.Timeline) {
	s.quiet.Lock()
	defer s.quiet.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.timelines == nil {
		s.timelines = make(map[*poll.Timeline]struct{})
	}
	s.timelines[timeline] = struct{}{}
}

func (s *scope) remove(timeline *poll.Timeline) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.timelines, timeline)
}

func (s *scope) list() []*poll.Timeline {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.timelines))
}

func (s *scope) schedule(release func()) {
	s.mu.Lock()
	s.releases = append(s.releases, release)
	first := len(s.releases) == 1
	s.mu.Unlock()
	if first {
		s.worker.run(s.releaseAll)
	}
}

func (s *scope) due() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.releases)
}

func (s *scope) releaseNext() {
	s.mu.Lock()
	release := s.releases[0]
	s.releases[0], s.releases = nil, s.releases[1:]
	s.mu.Unlock()
	release()
}

// releaseAll runs releases until none is due.
//
// Timelines that are never idle together are paused until they drain. A pause lasts at most
// twice as long as their last round, and the next waits for the work that defeated it,
// so a long kernel costs other work one short pause. Rounds of more than a second
// earn their pause gradually, in case they were exceptions.
func (s *scope) releaseAll() {
	start, rounds := time.Now(), 0
	var lastRound time.Duration
	longestPause := patience
	for s.due() > 0 {
		busy := s.releaseIfIdle()
		switch {
		case busy == nil:
		case s.impatient(start, rounds):
			pause := min(2*lastRound, longestPause)
			if s.releaseInPause(leastPause + pause) {
				longestPause = patience
			} else if pause == longestPause {
				longestPause *= 2
			}
			start, rounds = time.Now(), 0
		default:
			if rounds > 0 {
				time.Sleep(quietTime)
			}
			lastRound = s.awaitRound(busy)
			rounds++
		}
	}
}

func (s *scope) impatient(start time.Time, rounds int) bool {
	if hurrying.Load() > 0 {
		return rounds > 0
	}
	return rounds > patienceRounds && (time.Since(start) > patience || s.due() > maxBehind)
}

// awaitRound waits for the work so far, and returns how long that took.
func (s *scope) awaitRound(busy *poll.Timeline) time.Duration {
	start := time.Now()
	var fences []*poll.Watch
	for _, timeline := range s.list() {
		if !isIdle(timeline) || timeline == busy {
			fences = append(fences, timeline.Fence())
		}
	}
	for _, fence := range fences {
		fence.Settle()
	}
	return time.Since(start)
}

// releaseIfIdle runs some of the releases, or returns a timeline that is busy.
func (s *scope) releaseIfIdle() (busy *poll.Timeline) {
	s.quiet.Lock()
	defer s.quiet.Unlock()
	var quiesced []*poll.Timeline
	defer func() {
		for _, timeline := range quiesced {
			timeline.Resume()
		}
	}()
	for _, timeline := range s.list() {
		if !timeline.Quiesce() {
			return timeline
		}
		quiesced = append(quiesced, timeline)
	}
	for start := hosttime.Now(); s.due() > 0 && hosttime.Since(start) < quietTime; {
		s.releaseNext()
	}
	return nil
}

// releaseInPause runs the releases that are due, if the timelines drain within limit.
func (s *scope) releaseInPause(limit time.Duration) bool {
	p := newPause(limit)
	defer p.end()
	// The idle timelines stay free while the others drain.
	if !p.extend(slices.DeleteFunc(s.list(), isIdle)) {
		return false
	}
	s.quiet.Lock()
	defer s.quiet.Unlock()
	if !p.extend(s.list()) {
		return false
	}
	var pacer pacer
	for range s.due() {
		pacer.note(s.due())
		s.releaseNext()
	}
	pacer.note(0)
	return true
}

func isIdle(timeline *poll.Timeline) bool {
	idle, _ := timeline.Idle()
	return idle
}
