package gust_test

import (
	"errors"
	"maps"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/cuda/soft"
	"github.com/gustgpu/gust/gusttest"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/internal/testing/testenv"
	"github.com/gustgpu/gust/launch"
)

// rig has both layers in one context.
type rig struct {
	*cudatest.Rig
	dev *gust.Device
	q   *gust.Queue
}

func newRig(t *testing.T) *rig {
	r := &rig{Rig: cudatest.New(t)}
	r.dev = cudatest.Keep(gust.FromCUDA(r.Cu))(t)
	r.q = cudatest.Must(r.dev.NewQueue(nil))(t)
	return r
}

func (r *rig) upload(values ...float32) *gust.Buffer[float32] {
	b := cudatest.Must(gust.Alloc[float32](r.dev, len(values)))(r.T)
	r.OK(b.Write(r.Ctx, r.q, values), r.q.Wait(r.Ctx))
	return b
}

func (r *rig) holds(b *gust.Buffer[float32], want ...float32) {
	r.T.Helper()
	got := make([]float32, b.Len())
	if r.OK(b.Read(r.Ctx, r.q, got)); !slices.Equal(got, want) {
		r.T.Errorf("got %v, want %v", got, want)
	}
}

func TestBuffersAndKernelsPassBothWays(t *testing.T) {
	r := newRig(t)
	ours, theirs, saxpy := r.upload(1, 2), cudatest.Upload[float32](r.Rig, 10, 20), r.Kernel("saxpy")
	r.OK(r.S.Launch(launch.Over(2), saxpy.With(float32(1), ours, theirs, 2)), r.S.Wait(r.Ctx))
	r.q.Launch(launch.Over(2), saxpy.With(float32(2), theirs, ours, 2))
	r.holds(ours, 23, 46)

	// Either layer's memory outlives the other's work.
	open := r.Gate(r.S)
	r.OK(cuda.Copy(r.S, theirs, ours), ours.Close())
	r.Pending(r.dev.Reclaim)
	open()
	r.OK(r.S.Wait(r.Ctx))
	result := r.upload(0, 0)
	user, end := gust.NewUserEvent()
	gust.Copy(r.q.After(user), result, theirs)
	r.OK(theirs.Close())
	r.Pending(r.Cu.Reclaim)
	end(nil)
	r.holds(result, 23, 46)
}

func TestStreamsAndEventsPassBothWays(t *testing.T) {
	r := newRig(t)
	x, y, saxpy := r.upload(1), r.upload(0), r.Kernel("saxpy")
	onStream, recorded, last := cudatest.Must(r.dev.QueueFromCUDA(r.S, nil))(t), r.Event(), r.Stream()
	open := r.Gate(r.S)
	filled := gust.Fill(onStream, x, 5)
	r.OK(r.S.Launch(cudatest.One, saxpy.With(float32(1), x, x, 1)), r.S.Record(recorded))
	foreign := gust.EventFromCUDA(recorded)
	r.OK(recorded.Close())
	copied := gust.Copy(r.q.After(foreign), y, x)

	native := cudatest.Keep(r.Cu.WrapEvent(driver.Event(cudatest.Must(filled.Handle(r.Ctx))(t)), cuda.Borrowed()))(t)
	r.OK(last.After(native))
	r.Pending(copied.Wait)
	r.Pending(last.Wait)
	open()
	r.OK(last.Wait(r.Ctx))
	r.holds(y, 10)
	runtime.KeepAlive(filled)

	r.q.Do(func(handle uintptr) error {
		return r.Cu.Lib().MemsetD32Async(driver.DevicePtr(y.Handle()), 0x3f800000, 1, driver.Stream(handle))
	}, y)
	r.holds(y, 1)
}

