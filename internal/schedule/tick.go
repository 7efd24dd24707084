package schedule

import (
	"math"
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
		q.timer = time.AfterFunc(math.MaxInt64, q.tick) // which reads the field without the lock
	}
	q.timer.Reset(tickTime)
}

// maxSkippedTicks is how many ticks in a row give way to a goroutine that has the lock. A busy submitter
// has it nearly all the time, and each of its commands would have to wake a tick that waited.
const maxSkippedTicks = 10

func (q *queue) tick() {
	if !q.mu.TryLock() {
		if q.skipped.Add(1) <= maxSkippedTicks {
			q.timer.Reset(tickTime)
			return
		}
		q.mu.Lock()
	}
	defer q.unlock()
	q.skipped.Store(0)
	q.poll()
	for _, st := range q.streams {
		st.stuck, st.stalled = st.head != nil && st.head == st.stalled, st.head
	}
	if q.timed && q.pending > 0 && !q.closed { // so that the drift is known for the whole of a long command
		q.clock.refresh(q.adapter, q.clock.now())
	}
	q.job.forget() // or its buffers would stay reachable
	// Starting the timer again takes a submitter as long as several launches, so it runs until a whole tick is idle.
	ended := q.completed + q.failed
	q.ticking = ended != q.endedAtTick || slices.ContainsFunc(q.streams, func(st *stream) bool { return st.head != nil })
	q.endedAtTick = ended
	if q.ticking {
		q.timer.Reset(tickTime)
	} else {
		q.slab = nil // its commands refer to the Queue
	}
}
