package softgpu

import (
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// With a seed, one operation runs at a time, and only while the host waits for
// some. So the choices depend on what was submitted, and not on when. Two timers
// keep programs alive that would otherwise hang, at the cost of that promise.
const (
	// idleLimit is how long work lies still while the host neither waits nor submits.
	idleLimit = 250 * time.Millisecond
	// turnLimit is how long an operation that may be waiting for another keeps the turn.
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
	// wanted is what the host has asked about.
	wanted  []mark
	granted sync.Cond
	idle    *time.Timer
}

func (h *shuffler) nextSeed() uint64 { return rand.NewPCG(h.seed, h.launches.Add(1)).Uint64() | 1 }

// want lets work run until the marks are reached.
func (d *Driver) want(marks ...mark) {
	if d.shuffler == nil {
		return
	}
	for _, m := range marks {
		if !m.reached() && !slices.Contains(d.shuffler.wanted, m) {
			d.shuffler.wanted = append(d.shuffler.wanted, m)
		}
	}
	d.dispatch()
}

func (d *Driver) wantAll() {
	for s := range d.busy {
		d.want(s.tail())
	}
}

// submitted restarts the wait for a host that never asks.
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
	if h.wanted = slices.DeleteFunc(h.wanted, mark.reached); h.turn != nil || len(h.wanted) == 0 {
		return
	}
	ready := slices.DeleteFunc(d.streamsAtWork(), func(s *stream) bool { return s.random != nil || s.held() })
	// The layers above record events as their timing has it, so those go first
	// and use none of the seed.
	if i := slices.IndexFunc(ready, (*stream).keepsBooks); i >= 0 {
		h.turn, ready[i].random = ready[i], h.random
	} else if len(ready) > 0 {
		h.turn = ready[h.random.IntN(len(ready))]
		h.turn.random = fork(h.random)
	}
	h.granted.Broadcast()
}

// keepsBooks reports whether the next task of s does nothing that a kernel or a copy could notice.
func (s *stream) keepsBooks() bool {
	switch s.queue[0].op.(type) {
	case *recording, empty:
		return true
	}
	return false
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
	if h := s.ctx.d.shuffler; h != nil {
		if h.turn == s {
			h.turn = nil
		}
		s.ctx.d.dispatch()
	}
}

// mayBlock gives way if the caller takes long to call the function that it returns.
func (x executor) mayBlock() (done func() bool) {
	if x.random == nil {
		return func() bool { return false }
	}
	return time.AfterFunc(turnLimit, x.giveWay).Stop
}

// runShuffled runs the steps one at a time in a random order, but for those that give way.
func (s schedule) runShuffled(x executor) error {
	type news struct {
		step  int
		ended bool
	}
	r := s.newRun(x)
	ready, running, reports := s.roots(), 0, make(chan news, 2*len(s))
	for holder := -1; running > 0 || len(ready) > 0 && x.healthy.Err() == nil; {
		if holder < 0 && len(ready) > 0 && x.healthy.Err() == nil {
			k := x.random.IntN(len(ready))
			i, own := ready[k], x
			holder, running, ready = i, running+1, slices.Delete(ready, k, k+1)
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
