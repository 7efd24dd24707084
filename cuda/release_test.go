package cuda_test

import (
	"cmp"
	"errors"
	"io"
	"os"
	"testing"
	"time"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/backend/registry"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/internal/testing/testenv"
)

// staysResponsive closes an object of another context while a kernel of r waits for the
// host, and checks that r can go on working.
func staysResponsive(r *cudatest.Rig, object io.Closer) {
	r.T.Helper()
	total, count, free := cudatest.Upload[uint32](r, 0), r.Kernel("count"), r.Stream()
	open := r.Gate(r.S)
	defer open()
	r.OK(object.Close())

	const rounds = 10
	done := make(chan error, 1)
	go func() {
		var errs []error
		for range rounds {
			time.Sleep(10 * time.Millisecond) // the release is on another goroutine
			errs = append(errs, discard(cuda.Alloc[byte](r.Cu, 4<<20)), discard(r.Cu.NewStream(nil)), free.Launch(one, count.With(total)), free.Wait(r.Ctx))
		}
		done <- errors.Join(errs...)
	}()
	var err error
	select {
	case err = <-done:
		open()
	case <-time.After(20 * time.Second): // before the gate's watchdog
		r.T.Error("the release holds up another context until its kernel ends")
		open()
		err = <-done
	}
	r.OK(err)
	equal(r.T, cudatest.Download(r, total), rounds)
}

func ownRig(t *testing.T, dev *cuda.Device) *cudatest.Rig {
	return cudatest.In(t, cudatest.Keep(dev.NewContext(nil))(t))
}

func TestClosingAContextStallsNoOther(t *testing.T) {
	r := cudatest.New(t)
	other := ownRig(t, r.Cu.Device())
	cudatest.Upload(other, make([]byte, 1<<20)...) // now it has staging memory too
	staysResponsive(r, other.Cu)
	r.OK(other.Cu.Reclaim(r.Ctx))
}

func TestClosingAnObjectStallsNoOtherContext(t *testing.T) {
	primary := cudatest.New(t)
	other := ownRig(t, primary.Cu.Device())
	cu := other.Cu
	for name, create := range map[string]func() (io.Closer, error){
		"buffer":  func() (io.Closer, error) { return cuda.Alloc[byte](cu, 8<<20) },
		"managed": func() (io.Closer, error) { return cuda.AllocManaged[byte](cu, 1<<20) },
		"pinned":  func() (io.Closer, error) { return cuda.AllocPinned[byte](cu, 8<<20) },
		"image":   func() (io.Closer, error) { return cuda.AllocImage[float32](cu, nil, 1024, 1024) },
		"pool":    func() (io.Closer, error) { return cu.NewPool(nil) },
		"module":  func() (io.Closer, error) { return cu.LoadModule(cudatest.PTX, nil) },
		"executable": func() (io.Closer, error) {
			total, count := cudatest.Upload[uint32](other, 0), other.Kernel("count")
			g, err := cu.Capture(func(s *cuda.Stream) error { return s.Launch(one, count.With(total)) })
			return cudatest.Keep(g, err)(t).Instantiate()
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := cudatest.In(t, primary.Cu)
			staysResponsive(r, cudatest.Must(create())(t))
			r.OK(cu.Reclaim(r.Ctx))
		})
	}
}

func TestTheLastReleaseOfThePrimaryContextStallsNoOther(t *testing.T) {
	// On a GPU, gusttest keeps the primary context for the whole process.
	if !testenv.InOwnProcess(t) {
		return
	}
	dev := cudatest.Must(registry.Open(cmp.Or(os.Getenv(registry.Variable), "soft")))(t)
	for name, open := range map[string]func(t *testing.T, cu *cuda.Context) io.Closer{
		"context": func(_ *testing.T, cu *cuda.Context) io.Closer { return cu },
		"queues": func(t *testing.T, cu *cuda.Context) io.Closer {
			defer cu.Close()
			d := cudatest.Must(gust.FromCUDA(cu))(t)
			q, b := cudatest.Must(d.NewQueue(nil))(t), cudatest.Must(gust.Alloc[byte](d, 1<<20))(t)
			cudatest.Must(gust.AllocPinned[byte](d, 1<<20))(t)
			if err := errors.Join(b.Write(t.Context(), q, make([]byte, 1<<20)), q.Wait(t.Context())); err != nil {
				t.Fatal(err)
			}
			return d
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, cu := ownRig(t, dev), cudatest.Must(dev.PrimaryContext())(t)
			staysResponsive(r, open(t, cu))
			r.OK(cu.Reclaim(r.Ctx))
			if _, active, err := dev.Lib().DevicePrimaryCtxGetState(dev.Handle()); err != nil || active != 0 {
				t.Errorf("the primary context is still active: %v", err)
			}
		})
	}
}

func TestClosingOneOfTwoPrimaryContextsWaitsForNothing(t *testing.T) {
	r := cudatest.New(t)
	cu := cudatest.Must(r.Cu.Device().PrimaryContext())(t)
	defer r.Gate(r.S)()
	r.OK(cu.Close(), cu.Reclaim(r.Ctx))
}
