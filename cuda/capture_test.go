package cuda_test

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/launch"
)

// captured returns the executable of a capture, whose graph is closed.
func captured(r *cudatest.Rig, f func(*cuda.Stream) error) *cuda.Executable {
	r.T.Helper()
	g := cudatest.Must(r.Cu.Capture(f))(r.T)
	defer g.Close()
	return instance(r, g)
}

func instance(r *cudatest.Rig, g *cuda.Graph) *cuda.Executable {
	r.T.Helper()
	return cudatest.Keep(g.Instantiate())(r.T)
}

// counting returns a function that submits a launch which adds n to total.
func counting(r *cudatest.Rig, total *cuda.Buffer[uint32], n int) func(*cuda.Stream) error {
	call := r.Kernel("count").With(total)
	return func(s *cuda.Stream) error { return s.Launch(launch.Grid(n).Block(1), call) }
}

func TestCaptureRunsOnlyWhenLaunched(t *testing.T) {
	r := cudatest.New(t)
	total, copied := cudatest.Upload[uint32](r, 0), cudatest.Keep(cuda.AllocPinned[uint32](r.Cu, 1))(t)
	wide := cudatest.Upload(r, 0.0, 0, 0)
	var seen []uint32
	var private *cuda.Stream
	x := captured(r, func(s *cuda.Stream) error {
		private = s
		return errors.Join(counting(r, total, 3)(s), cuda.Copy(s, copied, total), cuda.Fill(s, wide, 0.1),
			s.CallHost(func() error { seen = append(seen, copied.Data()[0]); return nil }))
	})
	equal(t, cudatest.Download(r, total), 0)
	r.OK(r.S.UploadGraph(x), r.S.LaunchGraph(x), r.S.LaunchGraph(x), r.S.Wait(r.Ctx))
	equal(t, seen, 3, 6)
	equal(t, cudatest.Download(r, wide), 0.1, 0.1, 0.1)
	fails(t, counting(r, total, 1)(private), cuda.ErrClosed, "capturing stream")
}

func TestCaptureForks(t *testing.T) {
	r := cudatest.New(t)
	flag := cudatest.Keep(cuda.AllocPinned[uint32](r.Cu, 1))(t)
	a, b, e := cudatest.Upload[uint32](r, 0), cudatest.Upload[uint32](r, 0), r.Event()
	open := r.Gate(r.Stream())
	x := captured(r, func(s *cuda.Stream) error {
		left, right := cudatest.Must(s.Fork())(t), cudatest.Must(s.Fork())(t)
		// Neither fork is joined, and the user's event can be polled meanwhile.
		return errors.Join(left.Launch(one, r.Kernel("hold").With(flag)), counting(r, a, 5)(left), left.Record(e),
			e.Wait(r.Ctx), right.After(e), cuda.Copy(right, b, a))
	})
	open()
	r.OK(r.S.LaunchGraph(x))
	r.Pending(r.S.Wait)
	store(flag, 1)
	equal(t, cudatest.Download(r, b), 5)
	fails(t, errOf(r.S.Fork()), cuda.ErrInvalid, "Context.Capture")
}

func TestCaptureRefusesTheHostAndSurvives(t *testing.T) {
	r := cudatest.New(t)
	total, outside := cudatest.Upload[uint32](r, 0), r.Event()
	inner := captured(r, counting(r, total, 1))
	x := captured(r, func(s *cuda.Stream) error {
		const remedy = "before or after the capture"
		fails(t, s.Wait(r.Ctx), cuda.ErrInvalid, remedy)
		fails(t, errOf(s.Query()), cuda.ErrInvalid, remedy)
		fails(t, total.Write(r.Ctx, s, []uint32{1}), cuda.ErrInvalid, "Go slice", remedy)
		fails(t, r.Cu.Wait(r.Ctx), cuda.ErrInvalid, remedy)
		fails(t, r.Cu.SetLimit(cuda.LimitStack, 2048), cuda.ErrInvalid, remedy)
		fails(t, s.After(outside), cuda.ErrInvalid, "AfterOp")
		fails(t, s.LaunchGraph(inner), cuda.ErrInvalid, "ChildOp")
		fails(t, errOf(s.Graph().Instantiate()), cuda.ErrInvalid, "still being captured")
		return counting(r, total, 2)(s)
	})
	r.OK(r.S.LaunchGraph(x))
	equal(t, cudatest.Download(r, total), 2)
}