func TestOwnedHandlesAreDestroyed(t *testing.T) {
	cu := cudatest.Keep(cudatest.Must(soft.New(nil))(t).PrimaryContext())(t) // it can be asked about stale handles
	dev, lib := cudatest.Must(gust.FromCUDA(cu))(t), cu.Lib()
	address, stream, event := cudatest.Must(lib.MemAlloc(4))(t), cudatest.Must(lib.StreamCreate(0))(t), cudatest.Must(lib.EventCreate(0))(t)
	q := cudatest.Must(dev.WrapQueue(uintptr(stream), gust.Owned(), nil))(t)
	e := cudatest.Must(dev.WrapEvent(uintptr(event), gust.Owned()))(t)
	x := cudatest.Must(gust.WrapBuffer[int32](dev, uintptr(address), 1, gust.Owned()))(t)
	if err := errors.Join(gust.Fill(q.After(e), x, 1).Wait(t.Context()), dev.Close(), dev.Reclaim(t.Context())); err != nil {
		t.Fatal(err)
	}
	if errs := []error{lib.MemFree(address), lib.StreamQuery(stream), lib.EventQuery(event)}; slices.Contains(errs, nil) {
		t.Errorf("the buffer, the stream and the event answer %v", errs)
	}
}

func TestEachLayerIsClosedOnItsOwn(t *testing.T) {
	r := newRig(t)
	x := r.upload(1)
	again := cudatest.Must(r.dev.CUDA())(t)
	if again.Handle() != r.Cu.Handle() || r.dev.Handle() != uintptr(r.Cu.Handle()) {
		t.Error("the native contexts differ")
	}
	onStream := cudatest.Must(r.dev.QueueFromCUDA(r.S, nil))(t)
	r.OK(again.Close(), r.Cu.Close())
	gust.Fill(onStream, x, 2)
	r.holds(x, 2)
	_, err := gust.FromCUDA(r.Cu)
	cudatest.Fails(t, err, gust.ErrClosed)
	r.OK(r.dev.Close())
	_, err = r.dev.CUDA()
	cudatest.Fails(t, err, gust.ErrClosed)
}

func TestObjectsOfAnotherContext(t *testing.T) {
	r := newRig(t)
	other := cudatest.In(t, cudatest.Keep(gusttest.CUDADevice(t).NewContext(nil))(t))
	_, err := r.dev.QueueFromCUDA(other.S, nil)
	cudatest.Fails(t, err, gust.ErrWrongContext)
	cudatest.Fails(t, r.q.Launch(cudatest.One, other.Kernel("nothing").With()).Err(), gust.ErrWrongContext)
	cudatest.Fails(t, gust.Fill(r.q, cudatest.Upload[byte](other, 1), 0).Err(), gust.ErrWrongContext)
	cudatest.Fails(t, gust.EventFromCUDA(nil).Err(), gust.ErrInvalid)
	_, err = r.dev.QueueFromCUDA(nil, nil)
	cudatest.Fails(t, err, gust.ErrInvalid)
	_, err = gust.FromCUDA(nil)
	cudatest.Fails(t, err, gust.ErrInvalid)
}

func TestPriorityReachesEveryStream(t *testing.T) {
	r := newRig(t)
	q, x := cudatest.Must(r.dev.NewQueue(&gust.QueueOptions{Priority: -1}))(t), r.upload(0)
	flag := cudatest.Must(gust.AllocPinned[uint32](r.dev, 1))(t)
	defer atomic.StoreUint32(&flag.Data()[0], 1)
	priorities := map[uintptr]int32{}
	for range 2 { // the second finds the first stream busy
		r.OK(q.Do(func(handle uintptr) (err error) {
			priorities[handle], err = r.Cu.Lib().StreamGetPriority(driver.Stream(handle))
			return err
		}, launch.In(x)).Wait(r.Ctx))
		q.Launch(cudatest.One, r.Kernel("hold").With(launch.In(flag)))
	}
	if got := slices.Collect(maps.Values(priorities)); !slices.Equal(got, []int32{-1, -1}) {
		t.Errorf("the queue's streams have the priorities %v", got)
	}
}

func TestLargeSharedMemory(t *testing.T) {
	r := newRig(t)
	x := r.upload(1, 2, 3)
	config := launch.Grid(1).Block(3).Shared(r.Cu.Device().Info().MaxSharedPerBlock)
	r.q.Launch(config, r.Kernel("reverse").With(x))
	r.holds(x, 3, 2, 1)
}

