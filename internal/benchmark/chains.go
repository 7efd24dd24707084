//go:build linux

package main

import (
	"fmt"
	"os"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/benchmark/checked"
	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/launch"
)

// chains replays 100 short Go kernels, each of which updates what the last one wrote. C launches a
// graph of the same kernels, with ordinary edges.
func (b *bench) chains() {
	const kernels, n = 100, 4
	dev := must(gust.FromCUDA(b.cu))
	defer dev.Close()
	s, q := must(b.cu.NewStream(nil)), must(dev.NewQueue(nil))
	defer s.Close()
	compare := newTable(os.Stdout).compare
	for _, blocks := range []int{1, 128, 256, 1024, 4096} {
		config, length := launch.Grid(blocks).Block(checked.Threads), blocks*checked.Threads
		x, y := must(gust.Alloc[float32](dev, length)), must(gust.Alloc[float32](dev, length))
		check(gust.Fill(q, x, 1).Wait(b.ctx))
		call := checked.SaxpyCall(1, x, y)
		g := must(b.cu.Capture(func(s *cuda.Stream) error {
			repeat(func() { check(s.Launch(config, call)) })(kernels)
			return nil
		}))
		plain, executable := must(g.Instantiate()), must(g.Instantiate())
		recorded := must(q.Capture(func(q *gust.Queue) error {
			repeat(func() { q.Launch(config, call) })(kernels)
			return nil
		}))
		c, replays := b.c("awaited_graphs", ffi.Int(s.Handle()), ffi.Int(plain.Handle())), 0
		counted := func(replay func(n int)) func(n int) {
			return func(n int) {
				replays += n
				replay(n)
			}
		}
		compare(fmt.Sprintf("100 Go kernels with a grid of %d, on a queue", blocks), n, func() {}, counted(c), counted(repeat(func() {
			check(q.LaunchGraph(recorded).Wait(b.ctx))
		})))
		compare("the same on a stream, spinning as C does", n, func() {}, counted(c), counted(repeat(func() {
			check(s.LaunchGraph(executable))
			finish(s)
		})))
		for i, got := range must(gust.Download(b.ctx, q, y)) {
			if got != float32(kernels*replays) {
				check(fmt.Errorf("element %d is %v after %d kernels", i, got, kernels*replays))
			}
		}
		check(plain.Close())
	}
}
