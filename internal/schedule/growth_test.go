package schedule_test

import (
	"runtime"
	"testing"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/launch"
)

// Edges and copies of a plan take memory, so that shows their growth without a clock.
func TestGraphsTakeMemoryInProportion(t *testing.T) {
	allocated := func(n int) uint64 {
		r := newInstantRig(t, gust.QueueOptions{})
		dev := r.q.Device()
		x, y := cudatest.Keep(gust.Alloc[uint32](dev, n))(t), cudatest.Keep(gust.Alloc[uint32](dev, n))(t)
		reading := func(i, k int) launch.Call { return r.kernel.With(y.Slice(i, i+1), launch.In(x), k) }
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		events := make([]*gust.Event, n)
		g := cudatest.Keep(r.q.Capture(func(q *gust.Queue) error {
			for range 2 {
				for i := range n {
					q.Launch(launch.Over(1), r.kernel.With(x.Slice(n-1-i, n-i), nil, 0))
				}
				for i := range n {
					events[i] = q.Launch(launch.Over(1), reading(i, 0))
				}
			}
			return nil
		}))(t)
		for i, e := range events {
			if err := g.SetCall(e, reading(i, 1)); err != nil {
				t.Fatal(err)
			}
		}
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	if small, large := allocated(300), allocated(3000); large > 15*small {
		t.Errorf("ten times the commands took %d bytes, after %d", large, small)
	}
}
