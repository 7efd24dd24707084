// Package stage copies Go slices to and from a device through a bounded pool
// of pinned memory.
//
// The device only ever touches the pool, and the goroutines that touch the
// slice have stopped before the call returns. So a call can be cancelled at
// any point, and the slice needs no pinning.
package stage

import (
	"context"
	"sync/atomic"
	"unsafe"

	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/core/poll"
)

const (
	tinySlot, tinySlots   = 64 << 10, 64
	smallSlot, smallSlots = 1 << 20, 16
	largeSlot, largeSlots = 24 << 20, 4

	// A device reads slowly what is still in a core's cache, so an upload up to this size
	// stores past that. A larger one, or one beside others, runs far enough ahead of the
	// device, and needs the bandwidth that the shared cache saves.
	maxUncached = 64 << 20

	// MaxUnwaited is the longest upload that can return before the earlier work of its timeline has ended.
	MaxUnwaited = smallSlot

	// MaxPinned is the most memory that a Pool pins.
	MaxPinned = tinySlot*tinySlots + smallSlot*smallSlots + largeSlot*largeSlots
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
type Pool struct {
	tiny, small, large freeList
	long               atomic.Int32 // the transfers that use a large slot, or wait to
}

// NewPool returns a pool that gets its memory from pin, as it needs it. The
// owner frees that memory once no timeline has work left.
func NewPool(pin func(size int) (unsafe.Pointer, error)) *Pool {
	return &Pool{
		tiny:  freeList{size: tinySlot, limit: tinySlots, pin: pin},
		small: freeList{size: smallSlot, limit: smallSlots, pin: pin},
		large: freeList{size: largeSlot, limit: largeSlots, pin: pin},
	}
}

// Transfer copies between host and remote, after the earlier work of timeline.
// It returns when host is no longer needed: towards the device, that may be
// before the data arrives, though it arrives before the timeline's later work starts.
func (p *Pool) Transfer(ctx context.Context, dir Direction, timeline *poll.Timeline, remote Remote, host []byte) error {
	return p.TransferPitched(ctx, dir, timeline, remote, host, memory.Box{Width: len(host), Height: 1, Depth: 1}.Packed())
}

// TransferPitched is [Pool.Transfer] for the bytes of host that layout covers.
// The remote sees them without the gaps, which are neither read nor written.
func (p *Pool) TransferPitched(ctx context.Context, dir Direction, timeline *poll.Timeline, remote Remote, host []byte, layout memory.Layout) error {
	size := layout.Bytes()
	if err := ctx.Err(); err != nil || size == 0 {
		return err
	}
	tinyUpload := size <= tinySlot && dir == ToDevice && layout.Dense()
	if tinyUpload {
		if l := p.tiny.resume(timeline, size); l != nil {
			return upload(ctx, remote, &p.tiny, l, host[:size])
		}
	}
	uncached := size <= maxUncached && p.long.Load() == 0
	run := func(s *freeList, slot []byte) error {
		if tinyUpload && s == &p.tiny {
			return upload(ctx, remote, s, &loan{slot: slot, timeline: timeline}, host[:size])
		}
		t := &transfer{pool: p, dir: dir, timeline: timeline, remote: remote, host: host, layout: layout, size: size, uncached: uncached}
		return t.run(ctx, s, slot)
	}

	// A slot that is queued behind long work is lost to others for as long. Small
	// transfers take that risk, so that they need not wait for the timeline. Large
	// slots are used only once it has drained, so there is always a way forward.
	if size <= smallSlot {
		s := &p.small
		if size <= tinySlot {
			s = &p.tiny
		}
		slot, _, err := s.take()
		if err != nil {
			return err
		}
		if slot != nil {
			return run(s, slot)
		}
	}
	p.long.Add(1)
	defer p.long.Add(-1)
	if err := timeline.Wait(ctx); err != nil {
		return err
	}
	slot, err := p.large.await(ctx)
	if err != nil {
		return err
	}
	return run(&p.large, slot)
}

const (
	// loansPerCheckpoint is how many slots of tiny uploads share one question to the device.
	loansPerCheckpoint = 8
	// uploadAlignment bounds how many share a slot. All slots together must not fill a
	// driver's queue of about 1,000 commands, where a submission blocks beyond cancelling.
	uploadAlignment = tinySlot / 8
)

// upload is a [transfer] of a single piece, without what several need. It uses the next
// bytes of a loan's slot, and returns that to s.
func upload(ctx context.Context, remote Remote, s *freeList, l *loan, host []byte) error {
	timeline, pinned, fresh := l.timeline, l.slot[l.used:][:len(host)], l.seq == 0
	copy(pinned, host)
	seq, err := timeline.BeginContext(ctx)
	if err != nil {
		s.put(l)
		return err
	}
	defer timeline.End()
	err = remote.Copy(ToDevice, pinned, 0, seq)
	l.used, l.seq = l.used+(len(host)+uploadAlignment-1)&^(uploadAlignment-1), seq
	// A series with no wait would otherwise run short of slots, and recalling them costs more.
	if lent := s.put(l); fresh && lent%loansPerCheckpoint == 0 {
		timeline.Checkpoint()
	}
	return err
}
