package cpu

import (
	"slices"
	"sync/atomic"
)

// share is a range of parts that one member starts on, and that the others help with when they have run out. A core that gets the
// same share of the next job finds its memory in its own cache. Cores that took neighbouring chunks would also prefetch each other's memory.
type share struct {
	next  atomic.Uint64
	end   uint64
	taken bool     // a member has started on it; the team's lock guards this
	_     [64]byte // members write next all the time
}

// left returns how many parts have never been claimed.
func (s *share) left() uint64 { return s.end - min(s.next.Load(), s.end) }

// divide cuts the parts into n shares.
func (t *team) divide(parts uint64, n int) {
	t.shares = slices.Grow(t.shares[:0], n)[:n]
	var first uint64
	for i := range t.shares {
		s := &t.shares[i]
		s.next.Store(first)
		first += (parts - first) / uint64(n-i)
		s.end, s.taken = first, false
	}
}

// seat gives a new member the share that its worker had last, or else the next free one. Workers stay with their cores.
func (t *team) seat(w *worker) {
	for i := range t.shares {
		at := (w.share + i) % len(t.shares)
		if !t.shares[at].taken {
			t.shares[at].taken = true
			if len(t.shares) > 1 {
				w.share = at
			}
			return
		}
	}
}

// left returns how many parts have never been claimed.
func (t *team) left() (parts uint64) {
	for i := range t.shares {
		parts += t.shares[i].left()
	}
	return parts
}

// claimNew takes a chunk from the first share that has one, starting at the given one.
func (t *team) claimNew(from int, length float64) (chunk, bool) {
	size := float64(t.size.Load())
	for i := range t.shares {
		s := &t.shares[(from+i)%len(t.shares)]
		left := float64(s.left())
		if left == 0 {
			continue
		}
		if size > 1 { // chunks shrink towards the end, so that the members finish together
			length = min(length, left*float64(len(t.shares))/(2*size))
		}
		n := uint64(max(length, 1))
		if end := s.next.Add(n); end-n < s.end {
			return chunk{end - n, min(end, s.end)}, true
		}
	}
	return chunk{}, false
}
