package schedule

import (
	"context"
	"fmt"
	"slices"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/core/outcome"
)

// job is what a command does. A queue builds each in the same place, and only a
// command that is held takes a copy.
type job struct {
	uses    []memory.Use       // of this device
	claims  []outcome.Use      // those, and what a refused command was meant to use
	objects []*lifetime.Object // of all that it needs
	class   class
	bytes   int
	op      backend.Op
	copied  *[2]memory.Rect // for a capture
	filled  *fill           // likewise
	shown   []uint64        // further commands that a timeline draws it after; only a tap sets it

	// At most one of these is set, and then op does not count.
	several []*backend.Op
	task    func(context.Context) error
	replay  *plan
}

func (j *job) forget() {
	clear(j.uses[:cap(j.uses)])
	clear(j.objects[:cap(j.objects)])
	clear(j.claims[:cap(j.claims)])
	*j = job{uses: j.uses[:0], claims: j.claims[:0], objects: j.objects[:0]}
}

func (j *job) clone() job {
	clone := *j
	clone.uses, clone.claims, clone.objects = slices.Clone(j.uses), nil, slices.Clone(j.objects)
	return clone
}

// use adds memory to the job, and returns what is wrong with it, if anything.
func (q *queue) use(what string, use memory.Use) error {
	q.job.claims = memory.AppendClaims(q.job.claims, use)
	err := use.Err
	if err == nil {
		if use.Lifetime.Domain() == &q.Domain {
			q.job.uses = append(q.job.uses, use)
		}
		q.job.objects = append(q.job.objects, use.Lifetime)
		err = q.check(use.Lifetime)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	return nil
}

// begin takes the lock and returns a new command, whose job the caller fills in
// before it calls commit. An error is why the command was not admitted.
func (v *Queue) begin(kind backend.CommandKind, name string) (c *Command, err error) {
	q := v.q
	if v.name != "" {
		name = v.name
	}
	c = &Command{queue: v.root, kind: kind, name: name}
	if q.timed {
		c.detailed().times.Queued = q.clock.now()
	}
	if v.ctx != nil {
		err = v.ctx.Err()
	}
	q.mu.Lock()
	switch {
	case q.closed:
		err = v.lifetime.ErrClosed()
	case err != nil || v.capture != nil:
	case q.admitted < q.limit:
		q.admitted++
		q.inFlight++
	default:
		err = v.admit()
	}
	c.id, c.work = outcome.NewID(), q.newWork()
	c.work.counted = err == nil && v.capture == nil
	j := &q.job
	j.uses, j.claims, j.objects, j.class, j.bytes = j.uses[:0], j.claims[:0], j.objects[:0], compute, 0
	if j.several != nil || j.task != nil || j.replay != nil {
		j.several, j.task, j.replay = nil, nil, nil
	}
	return c, err
}

// commit puts c in its place, submits it if it can go, and releases the lock. A
// command that is refused with err fails the memory that it was to write.
func (v *Queue) commit(c *Command, err error) *Command {
	q, w := v.q, c.work
	defer q.unlock()
	if v.capture != nil {
		v.capture.add(v, c, err)
		return c
	}
	q.pending++
	if len(q.observers) > 0 {
		w.slowly()
	}
	var spoiled *outcome.Cause
	w.ticket, spoiled = outcome.Enter(c.id, q.job.claims)
	if len(v.after) > 0 && err == nil {
		err = v.followList(c)
	}
	if err != nil {
		c.failure = c.commandError(err)
	} else {
		c.follow(q.gate, orders)
		c.followsAll = c.kind == backend.KindBarrier || c.kind == backend.KindMarker && len(v.after) == 0
		if q.only == nil && c.followsAll {
			q.followAll(c)
		}
		if q.only != nil || c.kind == backend.KindBarrier {
			q.gate = c
		}
	}
	if c.failure == nil && spoiled != nil {
		c.failure = c.inherit(spoiled)
	}
	for i := range q.job.uses {
		if use := &q.job.uses[i]; err == nil || use.Access != memory.Read {
			historyOf(use.Lifetime).record(c, use)
		}
	}
	if w.slow != nil {
		q.note(c)
	}
	if c.failure != nil || w.site != onDevice || !c.placeable() || !q.place(c, &q.job) {
		v.hold(c)
	}
	return c
}

// followList gives c the edges of the wait list.
func (v *Queue) followList(c *Command) error {
	if i := slices.Index(v.after, nil); i >= 0 {
		return failure.Invalidf("event %d of the wait list is nil", i+1)
	}
	for _, d := range v.after {
		if d.scheduler() != v.q.scheduler {
			d = v.q.standIn(d, c)
		}
		c.follow(d, carries|shown)
		if d.stage != retired {
			c.work.ticket.Follow(d.work.ticket)
		}
	}
	return nil
}

// standIn returns a command of s that ends with d, which is of another scheduler,
// for as long as c cares.
func (s *scheduler) standIn(d, c *Command) *Command {
	proxy := &Command{id: d.id, kind: d.kind, stage: retired}
	if d.settled.Load() {
		proxy.failure = d.failure
		return proxy
	}
	proxy.stage, proxy.work = running, s.newWork()
	unneeded := c.done()
	go func() {
		select {
		case <-d.Done():
		case <-unneeded:
		}
		s.mu.Lock()
		defer s.unlock()
		if d.settled.Load() && d.failure != nil {
			s.fail(proxy, d.failure)
		}
		s.retire(proxy, nil)
	}()
	return proxy
}

// followAll puts c behind every command of the queue.
func (q *queue) followAll(c *Command) {
	for _, l := range q.streams {
		c.follow(l.tail, orders)
	}
	for _, d := range q.hosted {
		// One that has failed will not run, and what it follows may be another queue's.
		if d.failure == nil {
			c.follow(d, orders)
		}
	}
}

// placeable reports whether the device can keep all the order that c needs.
func (c *Command) placeable() bool {
	for i := range c.work.edges {
		if e := &c.work.edges[i]; e.to.stage < submitted || e.to.stage == submitted && e.need&ended != 0 {
			return false
		}
	}
	return true
}

// hold keeps c on the host, until [scheduler.advance] finds that its time has come.
func (v *Queue) hold(c *Command) {
	q, slow := v.q, c.work.slowly()
	q.host(c)
	for _, e := range c.work.edges {
		c.subscribe(e)
	}
	m := c.failure
	if m == nil {
		slow.job = q.job.clone()
		for _, object := range slow.job.objects {
			if !object.Hold() {
				m = c.commandError(object.ErrClosed())
				break
			}
			slow.holds = append(slow.holds, object)
		}
	}
	q.job.forget()
	if m != nil {
		q.fail(c, m)
		return
	}
	if ctx := v.ctx; ctx != nil && ctx.Done() != nil {
		slow.stop = context.AfterFunc(ctx, func() { c.cancel(ctx.Err()) })
	}
	slow.ctx = v.ctx
	q.ready = append(q.ready, c)
}

func (c *Command) subscribe(e edge) {
	if e.to.stage != retired {
		slow := e.to.work.slowly()
		if len(slow.dependents) == cap(slow.dependents) { // any number may have been cancelled
			slow.dependents = slices.DeleteFunc(slow.dependents, func(e edge) bool { return e.to.stage == retired })
			slow.dependents = slices.Grow(slow.dependents, len(slow.dependents))
		}
		slow.dependents = append(slow.dependents, edge{to: c, need: e.need})
	}
}

// advance starts a held command if its edges allow.
func (s *scheduler) advance(c *Command) {
	if c.stage != queued {
		return
	}
	q, w, slow := c.queue.q, c.work, c.work.slow
	for ; slow.cursor < len(w.edges); slow.cursor++ {
		e := w.edges[slow.cursor]
		if e.to.stage == retired {
			continue
		}
		if e.to.stage != submitted {
			return
		}
		if c.failure != nil || e.need&ended != 0 || w.site == onHost || w.site == bySlices && e.to.work.stream != q.only {
			e.to.want()
			return
		}
	}
	switch {
	case c.failure != nil:
		s.retire(c, nil)
	case s.failWith(c, w.ticket.Known()) || w.site == onHost && s.failWith(c, w.ticket.Peek()):
	case slow.ctx != nil && slow.ctx.Err() != nil: // its watch may not have run yet
		s.fail(c, c.commandError(slow.ctx.Err()))
	case w.site == onHost:
		c.stage, slow.ran = running, true
		go q.runTask(c, slow.ctx, slow.job.task)
	default:
		if n := len(w.edges); !q.place(c, &slow.job) {
			for _, e := range w.edges[min(n, len(w.edges)):] {
				c.subscribe(e)
			}
			s.ready = append(s.ready, c)
		}
	}
}

// place submits c, whose edges all lead to streams. It reports false if c must be
// held after all: it has failed, or its stream is full.
func (q *queue) place(c *Command, j *job) bool {
	w, l := c.work, q.only
	if l == nil {
		l = q.choose(c, j.class)
	}
	if c.kind == backend.KindLaunch && !q.timed && q.journal == nil {
		q.recent = l
	}
	if l.unswept >= sweepEvery {
		l.sweep()
	}
	w.load = 2 + len(j.several)
	if q.timed {
		w.load++
	}
	if j.replay != nil {
		w.load += j.replay.load()
	}
	if l.load+w.load+len(w.edges) > backend.StreamDepth && !c.fits(l) {
		return false
	}
	if c.failure != nil { // what was retired just now has failed it
		return false
	}
	waits := q.waits[:0]
	for i := range w.edges {
		if d := w.edges[i].to; d.stage == submitted && d.work.stream != l {
			waits = q.awaitOn(l, &w.edges[i], waits)
		}
	}
	if w.load += len(waits); len(waits) > 0 {
		l.waiter = c
	}

	seq := l.timeline.Begin()
	var err error
	if w.slow == nil || w.slow.holds == nil {
		err = useAll(j.objects, l, seq)
	}
	if err == nil {
		waits, err = q.awaitZeros(c, j, waits)
	}
	if err == nil {
		err = q.attachReport(c, j)
	}
	if q.timed {
		c.details.times.Submitted = q.clock.now()
	}
	switch {
	case err != nil:
	case w.site == onDevice && j.several == nil && j.replay == nil:
		w.event, err = l.native.Submit(&j.op, waits, q.events)
	default:
		err = q.submitSeveral(c, j, l, waits, seq)
	}
	if err == nil && w.site != onDevice { // its caller goes on from here
		l.timeline.End()
		c.stage, w.stream = running, l
		close(w.slow.turn)
		return true
	}
	q.conclude(c, l, waits, seq, err)
	return true
}

// attachReport gives a command that runs Go kernels its report.
func (q *queue) attachReport(c *Command, j *job) (err error) {
	var reports, prints bool
	if j.replay != nil {
		reports, prints = j.replay.reports, j.replay.prints
	} else if c.kind == backend.KindLaunch && j.op.Kind == backend.Launch {
		reports, prints = j.op.Kernel.Compiled != nil, j.op.Kernel.Prints
	}
	j.op.Report = nil
	if reports {
		j.op.Report, err = q.Reports.Get(prints)
		c.work.ticket.Attach(j.op.Report)
	}
	return err
}

// conclude ends the submission of c, which may have failed halfway.
func (q *queue) conclude(c *Command, l *stream, waits []backend.Event, seq uint64, err error) {
	c.work.endOverwriting(l, err)
	var broken error
	if err != nil {
		c.work.event, broken = l.native.Submit(&markerOp, waits, backend.Untimed)
	}
	l.timeline.End()
	if q.journal != nil {
		q.journal.Adopt(c.work.ticket)
	}
	l.push(c, seq)
	if err != nil {
		q.fail(c, c.commandError(err))
	}
	if broken != nil {
		l.failThrough(seq, broken)
	}
}

func useAll(objects []*lifetime.Object, l *stream, seq uint64) error {
	for _, object := range objects {
		if !object.Reuse(l.timeline, seq) && !object.Use(l.timeline, seq) {
			return object.ErrClosed()
		}
	}
	return nil
}

// fits reports whether a stream that seems full can take c. If not, c gets an edge
// that holds it until a part of the stream has ended.
func (c *Command) fits(l *stream) bool {
	l.poll()
	if l.head == nil || l.load+c.work.load+len(c.work.edges) <= backend.StreamDepth {
		return true
	}
	d := l.head
	for n := 0; n < sweepEvery && d != l.tail; n++ {
		d = d.work.next
	}
	c.work.edges = append(c.work.edges, edge{to: d, need: ended})
	return false
}

// awaitOn adds to waits the event that keeps l behind the command of an edge.
func (q *queue) awaitOn(l *stream, e *edge, waits []backend.Event) []backend.Event {
	d := e.to.work.stream.cover(e.to)
	if d == nil || d.work.awaitedBy == l {
		return waits
	}
	d.work.awaitedBy, e.pin = l, d.work
	d.work.pins++
	waits = append(waits, d.work.event)
	q.waits = waits // for its capacity
	return waits
}

// submitSeveral submits a command that is more than one operation, or the start of
// one whose caller submits the rest.
func (q *queue) submitSeveral(c *Command, j *job, l *stream, waits []backend.Event, seq uint64) (err error) {
	if q.timed {
		c.work.slowly().first, err = l.native.Submit(&markerOp, waits, backend.Timed)
	} else if len(waits) > 0 {
		_, err = l.native.Submit(&markerOp, waits, backend.NoEvent)
	}
	if err != nil || c.work.site != onDevice {
		return err
	}
	ops := j.several
	if j.replay != nil {
		ops = j.replay.prepare(l, seq)
	}
	for i, op := range ops {
		if report := j.op.Report; report != nil { // a plan's operations are shared
			j.op = *op
			j.op.Report, op = report, &j.op
		}
		if i == len(ops)-1 {
			c.work.event, err = l.native.Submit(op, nil, q.events)
		} else if _, err := l.native.Submit(op, nil, backend.NoEvent); err != nil {
			return err
		}
	}
	return err
}
