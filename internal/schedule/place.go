package schedule

import (
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/lifetime"
)

// place submits c, whose edges all lead to streams. It reports false if c must be
// held after all: it has failed, its stream is full, or its scratch memory is taken.
func (q *queue) place(c *Command, j *job) bool {
	w, st := c.work, q.only
	if len(w.leases) > 0 && !c.awaitLeases() {
		return false
	}
	if st == nil {
		st = q.choose(c, j.class)
	}
	if (c.kind == backend.KindLaunch || w.site == byLibrary) && !q.timed && q.journal == nil {
		q.recent = st
	}
	if st.unswept >= sweepEvery {
		st.sweep()
	}
	w.load = 2 + len(j.several)
	if q.timed {
		w.load++
	}
	if c.kind == backend.KindLaunch && j.op.Kind == backend.Launch {
		w.load += j.op.Kernel.Escort
	}
	if j.replay != nil {
		w.load += j.replay.load(w.stepwise())
	}
	if w.steps != nil {
		w.load += w.steps.load
	}
	if w.stepwise() {
		w.load *= stepLoad
	}
	if st.load+w.load+len(w.edges) > backend.StreamDepth && !c.fits(st) {
		return false
	}
	if c.failure != nil { // a command that was retired just now has failed it
		return false
	}
	waits := q.waits[:0]
	for i := range w.edges {
		if d := w.edges[i].to; d.stage == submitted && d.work.stream != st {
			waits = q.awaitOn(st, &w.edges[i], waits)
		}
	}
	w.load += len(waits)
	if len(waits) > 0 {
		st.waiter = c
	}

	for _, l := range w.leases {
		l.last = c
	}

	seq := st.timeline.Begin()
	err := c.exposeToHazards(j)
	if err == nil && (w.slow == nil || w.slow.holds == nil) {
		err = useAll(j.objects, st, seq)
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
	case w.site == onDevice && j.several == nil && j.replay == nil && w.steps == nil:
		w.event, err = st.native.Submit(&j.op, waits, q.events)
	default:
		err = q.submitSeveral(c, j, st, waits, seq)
	}
	if err == nil && w.site != onDevice { // its caller goes on from here
		st.timeline.End()
		c.stage, w.stream = running, st
		st.callers++
		if w.site != byLibrary {
			close(w.slow.turn)
			return true
		}
		q.calling++
		if j != &q.job { // it was held, so its submitter has gone
			go q.submitCalls(c)
		}
		return true
	}
	q.conclude(c, st, waits, seq, err)
	return true
}

// attachReport gives a command that runs Go kernels its report.
func (q *queue) attachReport(c *Command, j *job) (err error) {
	var reports, prints bool
	if j.replay != nil {
		reports, prints = j.replay.reports, j.replay.prints
	} else if r := c.work.steps; r != nil {
		reports, prints = r.reports, r.prints
	} else if c.kind == backend.KindLaunch && j.op.Kind == backend.Launch {
		reports, prints = j.op.Kernel.Compiled != nil, j.op.Kernel.Prints
	}
	j.op.Report = nil
	if reports {
		j.op.Report, err = q.Reports.Get(prints)
		c.work.ticket.Attach(j.op.Report)
	}
	if r := c.work.steps; r != nil {
		r.report, r.stepwise = j.op.Report, c.work.stepwise()
	}
	return err
}

// conclude ends the submission of c, which may have failed halfway.
func (q *queue) conclude(c *Command, st *stream, waits []backend.Event, seq uint64, err error) {
	c.work.endOverwriting(st, err)
	var broken error
	if err != nil {
		c.work.event, broken = st.mark(waits)
	}
	c.work.dropSteps(st.timeline, seq)
	st.timeline.End()
	if q.journal != nil {
		q.journal.Adopt(c.work.ticket)
	}
	st.push(c, seq)
	if err != nil {
		q.fail(c, c.commandError(err))
	}
	if broken != nil {
		st.failThrough(seq, broken)
	}
}

func useAll(objects []*lifetime.Object, st *stream, seq uint64) error {
	for _, object := range objects {
		if !object.Reuse(st.timeline, seq) && !object.Use(st.timeline, seq) {
			return object.ErrClosed()
		}
	}
	return nil
}

// fits reports whether a stream that seems full can take c. If not, c gets an edge
// that holds it until a part of the stream has ended.
func (c *Command) fits(st *stream) bool {
	st.poll()
	if st.head == nil || st.load+c.work.load+len(c.work.edges) <= backend.StreamDepth {
		return true
	}
	d := st.head
	for n := 0; n < sweepEvery && d != st.tail; n++ {
		d = d.work.next
	}
	c.work.edges = append(c.work.edges, edge{to: d, need: ended})
	return false
}

// awaitOn adds to waits the event that keeps st behind the command of an edge.
func (q *queue) awaitOn(st *stream, e *edge, waits []backend.Event) []backend.Event {
	d := e.to.work.stream.cover(e.to)
	if d == nil || d.work.awaitedBy == st {
		return waits
	}
	d.work.awaitedBy, e.pin = st, d.work
	d.work.pins++
	waits = append(waits, d.work.event)
	q.waits = waits // keep the larger array
	return waits
}

// submitSeveral submits a command that is more than one operation, or the start of
// one whose caller submits the rest.
func (q *queue) submitSeveral(c *Command, j *job, st *stream, waits []backend.Event, seq uint64) (err error) {
	if q.timed {
		c.work.slowly().first, err = st.native.Submit(&markerOp, waits, backend.Timed)
		waits = nil
	} else if len(waits) > 0 && (c.work.steps == nil || c.work.site != onDevice) {
		_, err = st.native.Submit(&markerOp, waits, backend.NoEvent)
	}
	if err != nil || c.work.site != onDevice {
		return err
	}
	if r := c.work.steps; r != nil {
		c.work.event, err = r.submit(st, waits)
		return err
	}
	ops := j.several
	if j.replay != nil {
		ops = j.replay.prepare(st, seq, c.work.stepwise())
	}
	for i, op := range ops {
		if report := j.op.Report; report != nil { // a plan's operations are shared
			j.op = *op
			j.op.Report, op = report, &j.op
		}
		if i == len(ops)-1 {
			c.work.event, err = c.work.submitStep(st, op, nil, q.events)
		} else if _, err := c.work.submitStep(st, op, nil, backend.NoEvent); err != nil {
			return err
		}
	}
	return err
}
