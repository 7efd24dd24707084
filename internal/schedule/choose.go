package schedule

import (
	"cmp"
	"slices"
	"time"

	"github.com/gustgpu/gust/internal/core/hosttime"
)

// choose returns the lane of an out-of-order queue for c. Any lane would be correct,
// but work that is ahead of c for no reason delays it.
func (q *queue) choose(c *Command, class class) *lane {
	waits := false
	for _, e := range c.work.edges {
		if d := e.to; d.stage == submitted {
			l := d.work.lane
			if l.tail == d && l.q == q && (l.class == class || c.kind == KindMarker || c.kind == KindBarrier) && l.class < writes {
				return l
			}
			waits = waits || l.class != class
		}
	}
	copies := class == upload || class == download
	for _, l := range q.lanes {
		// Two copies in one direction only halve each other's speed, and so each ends
		// later. They share a lane unless that could hold one up for long.
		if l.class == class && (l.head == nil || copies && !l.stuck && (waits || l.waiter == nil)) {
			return l
		}
	}
	if q.count(class) < classes[class].lanes {
		if native, err := q.adapter.NewLane(q.laneOptions(class)); err == nil { // or make do with those there are
			return q.addLane(native, class)
		}
	}
	return q.leastBusy(class)
}

// askAgainAfter spaces the searches for an idle lane, as each question costs a third
// of a launch.
const askAgainAfter = 200 * time.Microsecond

// leastBusy chooses among lanes that all had work when they were last asked.
func (q *queue) leastBusy(class class) *lane {
	var buffer [maxLanes]*lane
	lanes := buffer[:0]
	for _, l := range q.lanes {
		if l.class == class {
			lanes = append(lanes, l)
		}
	}
	if len(lanes) == 0 {
		return q.lanes[0]
	} else if len(lanes) == 1 {
		return lanes[0]
	}
	slices.SortFunc(lanes, func(a, b *lane) int { return cmp.Compare(a.tail.id, b.tail.id) })
	if hosttime.Since(q.allBusy) > askAgainAfter {
		for _, l := range lanes {
			l.pollTail()
			// Retiring one lane's commands retires those that they followed.
			if i := slices.IndexFunc(lanes, func(l *lane) bool { return l.head == nil }); i >= 0 {
				return lanes[i]
			}
		}
		q.allBusy = hosttime.Now()
	}
	// Take turns, but avoid the lane with the oldest command: if any is held up, it is.
	oldest := slices.MinFunc(lanes, func(a, b *lane) int { return cmp.Compare(a.head.id, b.head.id) })
	if lanes[0] == oldest {
		return lanes[1]
	}
	return lanes[0]
}
