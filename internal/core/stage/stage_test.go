package stage

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/core/poll"
)

// device copies on a goroutine of its own, in order.
type device struct {
	memory   []byte
	work     chan func()
	pending  atomic.Int64
	timeline *poll.Timeline
	onCopy   func(offset int) error
}

func newDevice(t *testing.T, size int) *device {
	d := &device{memory: make([]byte, size), work: make(chan func(), 1024)}
	d.timeline = new(poll.Poller).Timeline(d)
	go func() {
		for f := range d.work {
			f()
			d.pending.Add(-1)
		}
	}()
	t.Cleanup(func() {
		d.timeline.Seal().Settle()
		close(d.work)
	})
	return d
}

func (d *device) enqueue(f func()) {
	d.pending.Add(1)
	d.work <- f
}

func (d *device) Idle() (bool, error) { return d.pending.Load() == 0, nil }

type flag struct{ atomic.Bool }

func (f *flag) Query() (bool, error) { return f.Load(), nil }
func (*flag) Release()               {}

func (d *device) Record() (poll.Event, error) {
	f := new(flag)
	d.enqueue(func() { f.Store(true) })
	return f, nil
}

func (d *device) Copy(dir Direction, pinned []byte, offset int, _ uint64) error {
	if d.onCopy != nil {
		if err := d.onCopy(offset); err != nil {
			return err
		}
	}
	to, from := d.memory[offset:][:len(pinned)], pinned
	if dir == FromDevice {
		to, from = from, to
	}
	d.enqueue(func() { copy(to, from) })
	return nil
}

func countingPool() (*Pool, *atomic.Int64) {
	pinned := new(atomic.Int64)
	return NewPool(func(size int) (unsafe.Pointer, error) {
		pinned.Add(int64(size))
		return unsafe.Pointer(&make([]byte, size)[0]), nil
	}), pinned
}

