package cuda_test

import (
	"errors"
	"runtime"
	"sync"
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/internal/testing/testenv"
)

func TestHostFunctionRunsInOrder(t *testing.T) {
	r := cudatest.New(t)
	b, host := cudatest.Upload[uint32](r, 0), cudatest.Keep(cuda.AllocPinned[uint32](r.Cu, 1))(t)
	entered, leave := make(chan struct{}), make(chan struct{})
	open := r.Gate(r.S)
	r.OK(r.S.CallHost(func() error {
		close(entered)
		<-leave
		host.Data()[0] = 5
		return nil
	}), cuda.Copy(r.S, b, host))
	r.Pending(cudatest.Channel(entered))
	open()
	r.OK(cudatest.Channel(entered)(r.Ctx))
	r.Pending(r.S.Wait)
	close(leave)
	equal(t, cudatest.Download(r, b), 5)
}

func TestHostFunctionFailures(t *testing.T) {
	r := cudatest.New(t)
	mine := errors.New("mine")
	for want, f := range map[string]func() error{
		"mine":        func() error { return mine },
		"panic: boom": func() error { panic("boom") },
		"Goexit":      func() error { runtime.Goexit(); return nil },
	} {
		x := captured(r, func(s *cuda.Stream) error { return s.CallHost(f) })
		for _, submit := range []func() error{func() error { return r.S.CallHost(f) }, func() error { return r.S.LaunchGraph(x) }} {
			r.OK(submit(), r.S.CallHost(func() error { return errors.New("later") }))
			err := r.S.Wait(r.Ctx)
			fails(t, err, err, "a host function failed", want)
			if err == nil || errors.Is(err, mine) != (want == "mine") {
				t.Errorf("%s: got %v", want, err)
			}
			r.OK(r.S.Wait(r.Ctx))
		}
	}
	fails(t, r.S.CallHost(nil), cuda.ErrInvalid, "nil")
}

func TestHostFunctionCannotUseCUDA(t *testing.T) {
	r := cudatest.New(t)
	b, e, other := cudatest.Upload[uint32](r, 0), r.Event(), r.Stream()
	count, g := counting(r, b, 1), newGraph(r)
	var group sync.WaitGroup
	const launches = 2000 // enough to fill the stream behind the function
	started, ended, errs := make(chan struct{}), make(chan struct{}), []error{}
	r.OK(r.S.CallHost(func() error {
		<-started
		defer close(ended)
		errs = append(errs, count(r.S), count(other), r.S.Record(e), r.S.After(e), r.S.Wait(r.Ctx), e.Wait(r.Ctx), errOf(e.Query()),
			b.Read(r.Ctx, other, []uint32{0}), errOf(cuda.Alloc[byte](r.Cu, 1)), errOf(r.Cu.NewStream(nil)), r.Cu.Wait(r.Ctx),
			r.Cu.Reclaim(r.Ctx), errOf(g.Add(cuda.Op{})), r.S.CallHost(func() error { return nil }), b.Close())
		return nil
	}))
	group.Go(func() {
		for i := range launches {
			if i == 500 {
				close(started)
			}
			if err := count(r.S); err != nil {
				t.Error(err)
			}
		}
	})
	group.Wait()
	equal(t, cudatest.Download(r, b), launches)
	<-ended
	for _, err := range errs {
		fails(t, err, cuda.ErrInvalid, "host function cannot", "AfterFunc")
	}
}

func TestAfterFuncMayUseCUDA(t *testing.T) {
	r := cudatest.New(t)
	b, e, result := cudatest.Upload[uint32](r, 0), r.Event(), make(chan struct{})
	got := []uint32{0}
	open := r.Gate(r.S)
	r.OK(counting(r, b, 3)(r.S), r.S.Record(e))
	e.AfterFunc(func(err error) {
		defer close(result)
		if err := errors.Join(err, b.Read(r.Ctx, r.S, got)); err != nil {
			t.Error(err)
		}
	})
	r.OK(e.Close())
	r.Pending(cudatest.Channel(result))
	open()
	r.OK(cudatest.Channel(result)(r.Ctx))
	equal(t, got, 3)
}

func TestHostWorkBehindAFault(t *testing.T) {
	if !testenv.InOwnProcess(t) {
		return
	}
	r := cudatest.New(t)
	e, status := r.Event(), make(chan error)
	open := r.Gate(r.S)
	r.OK(r.S.Launch(one, r.Kernel("count").With(nil)), r.S.CallHost(func() error { t.Error("it ran"); return nil }), r.S.Record(e))
	e.AfterFunc(func(err error) { status <- err })
	open()
	fails(t, <-status, cuda.ErrDeviceLost)
	fails(t, r.S.Wait(r.Ctx), cuda.ErrDeviceLost)
}

func TestAFailedHostFunctionFailsWhatItMayHaveFed(t *testing.T) {
	r := cudatest.New(t)
	input, e := cudatest.Keep(cuda.AllocPinned[uint32](r.Cu, 1))(t), r.Event()
	fed, unrelated, broken := cudatest.Upload[uint32](r, 1), cudatest.Upload[uint32](r, 2), errors.New("no such file")
	open := r.Gate(r.S)
	r.OK(r.S.CallHost(func() error { return broken }), cuda.Copy(r.S, fed, input), cuda.Fill(r.S, unrelated, 3), r.S.Record(e))
	open()
	equal(t, cudatest.Download(r, unrelated), 3)
	fails(t, e.Wait(r.Ctx), broken)
	fails(t, r.S.Wait(r.Ctx), broken)
	fails(t, fed.Read(r.Ctx, r.S, []uint32{0}), broken)
	r.OK(cuda.Copy(r.S, fed, input), r.S.Record(e), e.Wait(r.Ctx))
	equal(t, cudatest.Download(r, fed), 0)
}
