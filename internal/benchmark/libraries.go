//go:build linux

package main

import (
	"fmt"
	"os"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/cublas"
	"github.com/gustgpu/gust/cuda/cufft"
	"github.com/gustgpu/gust/internal/benchmark/checked"
	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/launch"
)

// libraryRig is what the rows of library calls on queues share.
type libraryRig struct {
	*bench
	dev           *gust.Device
	s             *cuda.Stream
	plain, bare   *gust.Queue // with events, and without
	record, event ffi.Arg     // for C to record an event
	compare       func(name string, n int, settle func(), c, own func(int))
}

// submitted is a batch that fits in a stream's queue, so that the host's cost is what is timed.
const submitted = 100

// libraries times composed commands, and cuBLAS and cuFFT on queues.
func (b *bench) libraries() {
	dev, s, e := must(gust.FromCUDA(b.cu)), must(b.cu.NewStream(nil)), must(b.cu.NewEvent(nil))
	defer dev.Close()
	defer s.Close()
	defer e.Close()
	r := &libraryRig{
		bench: b, dev: dev, s: s, compare: newTable(os.Stdout).compare,
		plain: must(dev.NewQueue(nil)), bare: must(dev.NewQueue(&gust.QueueOptions{InOrder: true, DiscardEvents: true})),
		record: ffi.Int(must(ffi.Open(b.cu.Lib().Path(), "")).Lookup("cuEventRecord")), event: ffi.Int(e.Handle()),
	}
	r.composed()
	r.products()
	r.transforms()
}

func (r *libraryRig) settle() {
	check(r.s.Wait(r.ctx))
	check(r.plain.Wait(r.ctx))
	check(r.bare.Wait(r.ctx))
}

func (r *libraryRig) composed() {
	x, y, one := must(gust.Alloc[float32](r.dev, 1)), must(gust.Alloc[float32](r.dev, 1)), launch.Grid(1).Block(32)
	for _, way := range []struct{ kernels, scratch int }{{1, 0}, {4, 0}, {1, 1}} {
		steps := func(q *gust.Queue) (err error) {
			in := x
			if way.scratch > 0 {
				in, err = gust.Scratch[float32](q, way.scratch)
			}
			for range way.kernels {
				q.Launch(one, checked.SaxpyCall(2, in, y))
			}
			return err
		}
		name := fmt.Sprintf("`Compose` of %d × a kernel, with %d bytes of scratch; in place of C, one `Launch`", way.kernels, 4*way.scratch)
		r.compare(name, submitted, r.settle, repeat(func() { r.plain.Launch(one, checked.SaxpyCall(2, x, y)) }),
			repeat(func() { r.plain.Compose("steps", steps, launch.In(x), y) }))
	}
}

// calls adds the rows of one call. The loop of C records an event after each, if it is told to.
func (r *libraryRig) calls(name string, c func(recorded bool) func(int), own func(q *gust.Queue, n int)) {
	r.compare(name+", submitted with `DiscardEvents`", submitted, r.settle, c(false), func(n int) { own(r.bare, n) })
	r.compare("the same with its event; C records one too", submitted, r.settle, c(true), func(n int) { own(r.plain, n) })
}

func (r *libraryRig) products() {
	library, err := cublas.Library()
	if err != nil {
		r.table.note("%v", err)
		return
	}
	native := *r.bench
	native.loops = compile(r.folder, library.Path, "blas.c")
	ours, theirs := must(cublas.NewOn(r.dev)), must(cublas.NewOn(r.dev))
	defer theirs.Close()
	const size = 64
	in, out := must(gust.Alloc[kernel.BFloat16](r.dev, size*size)), must(gust.Alloc[kernel.BFloat16](r.dev, size*size))
	a, c := cublas.Matrix[kernel.BFloat16]{Data: in, Rows: size, Cols: size}, cublas.Matrix[kernel.BFloat16]{Data: out, Rows: size, Cols: size}
	args := []ffi.Arg{ffi.Int(theirs.Handle()), ffi.Int(r.s.Handle()), ffi.Int(in.Handle()), ffi.Int(out.Handle()), ffi.Int(size), r.record, r.event}
	loops := map[bool]func(int){false: native.c("products", args...), true: native.c("recorded_products", args...)}
	r.calls("a bfloat16 GEMM of 64³", func(recorded bool) func(int) { return loops[recorded] }, func(q *gust.Queue, n int) {
		for range n {
			cublas.GemmOn(ours, q, 1, a, a, 0, c, nil)
		}
	})
	opts := &cublas.GemmOptions[kernel.BFloat16]{Bias: in.Slice(0, size), Activation: cublas.GELU}
	r.compare("the same with a bias and GELU; C has neither", submitted, r.settle, loops[true], repeat(func() { cublas.GemmOn(ours, r.plain, 1, a, a, 0, c, opts) }))

	g := must(r.plain.Capture(func(q *gust.Queue) error {
		for range submitted / 2 {
			cublas.GemmOn(ours, q, 1, a, a, 0, c, nil)
			cublas.GemmOn(ours, q, 1, a, a, 0, c, opts)
		}
		return nil
	}))
	loop := repeat(func() { loops[false](submitted) })
	r.compare("100 such GEMMs, submitted: C's loop, gust's replay", 1, r.settle, loop, repeat(func() { r.plain.LaunchGraph(g) }))
	r.compare("the same, complete", 1, r.settle, func(n int) { loop(n); check(r.s.Wait(r.ctx)) }, repeat(func() { check(r.plain.LaunchGraph(g).Wait(r.ctx)) }))
}

func (r *libraryRig) transforms() {
	library, err := cufft.Library()
	if err != nil {
		r.table.note("%v", err)
		return
	}
	native := *r.bench
	native.loops = compile(r.folder, library.Path, "fft.c")
	const size = 1024
	native.c("make_plan", ffi.Int(r.s.Handle()))(size)
	defer native.c("destroy_plan")(0)
	plan := must(cufft.NewPlan[complex64, complex64](r.dev, 1, size))
	in, out := must(gust.Alloc[complex64](r.dev, size)), must(gust.Alloc[complex64](r.dev, size))
	r.calls("an FFT of 1,024 complex64", func(recorded bool) func(int) {
		event := ffi.Int(0)
		if recorded {
			event = r.event
		}
		return native.c("transforms", ffi.Int(r.s.Handle()), ffi.Int(in.Handle()), ffi.Int(out.Handle()), r.record, event)
	}, func(q *gust.Queue, n int) {
		for range n {
			plan.Forward(q, out, in)
		}
	})
}
