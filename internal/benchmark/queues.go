//go:build linux

package main

import (
	"fmt"
	"os"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/internal/benchmark/checked"
	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/launch"
)

// portable opens the portable layer in the context that C uses. The caller closes it.
func (b *bench) portable() (*gust.Device, *gust.Module) {
	dev := must(gust.FromCUDA(b.cu))
	return dev, must(dev.LoadModule(kernels, nil))
}

func (b *bench) queues() {
	dev, module := b.portable()
	defer dev.Close()
	touch, out, other := must(module.Kernel("touch")), must(gust.Alloc[float32](dev, 1)), must(gust.Alloc[float32](dev, 1))
	s, e := must(b.cu.NewStream(nil)), must(b.cu.NewEvent(nil))
	defer s.Close()
	defer e.Close()
	stream, kernel, buffer, event := ffi.Int(s.Handle()), ffi.Int(touch.Handle()), ffi.Int(out.Handle()), ffi.Int(e.Handle())
	var q *gust.Queue
	use := func(opts gust.QueueOptions) {
		if q != nil {
			check(q.Close())
		}
		q = must(dev.NewQueue(&opts))
	}
	settle := func() { check(s.Wait(b.ctx)); check(q.Wait(b.ctx)) }
	launchOne := func(q *gust.Queue, i int) *gust.Event {
		return q.Launch(launch.Grid(1).Block(32), touch.With(out, float32(2), i))
	}
	launches := func(n int) {
		for i := range n {
			launchOne(q, i)
		}
	}

	// A batch fits in a stream's queue, so the host's cost is what is timed.
	const n = 250
	bare := b.c("launches", stream, kernel, buffer)
	compare := newTable(os.Stdout).compare
	use(gust.QueueOptions{InOrder: true})
	compare("a kernel with its event, in order; C's bare launch", n, settle, bare, launches)
	compare("the same; C's launch and record", n, settle, b.c("recorded_launches", stream, kernel, buffer, event), launches)
	compare("a Go kernel with its event; C's bare launch", n, settle, bare, repeat(func() { q.Launch(launch.Grid(1).Block(32), checked.SaxpyCall(2, out, other)) }))
	compare("a kernel and `Wait`", n, settle, b.c("round_trips", stream, kernel, buffer, event), func(n int) {
		for i := range n {
			check(launchOne(q, i).Wait(b.ctx))
		}
	})
	use(gust.QueueOptions{InOrder: true, DiscardEvents: true})
	compare("a kernel with `DiscardEvents`; C's bare launch", n, settle, bare, launches)
	use(gust.QueueOptions{InOrder: true, Timed: true})
	compare("a kernel with `Timed`; C's bare launch", n, settle, bare, launches)
	use(gust.QueueOptions{})
	compare("a dependent chain, out of order; C's bare launch", n, settle, bare, launches)
	compare("the same, to its end", 1, func() {}, func(int) { bare(n); check(s.Wait(b.ctx)) }, func(int) { launches(n); check(q.Wait(b.ctx)) })

	g := must(q.Capture(func(q *gust.Queue) error {
		for i := range 100 {
			launchOne(q, i)
		}
		return nil
	}))
	hundreds := b.c("awaited_hundreds", stream, kernel, buffer)
	compare("100 kernels and a wait: C's loop, gust's replay", 4, settle, hundreds, func(n int) {
		for range n {
			check(q.LaunchGraph(g).Wait(b.ctx))
		}
	})
	compare("the same, with all of them rebound each time", 4, settle, hundreds, func(n int) {
		for i := range n {
			check(gust.Bind(g, out, []*gust.Buffer[float32]{other, out}[i%2]))
			check(q.LaunchGraph(g).Wait(b.ctx))
		}
	})
}

// clock stops a kernel at a known moment, and looks at its event a while later.
func (b *bench) clock() {
	dev, module := b.portable()
	defer dev.Close()
	q := must(dev.NewQueue(&gust.QueueOptions{Timed: true, InOrder: true}))
	hold, flag := must(module.Kernel("hold")), must(gust.AllocPinned[uint32](dev, 1))
	fmt.Println("| a kernel that runs for | runs | `Started` − its submission, µs | `Ended` − the store that stops it, µs |\n|---|---|---|---|")
	for _, row := range []struct {
		time time.Duration
		runs int
	}{{time.Millisecond, 200}, {time.Second, 2}} {
		var starts, ends sample
		for range row.runs {
			atomic.StoreUint32(&flag.Data()[0], 0)
			check(q.Marker().Wait(b.ctx)) // so that the driver is warm
			e := q.Launch(launch.Grid(1).Block(1), hold.With(flag))
			time.Sleep(row.time)
			stopped := time.Now()
			atomic.StoreUint32(&flag.Data()[0], 1)
			time.Sleep(time.Millisecond)
			check(e.Wait(b.ctx))
			times := must(e.Times())
			starts = append(starts, float64(times.Started.Sub(times.Submitted))/1e3)
			ends = append(ends, float64(times.Ended.Sub(stopped))/1e3)
		}
		extremes := func(s sample) string {
			return fmt.Sprintf("%.1f (from %.1f to %.1f)", s.median(), s.quantile(0), s.quantile(1))
		}
		fmt.Printf("| %v | %d | %s | %s |\n", row.time, row.runs, extremes(starts), extremes(ends))
	}
}

// endurance submits ten million commands and never waits. Each kernel writes another range, and nine markers follow it.
func (b *bench) endurance() {
	dev, module := b.portable()
	defer dev.Close()
	const tenth, elements = 1_000_000, 1 << 20
	q, touch, out := must(dev.NewQueue(nil)), must(module.Kernel("touch")), must(gust.Alloc[float32](dev, elements))
	fmt.Println("| million commands | ns each | live heap, KiB | device memory in use, MiB |\n|---|---|---|---|")
	for round := range 10 {
		start := time.Now()
		for i := round * tenth / 10; i < (round+1)*tenth/10; i++ {
			e := q.Launch(launch.Grid(1).Block(32), touch.With(out.Slice(i, i+1), float32(2), i))
			for range 9 {
				e = q.After(e).Marker()
			}
		}
		took := time.Since(start)
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		free, total, err := b.cu.Memory()
		check(err)
		fmt.Printf("| %d | %.0f | %d | %d |\n", round+1, float64(took)/tenth, stats.HeapAlloc>>10, (total-free)>>20)
	}
	check(q.Wait(b.ctx))
}
