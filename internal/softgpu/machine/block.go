package machine

import (
	"runtime"
	"time"
)

const (
	// yieldInterval is how long a block polls memory before it lets other
	// goroutines run. One of them may be what it waits for.
	yieldInterval = 500 * time.Microsecond
	// shortestSleep is the least that time.Sleep is worth asking for.
	shortestSleep = 100 * time.Microsecond
)

// A block is the state of one thread block. One goroutine owns it, and uses it
// for one block of the grid after another.
type block struct {
	*grid
	core     int // which of the launch's goroutines this is
	index    Dim
	warps    []*warp
	running  int // warps with threads that have not exited
	shared   []byte
	reserved []byte // shared memory from reservedBase
	barriers [barrierCount]barrier
	awaited  mask // barriers that the block has used
	released bool // the block has let the grid's dependents go

	allocations allocationCache
	images      map[uint64]*Image // by handle
	spareFrames []*frame
	scratch     vector // for one step's use
	lastYield   time.Duration
}

// join prepares b for the blocks of g.
func (b *block) join(g *grid, core int) {
	b.grid, b.core = g, core
	size := g.kernel.SharedSize
	if g.DynamicShared > 0 {
		size = g.kernel.dynamicOffset + g.DynamicShared
	}
	if size > cap(b.shared) {
		b.shared = alignedBytes(size)
	}
	b.shared, b.reserved = b.shared[:size], nil
	if g.instance.program.reservesShared {
		b.reserved = alignedBytes(sharedBase - reservedBase)
	}

	threads := int(g.Block.count())
	count := (threads + warpSize - 1) / warpSize
	b.warps = b.warps[:cap(b.warps)]
	if count > len(b.warps) {
		b.warps = append(b.warps, make([]*warp, count-len(b.warps))...)
	}
	b.warps = b.warps[:count]
	for i := range b.warps {
		if b.warps[i] == nil {
			b.warps[i] = &warp{block: b, index: i}
		}
		b.warps[i].join(min(threads-i*warpSize, warpSize))
	}
}

// leave drops what would keep the launch's memory alive while b is idle.
func (b *block) leave() {
	b.grid, b.allocations, b.images = nil, allocationCache{}, nil
	for _, w := range b.warps {
		w.constants = nil
	}
}

// run runs one block, its warps taking turns, and reports whether it finished.
func (b *block) run(index Dim) bool {
	b.index, b.running, b.released = index, len(b.warps), false
	b.barriers, b.awaited = [barrierCount]barrier{}, 0
	clear(b.shared) // so that a kernel's results don't depend on which block came before
	clear(b.reserved)
	for _, w := range b.warps {
		w.reset()
	}
	for b.running > 0 {
		ran, nap := false, time.Duration(0)
		for _, w := range b.warps {
			if w.ready() == 0 {
				continue
			}
			if left := w.sleepLeft(); left > 0 {
				nap = left
				continue
			}
			w.run()
			if w.paused && b.stopped() {
				return false
			}
			ran = true
		}
		switch {
		case ran:
		case nap >= shortestSleep:
			time.Sleep(nap)
		case nap > 0:
			runtime.Gosched()
		default:
			b.reportDeadlock()
			return false
		}
	}
	return true
}

func (b *block) reportDeadlock() {
	for _, w := range b.warps {
		if w.live != 0 {
			p := w.paths[0]
			w.frame, w.pc = p.frame, p.pc
			w.fail(Deadlock, p.lanes.first(), Access{})
			return
		}
	}
}

// yield lets other goroutines run, unless it did so a moment ago. A cooperative
// grid has more blocks than cores, and they wait for each other all the time.
func (b *block) yield() {
	if b.Cooperative || uptime()-b.lastYield > yieldInterval {
		runtime.Gosched()
		b.lastYield = uptime()
	}
}
