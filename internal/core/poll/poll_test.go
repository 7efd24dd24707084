package poll_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/gustgpu/gust/internal/core/poll"
	"github.com/gustgpu/gust/internal/core/poll/polltest"
)

func newLane(t *testing.T) (*poll.Lane, *polltest.Queue) {
	var p poll.Poller
	q := new(polltest.Queue)
	lane := p.Lane(q)
	t.Cleanup(func() {
		q.Finish(1 << 30)
		lane.Seal().Settle()
		p.Drain()
		if made, released := q.Markers(); made != released {
			t.Errorf("%d markers were made, and %d released", made, released)
		}
	})
	return lane, q
}

func pending(t *testing.T, wait func(context.Context) error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
	defer cancel()
	if err := wait(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("a wait for unfinished work returned %v", err)
	}
}

func TestAFenceLeavesOutLaterWork(t *testing.T) {
	lane, q := newLane(t)
	first := q.Submit(lane)
	fence := lane.Fence()
	second := q.Submit(lane)
	q.Finish(1)
	if err := fence.Wait(t.Context()); err != nil || !lane.Reached(first) || lane.Reached(second) {
		t.Errorf("got %v, with the first reached %v and the second %v", err, lane.Reached(first), lane.Reached(second))
	}
}

func TestGivingUpLosesNothing(t *testing.T) {
	lane, q := newLane(t)
	seq := q.Submit(lane)
	pending(t, lane.Wait)
	q.Finish(1)
	if err := lane.Wait(t.Context()); err != nil || !lane.Reached(seq) {
		t.Errorf("the second wait gave %v, and reached is %v", err, lane.Reached(seq))
	}
}

func TestACrowdSharesOneMarker(t *testing.T) {
	lane, q := newLane(t)
	q.Submit(lane)
	pending(t, lane.Wait)
	var crowd sync.WaitGroup
	for range 1000 {
		crowd.Go(lane.Fence().Settle)
	}
	q.Finish(1)
	crowd.Wait()
	if made, _ := q.Markers(); made != 1 {
		t.Errorf("%d markers were made", made)
	}
}

func TestAFailureWakesWaitersAndCompletesNothing(t *testing.T) {
	lane, q := newLane(t)
	seq, fault := q.Submit(lane), errors.New("fault")
	fence := lane.Fence()
	q.Fail(fault)
	lane.Settle(seq)
	if err := fence.Wait(t.Context()); !errors.Is(err, fault) || lane.Reached(seq) {
		t.Errorf("got %v, and reached is %v", err, lane.Reached(seq))
	}
}

func TestGivingUpOnABlockedLaneLeavesItUsable(t *testing.T) {
	lane, q := newLane(t)
	lane.Begin()
	pending(t, func(ctx context.Context) error {
		_, err := lane.BeginContext(ctx)
		return err
	})
	lane.End()
	if seq := q.Submit(lane); seq != 2 {
		t.Errorf("the second submission is numbered %d", seq)
	}
}
