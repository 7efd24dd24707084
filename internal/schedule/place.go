package schedule

import (
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/lifetime"
)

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
	if c.failure != nil { // a command that was retired just now has failed it
		return false
	}
	waits := q.waits[:0]
	for i := range w.edges {
		if d := w.edges[i].to; d.stage == submitted && d.work.stream != l {
			waits = q.awaitOn(l, &w.edges[i], waits)
		}
	}
	w.load += len(waits)
	if len(waits) > 0 {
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
	q.waits = waits // keep the larger array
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
