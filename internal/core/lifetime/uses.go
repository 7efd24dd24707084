package lifetime

import (
	"maps"
	"runtime"
	"sync/atomic"

	"github.com/gustgpu/gust/internal/core/poll"
)

// use is the last submission of one timeline that uses an object.
type use struct {
	timeline *poll.Timeline
	seq      poll.Number
}

func (u *use) complete() bool { return u.timeline == nil || u.timeline.Reached(u.seq.Load()) }

// uses holds a use for each timeline. Many objects stay on one timeline, and need no map.
// Every method but again needs the object's lock.
type uses struct {
	latest  atomic.Pointer[use] // nil once the object is closed
	first   use
	others  map[*poll.Timeline]*use
	pruneAt int
}

// again renews the latest use without the lock. Whoever replaces latest reads the numbers
// only afterwards. So either that goroutine sees the new number, or again sees the change.
func (us *uses) again(timeline *poll.Timeline, seq uint64) bool {
	u := us.latest.Load()
	if u == nil || u.timeline != timeline {
		return false
	}
	u.seq.Store(seq)
	return us.latest.Load() == u
}

// ReuseAll is [Object.Reuse] for several objects, at the cost of a single atomic write.
func ReuseAll(one *Object, others []*Object, timeline *poll.Timeline, seq uint64) bool {
	for _, o := range others {
		u := o.h.uses.latest.Load()
		if u == nil || u.timeline != timeline || o.h.zeroing.Pending() {
			return false
		}
		u.seq.Publish(seq)
	}
	if !one.Reuse(timeline, seq) {
		return false
	}
	// As in [uses.again]. Only the caller could have given a use back to this timeline.
	for _, o := range others {
		if u := o.h.uses.latest.Load(); u == nil || u.timeline != timeline {
			return false
		}
	}
	runtime.KeepAlive(others)
	return true
}

// on returns the use of a timeline.
func (us *uses) on(timeline *poll.Timeline) *use {
	if us.first.timeline == nil {
		us.first.timeline = timeline
	}
	if us.first.timeline == timeline {
		return &us.first
	}
	u := us.others[timeline]
	if u == nil {
		u = &use{timeline: timeline}
		if us.others == nil {
			us.others = make(map[*poll.Timeline]*use)
		}
		us.others[timeline] = u
	}
	return u
}

// raise notes a submission that may be older than the timeline's last.
func (us *uses) raise(timeline *poll.Timeline, seq uint64) {
	u := us.on(timeline)
	for old := u.seq.Load(); old < seq && !u.seq.CompareAndSwap(old, seq); {
		old = u.seq.Load()
	}
}

// pending returns the last submission of each timeline that is not known to be complete.
func (us *uses) pending() (list []Submission) {
	if !us.first.complete() {
		list = append(list, Submission{us.first.timeline, us.first.seq.Load()})
	}
	for timeline, u := range us.others {
		if !u.complete() {
			list = append(list, Submission{timeline, u.seq.Load()})
		}
	}
	return list
}

func (us *uses) add(timeline *poll.Timeline, seq uint64) {
	u := us.on(timeline)
	u.seq.Store(seq)
	us.latest.Store(u)
	// A module outlives any number of streams, so forget those that are done.
	if len(us.others) > us.pruneAt {
		us.prune()
	}
}

func (us *uses) prune() {
	maps.DeleteFunc(us.others, func(_ *poll.Timeline, u *use) bool { return u.complete() })
	us.pruneAt = 2*len(us.others) + 16
}

func (us *uses) complete() bool {
	us.prune()
	return len(us.others) == 0 && us.first.complete()
}

// completeBut reports whether only the work of timeline may still be pending.
func (us *uses) completeBut(timeline *poll.Timeline) bool {
	for _, u := range us.others {
		if u.timeline != timeline && !u.complete() {
			return false
		}
	}
	return us.first.timeline == timeline || us.first.complete()
}

func (us *uses) settle() {
	if !us.first.complete() {
		us.first.timeline.Settle(us.first.seq.Load())
	}
	for timeline, u := range us.others {
		timeline.Settle(u.seq.Load())
	}
}
