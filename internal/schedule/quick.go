package schedule

import (
	"slices"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/core/outcome"
	"github.com/gustgpu/gust/internal/core/program"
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

// Turn is a command that is taking the short cut. From its beginning to its end, it has the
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

// plain reports whether the view adds nothing to a command that the short cut would leave out.
func (view *Queue) plain() bool {
	return !NoFastPath && (view == view.root || len(view.after) == 0 && view.capture == nil && view.composer == nil && view.expired() == nil)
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

// keep has the submission use some objects. It reports false unless they are ready for that.
func (t *Turn) keep(one *lifetime.Object, others []*lifetime.Object) bool {
	// What was last used on this stream is open, and of this device.
	return lifetime.ReuseAll(one, others, t.st.timeline, t.seq) || t.keepEach(one, others)
}

func (t *Turn) keepEach(one *lifetime.Object, others []*lifetime.Object) bool {
	refuses := func(o *lifetime.Object) bool {
		return o.Domain() != &t.st.q.Domain || o.Zeroing().Pending() || !o.Use(t.st.timeline, t.seq)
	}
	return !refuses(one) && !slices.ContainsFunc(others, refuses)
}

// use adds a range of memory, which has gaps if rows is set. It reports whether the stream alone keeps its order.
func (t *Turn) use(object *lifetime.Object, start, end uint64, rows *outcome.Rows, access memory.Access) bool {
	st, s := t.st, plainSpan(object, start, end)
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

// enter is the last check, after which the command must be submitted. It reports false if memory that the command
// reads has failed. Only a Go kernel has a report.
func (t *Turn) enter(report *program.Report) (ok bool) {
	st := t.st
	if !t.linked {
		return false
	}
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

// Launch submits a kernel.
func (view *Queue) Launch(config kernelcall.Config, call kernelcall.Call) *Command {
	q := view.q
	k, err := q.kernelOf(&call)
	left, good := call.Buffers()
	if err != nil || !good || !view.plain() {
		return view.launch(k, &config, &call, nil, err)
	}
	var t Turn
	q.mu.Lock()
	op := &q.job.op
	good = config.Resolve(&k.Limits, &op.Shape) == nil && !op.Shape.Empty() && t.begin(q) && t.keep(k.Lifetime, call.Objects())
	for ; good && left != 0; left &= left - 1 {
		object, start, end, access := call.Buffer(t.n, left)
		good = t.use(object, start, end, nil, access)
	}
	var report *program.Report
	if good && k.Compiled != nil {
		report = t.enterGoKernel(k)
		good = report != nil
	} else {
		good = good && t.enter(nil)
	}
	if !good {
		t.giveUp(q)
		return view.launch(k, &config, &call, nil, nil)
	}

	t.commit(view, backend.KindLaunch, k.Name, k.Escort)
	marked := true
	if direct := t.st.direct; direct != nil {
		marked, err = t.event != nil, direct.LaunchDirectly(k, call.Borrowed(), &op.Shape, report, t.event)
	} else {
		op.Kind, op.Kernel, op.Options, op.Report = backend.Launch, k, nil, report
		op.Call = call // in the list above, it would be copied twice
		t.event, err = t.st.native.Submit(op, nil, q.events)
	}
	return t.End(marked, err)
}

// enterGoKernel is [Turn.enter] with a new report. It returns that, or nil if it fails.
func (t *Turn) enterGoKernel(k *kernelcall.Kernel) *program.Report {
	report, err := t.st.q.Reports.Get(k.Prints)
	if err != nil {
		return nil
	}
	if !t.enter(report) {
		report.Release()
		return nil
	}
	return report
}

// TryCall is the short cut to [Queue.Call], for native work with no scratch memory and no hazard. If it reports
// true, the caller submits that work to the turn's stream, and calls [Turn.End]. The scheduler is locked
// meanwhile, so the library must have no reason to wait, such as a kernel that it has yet to load. The last
// of the uses is the library's own object.
func (view *Queue) TryCall(t *Turn, name string, uses []memory.Use) bool {
	if view == nil || !view.plain() || len(uses) > maxQuickUses {
		return false
	}
	// Libraries take long enough for several goroutines to gain by calling them at once, as the long way does.
	q := view.q
	if !q.mu.TryLock() {
		return false
	}
	good := q.calling == 0 && t.begin(q) && t.st.direct != nil
	var objects [maxQuickUses]*lifetime.Object
	n := 0
	for i := range uses {
		good = good && uses[i].Err == nil
		if uses[i].Lifetime != nil { // otherwise it is an argument that the call lacks
			objects[n] = uses[i].Lifetime
			n++
		}
	}
	good = good && t.keep(objects[n-1], objects[:n-1])
	for i := 0; good && i < len(uses); i++ {
		use := &uses[i]
		good = use.Size == 0 || t.use(use.Lifetime, use.Address, use.Address+uint64(use.Size), use.Rows, use.Access)
	}
	if !good || !t.enter(nil) {
		t.giveUp(q)
		return false
	}
	t.commit(view, backend.KindNative, name, libraryLoad)
	return true
}

// Stream returns where the work of a turn goes, and the event for its end, which may be nil.
func (t *Turn) Stream() (backend.Stream, backend.Event) { return t.st.native, t.event }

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
