//go:build linux

package main

import (
	"io"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/launch"
)

const stages, slots, tiles = 3, 3, 32

// nativePipeline is C's struct pipeline.
type nativePipeline struct {
	kernel              uintptr
	streams             [stages]uintptr
	events              [stages][slots]uintptr
	hostIn, hostOut     *byte
	in, out, size, time uint64
}

func (b *bench) pipeline() {
	for _, size := range []int{1 << 20, 8 << 20} {
		b.pipelineOf(size)
	}
}

func (b *bench) pipelineOf(size int) {
	dev, module := b.portable()
	var owned []io.Closer
	defer func() {
		for _, object := range append(owned, dev) {
			check(object.Close())
		}
		check(dev.Reclaim(b.ctx))
	}()
	q, kernel := must(dev.NewQueue(nil)), must(module.Kernel("stage"))
	hostIn, hostOut := must(gust.AllocPinned[byte](dev, tiles*size)), must(gust.AllocPinned[byte](dev, tiles*size))
	in, out := must(gust.Alloc[byte](dev, slots*size)), must(gust.Alloc[byte](dev, slots*size))

	// The kernel runs for as long as an upload takes.
	timed := must(dev.NewQueue(&gust.QueueOptions{Timed: true, InOrder: true}))
	timed.Launch(launch.Grid(1).Block(1), kernel.With(nil, nil, 5_000_000)) // so that the uploads do not wait for the host
	var events []*gust.Event
	for range 9 {
		events = append(events, gust.Copy(timed, in.Slice(0, size), hostIn.Slice(0, size)))
	}
	var uploads sample
	for _, e := range events {
		check(e.Wait(b.ctx))
		uploads = append(uploads, float64(must(e.Times()).Duration()))
	}
	check(timed.Close())
	nanoseconds := uint64(uploads.median())

	native := &nativePipeline{
		kernel: kernel.Handle(), hostIn: &hostIn.Data()[0], hostOut: &hostOut.Data()[0],
		in: uint64(in.Handle()), out: uint64(out.Handle()), size: uint64(size), time: nanoseconds,
	}
	for i := range stages {
		s := must(b.cu.NewStream(nil))
		native.streams[i], owned = uintptr(s.Handle()), append(owned, s)
		for slot := range slots {
			e := must(b.cu.NewEvent(nil))
			native.events[i][slot], owned = uintptr(e.Handle()), append(owned, e)
		}
	}
	b.table.measure(row{
		name: "a pipeline of 32 pinned tiles of " + sizeName(size), task: task{"pipeline", size, int(nanoseconds)}, n: 1, rounds: 41,
		c: b.c("pipelines", ffi.Ptr(native)),
		gust: repeat(func() {
			for tile := range tiles {
				at := tile % slots * size
				in, out := in.Slice(at, at+size), out.Slice(at, at+size)
				gust.Copy(q, in, hostIn.Slice(tile*size, (tile+1)*size))
				q.Launch(launch.Grid(1).Block(1), kernel.With(launch.Out(out), launch.In(in), nanoseconds))
				gust.Copy(q, hostOut.Slice(tile*size, (tile+1)*size), out)
			}
			check(q.Wait(b.ctx))
		}),
	})
	b.table.note("Each stage of a tile of %s takes %s. gust uses one queue, and the others three streams.", sizeName(size), duration(float64(nanoseconds)))
}
