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
}{{"compute", 4}, {"upload", 2}, {"download", 2}, {"write", 1}, {"read", 1}}

const maxStreams = 10

// sweepEvery is how many submissions to a stream pass between two queries of its progress.
const sweepEvery = 64

// stream is a native queue and the commands on it that are not retired.
type stream struct {
	q          *queue
	native     backend.Stream
	timeline   *poll.Timeline
	head, tail *Command
	load       int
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

// nativeQueue is a stream as package poll sees it.
type nativeQueue struct{ backend.Stream }

func (n nativeQueue) Record() (poll.Event, error) { return n.Submit(&markerOp, nil, backend.Untimed) }

func (q *queue) streamOptions(class class) backend.StreamOptions {
	return backend.StreamOptions{Priority: q.priority, Timed: q.timed, Copies: class != compute}
}

func (q *queue) addStream(native backend.Stream, class class) *stream {
	l := &stream{q: q, native: native, timeline: q.Poller.Timeline(nativeQueue{native}), class: class, name: classes[class].name}
	if classes[class].streams > 1 {
		l.name += " " + strconv.Itoa(q.count(class))
	}
	q.Domain.AddTimeline(l.timeline)
	q.streams = append(q.streams, l)
	return l
}

func (q *queue) count(class class) (n int) {
	for _, l := range q.streams {
		if l.class == class {
			n++
		}
	}
	return n
}

// push appends a command that has just been submitted.
func (l *stream) push(c *Command, seq uint64) {
	w := c.work
	c.stage, w.stream, w.seq = submitted, l, seq
	l.load += w.load
	l.unswept++
	if l.tail != nil {
		l.tail.work.next, l.tail = c, c
	} else {
		l.head, l.tail = c, c
		l.wantRoom()
		if !l.q.ticking {
			l.q.startTicking()
		}
	}
	if w.slow != nil {
		l.q.unhost(w.slow)
		l.q.wake(w.slow)
		if w.slow.wanted {
			go c.reap()
		}
	}
}

// wantRoom hurries the next retirement, if submissions wait for room.
func (l *stream) wantRoom() {
	if l.q.admitting.Len() > 0 && l.head != nil {
		l.head.want()
	}
}

// sweep retires the commands up to the previous sweep, if they have ended.
func (l *stream) sweep() {
	l.unswept = 0
	if l.checkpoint != nil && !l.query(l.checkpoint) {
		return
	}
	if l.tail != nil {
		l.checkpoint = l.cover(l.tail)
	}
}

// cover returns the first command from c on that has an event, and gives the last one
// an event if none has. If that fails it retires them, and returns nil.
func (l *stream) cover(c *Command) *Command {
	for c.work.event == nil && c != l.tail {
		c = c.work.next
	}
	if w := c.work; w.event == nil {
		l.timeline.Begin()
		event, err := l.native.Submit(&markerOp, nil, backend.Untimed)
		l.timeline.End()
		if err != nil {
			l.failThrough(w.seq, err)
			return nil
		}
		w.event = event
		w.load++
		l.load++
	}
	return c
}

// query asks the event of c, and reports whether c was retired.
func (l *stream) query(c *Command) bool {
	passed, err := c.work.event.Query()
	if err != nil {
		l.failThrough(c.work.seq, err)
	} else if passed {
		l.retireThrough(c.work.seq)
	}
	return passed || err != nil
}

// pollTail retires all of the stream's commands, if they have all ended.
func (l *stream) pollTail() {
	if l.tail == nil {
		return
	}
	if last := l.tail.work; last.event != nil {
		l.query(l.tail)
	} else if idle, err := l.timeline.Idle(); err != nil {
		l.failThrough(last.seq, err)
	} else if idle {
		l.retireThrough(last.seq)
	}
}

// poll retires the commands that have ended.
func (l *stream) poll() {
	l.pollTail()
	if l.tail == nil {
		return
	}
	for _, stride := range [...]int{sweepEvery, 1} {
		for {
			c := l.head
			for n := 1; c != l.tail && (n < stride || c.work.event == nil); n++ {
				c = c.work.next
			}
			if c == l.tail || !l.query(c) {
				break
			}
		}
	}
}

func (l *stream) pop() *Command {
	c := l.head
	l.head = c.work.next
	if l.head == nil {
		l.tail = nil
	}
	if l.checkpoint == c {
		l.checkpoint = nil
	}
	if l.waiter == c {
		l.waiter = nil
	}
	l.load, l.stuck = l.load-c.work.load, false
	return c
}

// retireThrough retires the commands up to the submission seq, which is complete.
func (l *stream) retireThrough(seq uint64) {
	l.timeline.Advance(seq)
	for l.head != nil && l.head.work.seq <= seq {
		l.q.retire(l.pop(), nil)
	}
	l.wantRoom()
}

// failThrough retires the commands up to the submission seq, which failed with err.
// Earlier ones that do not say otherwise fail with it.
func (l *stream) failThrough(seq uint64, err error) {
	for l.head != nil && l.head.work.seq <= seq {
		c, own := l.pop(), err
		if event := c.work.event; event != nil && c.work.seq < seq {
			if passed, failed := event.Query(); passed || failed != nil {
				own = failed
			}
		}
		l.q.retire(c, own)
	}
	l.wantRoom()
}
