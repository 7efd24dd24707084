package conformance

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/internal/schedule"
	"github.com/gustgpu/gust/launch"
)

const (
	arrayLength = 24
	// The first arrays are buffers, and the rest pinned.
	deviceArrays, arrays = 4, 6
)

// cell is an element as running the commands one by one leaves it.
type cell struct {
	value  uint32
	failed bool
}

// part is a range of one of the arrays.
type part struct{ array, from, to int }

// step is a command, and what it would do by itself.
type step struct {
	id     uint64
	what   string
	after  []*step
	doomed bool // it fails by itself
	// An element of out becomes compute of itself and of that of in.
	out, in    part
	overwrites bool
	compute    func(out, in uint32) uint32

	event *gust.Event // or else:
	err   error
	seen  []uint32 // by a read
}

// world is some queues and arrays, and the commands that goroutines have given them.
type world struct {
	*rig
	failures  bool        // some commands fail or are cancelled, and take many with them
	favourite *gust.Queue // gets most commands, if it is set
	library   nativeFill  // may be nil
	queues    []*gust.Queue
	buffers   []*gust.Buffer[uint32]
	hosts     []*gust.Pinned[uint32]
	// Copies of Go slices have no event to tell their place, so they go alone.
	alone sync.RWMutex
	mu    sync.Mutex
	steps []*step
}

func (w *world) span(p part) words {
	if p.array < deviceArrays {
		return w.buffers[p.array].Slice(p.from, p.to)
	}
	return w.hosts[p.array-deviceArrays].Slice(p.from, p.to)
}

// parts returns two ranges of one length that do not overlap, in arrays from first to
// last-1.
func parts(random *rand.Rand, first, last int) (out, in part) {
	// Half are whole arrays, as most programs' are.
	for n := min(1+random.IntN(2*arrayLength), arrayLength); ; {
		pick := func() part {
			from := random.IntN(arrayLength - n + 1)
			return part{first + random.IntN(last-first), from, from + n}
		}
		if out, in = pick(), pick(); out.array != in.array || out.to <= in.from || in.to <= out.from {
			return out, in
		}
	}
}

// waitList adds an earlier command, or a user event that ends soon, to some commands.
func (w *world) waitList(random *rand.Rand, s *step, q *gust.Queue) *gust.Queue {
	switch roll, pick := random.IntN(12), random.IntN(20); roll {
	case 0, 1:
		w.mu.Lock()
		defer w.mu.Unlock()
		if i := len(w.steps) - 1 - pick; i >= 0 && w.steps[i].event != nil {
			s.after = append(s.after, w.steps[i])
			return q.After(w.steps[i].event)
		}
	case 2:
		var err error
		if s.doomed = w.failures && pick < 2; s.doomed {
			err = errTest
		}
		user, end := gust.NewUserEvent()
		time.AfterFunc(time.Duration(pick)*100*time.Microsecond, func() { end(err) })
		return q.After(user)
	}
	return q
}

// fill has a library do half of the fills that it can.
func (w *world) fill(q *gust.Queue, out part, k uint32) *gust.Event {
	if w.library == nil || out.array >= deviceArrays || k&64 == 0 {
		return gust.Fill(q, w.span(out), k)
	}
	return callLibrary(q, &libraryFill{fill: w.library, value: k}, w.span(out))
}

