package schedule

import (
	"slices"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/core/outcome"
	"github.com/gustgpu/gust/internal/core/program"
)

// slabSize is how many commands share one allocation, and so one lifetime.
const slabSize = 32

// maxQuickUses is the most buffers that a call has without a [kernelcall.Call]'s extras.
const maxQuickUses = 8

// Turn is a command that is taking the short cut of [Queue.Launch] or [Queue.TryCall]. From its beginning to its end, it has the
// scheduler's lock and a submission to the stream.
type Turn struct {
	st      *stream
	command *Command
	seq, id uint64
	ticket  outcome.Ticket
	event   backend.Event // a spare one, if there is any and the command needs one
	linked  bool          // it must follow the stream's last command, and so could not run beside that
	n       int           // of the spans, and of the queue's claims
	spans   [maxQuickUses]*span
}

// begin reports whether the queue, whose lock the caller holds, has room on its recent stream. If so, it
// begins a submission there.
func (t *Turn) begin(q *queue) bool {
	st := q.recent
	if st == nil {
		return false
	}
	if st.unswept >= sweepEvery {
		st.sweep()
	}
	if q.closed || q.admitted >= q.limit || st.load > backend.StreamDepth-sweepEvery || !st.keepsBehind(q.gate) {
		return false
	}
	t.st, t.linked, t.seq = st, st == q.only || st.tail == nil, st.timeline.Begin()
	return true
}

// giveUp leaves the command to the long way, having changed nothing that matters.
func (t *Turn) giveUp(q *queue) {
	if t.st != nil {
		t.st.timeline.End()
	}
	q.unlock()
}

// use adds a range of memory, which has gaps if rows is set. It reports whether the stream alone keeps its order.
func (t *Turn) use(object *lifetime.Object, start, end uint64, rows *outcome.Rows, access memory.Access) bool {
	st := t.st
	if object.Domain() != &st.q.Domain { // its history is another scheduler's
		return false
	}
	s := plainSpan(object, start, end)
	switch {
	case s == nil:
		return false
	case s.writer == st.tail:
		t.linked = true
	case !st.keepsBehind(s.writer):
		return false
	}
	claim := &st.q.claims[t.n]
	claim.Contents, claim.Start, claim.End, claim.Rows, claim.Access = object.Contents(), start, end, rows, access
	t.spans[t.n] = s
	t.n++
	if access == memory.Read {
		return true
	}
	for _, reader := range s.readers {
		if !st.keepsBehind(reader) {
			return false
		}
		t.linked = t.linked || reader == st.tail
	}
	return true
}

// keep has the submission use some objects, if the command belongs on the stream. It reports false if
// it does not, or if an object is not ready.
func (t *Turn) keep(one *lifetime.Object, others []*lifetime.Object) bool {
	// What was last used on this stream is open, and of this device.
	return t.linked && (lifetime.ReuseAll(one, others, t.st.timeline, t.seq) || t.keepEach(one, others))
}

func (t *Turn) keepEach(one *lifetime.Object, others []*lifetime.Object) bool {
	refuses := func(o *lifetime.Object) bool {
		return o.Domain() != &t.st.q.Domain || o.Zeroing().Pending() || !o.Use(t.st.timeline, t.seq)
	}
	return !refuses(one) && !slices.ContainsFunc(others, refuses)
}

// enter is the last check, after which the command must be submitted. It reports false if memory that the command
// reads has failed. Only a Go kernel has a report.
func (t *Turn) enter(report *program.Report) (ok bool) {
	st := t.st
	t.id = outcome.NewID()
	if report == nil && st.direct != nil {
		t.ticket, ok = outcome.TryFollow(t.id, st.q.claims[:t.n])
	} else {
		t.ticket, ok = outcome.TryEnter(t.id, st.q.claims[:t.n], report)
	}
	if last := len(st.spare) - 1; ok && last >= 0 {
		t.event, st.spare = st.spare[last], st.spare[:last]
	}
	return ok
}

// End follows the turn's native work, which may have failed. It puts an event behind that work, unless
// the caller has marked the stream with the turn's own.
func (t *Turn) End(marked bool, err error) *Command {
	st, q, c := t.st, t.st.q, t.command
	w := c.work
	w.event = t.event
	switch {
	case marked || err != nil || q.events == backend.NoEvent:
	case t.event != nil:
		err = st.direct.Mark(t.event)
	default:
		w.event, err = st.native.Submit(&markerOp, nil, q.events)
	}
	if err == nil {
		st.timeline.End()
		st.push(c, t.seq)
	} else {
		t.fail(err)
	}
	q.unlock()
	return c
}

func (t *Turn) fail(err error) {
	if t.st.direct != nil && t.event != nil {
		t.event.Release()
	}
	if t.ticket == (outcome.Ticket{}) { // it has failed by itself after all
		t.command.work.ticket, _ = outcome.Enter(t.id, t.st.q.claims[:t.n])
	}
	t.st.q.conclude(t.command, t.st, nil, t.seq, err)
}

// commit admits the command, and enters it in the histories. It puts that many operations on the stream, besides the usual two.
func (t *Turn) commit(view *Queue, kind backend.CommandKind, name string, load int) {
	q := view.q
	if len(q.slab) == 0 {
		q.slab = make([]Command, slabSize)
	}
	c, w := &q.slab[0], q.newWork()
	q.slab = q.slab[1:]
	if view.name != "" {
		name = view.name
	}
	c.id, c.queue, c.kind, c.name, c.work = t.id, view.root, kind, name, w
	w.ticket, w.counted, w.load = t.ticket, true, 2+load
	q.admitted++
	q.inFlight++
	q.pending++
	if t.st == q.only {
		q.gate = c
	}
	for i, s := range t.spans[:t.n] {
		switch last := len(s.readers) - 1; {
		case q.claims[i].Access != memory.Read:
			clear(s.readers)
			s.writer, s.readers = c, s.readers[:0]
		case last >= 0 && t.st.keepsBehind(s.readers[last]):
			s.readers[last] = c
		default:
			s.read(c)
		}
	}
	t.command = c
}

// Stream returns where the work of a turn goes, and the event for its end, which may be nil.
func (t *Turn) Stream() (backend.Stream, backend.Event) { return t.st.native, t.event }

// keepsBehind reports whether what is submitted to st follows d, which may be nil,
// without a wait.
func (st *stream) keepsBehind(d *Command) bool {
	return d == nil || d.stage == retired || d.stage == submitted && d.work.stream == st
}

// plainSpan returns the span of just that range, if it is the one that the history
// last recorded.
func plainSpan(object *lifetime.Object, start, end uint64) *span {
	h, _ := object.History.(*history)
	if h == nil || h.hostOnly || h.turns != nil || h.latest == nil {
		return nil
	}
	s := h.latest
	if s.Start != start || s.End != end {
		return nil
	}
	return &s.Value
}
