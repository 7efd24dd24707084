package schedule

import (
	"sync"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/core/poll"
	"github.com/gustgpu/gust/internal/core/zeroing"
)

// Initial says what new memory holds.
type Initial bool

// The choices.
const (
	Zeroed        Initial = false
	Uninitialized Initial = true
)

// zeroer is the native queue on which a device zeroes new memory.
type zeroer struct {
	mu     sync.Mutex
	stream backend.Stream // nil until it is needed
}

func (z *zeroer) close() {
	if z.stream != nil {
		z.stream.Close()
	}
}

// zero submits operations to the device's queue for zeroing.
func (d *device) zero(ops ...*backend.Op) (event backend.Event, err error) {
	z := &d.zeroer
	z.mu.Lock()
	defer z.mu.Unlock()
	if z.stream == nil {
		stream, err := d.adapter.NewStream(backend.StreamOptions{})
		if err != nil {
			return nil, err
		}
		z.stream = stream
	}
	for _, op := range ops[:len(ops)-1] {
		if _, err := z.stream.Submit(op, nil, backend.NoEvent); err != nil {
			return nil, err
		}
	}
	return z.stream.Submit(ops[len(ops)-1], nil, backend.Untimed)
}

func (d *device) zeroOp(address uint64, size int) *backend.Op {
	word := d.info.MaxPattern
	for (address|uint64(size))%uint64(word) != 0 {
		word /= 2
	}
	return &backend.Op{Kind: backend.Fill, Dst: backend.Place{Address: address}, Size: size, Pattern: make([]byte, word)}
}

// zeroFence is an event of the queue for zeroing.
type zeroFence struct {
	backend.Event
	device  *device
	scratch *block // the zeros that an image was copied from; may be nil
}

func (f *zeroFence) Release() {
	f.Event.Release()
	if f.scratch != nil {
		f.scratch.lifetime.Close()
	}
}

func (d *device) deferZeroing(r memory.Region, initial Initial) {
	if initial == Uninitialized {
		return
	}
	address, size := r.Address, r.Size // the function must not refer to the lifetime
	r.Lifetime.Zeroing().Defer(address, address+uint64(size), func() (zeroing.Fence, error) {
		event, err := d.zero(d.zeroOp(address, size))
		return &zeroFence{Event: event, device: d}, err
	})
}

func (d *device) deferImageZeroing(r Rect) {
	state := r.Lifetime.Zeroing()
	r.Lifetime = nil
	state.Defer(0, uint64(r.Size), func() (zeroing.Fence, error) {
		size := zeroing.ScratchSize(r.Size)
		scratch, err := d.keep(backend.OnDevice, size)
		if err != nil {
			return nil, err
		}
		ops := []*backend.Op{d.zeroOp(scratch.Address, size)}
		for start := 0; start < r.Size; start += size {
			for _, part := range r.Parts(start, min(start+size, r.Size)) {
				to := r.part(part)
				op := new(backend.Op)
				describeCopy(op, &to, &Rect{Region: memory.Region{Address: scratch.Address}, Layout: to.Packed()})
				ops = append(ops, op)
			}
		}
		event, err := d.zero(ops...)
		if err != nil {
			scratch.lifetime.Close()
		}
		return &zeroFence{event, d, scratch}, err
	})
}

// awaitZeros adds to waits the zeroing of the new memory that c uses, except for what c
// overwrites. A Go kernel may stop short of that, and so may a user's function.
func (q *queue) awaitZeros(c *Command, j *job, waits []backend.Event) ([]backend.Event, error) {
	w := c.work
	overwrites := c.kind == KindCopy || c.kind == KindFill || c.kind == KindWrite ||
		c.kind == KindLaunch && j.op.Kind == backend.Launch && !j.op.Kernel.Reports
	for _, last := range [...]bool{false, true} { // the command may read what it overwrites
		for i := range j.uses {
			use := &j.uses[i]
			if (use.Access == memory.Overwrite) != last || !use.Lifetime.Zeroing().Pending() {
				continue
			}
			if overwrites && use.SkipZeroing() {
				w.unzeroed = append(w.unzeroed, use.Lifetime)
				continue
			}
			event, err := q.zeroEvent(use.Lifetime.Zeroing())
			if err != nil {
				return waits, err
			}
			if event != nil {
				waits = append(waits, event)
				w.load++
			}
		}
	}
	return waits, nil
}

// zeroEvent returns what to wait for before new memory is used, or nil.
func (d *device) zeroEvent(state *zeroing.State) (backend.Event, error) {
	fence, err := state.Await()
	if fence == nil {
		return nil, err
	}
	if own, ok := fence.(*zeroFence); ok && own.device == d {
		return own.Event, nil
	}
	handle, err := fence.Handle() // the memory is of another user of the context
	if err != nil {
		return nil, err
	}
	return d.adapter.WrapEvent(handle, false)
}

// endOverwriting follows the submission of a command, which has failed if err is set.
func (w *work) endOverwriting(l *stream, err error) {
	for i, object := range w.unzeroed {
		if err != nil {
			var partial *poll.Watch
			if w.slow != nil && w.slow.copied {
				partial = l.timeline.Fence()
			}
			object.Zeroing().Restore(partial)
		}
		w.unzeroed[i] = nil
	}
	w.unzeroed = w.unzeroed[:0]
}
