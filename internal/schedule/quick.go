package schedule

import (
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/core/outcome"
	"github.com/gustgpu/gust/internal/core/poll"
)

// A driver's launch evicts everything else from the instruction cache, so that the way
// through begin, commit and place costs several times what it would in a loop. This
// file is a short cut for the commonest commands: a kernel, or a call of a library, that
// has nothing to wait for but the stream of the one before.

// NoFastPath turns the short cut off, so that tests can compare the two ways. Set it only
// while no queue is in use.
var NoFastPath bool

// slabSize is how many commands share one allocation, and so one lifetime.
const slabSize = 32

// maxQuickUses is the most buffers that a call has without a [kernelcall.Call]'s extras.
const maxQuickUses = 8

// chain is a command that is about to take the short cut.
type chain struct {
	st     *stream
	linked bool // it must follow the stream's last command, and so could not run beside that
	n      int  // of the spans, and of the queue's claims
	spans  [maxQuickUses]*span
}

// plain reports whether the view adds nothing to a command that the short cut would leave out.
func (view *Queue) plain() bool {
	return !NoFastPath && (view == view.root || len(view.after) == 0 && view.capture == nil && view.composer == nil && view.expired() == nil)
}

// begin reports whether the queue, whose lock the caller holds, has room on its recent stream.
func (ch *chain) begin(q *queue) bool {
	st := q.recent
	if st == nil {
		return false
	}
	if st.unswept >= sweepEvery {
		st.sweep()
	}
	ch.st, ch.linked = st, st == q.only || st.tail == nil
	return !q.closed && q.admitted < q.limit && st.load <= backend.StreamDepth-sweepEvery && st.keepsBehind(q.gate)
}

// use adds a range of memory, which has gaps if rows is set. It reports whether the stream alone keeps its order.
func (ch *chain) use(object *lifetime.Object, start, end uint64, rows *outcome.Rows, access memory.Access) bool {
	st, s := ch.st, plainSpan(object, start, end)
	switch {
	case s == nil:
		return false
	case s.writer == st.tail:
		ch.linked = true
	case !st.keepsBehind(s.writer):
		return false
	}
	claim := &st.q.claims[ch.n]
	claim.Contents, claim.Start, claim.End, claim.Rows, claim.Access = object.Contents(), start, end, rows, access
	ch.spans[ch.n] = s
	ch.n++
	if access == memory.Read {
		return true
	}
	for _, reader := range s.readers {
		if !st.keepsBehind(reader) {
			return false
		}
		ch.linked = ch.linked || reader == st.tail
	}
	return true
}

// commit admits the command, and enters it in the histories.
func (ch *chain) commit(view *Queue, id uint64, name string, ticket outcome.Ticket) *Command {
	q := view.q
	if len(q.slab) == 0 {
		q.slab = make([]Command, slabSize)
	}
	c, w := &q.slab[0], q.newWork()
	q.slab = q.slab[1:]
	if view.name != "" {
		name = view.name
	}
	c.id, c.queue, c.name, c.work = id, view.root, name, w
	w.ticket, w.counted, w.load = ticket, true, 2
	q.admitted++
	q.inFlight++
	q.pending++
	if ch.st == q.only {
		q.gate = c
	}
	for i, s := range ch.spans[:ch.n] {
		switch last := len(s.readers) - 1; {
		case q.claims[i].Access != memory.Read:
			clear(s.readers)
			s.writer, s.readers = c, s.readers[:0]
		case last >= 0 && ch.st.keepsBehind(s.readers[last]):
			s.readers[last] = c
		default:
			s.read(c)
		}
	}
	return c
}

// launchQuickly submits a kernel just as the long way would, or returns nil, having
// changed nothing that matters.
func (view *Queue) launchQuickly(k *kernelcall.Kernel, config *kernelcall.Config, call *kernelcall.Call) *Command {
	var ch chain
	q := view.q
	q.mu.Lock()
	j := &q.job
	if !ch.begin(q) || config.Resolve(&k.Limits, &j.op.Shape) != nil || j.op.Shape.Empty() {
		q.unlock()
		return nil
	}

	// What was last used on this stream is open, and of this device.
	st := ch.st
	seq := st.timeline.Begin()
	left, good := call.Buffers()
	good = good && k.Lifetime.Reuse(st.timeline, seq)
	for ; good && left != 0; left &= left - 1 {
		object, start, end, access := call.Buffer(ch.n, left)
		good = object.Reuse(st.timeline, seq) && ch.use(object, start, end, nil, access)
	}
	var id uint64
	var ticket outcome.Ticket
	good = good && ch.linked
	if good {
		id = outcome.NewID()
		ticket, good = q.enterLaunch(id, k, q.claims[:ch.n])
	}
	if !good {
		st.timeline.End()
		q.unlock()
		return nil
	}

	c := ch.commit(view, id, k.Name, ticket)
	w := c.work
	w.load += k.Escort
	j.op.Kind, j.op.Kernel, j.op.Options = backend.Launch, k, nil
	j.op.Call = *call // in the list above, it would be copied twice
	var err error
	w.event, err = st.native.Submit(&j.op, nil, q.events)
	if err == nil {
		st.timeline.End()
		st.push(c, seq)
	} else {
		q.conclude(c, st, nil, seq, err)
	}
	q.unlock()
	return c
}

