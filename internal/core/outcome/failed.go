package outcome

import "sync/atomic"

var anyFailure atomic.Bool

// AnyFailure reports whether any work of the process has ever failed. It costs next to nothing.
func AnyFailure() bool { return anyFailure.Load() }

// HasFailed reports whether some of an area is known to have failed.
func HasFailed(contents *Contents, area Area) bool {
	if !contents.Tracked() {
		return false
	}
	lock()
	defer mu.Unlock()
	e := newEntry(NewID(), nil)
	defer e.recycle()
	e.read([]Use{{contents, area, Read}})
	return e.known() != nil
}
