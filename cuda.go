package gust

import (
	"github.com/gustgpu/gust/cuda"
	cudabackend "github.com/gustgpu/gust/internal/backend/cuda"
	"github.com/gustgpu/gust/internal/backend/registry"
	"github.com/gustgpu/gust/internal/bridge"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/hosttime"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/schedule"
)

// FromCUDA opens a device in a context of package cuda. Its queues take the buffers
// and the kernels of that context, and that context's streams take its buffers.
// Each is closed on its own.
func FromCUDA(cu *cuda.Context) (*Device, error) {
	if cu == nil {
		return nil, schedule.Fail("open a device", nil, schedule.ErrNil("context"))
	}
	d, err := schedule.Open(registry.In(cu), lifetime.TrackerOf(cu.Device()), hosttime.Now)
	return (*Device)(d), err
}

// CUDA is the reverse of [FromCUDA]. Each call returns a Context of its own, to be
// closed on its own. On another vendor's device it fails with [errors.ErrUnsupported].
func (d *Device) CUDA() (cu *cuda.Context, err error) {
	if object := d.inner().Lifetime(); object.Hold() {
		defer object.Unhold()
		cu, err = cudabackend.Context(d.inner().Adapter())
	} else {
		err = object.ErrClosed()
	}
	return cu, schedule.Fail("open the CUDA context", d, err)
}

// QueueFromCUDA makes an in-order queue that submits to s, so that the work of the two
// is in one order. Each is closed on its own.
func (d *Device) QueueFromCUDA(s *cuda.Stream, opts *QueueOptions) (*Queue, error) {
	h := bridge.HandleOf(s)
	if err := d.borrow("stream", h); err != nil {
		return nil, schedule.Fail("wrap a stream", d, err)
	}
	q, err := d.WrapQueue(uintptr(s.Handle()), ReleasedBy(h.Lifetime.Unhold), opts)
	if err != nil {
		h.Lifetime.Unhold()
	}
	return q, err
}

// EventFromCUDA returns an event that ends with the current recording of e, which may be
// of any context, and may be recorded again or closed meanwhile.
func EventFromCUDA(e *cuda.Event) *Event {
	if e == nil {
		return (*Event)(schedule.Refused(schedule.KindForeign, schedule.ErrNil("event")))
	}
	c, end := schedule.NewForeignEvent()
	e.AfterFunc(end)
	return (*Event)(c)
}

// borrow holds an object of package cuda, which must be of d's context.
func (d *Device) borrow(kind string, h bridge.Handle) error {
	switch {
	case h.Lifetime == nil:
		return schedule.ErrNil(kind)
	case h.Lifetime.Domain() != d.inner().Lifetime().Domain():
		return failure.Newf(ErrWrongContext, "%v belongs to another context than the device; see FromCUDA", h.Lifetime)
	case !h.Lifetime.Hold():
		return h.Lifetime.ErrClosed()
	}
	return nil
}