func noise(seed byte, n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func roundTrip(t *testing.T, p *Pool, d *device, data []byte) {
	back := make([]byte, len(data))
	err := errors.Join(p.Transfer(t.Context(), ToDevice, d.timeline, d, data), p.Transfer(t.Context(), FromDevice, d.timeline, d, back))
	if err != nil || !bytes.Equal(back, data) || !bytes.Equal(d.memory[:len(data)], data) {
		t.Errorf("%d bytes came back changed: %v", len(data), err)
	}
}

func TestRingWraps(t *testing.T) {
	p, _ := countingPool()
	p.large.size = 2 << 20
	d := newDevice(t, 9<<20)
	random := rand.New(rand.NewPCG(1, 2))
	for seed := range byte(12) {
		roundTrip(t, p, d, noise(seed, 1+random.IntN(len(d.memory))))
	}
	roundTrip(t, p, d, noise(0, 4<<20))
}

func TestPinnedMemoryIsBounded(t *testing.T) {
	p, pinned := countingPool()
	var wg sync.WaitGroup
	for i := range 150 {
		data := noise(byte(i), []int{100, tinySlot, tinySlot + 1, 200 << 10, smallSlot + 1}[i%5])
		d := newDevice(t, len(data))
		wg.Go(func() { roundTrip(t, p, d, data) })
	}
	wg.Wait()
	if pinned.Load() > MaxPinned || MaxPinned > 128<<20 {
		t.Errorf("pinned %d bytes, with a bound of %d", pinned.Load(), MaxPinned)
	}
}

// The race detector sees any access to the slice after Transfer has returned.
func TestStoppingHalfway(t *testing.T) {
	p, _ := countingPool()
	p.large.size, p.large.limit = 2<<20, 1
	d := newDevice(t, 8<<20)
	broken := errors.New("broken")
	for _, dir := range []Direction{ToDevice, FromDevice} {
		for _, want := range []error{context.Canceled, broken} {
			ctx, cancel := context.WithCancel(t.Context())
			d.onCopy = func(offset int) error {
				if offset < 3<<20 {
					return nil
				} else if errors.Is(want, broken) {
					return broken
				}
				cancel()
				return nil
			}
			host := noise(1, len(d.memory))
			if err := p.Transfer(ctx, dir, d.timeline, d, host); !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
			cancel()
			clear(host)
			d.onCopy = nil
			roundTrip(t, p, d, noise(2, 3<<20)) // the only slot came back
			if !bytes.Equal(host, make([]byte, len(host))) {
				t.Error("the slice was written after the transfer returned")
			}
		}
	}
}

func TestPinningFails(t *testing.T) {
	full := errors.New("full")
	p := NewPool(func(int) (unsafe.Pointer, error) { return nil, full })
	d := newDevice(t, 2<<20)
	for _, n := range []int{1, len(d.memory)} {
		if err := p.Transfer(t.Context(), ToDevice, d.timeline, d, make([]byte, n)); !errors.Is(err, full) {
			t.Errorf("%d bytes: got %v", n, err)
		}
	}
}

func TestPitchedTransfersSkipTheGaps(t *testing.T) {
	p, _ := countingPool()
	p.large.size = 2 << 20
	d := newDevice(t, 6<<20)
	for _, b := range []memory.Box{{Width: 3, Height: 2, Depth: 2}, {Width: 300_001, Height: 2, Depth: 1}, {Width: 1001, Height: 777, Depth: 7}} {
		layout := memory.Layout{Box: b, Row: b.Width + 3, Plane: (b.Width+3)*b.Height + 5}
		data := noise(1, layout.Span())
		back, wantBack := make([]byte, len(data)), make([]byte, len(data))
		var want []byte
		for row := range b.Height * b.Depth {
			at := row/b.Height*layout.Plane + row%b.Height*layout.Row
			want = append(want, data[at:][:b.Width]...)
			copy(wantBack[at:], data[at:][:b.Width])
		}
		err := errors.Join(p.TransferPitched(t.Context(), ToDevice, d.timeline, d, data, layout), p.TransferPitched(t.Context(), FromDevice, d.timeline, d, back, layout))
		if err != nil || !bytes.Equal(d.memory[:len(want)], want) || !bytes.Equal(back, wantBack) {
			t.Errorf("%+v came back changed: %v", layout, err)
		}
	}
}

// part is the memory of a device from an offset on.
type part struct {
	*device
	start int
}

func (p part) Copy(dir Direction, pinned []byte, offset int, seq uint64) error {
	return p.device.Copy(dir, pinned, p.start+offset, seq)
}

func TestQueuedUploadsShareSlots(t *testing.T) {
	p, pinned := countingPool()
	devices := []*device{newDevice(t, 400<<10), newDevice(t, 400<<10)}
	random := rand.New(rand.NewPCG(1, 2))
	for round := range byte(3) {
		gate := make(chan struct{})
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		for _, d := range devices {
			d.enqueue(func() { <-gate })
		}
		data := [][]byte{noise(2*round, 400<<10), noise(2*round+1, 400<<10)}
		for at := 0; at < len(data[0]); {
			n := min(1+random.IntN(10_000), len(data[0])-at)
			for i, d := range devices {
				if err := p.Transfer(ctx, ToDevice, d.timeline, part{d, at}, data[i][at:][:n]); err != nil {
					t.Errorf("the upload at %d waited for the device: %v", at, err)
				}
			}
			at += n
		}
		cancel()
		close(gate)
		for i, d := range devices {
			if err := d.timeline.Wait(t.Context()); err != nil || !bytes.Equal(d.memory, data[i]) {
				t.Errorf("the data arrived changed: %v", err)
			}
		}
	}
	if pinned.Load() > tinySlot*tinySlots {
		t.Errorf("pinned %d bytes, so the tiny slots ran out", pinned.Load())
	}
}

func TestShortUploadsBehindOtherWorkAreOneCopy(t *testing.T) {
	p, _ := countingPool()
	for _, size := range []int{pieceSize, soloSize, soloSize + 1, smallSlot} {
		d, data, gate, copies := newDevice(t, size), noise(1, size), make(chan struct{}), 0
		d.onCopy = func(int) error { copies++; return nil }
		d.timeline.Begin()
		d.enqueue(func() { <-gate })
		d.timeline.End()
		err := p.Transfer(t.Context(), ToDevice, d.timeline, d, data)
		close(gate)
		if err := errors.Join(err, d.timeline.Wait(t.Context())); err != nil || copies != 1 || !bytes.Equal(d.memory, data) {
			t.Errorf("%d bytes took %d copies, or arrived changed: %v", size, copies, err)
		}
		roundTrip(t, p, d, noise(2, size))
	}
}
