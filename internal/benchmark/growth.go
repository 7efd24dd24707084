//go:build linux

package main

import (
	"fmt"
	"runtime"
	"time"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/benchmark/checked"
	"github.com/gustgpu/gust/launch"
)

// growth times each way of building or changing a graph at two sizes, ten times apart.
func (b *bench) growth() {
	const small, large, rounds = 1000, 10_000, 7
	dev, _ := b.portable()
	defer dev.Close()
	q, s, one := must(dev.NewQueue(nil)), must(b.cu.NewStream(nil)), launch.Grid(1).Block(1)
	defer s.Close()
	x, y, z := must(gust.Alloc[float32](dev, large)), must(gust.Alloc[float32](dev, large)), must(gust.Alloc[float32](dev, large))
	capture := func(n int, add func(q *gust.Queue, i int)) *gust.Graph {
		return must(q.Capture(func(q *gust.Queue) error {
			for i := range n {
				add(q, i)
			}
			return nil
		}))
	}
	tile := func(a float32, i int) launch.Call { return checked.SaxpyCall(a, x.Slice(i, i+1), y.Slice(i, i+1)) }
	// Each way prepares what it needs, and passes the part that counts to timed.
	ways := []struct {
		name string
		run  func(n int, timed func(func()))
	}{
		{"`SetCall` on each command", func(n int, timed func(func())) {
			events := make([]*gust.Event, n)
			g := capture(n, func(q *gust.Queue, i int) { events[i] = q.Launch(one, tile(1, i)) })
			defer g.Close()
			timed(func() {
				for i, e := range events {
					check(g.SetCall(e, tile(2, i)))
				}
			})
		}},
		{"`Bind` of each tile", func(n int, timed func(func())) {
			g := capture(n, func(q *gust.Queue, i int) { q.Launch(one, tile(1, i)) })
			defer g.Close()
			timed(func() {
				for i := range n {
					check(gust.Bind(g, y.Slice(i, i+1), z.Slice(i, i+1)))
				}
			})
		}},
		{"a capture of tiles in descending order", func(n int, timed func(func())) {
			timed(func() { check(capture(n, func(q *gust.Queue, i int) { q.Launch(one, tile(1, n-1-i)) }).Close()) })
		}},
		{"a capture that writes tiles, reads the whole, and writes tiles again", func(n int, timed func(func())) {
			timed(func() {
				check(capture(n, func(q *gust.Queue, i int) {
					if 3*i/n == 1 {
						q.Launch(one, checked.SaxpyCall(1, x, y.Slice(i, i+1)))
					} else {
						gust.Fill(q, x.Slice(i, i+1), 1)
					}
				}).Close())
			})
		}},
		{"a `cuda` graph of Go kernels, node by node, and its first launch", func(n int, timed func(func())) {
			timed(func() {
				g := must(b.cu.NewGraph())
				defer g.Close()
				var last []*cuda.Node
				for i := range n {
					last = []*cuda.Node{must(g.Add(cuda.KernelOp(one, tile(1, i)), last...))}
				}
				executable := must(g.Instantiate())
				defer executable.Close()
				check(s.LaunchGraph(executable))
				check(s.Wait(b.ctx))
			})
		}},
	}
	fmt.Printf("\n| | %d commands | %d | ratio |\n|---|---|---|---|\n", small, large)
	for _, way := range ways {
		var times [2]sample
		for range rounds {
			for i, n := range [...]int{small, large} {
				way.run(n, func(f func()) {
					runtime.GC()
					start := time.Now()
					f()
					times[i] = append(times[i], float64(time.Since(start)))
				})
				check(dev.Reclaim(b.ctx))
			}
		}
		fmt.Printf("| %s | %s | %s | %s |\n", way.name, duration(times[0].median()), duration(times[1].median()), times[1].with(times[0], ratio).spread("%.1f"))
	}
}
