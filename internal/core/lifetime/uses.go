package lifetime

import (
	"maps"
	"sync/atomic"

	"github.com/gustgpu/gust/internal/core/poll"
)

// use is the last submission of one lane that uses an object.
type use struct {
	lane *poll.Lane
	seq  atomic.Uint64
}

func (u *use) complete() bool { return u.lane == nil || u.lane.Reached(u.seq.Load()) }

// uses holds a use for each lane. Many objects stay on one, which costs no map.
// All but again need the object's lock.
type uses struct {
	latest  atomic.Pointer[use] // nil once the object is closed
	first   use
	others  map[*poll.Lane]*use
	pruneAt int
}

// again renews the latest use without the lock. Whoever replaces latest reads the
// numbers only afterwards, so either that sees this one, or this sees the change.
func (us *uses) again(lane *poll.Lane, seq uint64) bool {
	u := us.latest.Load()
	if u == nil || u.lane != lane {
		return false
	}
	u.seq.Store(seq)
	return us.latest.Load() == u
}

// on returns the use of a lane.
func (us *uses) on(lane *poll.Lane) *use {
	if us.first.lane == nil {
		us.first.lane = lane
	}
	if us.first.lane == lane {
		return &us.first
	}
	u := us.others[lane]
	if u == nil {
		u = &use{lane: lane}
		if us.others == nil {
			us.others = make(map[*poll.Lane]*use)
		}
		us.others[lane] = u
	}
	return u
}

// raise notes a submission that may be older than the lane's last.
func (us *uses) raise(lane *poll.Lane, seq uint64) {
	u := us.on(lane)
	for old := u.seq.Load(); old < seq && !u.seq.CompareAndSwap(old, seq); {
		old = u.seq.Load()
	}
}

// pending returns the last submission of each lane that is not known to be complete.
func (us *uses) pending() (list []Submission) {
	if !us.first.complete() {
		list = append(list, Submission{us.first.lane, us.first.seq.Load()})
	}
	for lane, u := range us.others {
		if !u.complete() {
			list = append(list, Submission{lane, u.seq.Load()})
		}
	}
	return list
}

func (us *uses) add(lane *poll.Lane, seq uint64) {
	u := us.on(lane)
	u.seq.Store(seq)
	us.latest.Store(u)
	// A module outlives any number of streams, so forget those that are done.
	if len(us.others) > us.pruneAt {
		us.prune()
	}
}

func (us *uses) prune() {
	maps.DeleteFunc(us.others, func(_ *poll.Lane, u *use) bool { return u.complete() })
	us.pruneAt = 2*len(us.others) + 16
}

func (us *uses) complete() bool {
	us.prune()
	return len(us.others) == 0 && us.first.complete()
}

// completeBut reports whether only the work of lane may still be pending.
func (us *uses) completeBut(lane *poll.Lane) bool {
	for _, u := range us.others {
		if u.lane != lane && !u.complete() {
			return false
		}
	}
	return us.first.lane == lane || us.first.complete()
}

func (us *uses) settle() {
	if !us.first.complete() {
		us.first.lane.Settle(us.first.seq.Load())
	}
	for lane, u := range us.others {
		lane.Settle(u.seq.Load())
	}
}
