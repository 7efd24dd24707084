//go:build linux

package main

import (
	"errors"
	"sync/atomic"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/launch"
)

func (b *bench) calls() {
	s, e := must(b.cu.NewStream(nil)), must(b.cu.NewEvent(nil))
	touch, out := must(b.module.Kernel("touch")), must(cuda.Alloc[float32](b.cu, 1))
	stream, kernel, buffer := ffi.Int(s.Handle()), ffi.Int(touch.Handle()), ffi.Int(out.Handle())
	foreign := must(b.cu.NewEvent(nil))
	defer foreign.Close()
	event := ffi.Int(foreign.Handle())
	settle := func() { check(s.Wait(b.ctx)) }
	launchOne := func(i int) { check(s.Launch(launch.Grid(1).Block(32), touch.With(out, float32(2), i))) }

	// A batch fits in the stream's queue, so the host's cost is what is timed.
	const n = 500
	compare := func(name, taskName string, n int, c, gust func(n int)) {
		b.table.measure(row{name: name, task: task{name: taskName}, n: n, settle: settle, c: c, gust: gust})
	}
	compare("checked launch, 3 arguments", "launch", n, b.c("launches", stream, kernel, buffer), func(n int) {
		for i := range n {
			launchOne(i)
		}
	})
	compare("record an event", "record", 4*n, b.c("records", stream, event), func(n int) {
		for range n {
			check(s.Record(e))
		}
	})
	queries := func(n int) {
		for range n {
			must(e.Query())
		}
	}
	compare("query a complete event", "query", 4*n, b.c("queries", event), queries)

	// The gate opens after each batch, so that nothing is in flight during a peer's turn.
	gate := must(cuda.AllocPinned[uint32](b.cu, 1))
	defer gate.Close()
	b.table.measure(row{
		name: "query a pending event", task: task{name: "pending"}, n: 4 * n, c: b.c("pending_queries", event), gust: queries,
		arm: func() {
			atomic.StoreUint32(&gate.Data()[0], 0)
			check(errors.Join(s.Values(cuda.AwaitValue(gate, cuda.Equal, 1)), s.Record(e), s.Record(foreign)))
		},
		settle: func() {
			atomic.StoreUint32(&gate.Data()[0], 1)
			settle()
		},
	})
	roundTrips := b.c("round_trips", stream, kernel, buffer, event)
	compare("launch, record, `Wait`", "round_trip", n, roundTrips, func(n int) {
		for i := range n {
			launchOne(i)
			check(s.Record(e))
			check(e.Wait(b.ctx))
		}
	})
	compare("launch, record, `<-Done()`", "", n, roundTrips, func(n int) {
		for i := range n {
			launchOne(i)
			check(s.Record(e))
			<-e.Done()
		}
	})
}
