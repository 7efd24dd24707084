//go:build linux

package main

import (
	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/launch"
)

func (b *bench) graphs() {
	s := must(b.cu.NewStream(nil))
	touch, out := must(b.module.Kernel("touch")), must(cuda.Alloc[float32](b.cu, 1))
	defer out.Close()
	stream := ffi.Int(s.Handle())
	settle := func() { check(s.Wait(b.ctx)) }
	graphOf := func(kernels int) *cuda.Executable {
		g := must(b.cu.Capture(func(s *cuda.Stream) error {
			for i := range kernels {
				check(s.Launch(launch.Grid(1).Block(32), touch.With(out, float32(2), i)))
			}
			return nil
		}))
		defer g.Close()
		return must(g.Instantiate())
	}

	compare := func(name string, t task, n int, c, gust func(n int)) {
		b.table.measure(row{name: name, task: t, n: n, settle: settle, c: c, gust: gust})
	}
	small, large := graphOf(3), graphOf(100)
	compare("launch a graph of 3 kernels", task{name: "graph", size: 3}, 100, b.c("graph_launches", stream, ffi.Int(small.Handle())), func(n int) {
		for range n {
			check(s.LaunchGraph(small))
		}
	})
	replays := repeat(func() {
		check(s.LaunchGraph(large))
		settle()
	})
	compare("100 kernels and a wait: C's loop, the others' graph", task{name: "hundreds", size: 100}, 10, b.c("awaited_hundreds", stream, ffi.Int(touch.Handle()), ffi.Int(out.Handle())), replays)
	compare("the same graph in both", task{name: "replay", size: 100}, 10, b.c("awaited_graphs", stream, ffi.Int(large.Handle())), replays)

	pool := must(b.cu.NewPool(nil))
	reclaim := func() { settle(); check(b.cu.Reclaim(b.ctx)) }
	for _, way := range []struct {
		name  string
		sizes int
	}{{"pooled allocate and free, 1 MiB, uninitialized", 1}, {"the same, through 64 sizes in turn", 64}} {
		b.table.measure(row{
			name: way.name, task: task{name: "pool", size: way.sizes}, n: 2000, settle: reclaim,
			c: b.c("pooled_pairs", stream, ffi.Int(pool.Handle()), ffi.Int(way.sizes)),
			gust: func(n int) {
				for i := range n {
					check(must(cuda.AllocFromUninitialized[byte](pool, s, 1<<20+i%way.sizes*512)).Close())
				}
			},
		})
	}
}
