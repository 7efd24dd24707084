package cuda_test

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/gusttest"
	"github.com/gustgpu/gust/internal/testing/cudatest"
)

func TestTwoContextsFromManyGoroutines(t *testing.T) {
	dev := gusttest.CUDADevice(t)
	rigs := []*cudatest.Rig{
		cudatest.In(t, cudatest.Keep(dev.PrimaryContext())(t)),
		cudatest.In(t, cudatest.Keep(dev.NewContext(nil))(t)),
	}
	var wg sync.WaitGroup
	for g := range 16 {
		r := rigs[g%2]
		count := r.Kernel("count")
		wg.Go(func() {
			for round := range uint32(20) {
				s, err := r.Cu.NewStream(nil)
				if err != nil {
					t.Error(err)
					return
				}
				runtime.Gosched()
				owner, ownerErr := r.Cu.Lib().StreamGetCtx(s.Handle())
				total, err := cuda.Alloc[uint32](r.Cu, 1)
				got := []uint32{0}
				err = errors.Join(ownerErr, err, cuda.Fill(s, total, round), s.Launch(one, count.With(total)),
					total.Read(r.Ctx, s, got), total.Close(), s.Close())
				if err != nil || got[0] != round+1 || owner != r.Cu.Handle() {
					t.Errorf("round %d gave %d in context %#x: %v", round, got[0], owner, err)
					return
				}
			}
		})
	}
	wg.Wait()
}

func TestForeignContextOnTheThread(t *testing.T) {
	r := cudatest.New(t)
	dev := r.Cu.Device()
	other := cudatest.Keep(dev.NewContext(&cuda.ContextOptions{Scheduling: cuda.ScheduleBlock}))(t)
	if flags := cudatest.Must(other.Lib().CtxGetFlags())(t); flags&driver.CtxSchedMask != driver.CtxSchedBlockingSync {
		t.Errorf("the context has flags %#x", flags)
	}
	mine := errors.New("mine")
	err := other.Do(func() error {
		s := r.Stream()
		if owner := cudatest.Must(r.Cu.Lib().StreamGetCtx(s.Handle()))(t); owner != r.Cu.Handle() {
			t.Error("the stream went to the thread's context")
		}
		if current := cudatest.Must(dev.Lib().CtxGetCurrent())(t); current != other.Handle() {
			t.Error("the thread's context was not put back")
		}
		return mine
	})
	if err != mine { //nolint:errorlint // Do must not wrap it
		t.Errorf("Do returned %v", err)
	}
	fails(t, errOf(dev.NewContext(&cuda.ContextOptions{Scheduling: 9})), cuda.ErrInvalid)
}

func TestPrimaryContextsShareObjects(t *testing.T) {
	r := cudatest.New(t)
	second := cudatest.Must(r.Cu.Device().PrimaryContext())(t)
	total := cudatest.Must(cuda.Alloc[uint32](second, 1))(t)
	result := cudatest.Keep(cuda.AllocPinned[uint32](r.Cu, 1))(t)
	open := r.Gate(r.S)
	r.OK(cuda.Fill(r.S, total, 4), r.S.Launch(one, r.Kernel("count").With(total)), cuda.Copy(r.S, result, total), second.Close())
	r.Pending(second.Reclaim)
	open()
	r.OK(r.S.Wait(r.Ctx), second.Reclaim(r.Ctx))
	equal(t, result.Data(), 5)
}

func TestObjectsOfAnotherContext(t *testing.T) {
	r := cudatest.New(t)
	o := cudatest.In(t, cudatest.Keep(r.Cu.Device().NewContext(nil))(t))
	theirs, event := cudatest.Upload[uint32](o, 1), o.Event()
	for _, err := range []error{
		r.S.Launch(one, o.Kernel("nothing").With()),
		r.S.Launch(one, r.Kernel("count").With(theirs)),
		r.S.Launch(one, r.Kernel("nothing").With().Using(theirs)),
		cuda.Fill(r.S, theirs, 0),
		theirs.Write(r.Ctx, r.S, []uint32{2}),
		theirs.Read(r.Ctx, r.S, []uint32{2}),
		r.S.Record(event),
		errOf(r.Event().Since(event)),
		errOf(r.Cu.WrapStream(o.S.Handle(), cuda.Borrowed())),
	} {
		fails(t, err, cuda.ErrWrongContext, "another context")
	}

	open := o.Gate(o.S)
	r.OK(o.S.Record(event), r.S.After(event))
	r.Pending(r.S.Wait)
	open()
	r.OK(r.S.Wait(r.Ctx))
}

// A new context may get the address of one that was destroyed, which may still be
// current on some of the runtime's threads.
func TestNewContextAfterAClosedOne(t *testing.T) {
	dev := gusttest.CUDADevice(t)
	var old *cuda.Stream
	for range 3 {
		r := cudatest.In(t, cudatest.Must(dev.NewContext(nil))(t))
		equal(t, cudatest.Download(r, cudatest.Upload(r, 1, 2)), 1, 2)
		if old != nil {
			fails(t, old.Wait(r.Ctx), cuda.ErrClosed, "so is its context")
		}
		old = r.S
		r.OK(r.Cu.Close(), r.Cu.Reclaim(r.Ctx))
	}
}

func TestContextWaitCoversEveryStream(t *testing.T) {
	r := cudatest.New(t)
	open := r.Gate(r.Stream())
	r.Pending(r.Cu.Wait)
	open()
	r.OK(r.Cu.Wait(r.Ctx))

	lib := r.Cu.Lib()
	foreign := cudatest.Must(lib.StreamCreate(driver.StreamNonBlocking))(t)
	flag := cudatest.Keep(cuda.AllocPinned[uint32](r.Cu, 1))(t)
	defer atomic.StoreUint32(&flag.Data()[0], 1)
	r.OK(lib.StreamWaitValue32(foreign, flag.Handle(), 1, 0))
	r.Pending(r.Cu.Wait)
	atomic.StoreUint32(&flag.Data()[0], 1)
	r.OK(r.Cu.Wait(r.Ctx), lib.StreamQuery(foreign), lib.StreamDestroy(foreign))
}

func TestMemoryFigures(t *testing.T) {
	r := cudatest.New(t)
	free, total, err := r.Cu.Memory()
	if r.OK(err); free <= 0 || free > total || total > r.Cu.Device().Info().Memory {
		t.Errorf("%d bytes free of %d", free, total)
	}
}
