package schedule

import (
	"slices"
	"time"
)

// poll retires the commands that have ended.
func (q *queue) poll() {
	for _, st := range q.streams {
		st.poll()
	}
}

// tickTime is how long a command that nobody waits for may stay unretired.
const tickTime = 10 * time.Millisecond

func (q *queue) startTicking() {
	q.ticking = true
	if q.timer == nil {
		q.timer = time.AfterFunc(tickTime, q.tick)
	} else {
		q.timer.Reset(tickTime)
	}
}

func (q *queue) tick() {
	q.mu.Lock()
	defer q.unlock()
	q.poll()
	for _, st := range q.streams {
		st.stuck, st.stalled = st.head != nil && st.head == st.stalled, st.head
	}
	if q.timed && q.pending > 0 && !q.closed { // so that the drift is known for the whole of a long command
		q.clock.refresh(q.adapter, q.clock.now())
	}
	q.job.forget() // or its buffers would stay reachable
	q.ticking = slices.ContainsFunc(q.streams, func(st *stream) bool { return st.head != nil })
	if q.ticking {
		q.timer.Reset(tickTime)
	} else {
		q.slab = nil // its commands refer to the Queue
	}
}