func TestBrokenCaptureNamesTheCall(t *testing.T) {
	r := cudatest.New(t)
	count := counting(r, cudatest.Upload[uint32](r, 0), 1)
	lib := r.Cu.Lib()
	for want, breakIt := range map[string]func(*cuda.Stream){
		"broken by cuda: run foreign code": func(s *cuda.Stream) { _ = s.Do(lib.StreamSynchronize) },
		"a call outside gust":              func(*cuda.Stream) { _ = lib.CtxSynchronize() },
	} {
		_, err := r.Cu.Capture(func(s *cuda.Stream) error {
			r.OK(count(s))
			breakIt(s)
			return count(s)
		})
		fails(t, err, cuda.ErrCaptureBroken, want, "before or after the capture")
	}
	r.OK(r.Cu.Reclaim(r.Ctx), r.S.LaunchGraph(captured(r, count)), r.Cu.Wait(r.Ctx))
}

func TestAbandonedCaptures(t *testing.T) {
	r := cudatest.New(t)
	count := counting(r, cudatest.Upload[uint32](r, 0), 1)
	mine := errors.New("mine")
	if g, err := r.Cu.Capture(func(s *cuda.Stream) error { return errors.Join(count(s), mine) }); g != nil || !errors.Is(err, mine) {
		t.Errorf("got %v and %v", g, err)
	}
	func() {
		defer func() { fails(t, recover().(error), mine) }()
		_, _ = r.Cu.Capture(func(*cuda.Stream) error { panic(mine) })
	}()
	fails(t, errOf(r.Cu.Capture(func(s *cuda.Stream) error { return s.Graph().Close() })), cuda.ErrClosed)
	r.OK(r.Cu.Wait(r.Ctx))

	doomed := cudatest.Must(r.Cu.Device().PrimaryContext())(t)
	fails(t, errOf(doomed.Capture(func(*cuda.Stream) error { return doomed.Close() })), cuda.ErrClosed)
	r.OK(doomed.Reclaim(r.Ctx))
}

func TestCaptureBesideOtherWork(t *testing.T) {
	r := cudatest.New(t)
	total, other := cudatest.Upload[uint32](r, 0), r.Stream()
	cu := cudatest.Keep(r.Cu.Device().PrimaryContext())(t) // closes what is dropped
	waited := make(chan error, 1)
	x := captured(r, func(s *cuda.Stream) error {
		r.OK(counting(r, total, 1)(s))
		go func() { waited <- r.Cu.Wait(r.Ctx) }()
		var group sync.WaitGroup
		for range 4 {
			group.Go(func() {
				b, errAlloc := cuda.Alloc[byte](cu, 2<<20)
				pinned, errPin := cuda.AllocPinned[byte](cu, 4096)
				module, errLoad := cu.LoadModule(cudatest.PTX, nil)
				_, errDropped := cuda.Alloc[byte](cu, 2<<20)
				err := errors.Join(errAlloc, errPin, errLoad, errDropped)
				if err == nil {
					err = errors.Join(b.Write(r.Ctx, other, make([]byte, b.Len())), other.Wait(r.Ctx), b.Close(), pinned.Close(), module.Close())
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
		runtime.GC()
		r.OK(cu.Reclaim(r.Ctx), r.S.LaunchGraph(captured(r, counting(r, total, 10))))
		r.Pending(func(ctx context.Context) error {
			select {
			case err := <-waited:
				return err
			case <-ctx.Done():
				return ctx.Err()
			}
		})
		return counting(r, total, 1)(s)
	})
	r.OK(<-waited, r.S.LaunchGraph(x))
	equal(t, cudatest.Download(r, total), 12)
}

func TestFirstAllocationInsideACapture(t *testing.T) {
	dev := cudatest.New(t).Cu.Device()
	r := cudatest.In(t, cudatest.Keep(dev.NewContext(nil))(t))
	var out *cuda.Buffer[uint32]
	x := captured(r, func(s *cuda.Stream) error {
		pool := cudatest.Keep(r.Cu.DefaultPool())(t)
		scratch := cudatest.Must(cuda.AllocFrom[uint32](pool, s, 1))(t)
		defer scratch.Close()
		out = cudatest.Keep(cuda.Alloc[uint32](r.Cu, 1))(t)
		fails(t, cuda.Fill(r.S, scratch, 0), cuda.ErrInvalid, "only inside the graph")
		return errors.Join(cuda.Fill(s, scratch, 40), counting(r, scratch, 2)(s), cuda.Copy(s, out, scratch))
	})
	r.OK(r.S.LaunchGraph(x), r.S.LaunchGraph(x))
	equal(t, cudatest.Download(r, out), 42)
}

func TestForeignWorkInACapture(t *testing.T) {
	r := cudatest.New(t)
	b := cudatest.Upload[uint32](r, 0)
	x := captured(r, func(s *cuda.Stream) error {
		fails(t, errOf(r.Cu.WrapStream(s.Handle(), cuda.Borrowed())), cuda.ErrInvalid, "capturing")
		return s.Do(func(stream driver.Stream) error { return r.Cu.Device().Lib().MemsetD32Async(b.Handle(), 7, 1, stream) }, b)
	})
	r.OK(r.S.LaunchGraph(x))
	equal(t, cudatest.Download(r, b), 7)
}
