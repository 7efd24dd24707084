package parallel_test

import (
	"testing"
	"time"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/backend/cpu"
	"github.com/gustgpu/gust/internal/schedule"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/internal/testing/testenv"
	"github.com/gustgpu/gust/parallel"
)

// idleGPU is device cpu in the guise of NVIDIA's GPU. Its streams run nothing, so what is measured is the host's part of a call.
type (
	idleGPU struct {
		backend.Device
		backend.GoDevice
	}
	idleStream  struct{ backend.Stream }
	passedEvent struct{ backend.Event }
)

func (d idleGPU) NewStream(opts backend.StreamOptions) (backend.Stream, error) {
	s, err := d.Device.NewStream(opts)
	return idleStream{s}, err
}

var passed = new(passedEvent)

func (idleStream) Submit(_ *backend.Op, _ []backend.Event, kind backend.EventKind) (backend.Event, error) {
	if kind == backend.NoEvent {
		return nil, nil
	}
	return passed, nil
}

func (*passedEvent) Query() (bool, error) { return true, nil }
func (*passedEvent) Err() error           { return nil }
func (*passedEvent) Release()             {}

// smallCalls returns calls that each need one launch on a GPU.
func smallCalls(t testing.TB) map[string]func() *gust.Event {
	const n = 1 << 10
	gpu := cpu.Candidate()
	open := gpu.Open
	gpu.Info.GPU, gpu.Info.Runtime = true, "cuda"
	gpu.Open = func() (backend.Device, error) {
		d, err := open()
		return idleGPU{d, d.(backend.GoDevice)}, err
	}
	dev := (*gust.Device)(cudatest.Must(schedule.Open(gpu, nil, time.Now))(t))
	t.Cleanup(func() { _ = dev.Close() })
	q := cudatest.Must(dev.NewQueue(nil))(t)
	x, y := cudatest.Must(gust.Alloc[uint32](dev, n))(t), cudatest.Must(gust.Alloc[uint32](dev, n))(t)
	total, count := cudatest.Must(gust.Alloc[uint32](dev, 1))(t), cudatest.Must(gust.Alloc[int](dev, 1))(t)
	sums := cudatest.Must(gust.Alloc[uint32](dev, n))(t)
	return map[string]func() *gust.Event{
		"Sum":       func() *gust.Event { return parallel.Sum(q, total, x) },
		"PrefixSum": func() *gust.Event { return parallel.PrefixSum(q, y, x) },
		"Sort":      func() *gust.Event { return parallel.Sort(q, y) },
		"SumByKey":  func() *gust.Event { return parallel.SumByKey(q, y, sums, count, x, x) },
		"Compact":   func() *gust.Event { return parallel.Compact(q, y, count, x) },
	}
}

func TestASmallCallAllocatesOnlyItsEvent(t *testing.T) {
	testenv.SkipUnderRace(t) // which empties pools at random
	for name, call := range smallCalls(t) {
		if err := call().Wait(t.Context()); err != nil {
			t.Fatal(err)
		}
		if allocations := testing.AllocsPerRun(2000, func() { call() }); allocations > 1 {
			t.Errorf("%s: %v allocations", name, allocations)
		}
	}
}

// BenchmarkHost measures what the host spends on a small call for a GPU, without the driver.
func BenchmarkHost(b *testing.B) {
	for name, call := range smallCalls(b) {
		b.Run(name, func(b *testing.B) {
			if err := call().Wait(b.Context()); err != nil {
				b.Fatal(err)
			}
			b.ReportAllocs()
			for b.Loop() {
				call()
			}
		})
	}
}
