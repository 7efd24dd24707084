package softgpu

import (
	"math/rand/v2"
	"slices"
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
	// conditions belong to the graph that is running, if any.
	conditions []*condition
	on         *stream
	inGraph    bool
	// history holds what happens before the operation, which adds itself to it.
	history *shadow.History
	// With a seed, random is the operation's own source, and giveWay lets other operations
	// run beside this one, which may be waiting for them.
	random  *rand.Rand
	giveWay func()
}

// A task is an operation in a queue.
type task struct {
	op operation
	// after holds the sync points that the task waits for, besides its predecessor.
	after []syncPoint
	// milestones are the recordings that op completes while it runs. Any that it does not
	// reach are completed when it ends, so that nobody waits for ever.
	milestones []*recording
	history    *shadow.History
}

// A timeline counts operations that end one after another.
type timeline struct {
	retired  uint64
	progress sync.Cond
}

func (t *timeline) advance() {
	t.retired++
	t.progress.Broadcast()
}

// A syncPoint is the point on a timeline at which count operations have ended. The zero
// syncPoint has always been reached.
type syncPoint struct {
	line  *timeline
	count uint64
	// history is complete once the point is reached.
	history *shadow.History
}

func (m syncPoint) reached() bool { return m.line == nil || m.line.retired >= m.count }

func allReached(points []syncPoint) bool {
	return !slices.ContainsFunc(points, func(m syncPoint) bool { return !m.reached() })
}

// reach waits until the points are reached, adds their histories to history, and returns
// the driver's fault if there is one. A fault does not end the wait early, so that no caller
// gets its memory back while an operation still uses it; it only empties the queues.
func (d *Driver) reach(history *shadow.History, points ...syncPoint) error {
	for _, m := range points {
		for !m.reached() {
			m.line.progress.Wait()
		}
		history.Learn(m.history)
	}
	return d.fault()
}

// await is reach on behalf of the host.
func (d *Driver) await(points ...syncPoint) error {
	d.want(points...)
	return d.reach(d.host, points...)
}

// poll is the form of await that does not wait, but for the work that it starts under a seed.
func (d *Driver) poll(points ...syncPoint) error {
	if d.want(points...) {
		d.awaitTurns()
	}
	if !allReached(points) {
		return driver.ErrNotReady
	}
	for _, m := range points {
		d.host.Learn(m.history)
	}
	return d.fault() // the work may have faulted since the call began
}

// finish serves a call that waits for the points or, if it is asynchronous, asks about them.
func (d *Driver) finish(call string, when timing, points ...syncPoint) error {
	if err := d.uncapturable(call); err != nil {
		return err
	}
	if when == asynchronous {
		return d.poll(points...)
	}
	defer d.shrinkPools()
	return d.await(points...)
}

// tail returns the sync point after all the work that has been submitted to s.
func (s *stream) tail() syncPoint {
	return syncPoint{&s.timeline, s.retired + uint64(len(s.queue)), s.last}
}

// tails returns the tail of each stream that has work and matches.
func (d *Driver) tails(match func(*stream) bool) (tails []syncPoint) {
	for s := range d.busy {
		if match(s) {
			tails = append(tails, s.tail())
		}
	}
	return tails
}

// implicit returns the work of other streams that new work in s must follow: the
// legacy stream and the blocking streams wait for each other.
func (s *stream) implicit() []syncPoint {
	c := s.ctx
	switch {
	case s == c.legacy:
		tails := c.d.tails(func(other *stream) bool { return other.ctx == c && other != s && other.blocking() })
		return append(tails, syncPoint{history: c.endedBlocking})
	case s.blocking():
		return []syncPoint{c.legacy.tail()}
	}
	return nil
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
			d.want(syncPoint{line: &s.timeline, count: s.retired + 1})
			s.progress.Wait()
		default:
			return s, nil
		}
	}
}

// withStream runs f, under the lock, on the stream that admit returns.
func (d *Driver) withStream(scope driver.Context, h driver.Stream, f func(*stream) error) error {
	_, err := underLock(d, func() (*stream, error) { return d.admit(scope, h) }, withoutResult(f))
	return err
}

// admitWith is admit for an operation on an object, which must belong to the
// stream's context.
func admitWith[T object, H ~uintptr](d *Driver, scope driver.Context, on driver.Stream, h H) (s *stream, obj T, err error) {
	if s, err = d.admit(scope, on); err != nil {
		return nil, obj, err
	}
	obj, err = find[T](d, h)
	if err == nil && obj.owner() != s.ctx {
		err = driver.ErrInvalidHandle
	}
	return s, obj, err
}

// submit queues w, and returns the sync point of its end. If s is capturing, w becomes
// a node instead, and the sync point has already been reached.
func (s *stream) submit(w work) syncPoint {
	if s.capture != nil {
		s.captureNode(w)
		return syncPoint{}
	}
	return s.enqueue(task{op: w})
}

// enqueue puts t behind the stream's work, and returns the sync point of its end. All
// work enters a stream here.
func (s *stream) enqueue(t task) syncPoint {
	d := s.ctx.d
	t.after = append(s.implicit(), t.after...)
	t.history = d.newHistory()
	if d.checks {
		t.after = append(t.after, s.tail())
		t.history.Learn(d.host)
	}
	s.queue = append(s.queue, t)
	s.last = t.history
	if len(s.queue) == 1 {
		d.busy[s] = struct{}{}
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
		_ = d.reach(t.history, t.after...) // the fault is read below, after the wait for a turn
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
	c.ended.Learn(t.history)
	if s.blocking() {
		c.endedBlocking.Learn(t.history)
	}
	s.queue[0] = task{}
	s.queue = s.queue[1:]
	s.blocked, s.random = nil, nil
	if len(s.queue) == 0 {
		delete(c.d.busy, s)
		c.d.drained.Broadcast()
	}
	c.d.activity.Add(1)
	s.advance()
	s.endTurn()
}
