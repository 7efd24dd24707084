package stress_test

import (
	"context"
	"errors"
	"io"
	"sync/atomic"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/cublas"
	"github.com/gustgpu/gust/cuda/cufft"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/launch"
)

// queueWorld is what the jobs of the portable layer share.
type queueWorld struct {
	dev     *gust.Device
	queues  slots[*gust.Queue]
	modules slots[*gust.Module]
	handles slots[*cublas.Handle]
	plans   slots[*cufft.Plan[float32, complex64]]
}

func queueJobs(cu *cuda.Context) ([]job, io.Closer, error) {
	dev, err := gust.FromCUDA(cu)
	if err != nil {
		return nil, nil, err
	}
	return jobsOn(dev), dev, nil
}

func jobsOn(dev *gust.Device) []job {
	w := &queueWorld{dev: dev}
	var made atomic.Int32
	w.queues.create = func() (*gust.Queue, error) {
		kinds := []gust.QueueOptions{{}, {InOrder: true}, {Timed: true}, {MaxInFlight: 8}, {InOrder: true, DiscardEvents: true}}
		return dev.NewQueue(&kinds[int(made.Add(1))%len(kinds)])
	}
	w.modules.create = func() (*gust.Module, error) { return dev.LoadModule(cudatest.PTX, nil) }
	return append([]job{
		{"chain", w.chain}, {"slices", w.slices}, {"replay", w.replay}, {"user event", w.userEvent}, {"mistakes", w.mistakes},
		{"variants", w.variants}, {"composed", w.composed}, {"parallel", w.algorithms}, {"tiles", w.tiles},
	}, w.libraryJobs()...)
}

// saxpy returns what makes calls of a kernel. That is from a module if the device takes PTX, and else in Go.
func (w *queueWorld) saxpy(t *turn) func(a float32, x, y *gust.Buffer[float32]) launch.Call {
	if runtime := w.dev.Info().Runtime; runtime != "cuda" && runtime != "cpu" {
		return func(a float32, x, y *gust.Buffer[float32]) launch.Call { return axpyCall(a, x, y) }
	}
	var k *gust.Kernel
	if module := w.modules.get(t); t.err == nil {
		k, t.err = module.Kernel("saxpy")
	}
	return func(a float32, x, y *gust.Buffer[float32]) launch.Call { return k.With(a, launch.In(x), y, y.Len()) }
}

// submitted returns the first error that a command had at once.
func submitted(events ...*gust.Event) (err error) {
	for _, e := range events {
		err = errors.Join(err, e.Err())
	}
	return err
}

// chain leaves the order of two queues to their buffers.
func (w *queueWorld) chain(t *turn) error {
	first, second, saxpy := w.queues.get(t), w.queues.get(t), w.saxpy(t)
	n, value := 1+t.rng.IntN(2000), float32(t.rng.IntN(1000))
	x, y, got := alloc[float32](w, t, n), alloc[float32](w, t, n), make([]float32, n)
	host := keep(gust.AllocPinned[float32](w.dev, n))(t)
	return t.try(func() error {
		first = first.WithContext(t.ctx)
		data := host.Data()
		return submitted(
			first.CallHost(func(context.Context) error {
				for i := range data {
					data[i] = value
				}
				return nil
			}, launch.Out(host)),
			gust.Copy(second, x, host), gust.Fill(first, y, 1),
			second.Launch(launch.Over(n), saxpy(2, x, y)))
	}, x.Close, host.Close,
		func() error { return y.Read(t.ctx, first, got) },
		func() error { return allAre(got, 2*value+1) })
}

func (w *queueWorld) slices(t *turn) error {
	q, other, n, value := w.queues.get(t), w.queues.get(t), []int{1, 3000, 40_000, 300_000}[t.rng.IntN(4)], t.rng.Uint32()
	b, data := alloc[uint32](w, t, n), make([]uint32, n)
	for i := range data {
		data[i] = value
	}
	defer clear(data) // a race, if a cancelled copy goes on
	return t.try(
		func() error { return b.Write(t.ctx, q, data) },
		func() error { clear(data); return b.Read(t.ctx, other, data) },
		func() error { return allAre(data, value) })
}

func (w *queueWorld) replay(t *turn) error {
	const n = 100
	q, saxpy, got := w.queues.get(t), w.saxpy(t), make([]float32, n)
	x, y, z := alloc[float32](w, t, n), alloc[float32](w, t, n), alloc[float32](w, t, n)
	if t.err != nil {
		return t.err
	}
	g := keep(q.Capture(func(q *gust.Queue) error {
		gust.Fill(q, x, 3)
		q.Launch(launch.Over(n), saxpy(1, x, y))
		return nil
	}))(t)
	return t.try(
		func() error { return submitted(gust.Fill(q, y, 0), q.LaunchGraph(g), gust.Copy(q, z, y)) },
		func() error { return gust.Bind(g, y, z) },
		func() error { return submitted(q.LaunchGraph(g)) },
		func() error { return errors.Join(g.Close(), x.Close(), y.Close()) },
		func() error { return z.Read(t.ctx, q, got) },
		func() error { return allAre(got, 6) })
}

var errRefused = errors.New("refused by the test")

// userEvent holds a fill on the host, and then releases, fails or cancels it.
func (w *queueWorld) userEvent(t *turn) error {
	q, b, got := w.queues.get(t), alloc[uint32](w, t, 4), make([]uint32, 4)
	return t.try(func() error {
		gate, open := gust.NewUserEvent()
		fill := gust.Fill(q.After(gate), b, 9)
		defer open(nil)
		if err := fill.Err(); err != nil {
			return err
		}
		var want error
		switch t.rng.IntN(3) {
		case 0:
			want = errRefused
		case 1:
			if fill.Cancel() {
				want = context.Canceled
			}
		}
		open(want)
		switch err := b.Read(t.ctx, q, got); {
		case want != nil && errors.Is(err, want):
			return nil
		case err != nil:
			return err
		case want != nil:
			return errWrongData
		}
		return allAre(got, 9)
	})
}
