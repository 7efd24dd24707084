package cuda

import (
	"sync"
	"time"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/lifetime"
)

// spareTime is how long closed pool memory waits for its stream to allocate again.
const spareTime = 2 * time.Millisecond

// spares is the pool memory that has been closed, and that only one stream may
// still be using. Close cannot free it on that stream, which could block, so the
// stream's next allocation does. That often wants the same size, and then neither
// needs the driver.
type spares struct {
	mu     sync.Mutex
	blocks []*block
	armed  bool // a timer will release them
}

// block is one allocation from a pool.
type block struct {
	pool    *poolState
	home    *spares
	address driver.DevicePtr
	size    int
	remains lifetime.Remains // of its last buffer, while it is a spare
}

func (b *block) Recycle(remains lifetime.Remains) {
	s := b.home
	s.mu.Lock()
	defer s.mu.Unlock()
	b.remains, s.blocks = remains, append(s.blocks, b)
	if !s.armed {
		s.armed = true
		time.AfterFunc(spareTime, s.expire)
	}
}

// release frees a block whose work is complete.
func (b *block) release() { _ = b.pool.lib.MemFreeAsync(b.address, b.pool.idle) }

func (s *spares) expire() {
	s.mu.Lock()
	blocks := s.blocks
	s.blocks, s.armed = nil, false
	s.mu.Unlock()
	for _, b := range blocks {
		b.remains.Release()
	}
}

// spareSearch bounds the spares that an allocation looks at.
const spareSearch = 16

// take returns a block for the submission in progress on stream.
func (s *spares) take(pool *poolState, size int, stream driver.Stream) (*block, error) {
	s.mu.Lock()
	blocks := s.blocks
	for last, i := len(blocks)-1, len(blocks)-1; i >= 0 && last-i < spareSearch; i-- {
		if b := blocks[i]; b.pool == pool && b.size == size {
			blocks[i], blocks[last], s.blocks = blocks[last], nil, blocks[:last]
			s.mu.Unlock()
			b.remains.Forget()
			return b, nil
		}
	}
	s.blocks = nil
	s.mu.Unlock()

	for _, b := range blocks {
		if b.pool.lib.MemFreeAsync(b.address, stream) == nil {
			b.remains.Forget()
		} else {
			b.remains.Release()
		}
	}
	address, err := pool.lib.MemAllocFromPoolAsync(uint64(size), pool.handle, stream)
	return &block{pool: pool, home: s, address: address, size: size}, err
}
