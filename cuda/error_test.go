package cuda_test

import (
	"errors"
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/internal/testing/testenv"
)

func TestFaultWakesEveryWaiter(t *testing.T) {
	if !testenv.InOwnProcess(t) {
		return
	}
	r := cudatest.New(t)
	other := cudatest.Keep(r.Cu.Device().NewContext(nil))(t)
	e, behind, b := r.Event(), r.Stream(), cudatest.Upload(r, make([]byte, 2<<20)...)
	open := r.Gate(r.S)
	r.OK(r.S.Launch(one, r.Kernel("count").With(nil)), r.S.Record(e), behind.After(e))

	waits := []func() error{
		func() error { return e.Wait(r.Ctx) },
		func() error { <-e.Done(); return e.Err() },
		func() error { return r.S.Wait(r.Ctx) },
		func() error { return behind.Wait(r.Ctx) },
		func() error { return r.Cu.Wait(r.Ctx) },
		func() error { return b.Read(r.Ctx, r.S, make([]byte, b.Len())) },
		func() error { return b.Slice(0, 1).Read(r.Ctx, behind, []byte{0}) },
	}
	results := make(chan error)
	for _, wait := range waits {
		go func() { results <- wait() }()
	}
	r.Pending(e.Wait)
	open()
	for range waits {
		err := <-results
		fails(t, err, cuda.ErrDeviceLost, "earlier work", r.Recovery())
		fails(t, err, driver.ErrIllegalAddress)
	}
	fails(t, errOf(cuda.Alloc[byte](other, 1)), cuda.ErrDeviceLost)
	r.OK(b.Close(), r.Cu.Reclaim(r.Ctx))
}

func TestErrorHasItsParts(t *testing.T) {
	r := cudatest.New(t)
	e, ok := errors.AsType[*cuda.Error](errOf(cuda.Alloc[float32](r.Cu, 1<<48)))
	if !ok || e.Op != "allocate 281474976710656 elements of float32" || e.Object != r.Cu.String() || !errors.Is(e.Err, driver.ErrOutOfMemory) || e.Remedy == "" {
		t.Errorf("got %#v", e)
	}
}
