package stage

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/gustgpu/gust/internal/core/hosttime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/core/poll"
	"github.com/gustgpu/gust/internal/native/ffi"
)

const (
	// pieceSize is what the host copies at a time. A transfer takes halves if it has
	// too few pieces to overlap the two copies, or to share with helpers.
	pieceSize = 256 << 10
	// maxBatch is large enough to hide the cost of a device copy.
	maxBatch = 4 << 20
	// soloSize takes less time than a helper takes to wake.
	soloSize = 768 << 10
	// maxHelpers can fill the bus, of which one core manages a fraction.
	maxHelpers = 12
	// helperPatience is how long a helper waits for more work before it ends.
	helperPatience = 100 * time.Microsecond
)

// transfer passes a slice through a slot, which it uses as a ring of pieces.
//
// The host copies single pieces, on many goroutines. The device copies batches of
// them, which only the calling goroutine submits and polls: threads that share
// the driver's locks spend more time waking each other than copying.
type transfer struct {
	pool       *Pool
	dir        Direction
	timeline   *poll.Timeline
	remote     Remote
	host, ring []byte
	layout     memory.Layout // of host
	size       int           // in bytes, without the gaps
	piece      int           // its size; all that follows counts pieces
	total      int
	capacity   int
	whole      bool // a short upload behind other work, which an early start would not help
	uncached   bool // an upload stores past the host's caches

	open    atomic.Int64                              // the host may copy the pieces before this one
	claimed atomic.Int64                              // and has begun those before this one
	copied  [largeSlot/pieceSize/64 + 1]atomic.Uint64 // a bit for each place in the ring
	helpers atomic.Int32

	// These belong to the calling goroutine.
	hostDone, deviceDone int
	submitted            int
	batches              []batch
	seq                  uint64 // of the last submission
}

// batch is a device copy in flight.
type batch struct {
	*poll.Watch
	end int
}

// run does the transfer, and returns slot to s.
func (t *transfer) run(ctx context.Context, s *freeList, slot []byte) error {
	t.ring = slot
	t.piece = pieceSize
	if t.size <= pieceSize || soloSize < t.size && t.size <= smallSlot {
		t.piece = min(pieceSize/2, len(slot))
	}
	t.total, t.capacity = (t.size-1)/t.piece+1, len(slot)/t.piece
	t.whole = t.size <= smallSlot && !t.timeline.Drained()
	err := t.steer(ctx)

	// Let no helper begin another piece, and see out those that have begun.
	for begun := int(t.claimed.Swap(int64(t.total))); t.collect() < begun; {
		runtime.Gosched()
	}
	for _, b := range t.batches {
		b.Leave()
	}
	s.put(&loan{slot: slot, used: len(slot), timeline: t.timeline, seq: t.seq})
	return err
}

