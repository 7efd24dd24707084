//go:build linux

package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"runtime"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/internal/backend/opencl"
	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/launch"
)

const openCLKernel = `kernel void touch(global float *out, float value, int index) { if (index < 0) *out = value; }`

func openCL(folder, name string) {
	ctx, dev := context.Background(), must(gust.Open(name))
	defer dev.Close()
	loader, version, err := opencl.Library()
	check(err)
	loops := compile(folder, loader, "opencl.c")
	loop, checkTheRest := loops.Lookup("launches"), loops.Lookup("check_the_rest")
	touch, out := must(must(dev.LoadModule([]byte(openCLKernel), nil)).Kernel("touch")), must(gust.Alloc[float32](dev, 1))
	theirs := must(dev.NewQueue(&gust.QueueOptions{InOrder: true}))
	queue := must(theirs.Handle())

	fmt.Printf("%s, %s, %d cores, %s\n\n", dev.Info().Name, version, runtime.GOMAXPROCS(0), runtime.Version())
	compare := newTable(os.Stdout).compare
	for _, row := range []struct {
		name        string
		opts        gust.QueueOptions
		event, wait int
	}{
		{"a kernel with its event, in order", gust.QueueOptions{InOrder: true}, 2, 0},
		{"the same, out of order", gust.QueueOptions{}, 2, 0},
		{"the same; C never asks how it ended", gust.QueueOptions{}, 1, 0},
		{"a kernel without an event", gust.QueueOptions{InOrder: true, DiscardEvents: true}, 0, 0},
		{"a kernel and a wait", gust.QueueOptions{InOrder: true}, 1, 1},
	} {
		q := must(dev.NewQueue(&row.opts))
		settle := func() {
			check(theirs.Marker().Wait(ctx))
			check(q.Wait(ctx))
			ffi.Call(nil, checkTheRest)
		}
		compare(row.name, 250-200*row.wait, settle, func(n int) {
			status := int32(ffi.Call(nil, loop, ffi.Int(n), ffi.Int(queue), ffi.Int(touch.Handle()), ffi.Int(out.Handle()), ffi.Int(row.event), ffi.Int(row.wait)))
			if status != 0 {
				log.Fatalf("C's loop failed with %d", status)
			}
		}, func(n int) {
			for i := range n {
				e := q.Launch(launch.Grid(1).Block(32), touch.With(out, float32(2), i))
				if row.wait != 0 {
					check(e.Wait(ctx))
				}
			}
		})
		check(q.Close())
	}
}
