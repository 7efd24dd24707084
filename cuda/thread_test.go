package cuda_test

import (
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/testing/cudatest"
)

func TestForeignWorkKeepsItsMemory(t *testing.T) {
	r := cudatest.New(t)
	b, released := watched(r)
	var open func()
	r.OK(r.S.Do(func(stream driver.Stream) error {
		r.OK(b.Close())
		open = r.Gate(r.S)
		return r.Cu.Device().Lib().MemsetD32Async(b.Handle(), 1, 1, stream)
	}, b))
	r.Pending(cudatest.Channel(released))
	open()
	r.OK(cudatest.Channel(released)(r.Ctx))
	fails(t, r.S.Do(func(driver.Stream) error { return nil }, b), cuda.ErrClosed)
}

func TestPerThreadStreamJoinsTheOrder(t *testing.T) {
	r := cudatest.New(t)
	a, b, c := cudatest.Upload[uint32](r, 0), cudatest.Upload[uint32](r, 0), cudatest.Upload[uint32](r, 0)
	open := r.Gate(r.S)
	r.OK(counting(r, a, 3)(r.S), r.S.DoPerThread(func() error {
		return r.Cu.Device().Lib().MemcpyDtoDAsync(b.Handle(), a.Handle(), 4, driver.StreamPerThread)
	}, a, b), cuda.Copy(r.S, c, b))
	r.Pending(r.S.Wait)
	open()
	equal(t, cudatest.Download(r, c), 3)
}

func TestDefaultStreamWaitsForBlockingOnes(t *testing.T) {
	r := cudatest.New(t)
	total := cudatest.Upload[uint32](r, 0)
	legacy, blocking := cudatest.Keep(r.Cu.DefaultStream())(t), cudatest.Keep(r.Cu.NewStream(&cuda.StreamOptions{Blocking: true}))(t)
	open := r.Gate(blocking)
	r.OK(counting(r, total, 2)(legacy))
	r.Pending(legacy.Wait)
	open()
	r.OK(legacy.Wait(r.Ctx))
	equal(t, cudatest.Download(r, total), 2)
}
