package cuda_test

import (
	"io"
	"testing"
	"unsafe"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/gusttest"
	"github.com/gustgpu/gust/internal/softgpu"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/launch"
)

// wrapAll wraps a new native object of each type, runs work on them, and returns
// them with the functions that destroy their handles.
func wrapAll(r *cudatest.Rig, own cuda.Ownership) (objects []io.Closer, destroy func()) {
	t, cu, lib := r.T, r.Cu, r.Cu.Lib()
	stream := cudatest.Must(lib.StreamCreate(driver.StreamNonBlocking))(t)
	event := cudatest.Must(lib.EventCreate(0))(t)
	address := cudatest.Must(lib.MemAlloc(8))(t)
	host := cudatest.Must(lib.MemHostAlloc(8, driver.MemHostAllocDeviceMap))(t)
	module := cudatest.Must(lib.ModuleLoadData(unsafe.Pointer(&append([]byte(string(cudatest.PTX)), 0)[0])))(t)

	s := cudatest.Must(cu.WrapStream(stream, own))(t)
	e := cudatest.Must(cu.WrapEvent(event, own))(t)
	b := cudatest.Must(cuda.WrapBuffer[float32](cu, address, 2, own))(t)
	p := cudatest.Must(cuda.WrapPinned(cu, (*float32)(host), 2, own))(t)
	m := cudatest.Must(cu.WrapModule(module, own, nil))(t)
	k := cudatest.Must(cu.WrapKernel(cudatest.Must(m.Kernel("saxpy"))(t).Handle(), "saxpy", saxpyParams))(t)
	if s.Handle() != stream || e.Handle() != event || b.Handle() != address || m.Handle() != module {
		t.Error("a handle is not the one that was wrapped")
	}
	r.OK(cuda.Fill(s, b, 2), s.Launch(launch.Over(2), k.With(float32(3), b, b, 2)), cuda.Copy(s, p, b), s.Record(e), e.Wait(r.Ctx))
	equal(t, p.Data(), 8, 8)
	return []io.Closer{s, e, b, p, m}, func() {
		r.OK(lib.StreamDestroy(stream), lib.EventDestroy(event), lib.MemFree(address), lib.MemFreeHost(host), lib.ModuleUnload(module))
	}
}

func closeAll(r *cudatest.Rig, objects []io.Closer) {
	for _, object := range objects {
		r.OK(object.Close())
	}
	r.OK(r.Cu.Reclaim(r.Ctx))
}

func TestBorrowedAndReleasedHandlesSurvive(t *testing.T) {
	r := cudatest.New(t)
	releases := make(chan struct{}, 10)
	for _, own := range []cuda.Ownership{cuda.Borrowed(), cuda.ReleasedBy(func() { releases <- struct{}{} })} {
		objects, destroy := wrapAll(r, own)
		closeAll(r, objects)
		destroy()
	}
	if len(releases) != 5 {
		t.Errorf("%d releases of 5 objects", len(releases))
	}
}

func TestOwnedHandlesAreDestroyed(t *testing.T) {
	impl := softgpu.New(softgpu.Options{})
	r := rigOver(t, impl)
	objects, _ := wrapAll(r, cuda.Owned())
	r.OK(r.Cu.Wait(r.Ctx))
	before := len(impl.Live())
	closeAll(r, objects)
	if gone := before - len(impl.Live()); gone != 5 {
		t.Errorf("%d handles are gone, want 5; left: %v", gone, impl.Live())
	}
}

func TestBorrowedHandlesMayGoRightAfterClose(t *testing.T) {
	r := cudatest.New(t)
	lib := r.Cu.Lib()
	stream, event := cudatest.Must(lib.StreamCreate(driver.StreamNonBlocking))(t), cudatest.Must(lib.EventCreate(0))(t)
	s, e := cudatest.Must(r.Cu.WrapStream(stream, cuda.Borrowed()))(t), cudatest.Must(r.Cu.WrapEvent(event, cuda.Borrowed()))(t)
	b := cudatest.Upload(r, 1)
	open := r.Gate(s)
	r.OK(cuda.Fill(s, b, 2), lib.EventRecord(event, stream))
	done := e.Done()
	r.OK(s.Close(), e.Close(), lib.StreamDestroy(stream), lib.EventDestroy(event), b.Close())
	r.Pending(cudatest.Channel(done))
	r.Pending(r.Cu.Reclaim)
	open()
	r.OK(cudatest.Channel(done)(r.Ctx), r.Cu.Reclaim(r.Ctx))
}

func TestWaitCoversForeignWork(t *testing.T) {
	r := cudatest.New(t)
	gated, e := r.Stream(), r.Event()
	first := r.Gate(r.S)
	r.Pending(r.S.Wait) // leaves a fence, which the next wait must not settle for
	first()
	r.OK(r.S.Wait(r.Ctx))
	open := r.Gate(gated)
	r.OK(gated.Record(e), r.Cu.Lib().StreamWaitEvent(r.S.Handle(), e.Handle(), 0))
	r.Pending(r.S.Wait)
	open()
	r.OK(r.S.Wait(r.Ctx))
}

func TestDefaultStreams(t *testing.T) {
	r := cudatest.New(t)
	legacy := cudatest.Keep(r.Cu.WrapStream(driver.StreamLegacy, cuda.Borrowed()))(t)
	blocking := cudatest.Keep(r.Cu.NewStream(&cuda.StreamOptions{Blocking: true, Priority: -1}))(t)
	if priority := cudatest.Must(r.Cu.Lib().StreamGetPriority(blocking.Handle()))(t); priority != -1 {
		t.Errorf("the priority is %d", priority)
	}
	nothing := r.Kernel("nothing").With()
	open := r.Gate(legacy)
	r.OK(blocking.Launch(one, nothing), r.S.Launch(one, nothing), r.S.Wait(r.Ctx))
	r.Pending(blocking.Wait)
	open()
	r.OK(blocking.Wait(r.Ctx))
	fails(t, errOf(r.Cu.WrapStream(driver.StreamPerThread, cuda.Borrowed())), cuda.ErrInvalid, "per-thread")
}

func TestWrapContext(t *testing.T) {
	dev := gusttest.CUDADevice(t)
	owner := cudatest.Keep(dev.NewContext(nil))(t)
	r := cudatest.In(t, cudatest.Must(dev.WrapContext(owner.Handle(), cuda.Borrowed()))(t))
	open := r.Gate(r.S)
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		if err := r.Cu.Close(); err != nil {
			t.Error(err)
		}
	}()
	r.Pending(cudatest.Channel(closed))
	open()
	r.OK(cudatest.Channel(closed)(r.Ctx), owner.Wait(r.Ctx))

	fails(t, errOf(dev.WrapContext(0, cuda.Borrowed())), cuda.ErrInvalid)
	fails(t, errOf(cuda.WrapBuffer[int32](owner, 0, 1, cuda.Owned())), cuda.ErrInvalid, "nil")
	fails(t, errOf(cuda.WrapBuffer[int32](owner, 0x1002, 1, cuda.Owned())), cuda.ErrInvalid, "multiple of 4")
}
