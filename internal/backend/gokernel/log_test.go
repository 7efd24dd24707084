package gokernel

import (
	"strings"
	"testing"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/program"
)

func TestWorkIsNotOverUntilItsTextHasArrived(t *testing.T) {
	r := newRig(t)
	s := r.stream()
	r.submit(s, r.op(r.report(), 1, 2))
	last := r.submit(s, r.op(r.report(), 2, 1))
	run(s)
	if done, err := last.Query(); done || err != nil {
		t.Errorf("before the fetch: %v, %v", done, err)
	}
	before := r.f.copied
	r.await(last.Query)
	const records = 3 * 16
	if got, copies := r.printed(), len(r.d.fetcher.stream.(*fakeStream).work); got != "1\n1\n2\n" || r.f.copied-before != records || copies != 1 {
		t.Errorf("printed %q, after %d copies of %d bytes in all", got, copies, r.f.copied-before)
	}
}

func TestAnOverflowIsAnnouncedOnce(t *testing.T) {
	r := newRig(t)
	s := r.stream()
	r.submit(s, r.op(r.report(), 1, program.LogWords))
	r.submit(s, r.op(r.report(), 2, 1))
	run(s)
	r.await(s.Idle)
	r.submit(s, r.op(r.report(), 3, 1))
	run(s)
	r.await(s.Idle)
	if got := r.printed(); got != strings.Repeat("1\n", program.LogWords/2)+program.Overflow+"3\n" {
		t.Errorf("printed %d bytes, which end with %q", len(got), got[max(0, len(got)-120):])
	}
}

func TestAStreamThatIsNeverIdleLosesNoText(t *testing.T) {
	r := newRig(t)
	s := r.stream()
	const launches, lines = 12, program.LogWords / 20
	var pending backend.Event
	for range launches {
		next := r.submit(s, r.op(r.report(), 1, lines))
		if pending != nil {
			run(s)
			r.await(pending.Query)
		}
		pending = next
	}
	r.await(s.Idle)
	if got := r.printed(); got != strings.Repeat("1\n", launches*lines) {
		t.Errorf("printed %d bytes, want %d", len(got), 2*launches*lines)
	}
	logs := 0
	for _, words := range r.f.memory {
		if len(words) > program.LogWords {
			logs++
		}
	}
	if logs != 2 {
		t.Errorf("it made %d logs", logs)
	}
}
