//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/gustgpu/gust/launch"
)

// waiters counts all the threads and the processor time of the process, the
// driver's included. Starting and ending the goroutines costs more than their
// waiting, so the first row has them wait for a timer instead.
func (b *bench) waiters() {
	const goroutines, duration = 10_000, 2 * time.Second
	s, e, linger := must(b.cu.NewStream(nil)), must(b.cu.NewEvent(nil)), must(b.module.Kernel("linger"))
	fmt.Println("| 10,000 goroutines on a 2 s kernel | threads over GOMAXPROCS | of one core, waiting | with their start and end |\n|---|---|---|---|")
	var timer context.Context
	for _, way := range []struct {
		name string
		wait func()
	}{
		{"a timer's channel", func() { <-timer.Done() }},
		{"`Event.Wait`", func() { check(e.Wait(b.ctx)) }},
		{"`<-Done()`", func() { <-e.Done() }},
		{"`Stream.Wait`", func() { check(s.Wait(b.ctx)) }},
	} {
		check(s.Launch(launch.Grid(1).Block(1), linger.With(duration)))
		check(s.Record(e))
		var cancel func()
		timer, cancel = context.WithTimeout(b.ctx, duration)
		defer cancel()
		whole := load()
		var wg sync.WaitGroup
		for range goroutines {
			wg.Go(way.wait)
		}
		time.Sleep(duration / 20)
		part := load()
		time.Sleep(duration * 17 / 20)
		waiting := part()
		wg.Wait()
		total := whole()
		check(e.Wait(b.ctx))
		threads := len(must(os.ReadDir("/proc/self/task"))) // Go never ends an idle thread
		fmt.Printf("| %s | %d | %.1f%% | %.1f%% |\n", way.name, threads-runtime.GOMAXPROCS(0), waiting, total)
	}
}

// load returns a function that gives the percentage of one core used since the call of load.
func load() func() float64 {
	start, used := time.Now(), processorTime()
	return func() float64 { return 100 * float64(processorTime()-used) / float64(time.Since(start)) }
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
