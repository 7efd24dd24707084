package cpu

import (
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/memory"
)

// alignment suits any type, and keeps two allocations out of one cache line.
const alignment = 256

// Large buffers would all start at about the same place in a huge page. A kernel that goes through two of them at one
// pace can lose a third of its speed by that. So each starts a step further into a period than the last, which is known as coloring.
const (
	colorPeriod  = 256 << 10
	colorStep    = 40<<10 + 5*alignment // it also moves within a small page, for the first cache
	leastColored = 16 * colorPeriod
)

// budget bounds allocations, because Go ends the process when the host runs out of memory.
type budget struct {
	limit   int64
	colored atomic.Uint32 // counts the large allocations

	mu      sync.Mutex
	held    int64
	garbage int64 // freed, and perhaps not yet collected
}

// hostBudget is shared by all the devices. It leaves a quarter of the memory to the rest of the program.
var hostBudget = sync.OnceValue(func() *budget {
	total, err := memory.HostBytes()
	if err != nil {
		total = 4 << 30
	}
	return &budget{limit: int64(total / 4 * 3)}
})

// allocate returns zeroed memory. The bytes after it belong to no other object, so the address of its
// end is a valid pointer too.
func (b *budget) allocate(size, align int) ([]byte, error) {
	if err := b.take(int64(size)); err != nil {
		return nil, err
	}
	if err := memory.Probe(size); err != nil {
		b.refund(size)
		return nil, err
	}
	period, color := align, 0
	if size >= leastColored {
		period = max(align, colorPeriod)
		color = int(b.colored.Add(1)) * colorStep &^ (align - 1)
	}
	block := make([]byte, size+period)
	preferHugePages(block)
	skip := (color - int(uintptr(unsafe.Pointer(&block[0])))) & (period - 1)
	return block[skip:][:size], nil
}

func (b *budget) take(size int64) error {
	b.mu.Lock()
	held := b.held
	if size > b.limit-held {
		b.mu.Unlock()
		return failure.Newf(failure.ErrOutOfMemory, "%d bytes are allocated, and %d more would pass the limit of %d", held, size, b.limit)
	}
	b.held += size
	// Left to itself, the collector would let the heap grow to twice what is live.
	collects := b.garbage > b.limit-b.held
	if collects {
		b.garbage = 0
	}
	b.mu.Unlock()
	if collects {
		runtime.GC()
	}
	return nil
}

func (b *budget) refund(size int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.held -= int64(size)
	b.garbage += int64(size)
}