// TryCall is the short cut to [Queue.Call], for native work that has no scratch memory, no hazard, and
// no wait for other processes. It keeps neither uses nor submit, so the caller need allocate nothing.
// If it returns nil, it has not called submit.
func (view *Queue) TryCall(name string, uses []memory.Use, submit func(stream uintptr) error) *Command {
	if view == nil || !view.plain() || len(uses) > maxQuickUses {
		return nil
	}
	var ch chain
	q := view.q
	q.mu.Lock()
	good, held := ch.begin(q), 0
	for good && held < len(uses) {
		good = ch.hold(&uses[held])
		if good {
			held++
		}
	}
	var id uint64
	var ticket outcome.Ticket
	good = good && ch.linked
	if good {
		id = outcome.NewID()
		ticket, good = outcome.TryEnter(id, q.claims[:ch.n], nil)
	}
	if !good {
		unholdAfter(uses[:held], nil, 0)
		q.unlock()
		return nil
	}

	c, st := ch.commit(view, id, name, ticket), ch.st
	w := c.work
	c.kind, c.stage = backend.KindNative, running
	w.site, w.stream, w.load = byLibrary, st, w.load+libraryLoad
	q.unlock()
	q.endTurn(c, st, uses, submit(st.native.Handle()))
	return c
}

// hold is [chain.use] for a call of a library. The library is called without the lock, and before
// its submission has a number, so its objects must be held.
func (ch *chain) hold(use *memory.Use) bool {
	q, object := ch.st.q, use.Lifetime
	switch {
	case use.Err != nil:
		return false
	case object == nil: // an argument that the call lacks
		return true
	case object.Domain() != &q.Domain || object.Zeroing().Pending():
		return false
	case use.Size == 0:
		return object.Hold()
	}
	return ch.use(object, use.Address, use.Address+uint64(use.Size), use.Rows, use.Access) && object.Hold()
}

// unholdAfter is [lifetime.Object.UnholdAfter] for each use that has an object.
func unholdAfter(uses []memory.Use, timeline *poll.Timeline, seq uint64) {
	for i := range uses {
		if object := uses[i].Lifetime; object != nil {
			object.UnholdAfter(timeline, seq)
		}
	}
}

// launchQuickly records a kernel just as the long way would, or returns nil if anything is unusual.
func (co *composer) launchQuickly(k *kernelcall.Kernel, config *kernelcall.Config, call *kernelcall.Call) *Command {
	q := co.view.q
	q.mu.Lock()
	defer q.unlock()
	r := co.recording
	if r == nil || call.Err() != nil || q.info.Features&backend.PinnedArguments == 0 || r.hold(q.device, k.Lifetime) != nil {
		return nil
	}
	var shape kernelcall.Shape
	if config.Resolve(&k.Limits, &shape) != nil || shape.Empty() {
		return nil
	}
	uses := call.AppendUses(r.uses)
	for i := len(r.uses); i < len(uses); i++ {
		if r.hold(q.device, uses[i].Lifetime) != nil {
			clear(uses[len(r.uses):])
			return nil
		}
	}
	op := r.addOp()
	op.Kind, op.Kernel, op.Shape, op.Options = backend.Launch, k, shape, nil
	op.Call = *call
	r.uses = uses
	r.noteKernel(k)
	r.endPart()
	return r.command
}

// enterLaunch makes the entry of a launch, and puts its report in the job. It reports false
// if there is no report to be had, or if memory that the kernel reads has failed.
func (q *queue) enterLaunch(id uint64, k *kernelcall.Kernel, claims []outcome.Use) (outcome.Ticket, bool) {
	j := &q.job
	j.op.Report = nil
	if k.Compiled != nil {
		var err error
		j.op.Report, err = q.Reports.Get(k.Prints)
		if err != nil {
			return outcome.Ticket{}, false
		}
	}
	ticket, ok := outcome.TryEnter(id, claims, j.op.Report)
	if !ok && k.Compiled != nil {
		j.op.Report.Release()
	}
	return ticket, ok
}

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
