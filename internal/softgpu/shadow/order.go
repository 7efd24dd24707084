package shadow

import (
	"slices"
	"sync"
	"sync/atomic"
)

// A clock counts the operations of each chain that have happened. It is immutable.
type clock []uint64

func (c clock) covers(other clock) bool {
	for i, n := range other {
		if i >= len(c) || c[i] < n {
			return false
		}
	}
	return true
}

// A History is the set of operations that precede some point. It only grows, and
// is safe for concurrent use. The zero History is empty. So is a nil one, which
// stays so.
type History struct{ clock atomic.Pointer[clock] }

func (h *History) load() clock {
	c := h.clock.Load()
	if c != nil {
		return *c
	}
	return nil
}

// Learn adds what other holds now.
func (h *History) Learn(other *History) {
	if h == nil || other == nil {
		return
	}
	c := other.clock.Load()
	if c == nil {
		return
	}
	for {
		old, next := h.clock.Load(), c
		if old != nil && old.covers(*c) {
			return
		}
		if old != nil && !c.covers(*old) {
			joined := make(clock, max(len(*old), len(*c)))
			copy(joined, *old)
			for i, n := range *c {
				joined[i] = max(joined[i], n)
			}
			next = &joined
		}
		if h.clock.CompareAndSwap(old, next) {
			return
		}
	}
}

// Has reports whether op is in h.
func (h *History) Has(op *Operation) bool {
	c := h.load()
	return op.chain < len(c) && c[op.chain] >= op.count
}

// An Operation is one piece of work that uses memory. Its History includes itself.
type Operation struct {
	History
	// Describe says which part of the operation left a stamp.
	Describe func(Stamp) string
	// Releases is set once the operation has published its work, so that whoever
	// sees a strong write of it follows it.
	Releases atomic.Bool

	chain int
	count uint64
}

// Chains numbers operations. It appends each to a chain whose last operation it follows, so
// a clock needs one entry for each concurrent chain, however many streams come and go.
type Chains struct {
	mu    sync.Mutex
	tails []uint64
}

// Begin returns a new operation that follows all of after.
func (c *Chains) Begin(after *History) *Operation {
	c.mu.Lock()
	defer c.mu.Unlock()
	own, op := slices.Clone(after.load()), new(Operation)
	for op.chain < len(c.tails) && (op.chain >= len(own) || own[op.chain] < c.tails[op.chain]) {
		op.chain++
	}
	if op.chain == len(c.tails) {
		c.tails = append(c.tails, 0)
	}
	c.tails[op.chain]++
	op.count = c.tails[op.chain]
	own = append(own, make(clock, max(op.chain+1-len(own), 0))...)
	own[op.chain] = op.count
	op.clock.Store(&own)
	return op
}
