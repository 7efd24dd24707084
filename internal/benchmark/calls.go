//go:build linux

package main

import (
	"errors"
	"fmt"
	"sync/atomic"
	"unsafe"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/ffi"
	"github.com/gustgpu/gust/launch"
)

const callsHeader = "| | C, ns | gust, ns | gust ÷ C | gust − C, ns | allocations |\n|---|---|---|---|---|---|"

// compare prints a row under callsHeader.
func compare(name string, n int, settle func(), c, gust func(n int)) {
	s := interleave(101, n, settle, c, gust)
	fmt.Printf("| %s | %.0f | %.0f | %s | %.0f | %.0f |\n", name, s[0].median(), s[1].median(),
		s[1].with(s[0], ratio).spread("%.2f"), s[1].with(s[0], difference).median(), allocations(n, gust))
	settle()
}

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
	fmt.Println(callsHeader)
	compare("checked launch, 3 arguments", n, settle, b.c("launches", stream, kernel, buffer), func(n int) {
		for i := range n {
			launchOne(i)
		}
	})
	lib, address, value, index := b.cu.Device().Lib(), out.Handle(), float32(2), int32(0)
	args := []unsafe.Pointer{unsafe.Pointer(&address), unsafe.Pointer(&value), unsafe.Pointer(&index)}
	native, function := s.Handle(), touch.Handle()
	compare("the same through `cuda/driver`, unchecked", n, settle, b.c("launches", stream, kernel, buffer), func(n int) {
		for range n {
			check(lib.LaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, native, &args[0], nil))
		}
	})
	compare("record an event", 4*n, settle, b.c("records", stream, event), func(n int) {
		for range n {
			check(s.Record(e))
		}
	})
	queries := func(n int) {
		for range n {
			must(e.Query())
		}
	}
	compare("query a complete event", 4*n, settle, b.c("queries", event), queries)
	gate := must(cuda.AllocPinned[uint32](b.cu, 1))
	defer gate.Close()
	check(errors.Join(s.Values(cuda.AwaitValue(gate, cuda.Equal, 1)), s.Record(e), s.Record(foreign)))
	compare("query a pending event", 4*n, func() {}, b.c("pending_queries", event), queries)
	atomic.StoreUint32(&gate.Data()[0], 1)
	settle()
	roundTrips := b.c("round_trips", stream, kernel, buffer, event)
	compare("launch, record, `Wait`", n, settle, roundTrips, func(n int) {
		for i := range n {
			launchOne(i)
			check(s.Record(e))
			check(e.Wait(b.ctx))
		}
	})
	compare("launch, record, `<-Done()`", n, settle, roundTrips, func(n int) {
		for i := range n {
			launchOne(i)
			check(s.Record(e))
			<-e.Done()
		}
	})
}
