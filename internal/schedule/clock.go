package schedule

import (
	"errors"
	"runtime"
	"time"

	"github.com/gustgpu/gust/internal/backend"
)

const (
	// anchorLife keeps the drift between the two clocks, some tens of parts in a
	// million, to a few microseconds. It also keeps the intervals short that some
	// devices give as float32, or from a counter that wraps.
	anchorLife = 100 * time.Millisecond
	// An anchor is the best of anchorTries, or the first to be within anchorSpread.
	anchorTries  = 8
	anchorSpread = 8 * time.Microsecond
	// A lane may share a hardware queue with one that is held up. Then an anchor
	// does not arrive, and the old one has to do. The older that is, the more its
	// successor is worth waiting for.
	leastPatience, mostPatience = 500 * time.Microsecond, 2 * time.Second
	patienceShare               = 2000
)

// clock relates a device's time to the host's. The scheduler's lock guards it.
type clock struct {
	now    func() time.Time
	lane   backend.Lane // has nothing else to do
	anchor backend.Mark
	at     time.Time    // when the device passed the anchor
	tried  time.Time    // when a renewal was last tried
	late   backend.Mark // an anchor that did not arrive
}

func (k *clock) mark(adapter backend.Device) (mark backend.Mark, err error) {
	if k.lane == nil {
		if k.lane, err = adapter.NewLane(backend.LaneOptions{Timed: true}); err != nil {
			k.lane = nil
			return nil, err
		}
	}
	return k.lane.Submit(&markerOp, nil, backend.Timed)
}

var errNoAnchor = errors.New("the device is too busy to read its clock; create timed queues before the work starts")

func (d *device) startClock() error {
	d.mu.Lock()
	defer d.unlock()
	if d.clock.anchor != nil {
		return nil
	}
	return d.clock.renew(d.adapter, mostPatience)
}

// renew times markers on an idle lane. The device passes each between the start
// of its submission and the moment that the host sees it.
func (k *clock) renew(adapter backend.Device, patience time.Duration) error {
	k.tried = k.now()
	if k.late != nil {
		if passed, err := k.late.Query(); !passed {
			return errors.Join(err, errNoAnchor)
		}
		k.late.Release()
		k.late = nil
	}
	var best time.Duration
	for try := 0; try == 0 || try < anchorTries && best > anchorSpread; try++ {
		before := k.now()
		mark, err := k.mark(adapter)
		if err != nil {
			return err
		}
		for start := time.Now(); ; {
			asked := k.now()
			passed, err := mark.Query()
			if passed {
				break
			}
			before = asked
			if waited := time.Since(start); err != nil || waited > patience {
				if k.late = mark; try > 0 {
					return nil
				}
				return errors.Join(err, errNoAnchor)
			} else if waited > anchorSpread {
				runtime.Gosched() // the device may be a goroutine
			}
		}
		if spread := k.now().Sub(before); try == 0 || spread < best {
			best, k.at = spread, before.Add(spread/2)
			mark, k.anchor = k.anchor, mark
		}
		if mark != nil {
			mark.Release()
		}
	}
	return nil
}

func (k *clock) close() {
	for _, mark := range []backend.Mark{k.anchor, k.late} {
		if mark != nil {
			mark.Release()
		}
	}
	if k.lane != nil {
		k.lane.Close()
	}
}

// time completes the times of a command that is being retired.
func (q *queue) time(c *Command, passed bool) {
	k, w, t := &q.clock, c.work, &c.details.times
	now := k.now()
	if !passed || c.failure != nil {
		if t.Ended.IsZero() {
			t.Submitted, t.Started, t.Ended = now, now, now
		}
		return
	}
	if now.Sub(k.tried) > anchorLife {
		_ = k.renew(q.adapter, min(max(now.Sub(k.at)/patienceShare, leastPatience), mostPatience))
	}
	ended, took, err := w.mark.Times(k.anchor)
	if err == nil && w.slow != nil && w.slow.first != nil {
		took, _, err = w.mark.Times(w.slow.first)
	}
	if err != nil {
		q.fail(c, c.mishap(err))
		return
	}
	// The duration is the device's own, and exact. So it is moved, and not cut, to
	// lie between the submission and now, or at least after the submission.
	t.Ended = k.at.Add(ended)
	if t.Ended.After(now) {
		t.Ended = now
	}
	if t.Started = t.Ended.Add(-max(took, 0)); t.Started.Before(t.Submitted) {
		t.Started, t.Ended = t.Submitted, t.Submitted.Add(max(took, 0))
	}
}
