package cuda

import (
	"slices"
	"sync"
	"time"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/lifetime"
)

// spareTime is the least that closed pool memory waits for its stream to allocate
// again, and half the most.
const spareTime = 2 * time.Millisecond

// An allocation that finds no spare of its size leaves at most this much for later ones,
// as a loop often goes through several sizes.
const keptSpares, keptBytes = 64, 128 << 20

// spares is the pool memory that has been closed, and that only one stream may
// still be using. Close cannot free it on that stream, which could block, so the
// stream's next allocation does. That often wants the same size, and then neither
// needs the driver.
type spares struct {
	mu     sync.Mutex
	blocks []*block
	armed  bool   // a timer will release them
	ticks  uint64 // how often the timer has fired
}

// block is one allocation from a pool.
type block struct {
	pool    *poolState
	home    *spares
	address driver.DevicePtr
	size    int
	release func() // frees it once its work is complete

	// While it is a spare:
	remains lifetime.Remains // what its last buffer left behind
	tick    uint64
}

func (b *block) Recycle(remains lifetime.Remains) {
	s := b.home
	s.mu.Lock()
	defer s.mu.Unlock()
	b.remains, b.tick, s.blocks = remains, s.ticks, append(s.blocks, b)
	if !s.armed {
		s.armed = true
		time.AfterFunc(spareTime, s.expire)
	}
}

func (s *spares) expire() {
	s.mu.Lock()
	n := 0
	for n < len(s.blocks) && s.blocks[n].tick < s.ticks {
		n++
	}
	old := s.blocks[:n:n]
	s.blocks, s.ticks = s.blocks[n:], s.ticks+1
	s.armed = len(s.blocks) > 0
	if s.armed {
		time.AfterFunc(spareTime, s.expire)
	}
	s.mu.Unlock()
	for _, b := range old {
		b.remains.Release()
	}
	clear(old)
}

// take returns a block for the submission in progress on stream.
func (s *spares) take(pool *poolState, size int, stream driver.Stream) (*block, error) {
	if b := s.find(pool, size); b != nil {
		b.remains.Forget()
		return b, nil
	}
	s.trim(keptSpares, stream)
	address, err := pool.lib.MemAllocFromPoolAsync(uint64(size), pool.handle, stream)
	if err != nil && s.trim(0, stream) {
		address, err = pool.lib.MemAllocFromPoolAsync(uint64(size), pool.handle, stream)
	}
	release := func() { _ = pool.lib.MemFreeAsync(address, pool.idle) }
	return &block{pool: pool, home: s, address: address, size: size, release: release}, err
}

// find takes a spare of that size from among the latest.
func (s *spares) find(pool *poolState, size int) *block {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := len(s.blocks) - 1; i >= max(0, len(s.blocks)-keptSpares); i-- {
		if b := s.blocks[i]; b.size == size && b.pool == pool {
			s.blocks = slices.Delete(s.blocks, i, i+1)
			return b
		}
	}
	return nil
}

// trim frees on stream all but the latest few spares, and reports whether there were any.
func (s *spares) trim(keep int, stream driver.Stream) bool {
	s.mu.Lock()
	n, room := len(s.blocks), keptBytes
	for ; n > 0 && keep > 0 && s.blocks[n-1].size <= room; n, keep = n-1, keep-1 {
		room -= s.blocks[n-1].size
	}
	surplus := s.blocks[:n:n]
	s.blocks = s.blocks[n:]
	s.mu.Unlock()

	for _, b := range surplus {
		if b.pool.lib.MemFreeAsync(b.address, stream) == nil {
			b.remains.Forget()
		} else {
			b.remains.Release()
		}
	}
	clear(surplus)
	return n > 0
}
