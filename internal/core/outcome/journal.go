package outcome

import (
	"sync/atomic"

	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/poll"
	"github.com/gustgpu/gust/internal/core/program"
)

// class is a set of kinds of failure. A stream's events and host functions name no memory,
// so they watch for the failures of a class among the stream's earlier work.
type class uint8

const (
	ofDevice   class = 1 << iota // anything but the error of a host function
	ofHost                       // the error of a host function
	inHostCall                   // a host function failed, or did not run
	inHostData                   // memory that the host can touch was to be written

	classes = iota

	onHost = inHostCall | inHostData
)

// position is the part of an entry that only a stream's work has.
type position struct {
	journal *Journal
	next    *entry
	seq     uint64
	class   class // inHostCall and inHostData, if they apply; an event has those of its failures
	watches class
	event   bool
	waits   bool  // its only input is an event
	placed  bool  // and that has passed when the wait has
	err     error // of an event, once that has been reported
}

// Journal holds the entries of a stream, in order, and settles them as the stream advances.
type Journal struct {
	timeline *poll.Timeline
	native   uintptr
	context  *Scope
	// The failures for the stream's Wait, and for its events and its Close.
	unawaited, unreported Unseen
	// open is whether it has pending entries or guests.
	open atomic.Bool

	head, tail *entry
	watchers   [classes][]Ticket // pending, and in order
	// The evaluation of that pass has come as far as this entry.
	pass    uint64
	visited *entry

	spareReports []*program.Report // of tentative launches that have succeeded

	guests    []guest // pending
	guestPass uint64  // that last evaluated them

	// These are used within a submission.
	unchecked  int
	checkpoint *poll.Watch
	nextReport *program.Report
}

// Enter makes an entry for the submission seq, which is in progress. The report may be nil.
func (j *Journal) Enter(seq uint64, uses []Use, report *program.Report) Ticket {
	lock()
	t := j.enter(NewID(), seq, uses, report)
	mu.Unlock()
	j.keepUp()
	if report != nil && report.Crowded() {
		j.context.settleSoon()
	}
	return t
}

func (j *Journal) enter(id, seq uint64, uses []Use, report *program.Report) Ticket {
	e := j.append(id, seq, report)
	e.read(uses)
	for i := range uses {
		if u := &uses[i]; u.Contents.onHost {
			j.touchHost(e, u.Access)
		}
	}
	if len(loans) > 0 {
		uses = j.lend(e.ticket(), uses)
	}
	write(e.ticket(), uses)
	return e.ticket()
}

// touchHost notes that e uses memory which a host function may read or write.
func (j *Journal) touchHost(e *entry, access Access) {
	if access != Read {
		e.class |= inHostData
	}
	if access != Overwrite && e.watches == 0 {
		j.watch(e, inHostCall)
	}
}

// Needs reports whether work that cannot fail by itself needs an entry all the same.
func (j *Journal) Needs(uses []Use) bool {
	if !AnyTracked(uses) {
		return false
	}
	if !j.Clean() {
		return true
	}
	lock()
	defer mu.Unlock()
	return anyWriter(uses)
}

// Clean reports whether the stream has no pending entry and no unreported failure.
func (j *Journal) Clean() bool { return !j.open.Load() && !j.unreported.used.Load() }

// EnterHostCall makes an entry for a host function. It fails if memory that the function
// may read has, and its own failure passes to the stream's later reads of such memory. For
// the host functions of a graph, those include the graph's own.
func (j *Journal) EnterHostCall(seq uint64, graph Ticket) Ticket {
	defer j.keepUp()
	lock()
	defer mu.Unlock()
	e := j.append(NewID(), seq, nil)
	e.class = inHostCall
	j.watch(e, inHostData)
	if graph.live() && graph.e.watches != 0 {
		graph.e.addInput(input{Ticket: e.ticket()})
	}
	return e.ticket()
}

// FailHostCall fails t with the error of a host function.
func (t Ticket) FailHostCall(err error) { t.Fail(&Cause{Err: err, fromHost: true}) }

// Refuse fails t with an error that its caller returns.
func (t Ticket) Refuse(err error) {
	cause := NewCause(frozen(err))
	t.e.journal.Examine(cause, t.id)
	t.Fail(cause)
}

