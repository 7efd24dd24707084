package stage

import (
	"context"
	"sync/atomic"

	"github.com/gustgpu/gust/internal/poll"
)

type transfer struct {
	dir    Direction
	lane   *poll.Lane
	remote Remote
	host   []byte
}

// piece is a part of a slot, and the chunk that is passing through it.
type piece struct {
	pinned []byte
	offset int
	copied *poll.Watch // the device's copy, unless nobody will wait for it
}

// maxPieces is the most chunks that one worker keeps in flight.
const maxPieces = 8

// work moves the chunks that it claims from next through slot, and returns the
// slot to s. It uses the pieces of the slot in turn, so that the host copies one
// while the device copies another.
func (t *transfer) work(ctx context.Context, s *shelf, slot []byte, chunk int, next *atomic.Int64) error {
	var all [maxPieces]piece
	pieces := all[:min(max(1, len(slot)/chunk), maxPieces)]
	// Where the slot can hold everything no piece is used twice, and an upload
	// needs no markers. Otherwise two pieces suffice, and more would let one
	// worker claim the chunks of others.
	marked := t.dir == FromDevice
	if len(t.host) > len(pieces)*min(chunk, len(slot)) {
		pieces, marked = pieces[:2], true
	}
	var last uint64
	defer func() {
		for _, p := range pieces {
			if p.copied != nil {
				p.copied.Leave()
			}
		}
		s.put(slot, t.lane, last)
	}()

	turn := 0
	for ; ; turn++ {
		p := &pieces[turn%len(pieces)]
		if t.dir == ToDevice && next.Load() >= int64(len(t.host)) {
			return nil
		}
		if err := t.finish(ctx, p); err != nil {
			return err
		}
		offset := int(next.Add(int64(chunk))) - chunk
		if offset >= len(t.host) {
			break
		}
		p.offset, p.pinned = offset, slot[turn%len(pieces)*chunk:][:min(chunk, len(t.host)-offset)]
		if err := t.start(ctx, p, marked, &last); err != nil {
			return err
		}
	}
	for i := 1; i < len(pieces) && t.dir == FromDevice; i++ {
		if err := t.finish(ctx, &pieces[(turn+i)%len(pieces)]); err != nil {
			return err
		}
	}
	return nil
}

// start enqueues the device's copy of p, and stores its number in seq.
func (t *transfer) start(ctx context.Context, p *piece, marked bool, seq *uint64) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if t.dir == ToDevice {
		copy(p.pinned, t.host[p.offset:])
	}
	n, err := t.lane.BeginContext(ctx)
	if err != nil {
		return err
	}
	defer t.lane.End()
	if err := t.remote.Copy(t.dir, p.pinned, p.offset, n); err != nil {
		return err
	}
	*seq = n
	if marked {
		p.copied, err = t.lane.Mark()
	}
	return err
}

// finish waits until the device is done with p, and delivers a download.
func (t *transfer) finish(ctx context.Context, p *piece) error {
	copied := p.copied
	if copied == nil {
		return nil
	}
	p.copied = nil
	if err := copied.Wait(ctx); err != nil {
		return err
	}
	if t.dir == FromDevice {
		copy(t.host[p.offset:], p.pinned)
	}
	return nil
}
