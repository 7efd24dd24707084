package softgpu

import (
	"github.com/gustgpu/gust/cuda/driver"
)

// maxPending is how many operations a stream holds before a submission blocks.
const maxPending = 1024

// A timing says whether a call is one of the asynchronous forms.
type timing bool

const (
	synchronous  timing = false
	asynchronous timing = true
)

// An operation is a piece of a stream's work, with all its arguments resolved.
type operation interface {
	// run does the work, without the driver's lock, and gives up soon after
	// d.healthy ends. An error is a fault.
	run(d *Driver) error
}

// A task is an operation in a queue, with the marks that it follows besides
// its predecessor.
type task struct {
	op    operation
	after []mark
}

// A mark is the point in a stream at which its first count operations have
// ended. The zero mark has always been reached.
type mark struct {
	stream *stream
	count  uint64
}

func (m mark) reached() bool { return m.stream == nil || m.stream.retired >= m.count }

// await returns once the marks are reached, with the fault if there is one. A
// fault does not cut it short but empties the queues, so that no caller gets
// its memory back while an operation still uses it.
func (d *Driver) await(marks ...mark) error {
	for _, m := range marks {
		for !m.reached() {
			m.stream.progress.Wait()
		}
	}
	return d.fault()
}

// poll is the form of await that does not wait.
func poll(marks ...mark) error {
	for _, m := range marks {
		if !m.reached() {
			return driver.ErrNotReady
		}
	}
	return nil
}

// tail returns the mark behind all that has been submitted to s.
func (s *stream) tail() mark { return mark{s, s.retired + uint64(len(s.queue))} }

// implicit returns the pending work of other streams that new work in s must
// follow: the legacy stream and the blocking streams wait for each other.
func (s *stream) implicit() []mark {
	c := s.ctx
	var marks []mark
	switch {
	case s == c.legacy:
		for other := range c.busy {
			if other != s && other.blocking() {
				marks = append(marks, other.tail())
			}
		}
	case s.blocking() && len(c.legacy.queue) > 0:
		marks = append(marks, c.legacy.tail())
	}
	return marks
}

// admit returns the stream that h names once it can take an operation. It may
// release the lock, so an operation's other arguments are resolved after it.
func (d *Driver) admit(scope driver.Context, h driver.Stream) (*stream, error) {
	for {
		s, err := d.stream(scope, h)
		switch {
		case err != nil:
			return nil, err
		case s.ctx.stalls > 0:
			s.ctx.resumed.Wait()
		case len(s.queue) >= maxPending:
			s.progress.Wait()
		default:
			return s, nil
		}
	}
}

// admitWith is admit for an operation on an object, which must belong to the
// stream's context.
func admitWith[T object, H ~uintptr](d *Driver, scope driver.Context, on driver.Stream, h H) (s *stream, obj T, err error) {
	if s, err = d.admit(scope, on); err != nil {
		return nil, obj, err
	}
	if obj, err = find[T](d, h); err == nil && obj.owner() != s.ctx {
		err = driver.ErrInvalidHandle
	}
	return s, obj, err
}

// submit queues op behind the stream's work and the given marks, and returns
// the mark of its end. All work enters a stream here.
func (s *stream) submit(op operation, after ...mark) mark {
	s.queue = append(s.queue, task{op, append(s.implicit(), after...)})
	if len(s.queue) == 1 {
		s.ctx.busy[s] = struct{}{}
		go s.serve()
	}
	return s.tail()
}

// serve runs the queue until it is empty. After a fault it only discards.
func (s *stream) serve() {
	d := s.ctx.d
	d.mu.Lock()
	defer d.mu.Unlock()
	for len(s.queue) > 0 {
		t := s.queue[0]
		if d.await(t.after...) == nil {
			d.mu.Unlock()
			err := t.op.run(d)
			d.mu.Lock()
			if err != nil {
				d.poison(err)
			}
		}
		s.queue[0] = task{}
		s.queue = s.queue[1:]
		s.retired++
		s.progress.Broadcast()
	}
	delete(s.ctx.busy, s)
}
