package schedule

import (
	"cmp"
	"slices"
	"time"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/hosttime"
)

// choose returns the stream of an out-of-order queue for c. Any stream would be correct,
// but work that is ahead of c for no reason delays it.
func (q *queue) choose(c *Command, class class) *stream {
	if class >= writes {
		return q.chooseForSlice(class)
	}
	waits := false
	for _, e := range c.work.edges {
		if d := e.to; d.stage == submitted {
			st := d.work.stream
			if st.tail == d && st.q == q && (st.class == class || c.kind == backend.KindMarker || c.kind == backend.KindBarrier) && st.class < writes {
				return st
			}
			waits = waits || st.class != class
		}
	}
	copies := class == upload || class == download
	for _, st := range q.streams {
		// Two copies in one direction only halve each other's speed, and so each ends
		// later. They share a stream unless that could hold one up for long.
		if st.class == class && (st.head == nil || copies && !st.stuck && (waits || st.waiter == nil)) {
			return st
		}
	}
	if st := q.grow(class); st != nil {
		return st
	}
	return q.leastBusy(class)
}

// chooseForSlice gives each caller a stream of its own if it can. A long copy begins by waiting for its
// stream, and could otherwise not prepare its first pieces while those of other callers are on their way.
func (q *queue) chooseForSlice(class class) (least *stream) {
	for _, st := range q.streams {
		if st.class == class && (least == nil || st.callers < least.callers) {
			least = st
		}
	}
	if least != nil && least.callers == 0 {
		return least
	}
	return cmp.Or(q.grow(class), least, q.streams[0])
}

// grow adds a stream of a class, or returns nil if the present streams must do.
func (q *queue) grow(class class) *stream {
	if q.count(class) >= classes[class].streams {
		return nil
	}
	native, err := q.adapter.NewStream(q.streamOptions(class))
	if err != nil {
		return nil
	}
	return q.addStream(native, class)
}

// askAgainAfter spaces the searches for an idle stream, as each question costs a third
// of a launch.
const askAgainAfter = 200 * time.Microsecond

// leastBusy chooses among streams that all had work when they were last asked.
func (q *queue) leastBusy(class class) *stream {
	var buffer [maxStreams]*stream
	streams := buffer[:0]
	for _, st := range q.streams {
		if st.class == class {
			streams = append(streams, st)
		}
	}
	if len(streams) == 0 {
		return q.streams[0]
	} else if len(streams) == 1 {
		return streams[0]
	}
	slices.SortFunc(streams, func(a, b *stream) int { return cmp.Compare(a.tail.id, b.tail.id) })
	if hosttime.Since(q.allBusy) > askAgainAfter {
		for _, st := range streams {
			st.pollTail()
			// Retiring one stream's commands retires those that they followed.
			if i := slices.IndexFunc(streams, func(st *stream) bool { return st.head == nil }); i >= 0 {
				return streams[i]
			}
		}
		q.allBusy = hosttime.Now()
	}
	// Take turns, but avoid the stream with the oldest command, which is the likeliest to be stuck.
	oldest := slices.MinFunc(streams, func(a, b *stream) int { return cmp.Compare(a.head.id, b.head.id) })
	if streams[0] == oldest {
		return streams[1]
	}
	return streams[0]
}
