package lifetime_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/poll"
	"github.com/gustgpu/gust/internal/core/poll/polltest"
)

// world is a context with one timeline, and the order in which its objects were released.
type world struct {
	*testing.T
	root     *lifetime.Object
	timeline *poll.Timeline
	queue    polltest.Queue

	mu       sync.Mutex
	released []string
}

func newWorld(t *testing.T) *world { return worldIn(t, new(lifetime.Domain)) }

func worldIn(t *testing.T, domain *lifetime.Domain) *world {
	w := &world{T: t}
	w.timeline = new(poll.Poller).Timeline(&w.queue)
	domain.AddTimeline(w.timeline)
	w.root = domain.NewRoot(w.spec("root", lifetime.Prompt), nil)
	t.Cleanup(func() { w.root.Close() })
	return w
}

func (w *world) spec(kind string, cost lifetime.Cost) lifetime.Spec {
	mu, released := &w.mu, &w.released
	return lifetime.Spec{Kind: kind, Cost: cost, Release: func() {
		mu.Lock()
		defer mu.Unlock()
		*released = append(*released, kind)
	}}
}

func (w *world) object(kind string, cost lifetime.Cost) *lifetime.Object {
	o, err := w.root.New(func() (lifetime.Spec, error) { return w.spec(kind, cost), nil })
	if err != nil {
		w.Fatal(err)
	}
	return o
}

// has checks the releases so far, once they are over or have had a moment.
func (w *world) has(over bool, want ...string) {
	w.Helper()
	ctx, cancel := context.WithTimeout(w.Context(), map[bool]time.Duration{false: 10 * time.Millisecond, true: time.Minute}[over])
	defer cancel()
	err := w.root.Flush(ctx)
	w.mu.Lock()
	defer w.mu.Unlock()
	if over != (err == nil) || !slices.Equal(w.released, want) {
		w.Fatalf("released %v and then %v, want %v", w.released, err, want)
	}
}

func TestReleaseFollowsWorkAndPrecedesTheParents(t *testing.T) {
	w := newWorld(t)
	o := w.object("buffer", lifetime.Prompt)
	w.queue.Submit(w.timeline, func(seq uint64) { o.Use(w.timeline, seq) })
	if !w.root.Close() || o.Close() || o.Hold() || o.Reuse(w.timeline, 2) || o.Use(w.timeline, 2) || !errors.Is(o.ErrClosed(), failure.ErrClosed) {
		t.Error("the child of a closed parent is usable")
	}
	w.has(false)
	w.queue.Finish(1)
	w.has(true, "buffer", "root")
}

func TestReuseAllKeepsEveryObjectAndRefusesAnyOther(t *testing.T) {
	w := newWorld(t)
	module, x, y := w.object("module", lifetime.Prompt), w.object("x", lifetime.Prompt), w.object("y", lifetime.Prompt)
	reuse := func(others ...*lifetime.Object) (ok bool) {
		w.queue.Submit(w.timeline, func(seq uint64) { ok = lifetime.ReuseAll(module, others, w.timeline, seq) })
		return ok
	}
	w.queue.Submit(w.timeline, func(seq uint64) {
		module.Use(w.timeline, seq)
		x.Use(w.timeline, seq)
	})
	if reuse(x, y) || !reuse(x) {
		t.Error("only objects that the timeline has used can be used again")
	}
	w.queue.Finish(2)
	x.Close()
	w.has(false)
	w.queue.Finish(1)
	w.has(true, "x")
	if reuse(x) {
		t.Error("a closed object was used again")
	}
	runtime.KeepAlive(module)
	runtime.KeepAlive(y)
}

func TestHoldsPutOffARelease(t *testing.T) {
	w := newWorld(t)
	o := w.object("buffer", lifetime.Prompt)
	var holds lifetime.Holds
	holds.Add(o)
	holds.Add(o)
	o.Close()
	w.has(false)
	holds.Drop(lifetime.Submission{Timeline: w.timeline, Seq: w.queue.Submit(w.timeline)})
	w.has(false)
	w.queue.Finish(1)
	w.has(true, "buffer")
}

func TestAStallingReleaseWaitsForUnrelatedWork(t *testing.T) {
	w := newWorld(t)
	w.queue.Submit(w.timeline)
	w.object("event", lifetime.Prompt).Close()
	w.has(true, "event")
	w.object("buffer", lifetime.Stalling).Close()
	w.has(false, "event")
	w.queue.Finish(1)
	w.has(true, "event", "buffer")
}

// allocate reports whether an allocation succeeds that needs room.
func allocate(room func() bool) bool {
	_, err := lifetime.Allocate(func() (_ struct{}, err error) {
		if !room() {
			err = errors.New("full")
		}
		return struct{}{}, err
	}, func(error) bool { return true })
	return err == nil
}

func TestAllocateCollectsWhatWasDropped(t *testing.T) {
	w := newWorld(t)
	w.object("buffer", lifetime.Stalling)
	if !allocate(func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		return slices.Contains(w.released, "buffer")
	}) {
		t.Error("the buffer was not released")
	}
}

func TestClosingARootCoversWhatWasCollectedAtAnyDepth(t *testing.T) {
	device, spec := new(int), func() (lifetime.Spec, error) { return lifetime.Spec{Kind: "part"}, nil }
	leaks := lifetime.Track(device)
	root := new(lifetime.Domain).NewRoot(lifetime.Spec{Kind: "root"}, lifetime.TrackerOf(device))
	child, _ := root.New(spec)
	_, _ = child.New(spec)
	allocate(func() bool { return false })
	root.Close()
	if list := leaks(); len(list) > 0 {
		t.Errorf("leaks: %q", list)
	}
}