func (t *transfer) steer(ctx context.Context) error {
	// The side that goes first may be a ring ahead of the other.
	hostLead, deviceLead := t.capacity, 0
	if t.dir == FromDevice {
		hostLead, deviceLead = 0, t.capacity
	}
	for {
		if t.collect() == t.total && t.submitted == t.total {
			return nil
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if n := t.nextBatch(min(t.hostDone+deviceLead, t.total) - t.submitted); n > 0 {
			if err := t.submit(ctx, n); err != nil {
				return err
			}
			continue
		}

		open := min(t.deviceDone+hostLead, t.total)
		t.open.Store(int64(open))
		claimed := int(t.claimed.Load())
		// Ask the device only when the host is about to run out of work, and wait
		// for it only when the host has.
		if len(t.batches) > 0 && open < t.total && open-claimed <= 4*int(t.helpers.Load()) && (t.hostDone == open || t.batches[0].Poll()) {
			b := t.batches[0]
			t.batches, t.deviceDone = t.batches[1:], b.end
			if err := b.Wait(ctx); err != nil {
				return err
			}
			continue
		}
		// The device outruns the host, so a download's helpers start before their pieces open.
		t.recruit(max(open, t.submitted) - claimed)
		if !t.copyPiece() && t.hostDone == t.collect() {
			runtime.Gosched()
		}
	}
}

// nextBatch returns how many of the pieces that are ready to submit now. Batches
// are small only where the device would be waited for: at the start of a
// download, and at the end of an upload.
func (t *transfer) nextBatch(ready int) int {
	left, most := t.total-t.submitted, max(1, maxBatch/t.piece)
	toWrap := t.capacity - t.submitted%t.capacity
	if t.dir == ToDevice {
		if ready < min(left/2, most/4, toWrap) || t.whole && ready < left {
			return 0
		}
		return min(ready, most, toWrap)
	}
	if n := min(max(1, t.submitted), most, left, toWrap); n <= ready {
		return n
	}
	return 0
}

func (t *transfer) submit(ctx context.Context, n int) error {
	seq, err := t.timeline.BeginContext(ctx)
	if err != nil {
		return err
	}
	defer t.timeline.End()
	offset := t.submitted * t.piece
	pinned := t.ring[offset%len(t.ring):][:min(n*t.piece, t.size-offset)]
	if err := t.remote.Copy(t.dir, pinned, offset, seq); err != nil {
		return err
	}
	// An upload needs to know of a batch's end only to use its place again.
	marked := t.dir == FromDevice || t.submitted+t.capacity < t.total
	t.submitted, t.seq = t.submitted+n, seq
	if !marked {
		// Learning of its end lets a series of uploads reuse slots without recalling them.
		if t.submitted == t.total && len(t.ring) == smallSlot {
			t.timeline.Checkpoint()
		}
		return nil
	}
	w, err := t.timeline.Record()
	if err == nil {
		t.batches = append(t.batches, batch{w, t.submitted})
	}
	return err
}

// copyPiece does the host's copy of the next piece, if one is open.
func (t *transfer) copyPiece() bool {
	for {
		i := t.claimed.Load()
		if i >= t.open.Load() {
			return false
		}
		if !t.claimed.CompareAndSwap(i, i+1) {
			continue
		}
		place := int(i) % t.capacity
		start := int(i) * t.piece
		t.exchange(t.ring[place*t.piece:][:min(t.piece, t.size-start)], start)
		t.copied[place/64].Or(1 << (place % 64))
		return true
	}
}

// exchange copies between pinned and the layout's bytes from start on.
func (t *transfer) exchange(pinned []byte, start int) {
	if t.layout.Dense() {
		t.copy(pinned, t.host[start:])
		return
	}
	for _, part := range t.layout.Parts(start, start+len(pinned)) {
		corner := t.host[t.layout.Offset(part):]
		for z := range part.Depth {
			for y := range part.Height {
				t.copy(pinned[:part.Width], corner[z*t.layout.Plane+y*t.layout.Row:])
				pinned = pinned[part.Width:]
			}
		}
	}
}

func (t *transfer) copy(pinned, host []byte) {
	switch {
	case t.dir == FromDevice:
		copy(host, pinned)
	case t.uncached:
		ffi.CopyUncached(pinned, host)
	default:
		copy(pinned, host)
	}
}

// collect advances hostDone over the pieces that the host has copied.
func (t *transfer) collect() int {
	for {
		place := t.hostDone % t.capacity
		word, bit := &t.copied[place/64], uint64(1)<<(place%64)
		if word.Load()&bit == 0 {
			return t.hostDone
		}
		word.And(^bit)
		t.hostDone++
	}
}

// recruit starts as many helpers as that many open pieces can keep busy.
func (t *transfer) recruit(pieces int) {
	wanted := pieces/2 - 1
	if pieces*t.piece <= soloSize || wanted <= int(t.helpers.Load()) {
		return
	}
	for range min(wanted, maxHelpers, runtime.GOMAXPROCS(0)-1) - int(t.helpers.Load()) {
		t.helpers.Add(1)
		go t.help()
	}
}

func (t *transfer) help() {
	defer t.helpers.Add(-1)
	for last := hosttime.Now(); t.claimed.Load() < int64(t.total) && hosttime.Since(last) < helperPatience; {
		if t.copyPiece() {
			last = hosttime.Now()
		} else if t.pool.long.Load() > 1 { // another transfer may have pieces to copy, and no core for them
			runtime.Gosched()
		}
	}
}
