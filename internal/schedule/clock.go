package schedule

import (
	"cmp"
	"errors"
	"runtime"
	"time"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/hosttime"
)

const (
	// anchorLife keeps the drift between the two clocks, some tens of parts in a
	// million, to a few microseconds. It also keeps the intervals short that some
	// devices give as float32, or from a counter that wraps.
	anchorLife = 100 * time.Millisecond
	// An anchor is the best of anchorTries, or the first to be within anchorSpread.
	anchorTries  = 8
	anchorSpread = 8 * time.Microsecond
	// A stream may share a hardware queue with one that is held up. Then an anchor
	// does not arrive, and the old one has to do. The older that is, the more its
	// successor is worth waiting for.
	leastPatience, mostPatience = 500 * time.Microsecond, 2 * time.Second
	patienceShare               = 2000
	// The clocks' rates are compared over about this much time. A longer gap between
	// two anchors is too coarse in float32 to count.
	driftWindow = 16 * time.Second
)

// clock relates a device's time to the host's. The scheduler's lock guards it.
type clock struct {
	now    func() time.Time
	stream backend.Stream // has nothing else to do
	anchor backend.Event
	at     time.Time     // when the device passed the anchor
	spread time.Duration // the uncertainty of at
	tried  time.Time     // when a renewal was last tried
	late   backend.Event // an anchor that did not arrive
	// The host's clock gained drift while the device's advanced by baseline.
	drift, baseline time.Duration
}

func (k *clock) event(adapter backend.Device) (event backend.Event, err error) {
	if k.stream == nil {
		k.stream, err = adapter.NewStream(backend.StreamOptions{Timed: true})
		if err != nil {
			k.stream = nil
			return nil, err
		}
	}
	return k.stream.Submit(&markerOp, nil, backend.Timed)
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

// renew replaces the anchor with the most precise of a few sightings.
func (k *clock) renew(adapter backend.Device, patience time.Duration) error {
	k.tried = k.now()
	if k.late != nil {
		if passed, err := k.late.Query(); !passed {
			return cmp.Or(err, errNoAnchor)
		}
		k.late.Release()
		k.late = nil
	}
	var best sighting
	for try := 0; try == 0 || try < anchorTries && best.spread > anchorSpread; try++ {
		next, err := k.sight(adapter, patience)
		if err != nil && try == 0 {
			return err
		} else if err != nil {
			break
		}
		if try == 0 || next.spread < best.spread {
			best, next = next, best
		}
		if next.event != nil {
			next.event.Release()
		}
	}
	if k.anchor != nil {
		k.learnDrift(best)
		k.anchor.Release()
	}
	k.anchor, k.at, k.spread = best.event, best.at, best.spread
	return nil
}

// sighting is an event that the device passed within half of spread from at.
type sighting struct {
	event  backend.Event
	at     time.Time
	spread time.Duration
}

// sight times a marker on the idle stream. The device passes it after the last
// question that was answered with no, and before the answer yes.
func (k *clock) sight(adapter backend.Device, patience time.Duration) (sighting, error) {
	before := k.now()
	event, err := k.event(adapter)
	if err != nil {
		return sighting{}, err
	}
	for start, began := before, hosttime.Now(); ; {
		asked := k.now()
		passed, err := event.Query()
		if passed {
			spread := k.now().Sub(before)
			return sighting{event, before.Add(spread / 2), spread}, nil
		}
		before = asked
		if err != nil || asked.Sub(start) > patience {
			k.late = event
			return sighting{}, cmp.Or(err, errNoAnchor)
		}
		if hosttime.Since(began) > anchorSpread {
			runtime.Gosched() // the device may be a goroutine
		}
	}
}

// learnDrift compares the clocks from the anchor to its successor.
func (k *clock) learnDrift(next sighting) {
	byHost := next.at.Sub(k.at)
	if byHost > driftWindow || max(k.spread, next.spread) > 2*anchorSpread {
		return
	}
	if byDevice, _, err := next.event.Times(k.anchor); err == nil {
		k.drift, k.baseline = k.drift+byHost-byDevice, k.baseline+byDevice
	}
	if k.baseline > 2*driftWindow { // rates change with temperature
		k.drift, k.baseline = k.drift/2, k.baseline/2
	}
}

// byHost converts a duration from the device's clock to the host's. Otherwise the start of a command
// of some seconds would be off by a hundred microseconds.
func (k *clock) byHost(d time.Duration) time.Duration {
	if k.drift.Abs() <= anchorSpread || k.baseline < d/2 || k.baseline <= 0 { // too little is known
		return d
	}
	return d + time.Duration(float64(d)*float64(k.drift)/float64(k.baseline))
}

// refresh renews the anchor if that is due.
func (k *clock) refresh(adapter backend.Device, now time.Time) {
	if now.Sub(k.tried) > anchorLife {
		_ = k.renew(adapter, min(max(now.Sub(k.at)/patienceShare, leastPatience), mostPatience)) // on failure, the old anchor stays
	}
}

func (k *clock) close() {
	for _, event := range []backend.Event{k.anchor, k.late} {
		if event != nil {
			event.Release()
		}
	}
	if k.stream != nil {
		k.stream.Close()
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
	k.refresh(q.adapter, now)
	ended, took, err := w.event.Times(k.anchor)
	if err == nil && w.slow != nil && w.slow.first != nil {
		took, _, err = w.event.Times(w.slow.first)
	}
	if err != nil {
		q.fail(c, c.commandError(err))
		return
	}
	// The duration is exact. So it is moved, and not cut, to lie between the submission
	// and now, or at least after the submission.
	t.Ended, took = k.at.Add(ended), k.byHost(took)
	if t.Ended.After(now) {
		t.Ended = now
	}
	t.Started = t.Ended.Add(-max(took, 0))
	if t.Started.Before(t.Submitted) {
		t.Started, t.Ended = t.Submitted, t.Submitted.Add(max(took, 0))
	}
}
