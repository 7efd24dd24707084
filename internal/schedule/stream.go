package schedule

import (
	"strconv"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/poll"
)

// class is the kind of work that a stream of an out-of-order queue gets. Devices copy
// in each direction and compute all at once.
type class uint8

const (
	compute class = iota
	upload
	download
	// The streams for Go slices never wait for others, so no caller holds up the next.
	writes
	reads
)

var classes = [...]struct {
	name    string
	streams int
}{{"compute", 4}, {"upload", 2}, {"download", 2}, {"write", 4}, {"read", 4}}

const maxStreams = 16

// sweepEvery is how many submissions to a stream pass between two queries of its progress.
const sweepEvery = 64

// stream is a native queue and the commands on it that are not retired.
type stream struct {
	q          *queue
	native     backend.Stream
	direct     backend.DirectStream // native, or nil
	spare      []backend.Event      // of retired commands, for direct
	timeline   *poll.Timeline
	head, tail *Command
	load       int
	callers    int // the commands whose callers are putting work on it
	class      class
	name       string

	unswept    int      // submissions since checkpoint
	checkpoint *Command // the tail at the last sweep, until it is retired
	waiter     *Command // the last command that waits for another stream
	// stalled is the head at the last tick, and stuck is whether it was the head at the
	// tick before too.
	stalled *Command
	stuck   bool
}

var markerOp = backend.Op{Kind: backend.Marker}

// polledStream is a stream as package poll sees it.
type polledStream struct{ backend.Stream }

func (n polledStream) Record() (poll.Event, error) { return n.Submit(&markerOp, nil, backend.Untimed) }

func (q *queue) streamOptions(class class) backend.StreamOptions {
	return backend.StreamOptions{Priority: q.priority, Timed: q.timed, Copies: class != compute}
}

func (q *queue) addStream(native backend.Stream, class class) *stream {
	st := &stream{q: q, native: native, timeline: q.Poller.Timeline(polledStream{native}), class: class, name: classes[class].name}
	if !q.timed {
		st.direct, _ = native.(backend.DirectStream)
	}
	if n := q.count(class); class < writes || n > 0 { // most queues have only one stream each way for Go slices
		st.name += " " + strconv.Itoa(n)
	}
	q.Domain.AddTimeline(st.timeline)
	q.streams = append(q.streams, st)
	return st
}

func (q *queue) count(class class) (n int) {
	for _, st := range q.streams {
		if st.class == class {
			n++
		}
	}
	return n
}

// maxSpareEvents is more than a stream that keeps up has in use between two sweeps.
const maxSpareEvents = 4 * sweepEvery

// salvage takes the event of a command that has passed, if the fast path can use it again.
func (st *stream) salvage(w *work) {
	q := st.q
	wanted := st == q.recent && st.direct != nil && q.events == backend.Untimed && !q.closed
	if wanted && w.event != nil && w.pins == 1 && len(st.spare) < maxSpareEvents {
		st.spare, w.event = append(st.spare, w.event), nil
	}
}

// idle reports whether the stream has no work, and has not failed.
func (st *stream) idle() bool {
	idle, _ := st.timeline.Idle()
	return idle
}

// push appends a command that has just been submitted.
func (st *stream) push(c *Command, seq uint64) {
	w := c.work
	c.stage, w.stream, w.seq = submitted, st, seq
	st.load += w.load
	st.unswept++
	if st.tail != nil {
		st.tail.work.next, st.tail = c, c
	} else {
		st.head, st.tail = c, c
		st.wantRoom()
		if !st.q.ticking {
			st.q.startTicking()
		}
	}
	if w.slow != nil {
		st.q.unhost(w.slow)
		st.q.wake(w.slow)
		if w.slow.wanted {
			go c.reap()
		}
	}
}

// wantRoom hurries the next retirement, if submissions wait for room.
func (st *stream) wantRoom() {
	if st.q.admitting.Len() > 0 && st.head != nil {
		st.head.want()
	}
}

// sweep retires the commands up to the previous sweep, if they have ended.
func (st *stream) sweep() {
	st.unswept = 0
	if st.checkpoint != nil && !st.query(st.checkpoint) {
		return
	}
	if st.tail != nil {
		st.checkpoint = st.cover(st.tail)
	}
}

// cover returns the first command from c on that has an event, and gives the last one
// an event if none has. If that fails it retires them, and returns nil.
func (st *stream) cover(c *Command) *Command {
	for c.work.event == nil && c != st.tail {
		c = c.work.next
	}
	if w := c.work; w.event == nil {
		st.timeline.Begin()
		event, err := st.mark(nil)
		st.timeline.End()
		if err != nil {
			st.failThrough(w.seq, err)
			return nil
		}
		w.event = event
		w.load++
		st.load++
	}
	return c
}

// mark returns an event behind the stream's work and the waits. If it fails, that work is over.
func (st *stream) mark(waits []backend.Event) (event backend.Event, err error) {
	err = poll.Insist(st.native, func() error {
		event, err = st.native.Submit(&markerOp, waits, backend.Untimed)
		return err
	})
	return event, err
}

// query asks the event of c, and reports whether c was retired.
func (st *stream) query(c *Command) bool {
	passed, err := c.work.event.Query()
	if err != nil {
		st.failThrough(c.work.seq, err)
	} else if passed {
		st.retireThrough(c.work.seq)
	}
	return passed || err != nil
}

// pollTail retires all of the stream's commands, if they have all ended.
func (st *stream) pollTail() {
	if st.tail == nil {
		return
	}
	if last := st.tail.work; last.event != nil {
		st.query(st.tail)
	} else if idle, err := st.timeline.Idle(); err != nil {
		st.failThrough(last.seq, err)
	} else if idle {
		st.retireThrough(last.seq)
	}
}

// poll retires the commands that have ended.
func (st *stream) poll() {
	st.pollTail()
	if st.tail == nil {
		return
	}
	for _, stride := range [...]int{sweepEvery, 1} {
		for {
			c := st.head
			for n := 1; c != st.tail && (n < stride || c.work.event == nil); n++ {
				c = c.work.next
			}
			if c == st.tail || !st.query(c) {
				break
			}
		}
	}
}

func (st *stream) pop() *Command {
	c := st.head
	st.head = c.work.next
	if st.head == nil {
		st.tail = nil
	}
	if st.checkpoint == c {
		st.checkpoint = nil
	}
	if st.waiter == c {
		st.waiter = nil
	}
	st.load, st.stuck = st.load-c.work.load, false
	return c
}

// retireThrough retires the commands up to the submission seq, which is complete.
func (st *stream) retireThrough(seq uint64) {
	st.timeline.Advance(seq)
	for st.head != nil && st.head.work.seq <= seq {
		st.q.retire(st.pop(), nil)
	}
	st.wantRoom()
}

// failThrough retires the commands up to the submission seq, which failed with err.
// Earlier ones that do not say otherwise fail with it.
func (st *stream) failThrough(seq uint64, err error) {
	for st.head != nil && st.head.work.seq <= seq {
		c, own := st.pop(), err
		if event := c.work.event; event != nil && c.work.seq < seq {
			if passed, failed := event.Query(); passed || failed != nil {
				own = failed
			}
		}
		st.q.retire(c, own)
	}
	st.wantRoom()
}
