package softgpu

import (
	"fmt"
	"math/rand/v2"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/softgpu/shadow"
)

type stream struct {
	owned
	flags uint32
	hints hints

	// queue holds the operations that have not ended, the running one first.
	queue []task
	timeline
	// number counts the driver's streams, from 1. The default ones have none.
	number int
	// last is the history of the latest task.
	last    *shadow.History
	blocked *blockage  // what the running task waits for
	random  *rand.Rand // the running task's own source, with a seed

	// capture is nil unless the stream is capturing. The next node that it
	// captures depends on frontier.
	capture  *capture
	frontier []edge
}

func (s *stream) String() string {
	if s.number == 0 {
		return "a default stream"
	}
	return fmt.Sprint("stream ", s.number)
}

func (c *gpuContext) newStream(flags uint32) *stream {
	s := &stream{owned: c.newOwned("stream"), flags: flags, hints: defaultHints}
	s.progress.L = &c.d.mu
	return s
}

func (s *stream) blocking() bool { return s.flags&driver.StreamNonBlocking == 0 }

// stream returns the stream that h names, if the driver is usable.
func (d *Driver) stream(scope driver.Context, h driver.Stream) (*stream, error) {
	if h != 0 && h != driver.StreamLegacy && h != driver.StreamPerThread {
		return find[*stream](d, h)
	}
	c, err := d.current(scope)
	switch {
	case err != nil:
		return nil, err
	case h == driver.StreamPerThread:
		return c.perThread, nil
	}
	return c.legacy, nil
}

// inspectStream is like [inspect], but also knows the handles of the default streams.
func inspectStream[V any](d *Driver, scope driver.Context, h driver.Stream, get func(*stream) V) (V, error) {
	return underLock(d, func() (*stream, error) { return d.stream(scope, h) }, func(s *stream) (V, error) { return get(s), nil })
}

// useStream runs f, under the lock, on the stream that h names.
func (d *Driver) useStream(scope driver.Context, h driver.Stream, f func(*stream) error) error {
	_, err := underLock(d, func() (*stream, error) { return d.stream(scope, h) }, withoutResult(f))
	return err
}

// finishStream waits for or polls the work that a stream's completion covers, which
// for the legacy stream includes that of the blocking streams.
func (d *Driver) finishStream(scope driver.Context, h driver.Stream, when timing) error {
	return d.useStream(scope, h, func(s *stream) error {
		const call = "a query of a stream or a wait for one"
		if err := s.conflict(call); err != nil {
			return err
		}
		points := []syncPoint{s.tail()}
		if s == s.ctx.legacy {
			points = append(points, s.implicit()...)
		}
		return d.finish(call, when, points...)
	})
}

// StreamCreate implements cuStreamCreate.
func (d *Driver) StreamCreate(scope driver.Context, flags uint32) (driver.Stream, error) {
	return d.StreamCreateWithPriority(scope, flags, leastPriority)
}

// StreamCreateWithPriority implements cuStreamCreateWithPriority.
func (d *Driver) StreamCreateWithPriority(scope driver.Context, flags uint32, priority int32) (driver.Stream, error) {
	return inContext(d, scope, func(c *gpuContext) (driver.Stream, error) {
		if flags&^driver.StreamNonBlocking != 0 {
			return 0, driver.ErrInvalidValue
		}
		s := c.newStream(flags)
		d.streams++
		s.number = d.streams
		var value driver.StreamAttrValue
		*value.Priority() = priority
		s.hints, _ = s.hints.with(driver.LaunchAttributePriority, value) // any priority is clamped
		d.objects[s.handle] = s
		return driver.Stream(s.handle), nil
	})
}

// StreamDestroy implements cuStreamDestroy. Pending work still runs, but a
// capture that began on the stream is lost.
func (d *Driver) StreamDestroy(_ driver.Context, h driver.Stream) error {
	return useObject(d, h, func(s *stream) error {
		if s.capture != nil && s.capture.origin == s {
			s.capture.abandon()
		}
		delete(d.objects, s.handle)
		return nil
	})
}

// StreamQuery implements cuStreamQuery.
func (d *Driver) StreamQuery(scope driver.Context, h driver.Stream) error {
	return d.finishStream(scope, h, asynchronous)
}

// StreamSynchronize implements cuStreamSynchronize.
func (d *Driver) StreamSynchronize(scope driver.Context, h driver.Stream) error {
	return d.finishStream(scope, h, synchronous)
}

// StreamGetCtx implements cuStreamGetCtx.
func (d *Driver) StreamGetCtx(scope driver.Context, h driver.Stream) (driver.Context, error) {
	return inspectStream(d, scope, h, func(s *stream) driver.Context { return driver.Context(s.ctx.handle) })
}

// StreamGetFlags implements cuStreamGetFlags.
func (d *Driver) StreamGetFlags(scope driver.Context, h driver.Stream) (uint32, error) {
	return inspectStream(d, scope, h, func(s *stream) uint32 { return s.flags })
}

// StreamGetPriority implements cuStreamGetPriority.
func (d *Driver) StreamGetPriority(scope driver.Context, h driver.Stream) (int32, error) {
	return inspectStream(d, scope, h, func(s *stream) int32 { return s.hints.priority() })
}

// StreamGetId implements cuStreamGetId.
func (d *Driver) StreamGetId(scope driver.Context, h driver.Stream) (uint64, error) { //nolint:revive // the seam goes by the binding's name
	return inspectStream(d, scope, h, func(s *stream) uint64 { return s.handle.id() })
}
