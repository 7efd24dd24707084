package outcome

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
)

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
	lock()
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
	lock()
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
	more += len(list) - len(errs)
	if more > 0 {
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
	lock()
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
	lock()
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
	lock()
	defer mu.Unlock()
	for _, k := range e.list {
		k.Cause.see(Reported, k.last)
	}
	return e.err
}
