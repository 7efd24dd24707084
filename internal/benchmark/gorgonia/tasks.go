//go:build linux && cgo

package main

import (
	"errors"
	"math"
	"runtime"
	"sync"
	"unsafe"

	"gorgonia.org/cu"
)

const threads, slots, tiles, block = 16, 3, 32, 256

type binding struct {
	calls
	memory
	safe                  bool
	context               cu.CUContext
	touch, stage, sharpen cu.Function
	streams               [threads]cu.Stream
	events                [slots][3]cu.Event
	arm                   func() // precedes each batch of a task that sets it
}

func newBinding(safe bool) *binding {
	device := must(cu.GetDevice(0))
	b := &binding{calls: new(direct), memory: borrowMemory(), safe: safe, context: must(device.RetainPrimaryCtx())}
	check(b.context.Lock())
	defer runtime.UnlockOSThread()
	kernels := must(cu.Load("kernels.ptx"))
	b.touch, b.stage = must(kernels.Function("touch")), must(kernels.Function("stage"))
	b.sharpen = must(must(cu.Load("sharpen.ptx")).Function("sharpen"))
	for i := range b.streams {
		b.streams[i] = must(cu.MakeStream(cu.NonBlocking))
		lendStream(i, b.streams[i])
	}
	for i := range 3 * slots {
		b.events[i/3][i%3] = must(cu.MakeEvent(cu.DisableTiming))
	}
	if safe {
		ctx, started := cu.CtxFromCUContext(device, b.context, cu.SchedAuto), make(chan error)
		go func() { check(ctx.Run(started)) }()
		check(<-started)
		b.calls = ctx
	}
	return b
}

// arguments gives each argument a whole word, which is what a launch reads.
func arguments(words ...uint64) (pointers []unsafe.Pointer) {
	for i := range words {
		pointers = append(pointers, unsafe.Pointer(&words[i]))
	}
	return pointers
}

func touchArguments(out cu.DevicePtr) []unsafe.Pointer {
	return arguments(uint64(out), uint64(math.Float32bits(2)), 0)
}

func repeat(operation func()) func(n int) {
	return func(n int) {
		for range n {
			operation()
		}
	}
}

func (b *binding) ok() { check(b.Error()) }

// task returns a function that does n operations, or nil: the package cannot launch a
// graph, and has no pool and no bfloat16 product.
func (b *binding) task(name string, size, detail int) func(n int) {
	s, e, bytes, args := b.streams[0], b.events[0][0], int64(size), touchArguments(b.out)
	record := func() { b.Record(e, s); b.ok() }
	b.arm = nil
	switch name {
	case "launch":
		return func(n int) { b.launches(b.calls, n, s, args) }
	case "record":
		return repeat(record)
	case "query":
		b.arm = func() { record(); b.SynchronizeEvent(e); b.ok() }
		return repeat(func() { b.QueryEvent(e); b.ok() })
	case "pending":
		b.arm = record
		return func(n int) {
			for range n {
				b.QueryEvent(e)
			}
			if !errors.Is(b.Error(), cu.NotReady) {
				check(errors.Join(errors.New("the event is not pending"), b.Error()))
			}
		}
	case "round_trip":
		return repeat(func() { b.launches(b.calls, 1, s, args); record(); b.SynchronizeEvent(e); b.ok() })
	case "threads":
		return b.crowd()
	case "upload":
		writes := repeat(func() { b.MemcpyHtoDAsync(b.out, b.source, bytes, s); b.ok() })
		return func(n int) { writes(n); b.SynchronizeStream(s); b.ok() }
	case "download":
		return repeat(func() { b.MemcpyDtoH(b.result, b.in, bytes); b.ok() })
	case "pipeline":
		return b.pipeline(size, uint64(detail))
	case "job":
		args := arguments(0, uint64(b.out), uint64(size), uint64(b.in), uint64(size), uint64(detail/4), 0)
		return repeat(func() {
			b.MemcpyHtoD(b.in, b.source, bytes)
			b.ok()
			b.LaunchKernel(b.sharpen, size/4/block, 1, 1, block, 1, 1, 0, cu.NoStream, args)
			b.ok()
			b.MemcpyDtoH(b.result, b.out, bytes)
			b.ok()
		})
	}
	return nil
}

func (b *binding) launches(through calls, n int, s cu.Stream, args []unsafe.Pointer) {
	for range n {
		through.LaunchKernel(b.touch, 1, 1, 1, 32, 1, 1, 0, s, args)
		check(through.Error())
	}
}

// crowd starts goroutines that stay, so that each locks its thread only once.
func (b *binding) crowd() func(n int) {
	var shares [threads]chan int
	var done sync.WaitGroup
	for i := range shares {
		shares[i] = make(chan int, 1)
		go func() {
			through, args := b.calls, touchArguments(b.out+cu.DevicePtr(256*i))
			if !b.safe {
				check(b.context.Lock())
				through = new(direct)
			}
			for n := range shares[i] {
				b.launches(through, n, b.streams[i], args)
				done.Done()
			}
		}()
	}
	return func(n int) {
		done.Add(threads)
		for _, share := range shares {
			share <- n / threads
		}
		done.Wait()
	}
}

func (b *binding) pipeline(size int, nanoseconds uint64) func(n int) {
	up, run, down := b.streams[0], b.streams[1], b.streams[2]
	var args [slots][]unsafe.Pointer
	for slot := range args {
		args[slot] = arguments(uint64(b.out)+uint64(slot*size), uint64(b.in)+uint64(slot*size), nanoseconds)
	}
	record := func(e cu.Event, s cu.Stream) { b.ok(); b.Record(e, s); b.ok() }
	follow := func(s cu.Stream, e cu.Event) { b.Wait(s, e, 0); b.ok() }
	return repeat(func() {
		for tile := range tiles {
			slot := tile % slots
			at, arrived, filtered, left := cu.DevicePtr(slot*size), b.events[slot][0], b.events[slot][1], b.events[slot][2]
			if tile >= slots {
				follow(up, filtered)
			}
			b.MemcpyHtoDAsync(b.in+at, unsafe.Add(b.pinnedIn, tile*size), int64(size), up)
			record(arrived, up)
			follow(run, arrived)
			if tile >= slots {
				follow(run, left)
			}
			b.LaunchKernel(b.stage, 1, 1, 1, 1, 1, 1, 0, run, args[slot])
			record(filtered, run)
			follow(down, filtered)
			b.MemcpyDtoHAsync(unsafe.Add(b.pinnedOut, tile*size), b.out+at, int64(size), down)
			record(left, down)
		}
		b.SynchronizeStream(down)
		b.ok()
	})
}