// Examine is [Cause.Examine] for a read on the stream. The journal may be nil.
func (j *Journal) Examine(cause *Cause, id uint64) {
	if j == nil {
		cause.Examine(nil, id)
	} else {
		cause.Examine(&j.unawaited, id)
	}
}

// EnterEvent makes an entry for an event. It fails with the stream's earlier failures,
// except those that have been reported by now.
func (j *Journal) EnterEvent(seq uint64) Ticket {
	defer j.keepUp()
	lock()
	defer mu.Unlock()
	e := j.append(NewID(), seq, nil)
	e.event = true
	j.watch(e, ofDevice|ofHost|onHost)
	return e.ticket()
}

// EnterWait makes an entry for a wait for an event of any stream. Placed is as for
// [Ticket.EventErr].
func (j *Journal) EnterWait(seq uint64, event Ticket, placed bool) {
	if event.e == nil {
		return
	}
	defer j.keepUp()
	lock()
	defer mu.Unlock()
	if event.live() {
		e := j.append(NewID(), seq, nil)
		e.waits, e.placed = true, placed
		e.addInput(input{Ticket: event})
	}
}

// passOn fails the wait e as its event has failed, so that the host functions on either
// stream are treated alike.
func (j *Journal) passOn(e *entry, cause *Cause) {
	class := e.inputs[0].e.class
	if e.cause != cause || e.class != class {
		e.class = class
		e.fail(cause, false)
	}
}

func (j *Journal) append(id, seq uint64, report *program.Report) *entry {
	e := newEntry(id, report)
	e.journal, e.seq = j, seq
	if j.tail == nil {
		j.head = e
		j.open.Store(true)
	} else {
		j.tail.next = e
	}
	j.tail = e
	return e
}

// watch has e fail with the earlier work of those classes.
func (j *Journal) watch(e *entry, classes class) {
	e.watches = classes
	if j.unreported.used.Load() {
		list, _ := j.unreported.pending()
		for _, k := range list {
			if k.class&classes != 0 {
				e.inherit(k)
			}
		}
	}
	for i := range j.watchers {
		if classes&(1<<i) != 0 {
			j.watchers[i] = append(j.watchers[i], e.ticket())
		}
	}
}

// inherit fails a watcher. A failure of the device matters more than one of a host function.
func (e *entry) inherit(k kept) {
	if e.event {
		e.class |= k.class & onHost
	}
	if e.cause == nil || e.cause.fromHost && !k.Cause.fromHost && !e.own {
		e.fail(k.Cause, false)
	}
}

// failed tells the lists and the later watchers that e has failed.
func (j *Journal) failed(e *entry) {
	if e.event {
		return
	}
	k := kept{Failure: Failure{ID: e.id, Err: e.describe(), Cause: e.cause}, last: e.id, class: e.class | ofDevice}
	if e.cause.fromHost {
		k.class = e.class&^inHostData | ofHost
	}
	for _, list := range [...]*Unseen{&j.unawaited, &j.unreported, &j.context.unawaited, &j.context.unreported} {
		list.add(k)
	}
	if e.cause.IsFault() {
		j.context.faults.add(k)
	}
	for i := range j.watchers {
		for k.class&(1<<i) != 0 && len(j.watchers[i]) > 0 {
			last := len(j.watchers[i]) - 1
			t := j.watchers[i][last]
			if t.id <= e.id {
				break
			}
			j.watchers[i] = j.watchers[i][:last]
			if t.live() {
				t.e.inherit(k)
			}
		}
	}
}

func (e *entry) describe() error {
	if e.own || e.watches&ofDevice != 0 {
		return e.cause.Err
	}
	return failure.Newf(failure.ErrDependency, "it depends on work that failed: %w", e.cause.Err)
}

// evaluateBefore evaluates the pending entries that precede e.
func (j *Journal) evaluateBefore(e *entry) {
	j.evaluateGuests()
	if j.pass != pass {
		j.pass, j.visited = pass, j.head
	}
	for j.visited != nil && j.visited.id < e.id {
		earlier := j.visited
		j.visited = earlier.next
		earlier.evaluate()
	}
}

// checkEvery is how many entries share one question to the device, so that they are
// settled even if nobody waits.
const checkEvery = 256

