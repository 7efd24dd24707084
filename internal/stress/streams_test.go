package stress_test

import (
	"errors"
	"io"
	"sync/atomic"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/launch"
)

// streamWorld is what the jobs of package cuda share.
type streamWorld struct {
	cu      *cuda.Context
	streams slots[*cuda.Stream]
	faulty  slots[*cuda.Stream] // whose waits would tell the other jobs of their faults
	events  slots[*cuda.Event]
	pools   slots[*cuda.Pool]
	modules slots[*cuda.Module]
}

func streamJobs(cu *cuda.Context) ([]job, io.Closer, error) {
	w := &streamWorld{cu: cu}
	w.streams.create = func() (*cuda.Stream, error) { return cu.NewStream(nil) }
	w.faulty.create = w.streams.create
	w.events.create = func() (*cuda.Event, error) { return cu.NewEvent(&cuda.EventOptions{Timed: true}) }
	w.pools.create = func() (*cuda.Pool, error) { return cu.NewPool(nil) }
	w.modules.create = func() (*cuda.Module, error) { return cu.LoadModule(cudatest.PTX, nil) }
	return []job{
		{"relay", w.relay}, {"slices", w.slices}, {"graph", w.graph}, {"events", w.sharedEvents},
		{"host function", w.hostFunction}, {"array", w.array}, {"growable", w.growable}, {"faults", w.faults},
	}, nil, nil
}

func (w *streamWorld) saxpy(t *turn) (k *cuda.Kernel) {
	if module := w.modules.get(t); t.err == nil {
		k, t.err = module.Kernel("saxpy")
	}
	return k
}

type span interface {
	launch.Span[float32]
	io.Closer
}

// memory returns n elements of some kind, for the work of s.
func (w *streamWorld) memory(t *turn, s *cuda.Stream, n int) span {
	switch t.rng.IntN(8) {
	case 0:
		return keep(cuda.AllocPinned[float32](w.cu, n))(t)
	case 1:
		return keep(cuda.AllocManaged[float32](w.cu, n))(t)
	case 2, 3:
		return keep(cuda.Alloc[float32](w.cu, n))(t)
	}
	return keep(cuda.AllocFrom[float32](w.pools.get(t), s, n))(t)
}

// relay passes data between two streams, and closes each part as soon as it is submitted.
func (w *streamWorld) relay(t *turn) error {
	first, second, k := w.streams.get(t), w.streams.get(t), w.saxpy(t)
	n, value := 1+t.rng.IntN(2000), float32(t.rng.IntN(1000))
	x, y, ready := w.memory(t, first, n), w.memory(t, second, n), keep(w.cu.NewEvent(nil))(t)
	result, got := keep(cuda.Alloc[float32](w.cu, n))(t), make([]float32, n)
	return t.try(
		func() error { return cuda.Fill(first, x, value) },
		func() error { return first.Record(ready) },
		func() error { return cuda.Fill(second, y, 1) },
		func() error { return second.After(ready) }, ready.Close,
		func() error { return second.Launch(launch.Over(n), k.With(float32(2), x, y, n)) }, x.Close,
		func() error { return cuda.Copy(second, result, y) }, y.Close,
		func() error { return result.Read(t.ctx, second, got) },
		func() error { return allAre(got, 2*value+1) })
}

func (w *streamWorld) slices(t *turn) error {
	s, n, value := w.streams.get(t), []int{1, 3000, 40_000, 300_000}[t.rng.IntN(4)], t.rng.Uint32()
	b, data := keep(cuda.Alloc[uint32](w.cu, n))(t), make([]uint32, n)
	for i := range data {
		data[i] = value
	}
	defer clear(data) // a race, if a cancelled copy goes on
	return t.try(
		func() error { return b.Write(t.ctx, s, data) },
		func() error { clear(data); return b.Read(t.ctx, s, data) },
		func() error { return allAre(data, value) })
}

func (w *streamWorld) graph(t *turn) error {
	const n = 100
	s, k, got := w.streams.get(t), w.saxpy(t), make([]float32, n)
	x, y := keep(cuda.Alloc[float32](w.cu, n))(t), keep(cuda.Alloc[float32](w.cu, n))(t)
	if t.err != nil {
		return t.err
	}
	adding := func(value float32) *cuda.Graph {
		return keep(w.cu.Capture(func(s *cuda.Stream) error {
			return errors.Join(cuda.Fill(s, x, 1), s.Launch(launch.Over(n), k.With(value, x, y, n)))
		}))(t)
	}
	g, next := adding(3), adding(10)
	if t.err != nil {
		return t.err
	}
	executable := keep(g.Instantiate())(t)
	replay := func() error { return s.LaunchGraph(executable) }
	return t.try(x.Close, g.Close,
		func() error { return cuda.Fill(s, y, 0) }, replay, replay,
		func() error { return executable.Update(next) }, next.Close, replay, executable.Close,
		func() error { return y.Read(t.ctx, s, got) },
		func() error { return allAre(got, 16) })
}

func (w *streamWorld) sharedEvents(t *turn) error {
	s, other, e := w.streams.get(t), w.streams.get(t), w.events.get(t)
	return t.try(
		func() error { return s.Record(e) },
		func() error { return other.After(e) },
		func() error {
			select {
			case <-e.Done():
				return e.Err()
			case <-t.ctx.Done():
				return t.ctx.Err()
			}
		},
		func() error { return s.Record(e) },
		func() error { return e.Wait(t.ctx) })
}

func (w *streamWorld) hostFunction(t *turn) error {
	s, p := w.streams.get(t), keep(cuda.AllocPinned[uint32](w.cu, 1))(t)
	var seen atomic.Uint32
	return t.try(
		func() error { return cuda.Fill(s, p, 7) },
		func() error {
			data := p.Data()
			return s.CallHost(func() error { seen.Store(data[0]); return nil })
		},
		func() error { return s.Wait(t.ctx) },
		func() error { return allAre([]uint32{seen.Load()}, 7) })
}

func (w *streamWorld) array(t *turn) error {
	s, a, got := w.streams.get(t), keep(cuda.AllocImage[float32](w.cu, nil, 9, 5))(t), make([]float32, 45)
	if t.err == nil {
		keep(cuda.NewTexture(a, nil))(t)
	}
	return t.try(
		func() error { return cuda.FillRect(s, a, 4) },
		func() error { return a.Read(t.ctx, s, got) },
		func() error { return allAre(got, 4) })
}

func (w *streamWorld) growable(t *turn) error {
	s, g, got := w.streams.get(t), keep(cuda.NewGrowable[uint32](w.cu, 1<<22))(t), make([]uint32, 10)
	return t.try(
		func() error { return g.GrowTo(10) },
		func() error { return cuda.Fill(s, g.Buffer().Slice(0, 10), 5) },
		func() error { return g.GrowTo(1<<19 + 1) },
		func() error { return g.Buffer().Slice(0, 10).Read(t.ctx, s, got) },
		func() error { return allAre(got, 5) })
}
