// Package outcome decides whether memory holds a right result. It is the one way in which
// a failure travels through memory, for queues and for CUDA streams alike.
//
// Work that may fail, or that uses memory which such work wrote, gets an entry when it is
// submitted. The entry's inputs are the last writers of what the work reads, and it becomes
// the last writer of what the work writes. It fails if its layer says so, if a Go kernel
// reports a fault, or if an input fails. Its layer settles it once the work is over. An
// entry that has succeeded is used again, and one that has failed stays in the [Contents]
// of its memory until that is overwritten.
//
// One lock guards all entries, since a copy can take a failure from any context to any
// other. Nothing waits or calls a driver under it.
package outcome

import (
	"sync"
	"sync/atomic"

	"github.com/gustgpu/gust/internal/core/program"
)

var (
	mu    sync.Mutex
	spare []*entry
	// pass numbers the evaluations, within each of which an entry is visited once.
	pass   uint64
	lastID atomic.Uint64
)

// maxSpares bounds what a burst of work leaves behind.
const maxSpares = 1 << 14

// NewID returns a number for a piece of work, which is greater than all before it.
func NewID() uint64 { return lastID.Add(1) }

// entry is one piece of work.
type entry struct {
	id      uint64 // 0 once it has succeeded
	cause   *Cause
	inputs  []input
	report  *program.Report
	pass    uint64
	own     bool // the cause began here
	settled bool

	position // if it is a stream's
}

// input is work whose failure passes to an entry.
type input struct {
	Ticket
	reaches func() bool // whether it wrote a byte that the entry reads; nil means that it did
}

// failure returns what passes to the entry, as far as that has been found.
func (in *input) failure() *Cause {
	if in.live() && in.e.cause != nil && (in.reaches == nil || in.reaches()) {
		return in.e.cause
	}
	return nil
}

// Ticket refers to an entry. The zero Ticket is work that cannot fail.
type Ticket struct {
	e  *entry
	id uint64
}

// live reports whether the work is pending or has failed.
func (t Ticket) live() bool { return t.e != nil && t.e.id == t.id }

func (e *entry) ticket() Ticket { return Ticket{e, e.id} }

// slabSize is how many entries share one allocation.
const slabSize = 64

func newEntry(id uint64, report *program.Report) (e *entry) {
	if len(spare) == 0 {
		addSpares()
	}
	last := len(spare) - 1
	e, spare[last], spare = spare[last], nil, spare[:last]
	e.id, e.report = id, report
	return e
}

func addSpares() {
	entries, inputs := new([slabSize]entry), new([slabSize][2]input)
	for i := range entries {
		entries[i].inputs = inputs[i][:0]
		spare = append(spare, &entries[i])
	}
}

func (e *entry) recycle() {
	for i := range e.inputs {
		e.inputs[i].e, e.inputs[i].reaches = nil, nil
	}
	e.id, e.inputs, e.report = 0, e.inputs[:0], nil
	if e.journal != nil {
		e.position = position{}
	}
	if len(spare) < maxSpares {
		spare = append(spare, e)
	}
}

func (e *entry) addInput(in input) {
	n := len(e.inputs)
	if n == 0 || e.inputs[n-1].Ticket != in.Ticket || e.inputs[n-1].reaches != nil {
		e.inputs = append(e.inputs, in)
	}
}

// known returns the failure of an input, as far as that has been found.
func (e *entry) known() *Cause {
	for i := range e.inputs {
		if cause := e.inputs[i].failure(); cause != nil {
			return cause
		}
	}
	return nil
}

// evaluate looks for a failure of e, in the reports of all the pending work that it depends
// on. That finds every failure once e is over, as all of that work is over too.
func (e *entry) evaluate() {
	if e.settled || e.own || e.pass == pass {
		return
	}
	e.pass = pass
	if e.watches != 0 {
		e.journal.evaluateBefore(e)
	}
	inherited := e.cause
	if e.waits { // its event may yet learn of other classes
		inherited = nil
	}
	for i := 0; i < len(e.inputs) && inherited == nil; i++ {
		in := &e.inputs[i]
		if in.live() {
			in.e.evaluate()
			inherited = in.failure()
		}
	}
	// A kernel that was fed garbage may well fault, which would hide the first cause. Once
	// that has been reported, the fault is the news.
	if e.report != nil && (inherited == nil || inherited.seen[Reported] != 0) {
		if fault := e.report.Fault(); fault != nil {
			e.fail(&Cause{Err: fault, fault: true}, true)
			return
		}
	}
	if e.waits && inherited != nil {
		e.journal.passOn(e, inherited)
	} else if inherited != nil && e.cause == nil {
		e.fail(inherited, false)
	}
}