func (j *Journal) keepUp() {
	j.unchecked++
	if j.unchecked >= checkEvery {
		j.check()
	}
}

func (j *Journal) check() {
	j.unchecked = 0
	if j.checkpoint != nil && !j.checkpoint.Poll() {
		return
	}
	j.Settle()
	j.checkpoint, _ = j.timeline.Record() // if that fails, the next check tries again
}

// Settle settles the entries whose work is known to be complete.
func (j *Journal) Settle() {
	if !j.open.Load() {
		return
	}
	completed := j.timeline.Completed()
	mu.Lock()
	if !j.settleTentative(completed) {
		enterTentative()
		pass++
		j.settleThrough(completed, true)
	}
	mu.Unlock()
}

func (j *Journal) settleThrough(seq uint64, ended bool) {
	j.evaluateGuests()
	for j.head != nil && j.head.seq <= seq {
		e := j.head
		if e.placed && ended {
			// Nobody may ever wait for that stream, whose entries would be evaluated again and again.
			if event := e.inputs[0]; event.live() && event.e.journal != j {
				event.e.journal.settleThrough(event.e.seq, true)
			}
		}
		e.evaluate()
		j.head = e.next
		if j.visited == e {
			j.visited = e.next
		}
		for i := range j.watchers {
			if e.watches&(1<<i) != 0 && len(j.watchers[i]) > 0 && j.watchers[i][0].e == e {
				j.watchers[i] = dropFirst(j.watchers[i])
			}
		}
		e.settle(ended)
	}
	if j.head == nil {
		j.tail = nil
		j.open.Store(len(j.guests) > 0)
	}
}

// dropFirst keeps the capacity of a list that becomes empty, as most do after each wait.
func dropFirst(list []Ticket) []Ticket {
	if len(list) == 1 {
		return list[:0]
	}
	return list[1:]
}

// evaluateAll finds the failures that the pending work has reported so far.
func (j *Journal) evaluateAll() {
	j.evaluateGuests()
	for e := j.head; e != nil; e = e.next {
		e.evaluate()
	}
}

// Waits returns what to pass to [Journal.Waited], before the wait.
func (j *Journal) Waits() uint64 { return j.unawaited.Takes() }

// Waited follows a wait for the stream, and returns the failures that it is to report.
func (j *Journal) Waited(waits uint64) error {
	j.Settle()
	return j.unawaited.Take(Awaited, waits)
}

// Queried is [Journal.Waited] for a query that found the stream idle.
func (j *Journal) Queried() error {
	j.Settle()
	return j.unreported.Take(Reported, j.unreported.Takes())
}

// Left returns the failures that nobody has seen, as far as they have happened.
func (j *Journal) Left() error {
	lock()
	pass++
	j.evaluateAll()
	mu.Unlock()
	return j.unreported.Left()
}

// EventErr returns the error of an event whose native event is complete. If that may
// have been recorded by someone else since, placed is false.
func (t Ticket) EventErr(placed bool) error {
	if t.e == nil {
		return nil
	}
	lock()
	defer mu.Unlock()
	if !t.live() {
		return nil
	}
	e, j := t.e, t.e.journal
	pass++
	if placed {
		j.settleThrough(e.seq, true)
	} else {
		e.evaluate()
	}
	if !t.live() || e.cause == nil {
		return nil
	}
	if e.err == nil {
		e.err = j.reportBefore(e)
	}
	return e.err
}

// reportBefore returns the failure of an event, and the other unreported ones before it.
func (j *Journal) reportBefore(event *entry) error {
	list := []kept{{Failure: Failure{Err: event.cause.Err, Cause: event.cause}}}
	pending, _ := j.unreported.pending()
	for _, k := range pending {
		if k.ID < event.id && k.Cause != event.cause {
			list = append(list, k)
		}
	}
	for _, k := range list {
		k.Cause.see(Reported, event.id)
	}
	return join(list, 0)
}

// Close follows the end of the stream's work, or the loss of its device.
func (j *Journal) Close() {
	if j.checkpoint != nil {
		j.checkpoint.Leave()
	}
	completed := j.timeline.Completed()
	lock()
	defer mu.Unlock()
	pass++
	j.settleThrough(completed, true)
	j.settleThrough(^uint64(0), false)
	j.releaseReports()
	delete(j.context.journals, j)
}
