//go:build linux

package main

import (
	"errors"
	"sync"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/launch"
)

const crowdSize = 16

// nativeCrowd is C's struct crowd.
type nativeCrowd struct {
	kernel  uintptr
	streams [crowdSize]uintptr
	buffers [crowdSize]uint64
}

func (b *bench) threads() {
	touch := must(b.module.Kernel("touch"))
	native := &nativeCrowd{kernel: uintptr(touch.Handle())}
	var streams [crowdSize]*cuda.Stream
	var buffers [crowdSize]*cuda.Buffer[float32]
	for i := range crowdSize {
		streams[i], buffers[i] = must(b.cu.NewStream(nil)), must(cuda.Alloc[float32](b.cu, 1))
		defer streams[i].Close()
		defer buffers[i].Close()
		native.streams[i], native.buffers[i] = uintptr(streams[i].Handle()), uint64(buffers[i].Handle())
	}
	gust := b.table.measure(row{
		name: "launch from 16 threads, a stream each", task: task{name: "threads"}, n: crowdSize * 256, rounds: 61,
		c: b.c("threaded_launches", ffi.Ptr(native)),
		gust: func(n int) {
			together(crowdSize, func(member int) error {
				s, out := streams[member], buffers[member]
				for i := range n / crowdSize {
					if err := s.Launch(launch.Grid(1).Block(32), touch.With(out, float32(2), i)); err != nil {
						return err
					}
				}
				return nil
			})
		},
		settle: func() {
			for _, s := range streams {
				check(s.Wait(b.ctx))
			}
		},
	})
	b.table.note("16 goroutines launch at %s times the rate of 16 C threads.", gust.speeds().spread("%.2f"))
}

// together runs work on that many goroutines, and waits for them.
func together(members int, work func(member int) error) {
	var wg sync.WaitGroup
	errs := make([]error, members)
	for member := range members {
		wg.Go(func() { errs[member] = work(member) })
	}
	wg.Wait()
	check(errors.Join(errs...))
}
