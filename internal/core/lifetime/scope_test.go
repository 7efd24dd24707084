package lifetime_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/poll"
	"github.com/gustgpu/gust/internal/core/poll/polltest"
)

// keepBusy has a device finish a piece of work each millisecond, and a host keep several ahead.
func keepBusy(timeline *poll.Timeline, queue *polltest.Queue) (stop func()) {
	const depth = 3
	ctx, cancel := context.WithCancel(context.Background())
	var pending atomic.Int32
	refill := func() {
		for pending.Load() < depth {
			queue.Submit(timeline)
			pending.Add(1)
		}
	}
	refill()
	var wg sync.WaitGroup
	var heldUp atomic.Bool
	wg.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(100 * time.Microsecond) {
			heldUp.Store(true)
			refill()
			heldUp.Store(false)
		}
	})
	wg.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
			// The last piece waits for a host that is merely late.
			if n := pending.Load(); n > 1 || n == 1 && heldUp.Load() {
				queue.Finish(1)
				pending.Add(-1)
			}
		}
	})
	return func() {
		cancel()
		wg.Wait()
		queue.Finish(depth)
	}
}

// joinedWorld is newWorld for a context of a driver.
func joinedWorld(t *testing.T, driver any) *world {
	domain := new(lifetime.Domain)
	t.Cleanup(domain.Join(driver))
	return worldIn(t, domain)
}

func TestOnlySomeReleasesWaitForOtherContexts(t *testing.T) {
	driver := new(int)
	w, sibling, stranger := joinedWorld(t, driver), joinedWorld(t, driver), joinedWorld(t, new(int))
	sibling.queue.Submit(sibling.timeline)
	stranger.queue.Submit(stranger.timeline)
	w.object("buffer", lifetime.Stalling).Close()
	w.has(true, "buffer")
	w.object("context", lifetime.StallingAll).Close()
	w.has(false, "buffer")
	sibling.queue.Finish(1)
	w.has(true, "buffer", "context")
}

func TestReleasesPauseTimelinesThatAreNeverIdle(t *testing.T) {
	for name, hurried := range map[string]bool{"hurried": true, "in time": false} {
		t.Run(name, func(t *testing.T) {
			driver := new(int)
			w, sibling := joinedWorld(t, driver), joinedWorld(t, driver)
			defer keepBusy(w.timeline, &w.queue)()
			defer keepBusy(sibling.timeline, &sibling.queue)()
			wereIdle := make(chan bool, 1)
			w.closeOne(lifetime.StallingAll, func() {
				own, _ := w.queue.Idle()
				other, _ := sibling.queue.Idle()
				wereIdle <- own && other
			})
			if hurried {
				w.has(true)
			}
			select {
			case idle := <-wereIdle:
				if !idle {
					t.Error("the release ran beside work")
				}
			case <-time.After(time.Minute):
				t.Error("the release never ran")
			}
		})
	}
}

func TestProgressDoesNotStartAReleaseBesideALongKernel(t *testing.T) {
	w := newWorld(t)
	var long polltest.Queue
	longTimeline := new(poll.Poller).Timeline(&long)
	w.root.Domain().AddTimeline(longTimeline)

	w.queue.Submit(w.timeline)
	w.object("buffer", lifetime.Stalling).Close()
	go func() { _ = w.root.Flush(t.Context()) }()
	for made := 0; made == 0; made, _ = w.queue.Events() {
		time.Sleep(time.Millisecond)
	}
	// The round that the release waits for ends, but a long kernel has begun meanwhile.
	long.Submit(longTimeline)
	w.queue.Finish(1)
	for range 10 {
		w.has(false)
		w.queue.Submit(w.timeline)
		w.queue.Finish(1)
	}
	long.Submit(longTimeline) // the pause has let go of this timeline too
	long.Finish(2)
	w.has(true, "buffer")
}
