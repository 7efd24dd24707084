package outcome

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gustgpu/gust/internal/core/program"
)

// Sight is how directly a program has been told of a failure. Each level implies the
// later ones. A report that may have gone to another goroutine than the owner of the work
// does not keep the failure from the calls that the owner is more likely to make.
type Sight uint8

// The levels.
const (
	Examined Sight = iota // by a read or an event of the queue or stream that the work is on
	Awaited               // by a wait for a queue or a stream
	Reported              // in any way
)

// Cause is a first failure, which the work that fails because of it shares.
type Cause struct {
	Err error
	// seen holds, for each level after Examined, the ID of the latest work whose failure was
	// seen. That failure tells of the earlier ones too.
	seen [Reported + 1]uint64
	// examined is the same for the level Examined, by the key of each queue's list.
	examined map[uint64]uint64
	counted  []counted
	fault    bool // a Go kernel faulted
	fromHost bool // a host function failed
}

// NewCause returns a cause that nobody has seen. It runs the methods of err, which may be
// a user's, and so is never called under the lock.
func NewCause(err error) *Cause {
	_, fault := errors.AsType[*program.FaultError](err)
	return &Cause{Err: err, fault: fault}
}

// frozen returns err with its text worked out, so that it can be printed under the lock.
func frozen(err error) error { return fmt.Errorf("%w", err) }

// FromHost reports whether the cause is the error of a stream's host function.
func (c *Cause) FromHost() bool { return c.fromHost }

// IsFault reports whether a Go kernel faulted.
func (c *Cause) IsFault() bool { return c.fault }

// Examine notes that a read or an event has told the program how the work of that ID
// failed. The list is that of the work's queue or stream, or nil. The waits for other
// queues and streams still report the cause, as those may have other owners.
func (c *Cause) Examine(list *Unseen, id uint64) {
	lock()
	defer mu.Unlock()
	c.examine(list, id)
}

func (c *Cause) examine(list *Unseen, id uint64) {
	if list != nil {
		if c.examined == nil {
			c.examined = make(map[uint64]uint64)
		}
		key := list.viewpoint().key
		c.examined[key] = max(c.examined[key], id)
	}
	c.see(Awaited, id)
}

func (c *Cause) see(level Sight, id uint64) {
	for ; level <= Reported; level++ {
		c.seen[level] = max(c.seen[level], id)
	}
	c.counted = slices.DeleteFunc(c.counted, func(n counted) bool {
		seen := c.seenFrom(n.in.viewpoint) >= n.id
		if seen {
			n.in.count--
		}
		return seen
	})
}

// viewpoint is what decides whether a failure is seen for one [Unseen].
type viewpoint struct {
	level Sight
	key   uint64
}

// seenFrom returns the ID of the latest work whose failure counts as seen.
func (c *Cause) seenFrom(v viewpoint) uint64 {
	if v.level == Examined {
		return c.examined[v.key]
	}
	return c.seen[v.level]
}
