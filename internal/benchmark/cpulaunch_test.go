//go:build linux

package main

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/internal/benchmark/checked"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/launch"
)

// interleaved runs two functions in turn, each a number of times in a round. It reports the median
// time of one call of each, and the median of the rounds' ratios.
func interleaved(b *testing.B, calls int, withGust, plain func()) {
	round := func(f func()) float64 {
		start := time.Now()
		for range calls {
			f()
		}
		return float64(time.Since(start)) / float64(calls)
	}
	var ours, theirs, ratios []float64
	for b.Loop() {
		x, y := round(withGust), round(plain)
		ours, theirs, ratios = append(ours, x), append(theirs, y), append(ratios, x/y)
	}
	for unit, values := range map[string][]float64{"ns/op": ours, "plain-ns/op": theirs, "gust/plain": ratios} {
		slices.Sort(values)
		b.ReportMetric(values[len(values)/2], unit)
	}
}

func cpuQueue(b *testing.B) (*gust.Device, *gust.Queue) {
	dev := cudatest.Keep(gust.Open("cpu"))(b)
	return dev, cudatest.Keep(dev.NewQueue(nil))(b)
}

func mustComplete(b *testing.B, e *gust.Event) {
	if err := e.Wait(context.Background()); err != nil {
		b.Fatal(err)
	}
}

// A launch with nothing to do and its wait, beside starting a goroutine and waiting for it.
func BenchmarkCPULaunchAndWait(b *testing.B) {
	_, q := cpuQueue(b)
	for name, shape := range map[string]launch.Config{"one thread": launch.Grid(1).Block(1), "four blocks": launch.Grid(4).Block(1)} {
		b.Run(name, func(b *testing.B) {
			var group sync.WaitGroup
			interleaved(b, 200, func() { mustComplete(b, q.Launch(shape, checked.SaxpyCall(0, nil, nil))) }, func() {
				group.Go(func() {})
				group.Wait()
			})
		})
	}
}

// Transfers of 64 MiB, beside Go's on one core.
func BenchmarkCPUTransfers(b *testing.B) {
	const n = 16 << 20
	dev, q := cpuQueue(b)
	x, y := cudatest.Keep(gust.Alloc[uint32](dev, n))(b), cudatest.Keep(gust.Alloc[uint32](dev, n))(b)
	from, to := slices.Repeat([]uint32{1}, n), make([]uint32, n)
	b.Run("Write", func(b *testing.B) {
		interleaved(b, 1, func() {
			if err := x.Write(b.Context(), q, from); err != nil {
				b.Fatal(err)
			}
		}, func() { copy(to, from) })
	})
	b.Run("Copy", func(b *testing.B) {
		interleaved(b, 1, func() { mustComplete(b, gust.Copy(q, y, x)) }, func() { copy(to, from) })
	})
	b.Run("Fill", func(b *testing.B) {
		interleaved(b, 1, func() { mustComplete(b, gust.Fill(q, y, 7)) }, func() { clear(to) })
	})
}

// An n-body step on all cores, beside the same launch on one.
func BenchmarkCPUCores(b *testing.B) {
	const n = 64 * checked.Threads
	dev, q := cpuQueue(b)
	bodies, out := cudatest.Keep(gust.Alloc[[4]float32](dev, n))(b), cudatest.Keep(gust.Alloc[[4]float32](dev, n))(b)
	cores := runtime.GOMAXPROCS(0)
	defer runtime.GOMAXPROCS(cores)
	on := func(cores int) float64 {
		runtime.GOMAXPROCS(cores)
		start := time.Now()
		mustComplete(b, q.Launch(launch.Over(n).Block(checked.Threads), checked.BodiesCall(bodies, out)))
		return float64(time.Since(start))
	}
	var gains []float64
	for b.Loop() {
		gains = append(gains, on(1)/on(cores))
	}
	slices.Sort(gains)
	b.ReportMetric(gains[len(gains)/2], "gain")
}