// Many arguments take another way through a Call than few.
func TestBindAmongStructArguments(t *testing.T) {
	r := newRig(t)
	captured, actual := cudatest.Must(gust.Alloc[uint64](r.dev, 6))(t), cudatest.Must(gust.Alloc[uint64](r.dev, 6))(t)
	g := cudatest.Must(r.q.Capture(func(q *gust.Queue) error {
		q.Launch(cudatest.One, r.Kernel("echo").With(captured, 1, 2, 3, 0.0, [2]uint64{5, 6}))
		return nil
	}))(t)
	r.OK(gust.Bind(g, captured, actual))
	r.q.LaunchGraph(g)
	got := make([]uint64, 6)
	if r.OK(actual.Read(r.Ctx, r.q, got)); !slices.Equal(got, []uint64{1, 2, 3, 0, 5, 6}) {
		t.Errorf("the bound buffer has %v", got)
	}
}

func TestFaultWakesEveryone(t *testing.T) {
	if !testenv.InOwnProcess(t) {
		return
	}
	r := newRig(t)
	x, other := r.upload(0), cudatest.Must(r.dev.NewQueue(&gust.QueueOptions{Timed: true}))(t)
	user, end := gust.NewUserEvent()
	fault := r.q.After(user).Launch(cudatest.One, r.Kernel("count").With(nil).Using(x))
	events := []*gust.Event{fault, gust.Fill(r.q, x, 1), gust.Fill(other, x, 2), other.After(fault).Marker()}
	end(nil)
	for _, e := range events {
		cudatest.Fails(t, e.Wait(r.Ctx), gust.ErrDeviceLost, r.Recovery())
	}
	cudatest.Fails(t, x.Read(r.Ctx, r.q, make([]float32, 1)), gust.ErrDeviceLost)
	cudatest.Fails(t, r.q.Marker().Wait(r.Ctx), gust.ErrDeviceLost)
	r.OK(r.dev.Close(), r.dev.Reclaim(r.Ctx))
}

func TestDroppedMemoryIsReclaimed(t *testing.T) {
	const total = 16 << 20
	cu := cudatest.Keep(cudatest.Must(soft.New(&soft.Options{Memory: total}))(t).PrimaryContext())(t)
	dev := cudatest.Keep(gust.FromCUDA(cu))(t)
	q := cudatest.Must(dev.NewQueue(nil))(t)
	for i := range 40 {
		gust.Fill(q, cudatest.Must(gust.Alloc[byte](dev, total/4-i<<14))(t), 1)
	}
	if err := q.Wait(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestDroppedDeviceIsReleased(t *testing.T) {
	released := make(chan struct{})
	cu := gusttest.Context(t)
	func() {
		untracked := cudatest.Must(cuda.WrapDevice(cu.Device().Lib(), cu.Device().Handle()))(t)
		wrapped := cudatest.Must(untracked.WrapContext(cu.Handle(), cuda.ReleasedBy(func() { close(released) })))(t)
		defer wrapped.Close()
		dev := cudatest.Must(gust.FromCUDA(wrapped))(t)
		q, x := cudatest.Must(dev.NewQueue(&gust.QueueOptions{Timed: true}))(t), cudatest.Must(gust.Alloc[float32](dev, 1))(t)
		count := cudatest.Must(cudatest.Must(dev.LoadModule(cudatest.PTX, nil))(t).Kernel("count"))(t)
		gust.Fill(q, x, 0)
		q.LaunchGraph(cudatest.Must(q.Capture(func(q *gust.Queue) error {
			q.Launch(cudatest.One, count.With(x))
			return nil
		}))(t))
		untimed := cudatest.Must(dev.NewQueue(nil))(t)
		for range 3 {
			untimed.Launch(cudatest.One, count.With(x))
		}
		cudatest.Must(gust.Fill(q, x, 1).Handle(t.Context()))(t)
		gust.Fill(q, x.Slice(0, 2), 1)
	}()
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); {
		select {
		case <-released:
			return
		case <-time.After(5 * time.Millisecond):
			runtime.GC()
		}
	}
	t.Error("the collector never released the device")
}
