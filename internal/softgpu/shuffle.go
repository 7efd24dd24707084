package softgpu

import (
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// With a seed, one operation runs at a time, and only while the host waits for work. So
// the order depends on what was submitted, and not on timing. Two timers keep alive the
// programs that would otherwise hang, at the cost of a reproducible order.
const (
	// idleLimit is how long work lies still while the host neither waits nor submits.
	idleLimit = 250 * time.Millisecond
	// turnLimit is how long an operation that may be waiting for another keeps the turn, and how
	// long a query waits for the work that it starts.
	turnLimit = 100 * time.Millisecond
)

// A shuffler decides which stream goes next. The driver's lock guards it.
type shuffler struct {
	random *rand.Rand
	// A kernel's order depends only on the seed and on how many ran before it.
	seed     uint64
	launches atomic.Uint64
	// turn is the stream that has been chosen, if any.
	turn *stream
	// wanted holds the sync points that the host has waited for or polled.
	wanted  []syncPoint
	granted sync.Cond
	idle    *time.Timer
}

func (h *shuffler) nextSeed() uint64 { return rand.NewPCG(h.seed, h.launches.Add(1)).Uint64() | 1 }

// want lets work run until the sync points are reached, and reports whether that asks for more than before.
func (d *Driver) want(points ...syncPoint) (more bool) {
	if d.shuffler == nil {
		return false
	}
	for _, m := range points {
		if !m.reached() && !slices.Contains(d.shuffler.wanted, m) {
			d.shuffler.wanted = append(d.shuffler.wanted, m)
			more = true
		}
	}
	d.dispatch()
	return more
}

// awaitTurns waits until no stream has the turn, or for turnLimit. If a query returned at once,
// the work that it had started would race with the host's next submissions.
func (d *Driver) awaitTurns() {
	h, late := d.shuffler, false
	defer time.AfterFunc(turnLimit, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		late = true
		h.granted.Broadcast()
	}).Stop()
	for h.turn != nil && !late {
		h.granted.Wait()
	}
}

func (d *Driver) wantAll() {
	for s := range d.busy {
		d.want(s.tail())
	}
}

// submitted restarts the timer that runs the work of a host which never waits or polls.
func (d *Driver) submitted() {
	if d.shuffler == nil {
		return
	}
	if d.shuffler.idle != nil {
		d.shuffler.idle.Stop()
	}
	d.shuffler.idle = time.AfterFunc(idleLimit, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.wantAll()
	})
	d.dispatch()
}

// dispatch gives a free turn to one of the streams that can start a task.
func (d *Driver) dispatch() {
	h := d.shuffler
	if h == nil {
		return
	}
	h.wanted = slices.DeleteFunc(h.wanted, syncPoint.reached)
	if h.turn != nil || len(h.wanted) == 0 {
		return
	}
	ready := slices.DeleteFunc(d.streamsAtWork(), func(s *stream) bool { return s.random != nil || s.held() })
	// When the layers above record events depends on timing. So such tasks go first, and
	// draw no random number.
	i := slices.IndexFunc(ready, (*stream).isBookkeeping)
	if i >= 0 {
		h.turn, ready[i].random = ready[i], h.random
	} else if len(ready) > 0 {
		h.turn = ready[h.random.IntN(len(ready))]
		h.turn.random = fork(h.random)
	}
	h.granted.Broadcast()
}

// isBookkeeping reports whether the next task of s does nothing that a kernel or a copy could notice.
func (s *stream) isBookkeeping() bool {
	_, records := s.queue[0].op.(*recording)
	_, isEmpty := s.queue[0].op.(empty)
	return records || isEmpty
}

// fork returns a source of its own for a task or a node, or nil without a seed.
func fork(random *rand.Rand) *rand.Rand {
	if random == nil {
		return nil
	}
	return rand.New(rand.NewPCG(random.Uint64(), 0))
}

// takeTurn waits until s is chosen, and returns the function that gives the turn
// up early.
func (s *stream) takeTurn() (giveWay func()) {
	d := s.ctx.d
	if d.shuffler == nil {
		return func() {}
	}
	for s.random == nil {
		d.shuffler.granted.Wait()
	}
	task := s.retired
	return sync.OnceFunc(func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		if s.retired == task {
			s.endTurn()
		}
	})
}

func (s *stream) endTurn() {
	h := s.ctx.d.shuffler
	if h != nil {
		if h.turn == s {
			h.turn = nil
			h.granted.Broadcast()
		}
		s.ctx.d.dispatch()
	}
}

// mayBlock gives up the turn unless the caller calls done within turnLimit.
func (x executor) mayBlock() (done func() bool) {
	if x.random == nil {
		return func() bool { return false }
	}
	return time.AfterFunc(turnLimit, x.giveWay).Stop
}

// runShuffled runs the steps one at a time, in a random order. A step that gives way keeps
// running beside the next.
func (s schedule) runShuffled(x executor) error {
	type news struct {
		step  int
		ended bool
	}
	r := s.newRun(x)
	ready, running := s.roots(), 0
	reports := make(chan news, 2*len(s))
	for holder := -1; running > 0 || len(ready) > 0 && x.healthy.Err() == nil; {
		if holder < 0 && len(ready) > 0 && x.healthy.Err() == nil {
			k := x.random.IntN(len(ready))
			i, own := ready[k], x
			holder = i
			running++
			ready = slices.Delete(ready, k, k+1)
			own.random, own.giveWay = fork(x.random), sync.OnceFunc(func() { reports <- news{i, false} })
			go func() {
				r.runStep(own, i)
				reports <- news{i, true}
			}()
		} else if holder < 0 {
			x.giveWay()
		}
		n := <-reports
		if n.step == holder {
			holder = -1
		}
		if n.ended {
			running, ready = running-1, r.release(ready, n.step)
		}
	}
	return x.fault()
}
