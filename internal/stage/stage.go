// Package stage copies Go slices to and from a device through a bounded pool
// of pinned memory.
//
// The device only ever touches the pool, and the slice is touched only by
// goroutines that end before the call returns. So a call can be cancelled at
// any point, and the slice needs no pinning.
package stage

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/gustgpu/gust/internal/poll"
)

const (
	tinySlot, tinySlots   = 64 << 10, 64
	smallSlot, smallSlots = 1 << 20, 16
	largeSlot, largeSlots = 4 << 20, 24

	// MaxPinned is the most memory that a Pool pins.
	MaxPinned = tinySlot*tinySlots + smallSlot*smallSlots + largeSlot*largeSlots
)

// TUNE
var (
	// minChunk is the least that is worth a device copy of its own.
	MinChunk = 128 << 10
	// perWorker is the least that is worth waking a goroutine for.
	PerWorker = 512 << 10
	// One core copies a fraction of what the bus carries.
	MaxWorkers = 16
	Split      = 4
)

// Direction says which way a transfer goes.
type Direction bool

// The directions.
const (
	ToDevice   Direction = true
	FromDevice Direction = false
)

// Remote is the device's side of a transfer.
type Remote interface {
	// Copy enqueues a copy between pinned and the remote memory from offset on.
	// It is called within the submission numbered seq.
	Copy(dir Direction, pinned []byte, offset int, seq uint64) error
}

// Pool is the pinned memory of one context.
type Pool struct{ tiny, small, large shelf }

// NewPool returns a pool that gets its memory from pin, as it needs it. The
// owner frees that memory once no lane has work left.
func NewPool(pin func(size int) (unsafe.Pointer, error)) *Pool {
	return &Pool{
		tiny:  shelf{size: tinySlot, limit: tinySlots, pin: pin},
		small: shelf{size: smallSlot, limit: smallSlots, pin: pin},
		large: shelf{size: largeSlot, limit: largeSlots, pin: pin},
	}
}

// Transfer copies between host and remote, after the earlier work of lane.
// It returns when host is no longer needed: towards the device, that may be
// before the data arrives, though it arrives before the lane's later work starts.
func (p *Pool) Transfer(ctx context.Context, dir Direction, lane *poll.Lane, remote Remote, host []byte) error {
	if err := ctx.Err(); err != nil || len(host) == 0 {
		return err
	}
	t := transfer{dir: dir, lane: lane, remote: remote, host: host}

	// A slot that is queued behind long work is lost to others for as long. Small
	// transfers take that risk, so that they need not wait for the lane. Large
	// slots are used only once it has drained, so there is always a way forward.
	if len(host) <= smallSlot {
		s := &p.small
		if len(host) <= tinySlot {
			s = &p.tiny
		}
		slot, _, err := s.take()
		if err != nil {
			return err
		}
		if slot != nil {
			var next atomic.Int64
			return t.work(ctx, s, slot, MinChunk, &next)
		}
	}
	if err := lane.Wait(ctx); err != nil {
		return err
	}
	return t.inParallel(ctx, &p.large)
}

func (t transfer) inParallel(ctx context.Context, s *shelf) error {
	workers := max(1, min(len(t.host)/PerWorker, MaxWorkers, runtime.GOMAXPROCS(0)))
	chunk := min(max(len(t.host)/(Split*workers)&^(MinChunk-1), MinChunk), s.size/2)
	slot, err := s.await(ctx)
	if err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var next atomic.Int64
	var first sync.Once
	work := func(slot []byte) {
		if failed := t.work(ctx, s, slot, chunk, &next); failed != nil {
			first.Do(func() { err = failed })
			stop()
		}
	}
	var helpers sync.WaitGroup
	for range workers - 1 {
		helpers.Go(func() {
			if next.Load() >= int64(len(t.host)) {
				return
			}
			// Without a slot, the other workers do this one's share.
			if slot, _, _ := s.take(); slot != nil {
				work(slot)
			}
		})
	}
	work(slot)
	helpers.Wait()
	return err
}
