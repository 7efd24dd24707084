package lifetime

import (
	"maps"

	"github.com/gustgpu/gust/internal/poll"
)

// uses holds, for each lane that uses an object, the last submission that does.
// Most objects stay on one lane, which costs no map.
type uses struct {
	lane    *poll.Lane
	seq     uint64
	others  map[*poll.Lane]uint64
	pruneAt int
}

func (u *uses) add(lane *poll.Lane, seq uint64) {
	if u.lane == lane || u.lane == nil || u.lane.Reached(u.seq) {
		u.lane, u.seq = lane, seq
		return
	}
	if u.others == nil {
		u.others = make(map[*poll.Lane]uint64)
	}
	u.others[lane] = seq
	// A module outlives any number of streams, so forget those that are done.
	if len(u.others) > u.pruneAt {
		maps.DeleteFunc(u.others, (*poll.Lane).Reached)
		u.pruneAt = 2*len(u.others) + 16
	}
}

func (u *uses) complete() bool {
	maps.DeleteFunc(u.others, (*poll.Lane).Reached)
	return len(u.others) == 0 && (u.lane == nil || u.lane.Reached(u.seq))
}

func (u *uses) settle() {
	if u.lane != nil {
		u.lane.Settle(u.seq)
	}
	for lane, seq := range u.others {
		lane.Settle(seq)
	}
}
