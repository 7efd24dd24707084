//go:build linux

package main

import (
	"context"
	_ "embed"
	"fmt"
	"math"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/internal/benchmark/checked"
	"github.com/gustgpu/gust/internal/benchmark/unchecked"
	"github.com/gustgpu/gust/launch"
)

//go:embed native/peers.cl
var openCLPeers []byte

func filledOn[T any](q *gust.Queue, n int, next func() T) *gust.Buffer[T] {
	data, buffer := make([]T, n), must(gust.Alloc[T](q.Device(), n))
	for i := range data {
		data[i] = next()
	}
	check(buffer.Write(context.Background(), q, data))
	return buffer
}

// drainingOn is [draining] for a queue.
func drainingOn[T any](q *gust.Queue, buffer *gust.Buffer[T], number func(T) float32) func() []float32 {
	return func() []float32 {
		data, numbers := make([]T, buffer.Len()), make([]float32, buffer.Len())
		check(buffer.Read(context.Background(), q, data))
		check(gust.Fill(q, buffer, *new(T)).Err())
		for i, v := range data {
			numbers[i] = number(v)
		}
		return numbers
	}
}

func openCLWorkload(q *gust.Queue) *workload {
	dev, random := q.Device(), newGenerator()
	module := must(dev.LoadModule(openCLPeers, nil))
	n, area, bodyCount := elements, product*product, bodyCount
	if !dev.Info().GPU {
		n, area, bodyCount = n/16, area/16, bodyCount/32
	}
	x, y := filledOn(q, n, random.Float32), must(gust.Alloc[float32](dev, n))
	data, counts := filledOn(q, 4*n, random.byte), must(gust.Alloc[uint32](dev, checked.Threads))
	bodies, pulls := filledOn(q, bodyCount, random.body), must(gust.Alloc[[4]float32](dev, bodyCount))
	return &workload{
		x: x, y: y, left: x.Slice(0, area), right: x.Slice(area, 2*area), data: data, counts: counts, bodies: bodies, pulls: pulls,
		drainY: drainingOn(q, y.Slice(0, area), itself), drainCounts: drainingOn(q, counts, countNumber), drainPulls: drainingOn(q, pulls, pullNumber),
		multiprocessors: dev.Info().Multiprocessors,
		peer:            func(name string, args ...any) launch.Call { return must(module.Kernel(name)).With(args...) },
	}
}

// openCLKernels compares kernels in Go with the same in OpenCL C.
func openCLKernels(name string) {
	dev := must(gust.Open(name))
	defer dev.Close()
	q := must(dev.NewQueue(&gust.QueueOptions{InOrder: true, Timed: true}))
	w := openCLWorkload(q)
	fmt.Printf("%s, by the device's clock\n\n", dev.Info().Name)
	fmt.Println("| kernel | OpenCL C, µs | Go without index checks | Go |\n|---|---|---|---|")
	var logs [2]float64
	var finished float64
	for _, c := range w.contests() {
		attempt(c.name, func() {
			c.verify(func(config launch.Config, call launch.Call) error {
				return q.Launch(config, call).Wait(context.Background())
			})
			times := c.timeOn(q)
			fmt.Printf("| %s | %.0f |", c.name, times[0].median()/1000)
			for i := range logs {
				ratios := times[i+1].with(times[0], ratio)
				logs[i] += math.Log(ratios.median())
				fmt.Printf(" %s |", ratios.spread("%.2f"))
			}
			fmt.Println()
			finished++
		})
	}
	fmt.Printf("| geometric mean of %.0f | | %.3f | %.3f |\n\n", finished, math.Exp(logs[0]/finished), math.Exp(logs[1]/finished))
	w.compareLaunches(dev)
}

// timeOn returns the nanoseconds that each contender's kernel takes, in rounds whose order rotates.
func (c *contest) timeOn(q *gust.Queue) (times [3]sample) {
	const rounds = 21
	for round := range rounds {
		for turn := range c.calls {
			i := (round + turn) % len(c.calls)
			e := q.Launch(c.config, c.calls[i])
			check(e.Wait(context.Background()))
			times[i] = append(times[i], float64(must(e.Times()).Duration()))
		}
	}
	return times
}

// compareLaunches shows what the device's clock leaves out: the copy that follows a kernel which can fault.
func (w *workload) compareLaunches(dev *gust.Device) {
	q, x := must(dev.NewQueue(&gust.QueueOptions{InOrder: true})), w.left
	small := must(gust.Alloc[float32](dev, checked.Threads))
	var batches []func(int)
	for _, call := range []launch.Call{w.peer("Saxpy", small.Len(), x, small, float32(2)), unchecked.SaxpyCall(2, x, small), checked.SaxpyCall(2, x, small)} {
		batches = append(batches, func(n int) {
			for range n {
				q.Launch(launch.Grid(1).Block(checked.Threads), call)
			}
			check(q.Wait(context.Background()))
		})
	}
	times := interleave(21, 200, func() {}, batches...)
	fmt.Printf("Each of 200 launches of one block of saxpy in a row takes %.1f µs in OpenCL C, %.1f µs in Go without index checks, and %.1f µs in Go.\n",
		times[0].median()/1000, times[1].median()/1000, times[2].median()/1000)
}
