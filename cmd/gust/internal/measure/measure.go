// Package measure finds a device's latencies and bandwidths, for gust bench.
package measure

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/internal/core/hosttime"
	"github.com/gustgpu/gust/launch"
)

//go:generate go tool gust build

//gust:kernel
func touch(out []byte, i int) {
	if i < 0 {
		out[0] = 1
	}
}

// Result is one figure. Its JSON keys never change.
type Result struct {
	Name  string  `json:"name"`
	Value float64 `json:"value"`
	Unit  string  `json:"unit"`
}

const rounds = 11

// step is a measurement of n operations. Each moves bytes bytes, or none if latency is measured.
type step struct {
	name     string
	n, bytes int
	run      func(i int) error
}

// Device measures dev.
func Device(ctx context.Context, dev *gust.Device) ([]Result, error) {
	size := int(min(256<<20, dev.Info().Memory/64))
	q, err1 := dev.NewQueue(&gust.QueueOptions{InOrder: true})
	first, err2 := gust.Alloc[byte](dev, size)
	second, err3 := gust.Alloc[byte](dev, size)
	pinned, err4 := gust.AllocPinned[byte](dev, size)
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		return nil, err
	}
	slice := make([]byte, size)
	steps := []step{
		{"upload from a Go slice", 1, size, func(int) error { return first.Write(ctx, q, slice) }},
		{"download to a Go slice", 1, size, func(int) error { return first.Read(ctx, q, slice) }},
		{"upload from pinned memory", 1, size, func(int) error { return gust.Copy(q, first, pinned).Err() }},
		{"download to pinned memory", 1, size, func(int) error { return gust.Copy(q, pinned, first).Err() }},
		{"copy on the device", 4, size, func(int) error { return gust.Copy(q, second, first).Err() }},
		{"read 4 bytes", 100, 0, func(int) error { return first.Slice(0, 4).Read(ctx, q, slice[:4]) }},
	}
	if dev.Info().Runtime == "cuda" {
		submit := func(q *gust.Queue, i int) *gust.Event { return q.Launch(launch.Grid(1).Block(32), touchCall(first, i)) }
		g, err := q.Capture(func(q *gust.Queue) error {
			for i := range 100 {
				submit(q, i)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		steps = append(steps,
			step{"a kernel, in a series", 200, 0, func(i int) error { submit(q, i); return nil }},
			step{"a kernel and a wait", 100, 0, func(i int) error { return submit(q, i).Wait(ctx) }},
			step{"a graph of 100 kernels and a wait", 5, 0, func(int) error { return q.LaunchGraph(g).Wait(ctx) }})
	}
	results := make([]Result, len(steps))
	for i, s := range steps {
		seconds, err := s.median(ctx, q)
		if err != nil {
			return nil, err
		}
		if results[i] = (Result{s.name, seconds * 1e6, "µs"}); s.bytes > 0 {
			results[i] = Result{s.name, float64(s.bytes) / seconds / 1e9, "GB/s"}
		}
	}
	return results, nil
}

// median returns the seconds of one operation, after a round to warm up.
func (s step) median(ctx context.Context, q *gust.Queue) (float64, error) {
	var times []time.Duration
	for range 1 + rounds {
		start := hosttime.Now()
		for i := range s.n {
			if err := s.run(i); err != nil {
				return 0, err
			}
		}
		if err := errors.Join(q.Wait(ctx), ctx.Err()); err != nil {
			return 0, err
		}
		times = append(times, hosttime.Since(start))
	}
	return slices.Sorted(slices.Values(times[1:]))[rounds/2].Seconds() / float64(s.n), nil
}