func (w *world) submit(random *rand.Rand) {
	s, k := new(step), random.Uint32()
	plain := w.queues[random.IntN(len(w.queues))]
	if w.favourite != nil && random.IntN(8) > 0 {
		plain = w.favourite
	}
	q := w.waitList(random, s, plain)
	s.out, s.in = parts(random, 0, deviceArrays)
	blend := func(out, in uint32) uint32 { return 3*out + in + k }
	roll := random.IntN(20)
	if n := s.out.to - s.out.from; roll > 10 && w.dev.Info().ViewAlignment > 0 { // for a kernel
		s.out, s.in = part{s.out.array, 0, n}, part{(s.out.array + 1) % deviceArrays, 0, n}
	}
	if roll < 2 {
		w.alone.Lock()
		defer w.alone.Unlock()
		s.id = plain.Marker().ID()
	} else {
		w.alone.RLock()
		defer w.alone.RUnlock()
	}
	switch {
	case roll == 0:
		s.what, s.seen, s.out = "read", make([]uint32, s.in.to-s.in.from), part{}
		s.err = w.span(s.in).(*gust.Buffer[uint32]).Read(w.ctx, q, s.seen)
	case roll == 1:
		s.what, s.overwrites, s.in, s.compute = "write", true, part{}, func(_, _ uint32) uint32 { return k }
		s.err = w.span(s.out).(*gust.Buffer[uint32]).Write(w.ctx, q, slices.Repeat([]uint32{k}, s.out.to-s.out.from))
	case roll == 2:
		s.out, s.in, s.event = part{}, part{}, []func() *gust.Event{q.Marker, q.Barrier}[k%2]()
	case roll < 5:
		s.out, _ = parts(random, 0, arrays)
		s.overwrites, s.in, s.compute = true, part{}, func(_, _ uint32) uint32 { return k }
		s.event = w.fill(q, s.out, k)
	case roll < 10:
		s.out, s.in = parts(random, 0, arrays)
		s.overwrites, s.compute = true, func(_, in uint32) uint32 { return in }
		s.event = gust.Copy(q, w.span(s.out), w.span(s.in))
	case roll == 10:
		s.out, s.in = parts(random, deviceArrays, arrays)
		out, in := w.span(s.out).(*gust.Pinned[uint32]), w.span(s.in).(*gust.Pinned[uint32])
		s.compute, s.event = blend, q.CallHost(func(context.Context) error {
			for i, v := range in.Data() {
				out.Data()[i] = blend(out.Data()[i], v)
			}
			return nil
		}, out, launch.In(in))
	case roll == 11:
		g, err := plain.Capture(func(q *gust.Queue) error {
			w.blend(q, w.span(s.out), w.span(s.in), k)
			w.blend(q, w.span(s.out), w.span(s.in), k)
			return nil
		})
		if err != nil {
			w.Error(err)
			return
		}
		defer g.Close()
		s.compute, s.event = func(out, in uint32) uint32 { return blend(blend(out, in), in) }, q.LaunchGraph(g)
	case roll < 14:
		s.overwrites, s.compute = true, func(_, in uint32) uint32 { return in + k }
		s.event = w.assign(q, w.span(s.out), w.span(s.in), k)
	default:
		s.compute, s.event = blend, w.blend(q, w.span(s.out), w.span(s.in), k)
	}
	if s.event != nil {
		s.id, s.what = s.event.ID(), s.event.Name()
		if w.failures && k%64 == 0 && s.event.Cancel() {
			s.doomed = true
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.steps = append(w.steps, s)
}

// oneByOne runs the steps on the host, and checks how each of them ended.
func (w *world) oneByOne() (state [arrays][arrayLength]cell, failed int) {
	slices.SortFunc(w.steps, func(a, b *step) int { return cmp.Compare(a.id, b.id) })
	isFailed := func(c cell) bool { return c.failed }
	for _, s := range w.steps {
		out, in := state[s.out.array][s.out.from:s.out.to], state[s.in.array][s.in.from:s.in.to]
		s.doomed = s.doomed || slices.ContainsFunc(in, isFailed) || !s.overwrites && slices.ContainsFunc(out, isFailed) ||
			slices.ContainsFunc(s.after, func(earlier *step) bool { return earlier.doomed })
		if s.event != nil {
			s.err = s.event.Wait(w.ctx)
		}
		if s.doomed != (s.err != nil) {
			w.Fatalf("%s #%d from %v to %v: one by one it would fail: %v; its error: %v", s.what, s.id, s.in, s.out, s.doomed, s.err)
		}
		if s.doomed {
			failed++
		}
		for i := range out {
			var source uint32
			if len(in) > 0 {
				source = in[i].value
			}
			out[i] = cell{s.compute(out[i].value, source), s.doomed}
		}
		for i, v := range s.seen {
			if !s.doomed && v != in[i].value {
				w.Fatalf("read #%d of %v gave %d at %d, want %d", s.id, s.in, v, i, in[i].value)
			}
		}
	}
	return state, failed
}

// The scheduler's fast path restates its general one, so the same seeds run with and without it.
func TestRandomCommandsMatchOneByOne(t *testing.T) {
	defer func() { schedule.NoFastPath = false }()
	for _, path := range []string{"fast path", "no fast path"} {
		schedule.NoFastPath = path == "no fast path"
		for seed := range uint64(12) {
			t.Run(fmt.Sprint(path, "/seed ", seed), func(t *testing.T) { runRandomCommands(t, seed) })
		}
	}
}

// The order of the events' IDs is the order in which the commands took their places.
func runRandomCommands(t *testing.T, seed uint64) {
	const goroutines, commands = 4, 100
	w := &world{rig: newRig(t), failures: seed%3 == 0}
	w.library = w.nativeFill()
	for _, opts := range []gust.QueueOptions{{}, {InOrder: true}, {Timed: true, MaxInFlight: 5}, {DiscardEvents: true, InOrder: seed%2 == 0}} {
		w.queues = append(w.queues, w.queue(opts))
	}
	if seed >= 6 {
		w.favourite = w.queues[seed/2%2]
	}
	for range deviceArrays {
		w.buffers = append(w.buffers, upload(w.rig, make([]uint32, arrayLength)...))
	}
	for range arrays - deviceArrays {
		w.hosts = append(w.hosts, pinned(w.rig, make([]uint32, arrayLength)...))
	}
	var group sync.WaitGroup
	for i := range uint64(goroutines) {
		group.Go(func() {
			for random, left := rand.New(rand.NewPCG(seed, i)), commands; left > 0; left-- {
				w.submit(random)
			}
		})
	}
	group.Wait()

	state, failed := w.oneByOne()
	t.Logf("%d of %d commands failed, as they should", failed, len(w.steps))
	result := pinned[uint32](w.rig, 0)
	for array := range state {
		for i, want := range state[array] {
			err := gust.Copy(w.q, result, w.span(part{array, i, i + 1})).Wait(w.ctx)
			if got := result.Data()[0]; want.failed != (err != nil) || err == nil && got != want.value {
				t.Fatalf("element %d of array %d is %d (%v), want %+v", i, array, got, err, want)
			}
		}
	}
}
