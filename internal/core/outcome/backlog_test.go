package outcome

import (
	"errors"
	"testing"
)

// Work that cannot fail by itself gets an entry only if its memory is tracked, so no question may
// end the tracking of memory that a postponed entry writes.
func TestAPostponedWriterKeepsItsMemoryTracked(t *testing.T) {
	var contents Contents
	uses := []Use{{&contents, Area{End: size}, ReadWrite}}
	first, _ := TryEnter(NewID(), uses, nil)
	first.Settle(true)
	second, _ := TryEnter(NewID(), uses, nil)
	if len(backlog.entries) != 1 {
		t.Fatal("the second entry was not postponed")
	}
	if HasFailed(&contents, everything) || !contents.Tracked() {
		t.Error("memory with a pending writer has failed, or is not tracked")
	}
	second.Fail(NewCause(errors.New("it failed")))
	second.Settle(true)
	if !HasFailed(&contents, everything) {
		t.Error("the failure is lost")
	}
}
