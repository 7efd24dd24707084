package softgpu

import (
	"math/rand/v2"
	"sync"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/softgpu/shadow"
)

// maxPending is how many operations a stream holds before a submission blocks.
const maxPending = 1024

// A timing says whether a call is one of the asynchronous forms.
type timing bool

const (
	synchronous  timing = false
	asynchronous timing = true
)

// An operation is a piece of a stream's work, with all its arguments checked.
type operation interface {
	// run does the work, without the driver's lock, and gives up soon after
	// x.healthy ends. An error is a fault.
	run(x executor) error
}

// An executor is what an operation runs in.
type executor struct {
	*Driver
	// conditions are those of the graph that is running, if any.
	conditions []*condition
	on         *stream
	inGraph    bool
	// history is what the operation follows, to which it adds itself.
	history *shadow.History
	// With a seed, random is the operation's own, and giveWay lets others run
	// beside it because it may be waiting for them.
	random  *rand.Rand
	giveWay func()
}

// A task is an operation in a queue.
type task struct {
	op operation
	// after holds the marks that it follows besides its predecessor.
	after []mark
	// milestones are the recordings that op completes on its way. Those that it
	// does not get to are completed when it ends, so that nobody waits for ever.
	milestones []*recording
	history    *shadow.History
}

// A timeline counts things that end one after another.
type timeline struct {
	retired  uint64
	progress sync.Cond
}

func (t *timeline) advance() {
	t.retired++
	t.progress.Broadcast()
}

// A mark is the point on a timeline at which count things have ended. The zero
// mark has always been reached.
type mark struct {
	line  *timeline
	count uint64
	// history is complete once the mark is reached.
	history *shadow.History
}

func (m mark) reached() bool { return m.line == nil || m.line.retired >= m.count }

// reach returns once the marks are reached, and adds them to history. It returns
// the fault if there is one. A fault does not cut it short but empties the
// queues, so that no caller gets its memory back while an operation still uses it.
func (d *Driver) reach(history *shadow.History, marks ...mark) error {
	for _, m := range marks {
		for !m.reached() {
			m.line.progress.Wait()
		}
		history.Learn(m.history)
	}
	return d.fault()
}

// await is reach for the host.
func (d *Driver) await(marks ...mark) error {
	d.want(marks...)
	return d.reach(d.host, marks...)
}

// poll is the form of await that does not wait.
func (d *Driver) poll(marks ...mark) error {
	d.want(marks...)
	for _, m := range marks {
		if !m.reached() {
			return driver.ErrNotReady
		}
	}
	for _, m := range marks {
		d.host.Learn(m.history)
	}
	return nil
}

// tail returns the mark behind all that has been submitted to s.
func (s *stream) tail() mark { return mark{&s.timeline, s.retired + uint64(len(s.queue)), s.last} }

// implicit returns the work of other streams that new work in s must follow: the
// legacy stream and the blocking streams wait for each other.
func (s *stream) implicit() []mark {
	c := s.ctx
	var marks []mark
	switch {
	case s == c.legacy:
		marks = append(marks, mark{history: c.endedBlocking})
		for other := range c.busy {
			if other != s && other.blocking() {
				marks = append(marks, other.tail())
			}
		}
	case s.blocking():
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
		case s.capture != nil:
			return s, s.capture.broken
		case s.entangled():
			return nil, s.conflict("work on the legacy stream")
		case s.ctx.stalls > 0:
			s.ctx.resumed.Wait()
		case len(s.queue) >= maxPending:
			d.want(mark{line: &s.timeline, count: s.retired + 1})
			s.progress.Wait()
		default:
			return s, nil
		}
	}
}

// withStream runs f, under the lock, on the stream that admit returns.
func (d *Driver) withStream(scope driver.Context, h driver.Stream, f func(*stream) error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	s, err := d.admit(scope, h)
	if err != nil {
		return err
	}
	return f(s)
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

// submit queues w, and returns the mark of its end. If s is capturing, w becomes
// a node instead, and the mark has been reached.
func (s *stream) submit(w work) mark {
	if s.capture != nil {
		s.captureNode(w)
		return mark{}
	}
	return s.enqueue(task{op: w})
}

// enqueue puts t behind the stream's work, and returns the mark of its end. All
// work enters a stream here.
func (s *stream) enqueue(t task) mark {
	d := s.ctx.d
	t.after, t.history = append(s.implicit(), t.after...), d.newHistory()
	if d.checks {
		t.after = append(t.after, s.tail())
		t.history.Learn(d.host)
	}
	s.queue, s.last = append(s.queue, t), t.history
	if len(s.queue) == 1 {
		s.ctx.busy[s], d.busy[s] = struct{}{}, struct{}{}
		go s.serve()
	}
	d.activity.Add(1)
	d.submitted()
	return s.tail()
}

// serve runs the queue until it is empty. After a fault it discards all but
// callbacks, whose job is to report it.
func (s *stream) serve() {
	d := s.ctx.d
	d.mu.Lock()
	defer d.mu.Unlock()
	for len(s.queue) > 0 {
		t := s.queue[0]
		_ = d.reach(t.history, t.after...) // the turn may bring a later fault
		giveWay := s.takeTurn()
		if _, reports := t.op.(callback); d.fault() == nil || reports {
			x := executor{Driver: d, on: s, history: t.history, random: s.random, giveWay: giveWay}
			d.mu.Unlock()
			err := t.op.run(x)
			d.mu.Lock()
			if err != nil {
				d.poison(err)
			}
		}
		s.retire(t)
	}
}

func (s *stream) retire(t task) {
	c := s.ctx
	for _, r := range t.milestones {
		r.reach(t.history)
	}
	if c.ended.Learn(t.history); s.blocking() {
		c.endedBlocking.Learn(t.history)
	}
	s.queue[0] = task{}
	if s.queue, s.blocked, s.random = s.queue[1:], nil, nil; len(s.queue) == 0 {
		delete(c.busy, s)
		delete(c.d.busy, s)
		c.d.drained.Broadcast()
	}
	c.d.activity.Add(1)
	s.advance()
	s.endTurn()
}
