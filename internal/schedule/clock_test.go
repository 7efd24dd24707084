package schedule_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/gustgpu/gust"
	cudabackend "github.com/gustgpu/gust/internal/backend/cuda"
	"github.com/gustgpu/gust/internal/cudacore"
	"github.com/gustgpu/gust/internal/schedule"
	"github.com/gustgpu/gust/internal/softgpu"
	"github.com/gustgpu/gust/internal/testing/cudatest"
)

// clocks are a host's and a device's, which move only when they are told to. The
// device's has its own epoch, and gains on the host's by some parts in a million.
type clocks struct {
	elapsed atomic.Int64
	ppm     float64
	reads   atomic.Int64 // by the device
}

func (c *clocks) advance(d time.Duration) { c.elapsed.Add(int64(d)) }

func (c *clocks) host() time.Time { return time.Unix(1e9, c.elapsed.Load()) }

func (c *clocks) device() time.Time {
	defer c.reads.Add(1)
	elapsed := c.elapsed.Load()
	return time.Unix(77, elapsed+int64(float64(elapsed)*c.ppm/1e6))
}

// timedRig has a timed queue on a software device with those clocks.
type timedRig struct {
	*testing.T
	*clocks
	q    *gust.Queue
	hold *gust.Kernel
	flag *gust.Pinned[uint32]
}

func newTimedRig(t *testing.T, ppm float64) *timedRig {
	r := &timedRig{T: t, clocks: &clocks{ppm: ppm}}
	lib := softgpu.Lib(softgpu.New(softgpu.Options{Clock: r.device}))
	if err := lib.Init(0); err != nil {
		t.Fatal(err)
	}
	candidate := cudabackend.Candidate(cudatest.Must(cudacore.Describe(lib, 0))(t))
	dev := (*gust.Device)(cudatest.Must(schedule.Open(candidate, nil, r.host))(t))
	t.Cleanup(func() { _ = dev.Close() })
	r.q = cudatest.Must(dev.NewQueue(&gust.QueueOptions{Timed: true, InOrder: true}))(t)
	r.hold = cudatest.Must(cudatest.Must(dev.LoadModule(cudatest.PTX, nil))(t).Kernel("hold"))(t)
	r.flag = cudatest.Must(gust.AllocPinned[uint32](dev, 1))(t)
	return r
}

// check runs a kernel for that long, after it was held on the host for a while.
func (r *timedRig) check(took time.Duration) {
	r.Helper()
	if err := r.q.Marker().Wait(r.Context()); err != nil { // the anchor is not due after this
		r.Fatal(err)
	}
	var want gust.Times
	user, end := gust.NewUserEvent()
	atomic.StoreUint32(&r.flag.Data()[0], 0)
	want.Queued = r.host()
	e := r.q.After(user).Launch(cudatest.One, r.hold.With(r.flag))
	r.advance(3 * time.Microsecond)
	want.Submitted, want.Started = r.host(), r.host()
	reads := r.reads.Load()
	for end(nil); r.reads.Load() == reads; { // until the device has passed its start
		time.Sleep(100 * time.Microsecond)
	}
	r.advance(took)
	want.Ended = r.host()
	atomic.StoreUint32(&r.flag.Data()[0], 1)
	if err := e.Wait(r.Context()); err != nil {
		r.Fatal(err)
	}

	got := cudatest.Must(e.Times())(r)
	uptime := time.Duration(r.elapsed.Load())
	if off := got.Duration() - took; off.Abs() > time.Microsecond+(took*time.Duration(r.ppm)/1e6).Abs()/2 {
		r.Errorf("after %v, a kernel of %v took %v", uptime, took, got.Duration())
	}
	moments := func(t gust.Times) []time.Time { return []time.Time{t.Queued, t.Submitted, t.Started, t.Ended} }
	for i, moment := range moments(got) {
		if off := moment.Sub(moments(want)[i]); off.Abs() > 20*time.Microsecond || i > 0 && moment.Before(moments(got)[i-1]) {
			r.Errorf("after %v, moment %d of a kernel of %v is off by %v, or out of order", uptime, i, took, off)
		}
	}
}

// In float32 milliseconds, a month is a multiple of 256 ms.
func TestTimesStayExact(t *testing.T) {
	const day = 24 * time.Hour
	for _, ppm := range []float64{0, 40, -40} {
		r := newTimedRig(t, ppm)
		for _, idle := range []time.Duration{0, time.Second, day, 30 * day} {
			r.advance(idle)
			for _, took := range []time.Duration{time.Microsecond, 1234 * time.Microsecond, 7_900_003 * time.Microsecond, 5 * time.Microsecond} {
				r.check(took)
			}
		}
	}
}
