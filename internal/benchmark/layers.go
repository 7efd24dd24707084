//go:build linux

package main

import (
	"fmt"
	"unsafe"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/benchmark/checked"
	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/launch"
)

// layer is a call with one more of gust's layers than the row before it.
type layer struct {
	name string
	run  func(n int)
}

// layers shows where the time of a launch and of a record goes.
func (b *bench) layers() {
	s, e := must(b.cu.NewStream(nil)), must(b.cu.NewEvent(nil))
	touch, out := must(b.module.Kernel("touch")), must(cuda.Alloc[float32](b.cu, 1))
	defer out.Close()
	lib := b.cu.Device().Lib()
	library := must(ffi.Open(lib.Path(), ""))
	launchEx, record := library.Lookup("cuLaunchKernelEx"), library.Lookup("cuEventRecord")
	stream, kernel, event := s.Handle(), touch.Handle(), e.Handle()
	config := &driver.LaunchConfig{GridDimX: 1, GridDimY: 1, GridDimZ: 1, BlockDimX: 32, BlockDimY: 1, BlockDimZ: 1, Stream: stream}
	args := &[]unsafe.Pointer{unsafe.Pointer(new(out.Handle())), unsafe.Pointer(new(float32(2))), unsafe.Pointer(new(int32))}[0]
	shape, call := launch.Grid(1).Block(32), touch.With(out, float32(2), 0)
	x, y := must(cuda.Alloc[float32](b.cu, 1)), must(cuda.Alloc[float32](b.cu, 1))
	defer x.Close()
	defer y.Close()
	checkStatus := func(result uintptr) {
		status := driver.Error(result)
		if status != 0 {
			check(status)
		}
	}

	fmt.Println("| | time | ÷ C | − C |\n|---|---|---|---|")
	measure := func(n int, layers ...layer) {
		var runs []func(int)
		for _, l := range layers {
			runs = append(runs, l.run)
		}
		times := interleave(401, n, func() { check(s.Wait(b.ctx)) }, runs...)
		for i, t := range times {
			fmt.Printf("| %s | %s | %s | %s |\n", layers[i].name, duration(t.median()), t.with(times[0], ratio).spread("%.2f"), duration(t.with(times[0], difference).median()))
		}
	}
	launches := []layer{
		{"C's `cuLaunchKernel`", b.c("launches", ffi.Int(stream), ffi.Int(kernel), ffi.Int(out.Handle()))},
		{"C's `cuLaunchKernelEx`, which gust uses", b.c("configured_launches", ffi.Ptr(config), ffi.Int(kernel), ffi.Ptr(args))},
		{"from Go, through `runtime.cgocall`", func(n int) {
			for range n {
				checkStatus(ffi.Call(nil, launchEx, ffi.Ptr(config), ffi.Int(kernel), ffi.Ptr(args), ffi.Int(0)))
			}
		}},
		{"through `cuda/driver`", func(n int) {
			for range n {
				check(lib.LaunchKernelEx(config, kernel, args, nil))
			}
		}},
		{"`Stream.Launch` of a ready call: the lock, checks and lifetimes", func(n int) {
			for range n {
				check(s.Launch(shape, call))
			}
		}},
		{"with `Kernel.With` each time", func(n int) {
			for i := range n {
				check(s.Launch(launch.Grid(1).Block(32), touch.With(out, float32(2), i)))
			}
		}},
		{"a Go kernel's typed call, of a scalar and two slices", func(n int) {
			for range n {
				check(s.Launch(launch.Grid(1).Block(32), checked.SaxpyCall(2, x, y)))
			}
		}},
	}
	// A Go kernel's row gains from such a launch, and so could a C program whose kernel began by waiting.
	if b.cu.Device().Info().Capability.Major >= 9 {
		programmatic := *config
		programmatic.Attrs, programmatic.NumAttrs = &driver.LaunchAttribute{ID: driver.LaunchAttributeProgrammaticStreamSerialization}, 1
		*programmatic.Attrs.Value.ProgrammaticStreamSerializationAllowed() = 1
		launches = append(launches, layer{"C's programmatic launch, which a Go kernel gets", b.c("configured_launches", ffi.Ptr(&programmatic), ffi.Int(kernel), ffi.Ptr(args))})
	}
	measure(500, launches...)
	measure(2000,
		layer{"C's `cuEventRecord`", b.c("records", ffi.Int(stream), ffi.Int(event))},
		layer{"from Go, through `runtime.cgocall`", func(n int) {
			for range n {
				checkStatus(ffi.Call(nil, record, ffi.Int(event), ffi.Int(stream)))
			}
		}},
		layer{"through `cuda/driver`", func(n int) {
			for range n {
				check(lib.EventRecord(event, stream))
			}
		}},
		layer{"`Stream.Record`: the locks of the stream and the event", func(n int) {
			for range n {
				check(s.Record(e))
			}
		}})
}