func (e *entry) fail(cause *Cause, own bool) {
	e.cause, e.own = cause, own
	anyFailure.Store(true)
	if e.journal != nil {
		e.journal.failed(e)
	}
}

// settle ends an entry that has been evaluated. Its report is used again only if no
// kernel can still write to it.
func (e *entry) settle(ended bool) {
	if e.report != nil && ended {
		e.report.Release()
	}
	if e.cause == nil {
		e.recycle()
		return
	}
	clear(e.inputs)
	e.settled, e.inputs, e.report, e.next = true, nil, nil, nil
}

// Enter makes an entry for the work of that ID, which its caller must settle. It also
// returns the failure of an input, if one is known already.
func Enter(id uint64, uses []Use) (Ticket, *Cause) {
	lock()
	defer mu.Unlock()
	e := newEntry(id, nil)
	e.read(uses)
	write(e.ticket(), uses)
	return e.ticket(), e.known()
}

// TryEnter is [Enter] and [Ticket.Attach], unless an input is known to have failed. Then it
// does nothing, and reports false. The report may be nil.
func TryEnter(id uint64, uses []Use, report *program.Report) (Ticket, bool) {
	lock()
	t, ok := tryEnter(id, uses, report)
	mu.Unlock()
	return t, ok
}

// TryFollow is [TryEnter] for work that cannot fail by itself. Such work gets the zero Ticket, unless
// pending or failed work has written some of its memory.
func TryFollow(id uint64, uses []Use) (Ticket, bool) {
	if !AnyTracked(uses) {
		return Ticket{}, true
	}
	lock()
	defer mu.Unlock()
	if !anyWriter(uses) {
		return Ticket{}, true
	}
	return tryEnter(id, uses, nil)
}

func tryEnter(id uint64, uses []Use, report *program.Report) (Ticket, bool) {
	e := newEntry(id, report)
	e.read(uses)
	if AnyFailure() && e.known() != nil {
		e.recycle()
		return Ticket{}, false
	}
	t := e.ticket()
	write(t, uses)
	return t, true
}

// Spoil fails the memory that some work was to write, for a cause that its caller returns.
func Spoil(err error, uses ...Use) {
	cause := NewCause(frozen(err))
	lock()
	defer mu.Unlock()
	e := newEntry(NewID(), nil)
	e.fail(cause, true)
	e.settled = true
	cause.examine(nil, e.id)
	write(e.ticket(), uses)
}

// Clear forgets the failures of an area, those of pending work included.
func Clear(use Use) {
	if use.Contents.Tracked() {
		lock()
		defer mu.Unlock()
		u := use.resolve()
		u.Contents.clear(&u.Area)
	}
}

// Follow passes the failure of other to t, which is pending.
func (t Ticket) Follow(other Ticket) {
	lock()
	defer mu.Unlock()
	if t.live() && other.live() {
		t.e.addInput(input{Ticket: other})
	}
}

// Attach gives t, which is pending, the report of its Go kernels.
func (t Ticket) Attach(report *program.Report) {
	lock()
	defer mu.Unlock()
	t.e.report = report
}

// Fail fails t, unless it has failed or is settled.
func (t Ticket) Fail(cause *Cause) {
	lock()
	defer mu.Unlock()
	if t.live() && !t.e.settled && !t.e.own {
		t.e.fail(cause, true)
	}
}

// Settled reports whether the work is over, and its outcome final.
func (t Ticket) Settled() bool {
	lock()
	defer mu.Unlock()
	return !t.live() || t.e.settled
}

// Known returns the failure of one of the inputs of t, as far as that has been found.
func (t Ticket) Known() *Cause {
	lock()
	defer mu.Unlock()
	if !t.live() {
		return nil
	}
	return t.e.known()
}

// Peek returns the failure of work that may still be pending, and leaves it so.
func (t Ticket) Peek() *Cause {
	lock()
	defer mu.Unlock()
	if !t.live() {
		return nil
	}
	pass++
	t.e.evaluate()
	return t.e.cause
}

// Settle ends work that [Enter] made, and returns its failure and whether that began there.
// The work has ended on the device, or else is given up.
func (t Ticket) Settle(ended bool) (cause *Cause, own bool) {
	if t.e == nil {
		return nil, false
	}
	lock()
	pass++
	t.e.evaluate()
	cause, own = t.e.cause, t.e.own
	t.e.settle(ended)
	mu.Unlock()
	return cause, own
}
