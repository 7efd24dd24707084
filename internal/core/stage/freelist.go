package stage

import (
	"context"
	"slices"
	"sync"
	"unsafe"

	"github.com/gustgpu/gust/internal/core/poll"
)

// slabSize is the least that is pinned at a time, since each time costs about a
// millisecond.
const slabSize = 1 << 20

// freeList holds slots of one size, which it pins as they are first needed.
type freeList struct {
	size, limit int
	pin         func(size int) (unsafe.Pointer, error)

	mu      sync.Mutex
	count   int // slots pinned, or being pinned
	free    [][]byte
	lent    []*loan
	changed chan struct{} // closed when a slot comes back
}

// loan is a slot that the device may still be using.
type loan struct {
	slot     []byte
	used     int // the bytes at its start that the work may use
	timeline *poll.Timeline
	seq      uint64
	recalled bool
}

// take returns a slot, or nil and a channel that is closed when one may be free.
func (s *freeList) take() ([]byte, <-chan struct{}, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lent = slices.DeleteFunc(s.lent, func(l *loan) bool {
		if l.timeline.Reached(l.seq) {
			s.free = append(s.free, l.slot)
			l.slot = nil
		}
		return l.slot == nil
	})
	// Loans usually end because their user waits for the timeline. Ask for them only
	// when slots run short, but before they run out.
	if len(s.lent) > s.limit/2 || len(s.free) == 0 && s.count == s.limit {
		s.recall()
	}
	if len(s.free) == 0 && s.count < s.limit {
		if err := s.grow(); err != nil && s.count == 0 {
			return nil, nil, err
		}
	}
	if last := len(s.free) - 1; last >= 0 {
		slot := s.free[last]
		s.free = s.free[:last]
		return slot, nil, nil
	}
	s.recall()
	if s.changed == nil {
		s.changed = make(chan struct{})
	}
	return nil, s.changed, nil
}

// await is take for a caller that can wait.
func (s *freeList) await(ctx context.Context) ([]byte, error) {
	for {
		slot, changed, err := s.take()
		if changed == nil {
			return slot, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// grow pins a slab. It unlocks s meanwhile.
func (s *freeList) grow() error {
	n := max(1, slabSize/s.size)
	s.count += n
	s.mu.Unlock()
	slab, err := s.pin(n * s.size)
	s.mu.Lock()
	defer s.signal()
	if err != nil {
		s.count -= n
		return err
	}
	s.free = slices.AppendSeq(s.free, slices.Chunk(unsafe.Slice((*byte)(slab), n*s.size), s.size))
	return nil
}

// recall makes sure that each loan comes back once its work is over.
func (s *freeList) recall() {
	for _, l := range s.lent {
		if l.recalled {
			continue
		}
		l.recalled = true
		go func() {
			l.timeline.Settle(l.seq)
			s.mu.Lock()
			defer s.mu.Unlock()
			if l.slot != nil {
				s.free = append(s.free, l.slot)
				s.lent = slices.DeleteFunc(s.lent, func(other *loan) bool { return other == l })
			}
			s.signal()
		}()
	}
}

// resume takes the latest loan of a timeline back for further use, if it has room.
func (s *freeList) resume(timeline *poll.Timeline, size int) *loan {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, l := range slices.Backward(s.lent) {
		if l.timeline != timeline {
			continue
		}
		if timeline.Reached(l.seq) {
			l.used = 0
		}
		if l.recalled || l.used+size > len(l.slot) {
			break
		}
		s.lent = slices.Delete(s.lent, i, i+1)
		return l
	}
	return nil
}

// put takes a slot back once the work of its loan is complete. It returns the number
// of loans.
func (s *freeList) put(l *loan) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l.timeline.Reached(l.seq) {
		s.free = append(s.free, l.slot)
	} else {
		s.lent = append(s.lent, l)
	}
	s.signal()
	return len(s.lent)
}

func (s *freeList) signal() {
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}
