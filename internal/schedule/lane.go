package schedule

import (
	"strconv"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/poll"
)

// class is the kind of work that a lane of an out-of-order queue gets. Devices copy
// in each direction and compute all at once.
type class uint8

const (
	compute class = iota
	upload
	download
	// The lanes for Go slices never wait for others, so no caller holds up the next.
	writes
	reads
)

var classes = [...]struct {
	name  string
	lanes int
}{{"compute", 4}, {"upload", 2}, {"download", 2}, {"write", 1}, {"read", 1}}

const maxLanes = 10

// sweepEvery is how many submissions to a lane share one question to the device.
const sweepEvery = 64

// lane is a native queue and the commands on it that are not retired.
type lane struct {
	q          *queue
	native     backend.Lane
	order      *poll.Lane
	head, tail *Command
	load       int
	class      class
	name       string

	unswept    int      // submissions since checkpoint
	checkpoint *Command // the tail at the last sweep, until it is retired
	waiter     *Command // the last to wait for another lane
	// stalled is the head that the last tick left, and stuck is whether the one before
	// left it too.
	stalled *Command
	stuck   bool
}

var markerOp = backend.Op{Kind: backend.Marker}

// nativeQueue is a lane as package poll sees it.
type nativeQueue struct{ backend.Lane }

func (n nativeQueue) Mark() (poll.Marker, error) { return n.Submit(&markerOp, nil, backend.Untimed) }

func (q *queue) laneOptions(class class) backend.LaneOptions {
	return backend.LaneOptions{Priority: q.priority, Timed: q.timed, Copies: class != compute}
}

func (q *queue) addLane(native backend.Lane, class class) *lane {
	l := &lane{q: q, native: native, order: q.poller.Lane(nativeQueue{native}), class: class, name: classes[class].name}
	if classes[class].lanes > 1 {
		l.name += " " + strconv.Itoa(q.count(class))
	}
	q.domain.AddLane(l.order)
	q.lanes = append(q.lanes, l)
	return l
}

func (q *queue) count(class class) (n int) {
	for _, l := range q.lanes {
		if l.class == class {
			n++
		}
	}
	return n
}

// push appends a command that has just been submitted.
func (l *lane) push(c *Command, seq uint64) {
	w := c.work
	c.stage, w.lane, w.seq = submitted, l, seq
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
func (l *lane) wantRoom() {
	if l.q.admitting.Len() > 0 && l.head != nil {
		l.head.want()
	}
}

// sweep retires the commands up to the previous sweep, if they have ended.
func (l *lane) sweep() {
	l.unswept = 0
	if l.checkpoint != nil && !l.query(l.checkpoint) {
		return
	}
	if l.tail != nil {
		l.checkpoint = l.cover(l.tail)
	}
}

// cover returns the first command from c on that has a mark, and gives the last one
// a mark if none has. If that fails it retires them, and returns nil.
func (l *lane) cover(c *Command) *Command {
	for c.work.mark == nil && c != l.tail {
		c = c.work.next
	}
	if w := c.work; w.mark == nil {
		l.order.Begin()
		mark, err := l.native.Submit(&markerOp, nil, backend.Untimed)
		l.order.End()
		if err != nil {
			l.failThrough(w.seq, err)
			return nil
		}
		w.mark = mark
		w.load++
		l.load++
	}
	return c
}

// query asks the mark of c, and reports whether c was retired.
func (l *lane) query(c *Command) bool {
	passed, err := c.work.mark.Query()
	if err != nil {
		l.failThrough(c.work.seq, err)
	} else if passed {
		l.retireThrough(c.work.seq)
	}
	return passed || err != nil
}

// pollTail retires all of the lane's commands, if they have all ended.
func (l *lane) pollTail() {
	if l.tail == nil {
		return
	}
	if last := l.tail.work; last.mark != nil {
		l.query(l.tail)
	} else if idle, err := l.order.Idle(); err != nil {
		l.failThrough(last.seq, err)
	} else if idle {
		l.retireThrough(last.seq)
	}
}

// poll retires the commands that have ended.
func (l *lane) poll() {
	if l.pollTail(); l.tail == nil {
		return
	}
	for _, stride := range [...]int{sweepEvery, 1} {
		for {
			c := l.head
			for n := 1; c != l.tail && (n < stride || c.work.mark == nil); n++ {
				c = c.work.next
			}
			if c == l.tail || !l.query(c) {
				break
			}
		}
	}
}

func (l *lane) pop() *Command {
	c := l.head
	if l.head = c.work.next; l.head == nil {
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
func (l *lane) retireThrough(seq uint64) {
	l.order.Advance(seq)
	for l.head != nil && l.head.work.seq <= seq {
		l.q.scheduler.retire(l.pop(), nil)
	}
	l.wantRoom()
}

// failThrough retires the commands up to the submission seq, which failed with err.
// Earlier ones that do not say otherwise fail with it.
func (l *lane) failThrough(seq uint64, err error) {
	for l.head != nil && l.head.work.seq <= seq {
		c, own := l.pop(), err
		if mark := c.work.mark; mark != nil && c.work.seq < seq {
			if passed, failed := mark.Query(); passed || failed != nil {
				own = failed
			}
		}
		l.q.scheduler.retire(c, own)
	}
	l.wantRoom()
}
