package gokernel_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/backend/gokernel"
	"github.com/gustgpu/gust/internal/backend/opencl"
	"github.com/gustgpu/gust/internal/benchmark/checked"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/schedule"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/internal/testing/standin"
	"github.com/gustgpu/gust/internal/testing/testenv"
	"github.com/gustgpu/gust/launch"
)

const large = 1 << 20

// small is an adapter whose device memory is full while it has a large allocation.
type small struct {
	gokernel.Adapter
	full     atomic.Bool
	refusals atomic.Int32
}

func (s *small) Alloc(kind backend.MemoryKind, size int) (backend.Allocation, error) {
	if kind == backend.OnDevice && s.full.Load() {
		s.refusals.Add(1)
		return backend.Allocation{}, failure.ErrOutOfMemory
	}
	a, err := s.Adapter.Alloc(kind, size)
	if err == nil && kind == backend.OnDevice && size == large {
		free := a.Free
		s.full.Store(true)
		a.Free = func() {
			free()
			s.full.Store(false)
		}
	}
	return a, err
}

func TestAFirstLaunchGetsTheMemoryOfClosedBuffers(t *testing.T) {
	testenv.SkipUnderRace(t)
	if !testenv.InOwnProcess(t, standin.Real(t)...) {
		return
	}
	candidate, adapter := *cudatest.Must(opencl.Runtime.Devices())(t)[0], new(small)
	native := cudatest.Must(candidate.Open())(t)
	adapter.Adapter = native.(gokernel.Adapter)
	candidate.Open = func() (backend.Device, error) { return adapter, nil }
	gokernel.Extend(&candidate)
	dev := cudatest.Keep((*gust.Device)(cudatest.Must(schedule.Open(&candidate, nil, time.Now))(t)), nil)(t)
	x := cudatest.Keep(gust.Alloc[float32](dev, 1))(t)
	q := cudatest.Keep(dev.NewQueue(nil))(t)
	_ = cudatest.Must(gust.Alloc[byte](dev, large))(t).Close()
	err := q.Launch(launch.Over(1), checked.SaxpyCall(1, x, x)).Wait(t.Context())
	if err != nil || adapter.refusals.Load() == 0 {
		t.Errorf("got %v, after the device had refused %d allocations", err, adapter.refusals.Load())
	}
}
