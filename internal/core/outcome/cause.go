package outcome

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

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
	mu.Lock()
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

// Failure is the failure of one piece of work.
type Failure struct {
	ID    uint64
	Err   error
	Cause *Cause
}

const (
	// maxKept bounds the failures that a list keeps. It only counts the others.
	maxKept = 1024
	// maxJoined bounds the failures that one error describes.
	maxJoined = 64
)

// Unseen is a list of failures, each cause once, that leaves out those which have been seen
// at its level.
type Unseen struct {
	Level Sight

	key      uint64      // 0 until it is needed
	used     atomic.Bool // it may have a failure
	kept     []kept
	overflow *overflow
	takes    atomic.Uint64
	taken    error // what the latest Take returned
}

// kept is the first failure of a cause in a list.
type kept struct {
	Failure
	last  uint64 // the ID of the cause's latest failure there
	class class
}

// overflow counts the unseen failures that a full list has no room for.
type overflow struct {
	viewpoint
	count  int
	latest kept
}

// counted is a failure in an overflow. Its cause holds it, so that it takes no memory once
// nothing can see it any more.
type counted struct {
	in *overflow
	id uint64
}

// Add adds a failure.
func (u *Unseen) Add(f Failure) {
	mu.Lock()
	defer mu.Unlock()
	u.add(kept{Failure: f, last: f.ID})
}

func (u *Unseen) viewpoint() viewpoint {
	if u.key == 0 {
		u.key = NewID()
	}
	return viewpoint{u.Level, u.key}
}

func (u *Unseen) seen(k kept) bool { return k.Cause.seenFrom(u.viewpoint()) >= k.last }

// Before returns the cause of an unseen failure that precedes the work of that ID, or nil.
func (u *Unseen) Before(id uint64) *Cause {
	if !u.used.Load() {
		return nil
	}
	mu.Lock()
	defer mu.Unlock()
	list, _ := u.pending()
	for _, k := range list {
		if k.last < id || k.ID < id && k.Cause.seenFrom(u.viewpoint()) < k.ID {
			return k.Cause
		}
	}
	return nil
}

func (u *Unseen) add(k kept) {
	if u.seen(k) {
		return
	}
	u.kept = slices.DeleteFunc(u.kept, u.seen)
	u.used.Store(true)
	if i := slices.IndexFunc(u.kept, func(old kept) bool { return old.Cause == k.Cause }); i >= 0 {
		u.kept[i].last = max(u.kept[i].last, k.last)
		u.kept[i].class |= k.class
		return
	}
	if len(u.kept) < maxKept {
		u.kept = append(u.kept, k)
		return
	}
	if u.overflow == nil {
		u.overflow = &overflow{viewpoint: u.viewpoint()}
	}
	over, cause := u.overflow, k.Cause
	if i := slices.IndexFunc(cause.counted, func(n counted) bool { return n.in == over }); i >= 0 {
		cause.counted[i].id = max(cause.counted[i].id, k.last)
	} else {
		cause.counted = append(cause.counted, counted{over, k.last})
		over.count++
	}
	over.latest = k
}

// pending returns the failures that are unseen, and how many more are only counted.
func (u *Unseen) pending() (list []kept, more int) {
	u.kept = slices.DeleteFunc(u.kept, u.seen)
	list = u.kept
	if over := u.overflow; over != nil && over.count > 0 {
		more = over.count
		if !u.seen(over.latest) {
			list, more = append(slices.Clip(list), over.latest), more-1
		}
	}
	u.used.Store(len(list)+more > 0)
	return list, more
}

func join(list []kept, more int) error {
	var errs []error
	for _, k := range list[:min(len(list), maxJoined)] {
		errs = append(errs, k.Err)
	}
	if more += len(list) - len(errs); more > 0 {
		errs = append(errs, fmt.Errorf("%d further failures went unseen", more))
	}
	if len(errs) == 1 {
		return errs[0]
	}
	return errors.Join(errs...)
}

// Takes returns how often [Unseen.Take] has found a failure.
func (u *Unseen) Takes() uint64 { return u.takes.Load() }

// Take empties the list, and returns its failures, which then count as seen at that level.
// A waiter passes what [Unseen.Takes] returned when its wait began, and so also gets the
// failures that another waiter has just taken.
func (u *Unseen) Take(level Sight, takes uint64) error {
	if !u.used.Load() && u.takes.Load() == takes {
		return nil
	}
	mu.Lock()
	defer mu.Unlock()
	var shared error
	if u.takes.Load() != takes {
		shared = u.taken
	}
	list, more := u.pending()
	err := join(list, more)
	if err == nil {
		return shared
	}
	u.taken = err
	u.takes.Add(1)
	u.used.Store(false)
	u.kept, u.overflow = nil, nil
	for _, k := range list {
		k.Cause.see(level, k.last)
	}
	if shared != nil {
		return errors.Join(shared, err)
	}
	return err
}

// Left returns the failures in the list for a Close to return. Since a deferred Close drops
// its error, they count as [Reported] only once something looks into that error.
func (u *Unseen) Left() error {
	if !u.used.Load() {
		return nil
	}
	mu.Lock()
	defer mu.Unlock()
	list, more := u.pending()
	if len(list)+more == 0 {
		return nil
	}
	return &leftError{join(list, more), slices.Clone(list)}
}

type leftError struct {
	err  error
	list []kept
}

func (e *leftError) Error() string { return e.Unwrap().Error() }

func (e *leftError) Unwrap() error {
	mu.Lock()
	defer mu.Unlock()
	for _, k := range e.list {
		k.Cause.see(Reported, k.last)
	}
	return e.err
}
