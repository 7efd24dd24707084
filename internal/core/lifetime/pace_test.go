package lifetime_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/gustgpu/gust/internal/core/lifetime"
)

func (w *world) closeOne(cost lifetime.Cost, release func()) {
	o, err := w.root.New(func() (lifetime.Spec, error) { return lifetime.Spec{Cost: cost, Release: release}, nil })
	if err != nil {
		w.Fatal(err)
	}
	o.Close()
}

func TestAllocationsGiveWayToReleases(t *testing.T) {
	const objects = 600
	for _, cost := range []lifetime.Cost{lifetime.Prompt, lifetime.Stalling} {
		w := newWorld(t)
		var released atomic.Int32
		// The timeline is never idle by itself, and a Flush makes stalling releases pause it.
		stop := keepBusy(w.timeline, &w.queue)
		for range objects {
			w.closeOne(cost, func() { time.Sleep(200 * time.Microsecond); released.Add(1) })
		}
		go func() { _ = w.root.Flush(t.Context()) }()
		// A release that the machine holds up ends every wait early, so each try follows another release.
		for try, seen := 0, int32(0); try < 20 && seen < objects/2; try++ {
			for released.Load() == seen {
				time.Sleep(100 * time.Microsecond)
			}
			allocate(func() bool { return true })
			seen = released.Load()
		}
		if n := released.Load(); n < objects/2 {
			t.Errorf("with cost %d, allocations went on after %d of %d releases", cost, n, objects)
		}
		stop()
		w.has(true)
	}
}

func TestAllocationsDoNotWaitForAStuckRelease(t *testing.T) {
	w := newWorld(t)
	filled, stuck, open := make(chan struct{}), make(chan struct{}), make(chan struct{})
	w.closeOne(lifetime.Prompt, func() { <-filled })
	w.closeOne(lifetime.Prompt, func() { close(stuck); <-open })
	for range 600 {
		w.closeOne(lifetime.Prompt, nil)
	}
	close(filled)
	<-stuck
	start := time.Now()
	for range 5 {
		allocate(func() bool { return true })
	}
	if took := time.Since(start); took > 8*time.Second { // each would wait for two seconds
		t.Errorf("five allocations waited for %v", took)
	}
	close(open)
	w.has(true)
}
