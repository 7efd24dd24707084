package lifetime

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gustgpu/gust/internal/hosttime"
	"github.com/gustgpu/gust/internal/poll"
)

const (
	// Stalling releases give up on an idle moment after this long and this many
	// rounds of work that completed and was replaced at once. Such work is
	// evidently not waiting for the host, so the stall will end. With more than
	// maxBehind due, the rounds alone decide.
	patience       = time.Second
	patienceRounds = 8
	// quietTime bounds how long releases keep an idle domain from new work.
	quietTime = time.Millisecond
)

// Domain is the objects and lanes of one native context. The zero value is
// ready for use.
type Domain struct {
	// Owner is the state that a layer keeps for the context. It never changes.
	Owner any

	prompt, stalling worker
	quiet            sync.Mutex // keeps new lanes out while stalling releases run

	mu    sync.Mutex
	lanes map[*poll.Lane]struct{}
	frees []*handle // stalling releases that are due
}

// AddLane makes stalling releases wait for lane, until RemoveLane.
func (d *Domain) AddLane(lane *poll.Lane) {
	d.quiet.Lock()
	defer d.quiet.Unlock()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.lanes == nil {
		d.lanes = make(map[*poll.Lane]struct{})
	}
	d.lanes[lane] = struct{}{}
}

// RemoveLane undoes AddLane.
func (d *Domain) RemoveLane(lane *poll.Lane) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.lanes, lane)
}

// Lanes returns the current lanes.
func (d *Domain) Lanes() []*poll.Lane {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Collect(maps.Keys(d.lanes))
}

func (d *Domain) schedule(h *handle) {
	switch h.Cost {
	case Prompt:
		d.prompt.run(h.release)
	case Unknown:
		go h.release()
	case Stalling:
		d.mu.Lock()
		d.frees = append(d.frees, h)
		first := len(d.frees) == 1
		d.mu.Unlock()
		if first {
			d.stalling.run(d.free)
		}
	}
}

// free runs the stalling releases. Started beside a long kernel, one of them
// would freeze every other stream of the context until that kernel ends, and
// forever if the kernel waits for the host. So they run while all lanes are idle.
func (d *Domain) free() {
	start := time.Now()
	for rounds := 0; d.due() > 0; {
		busy := d.freeIfIdle()
		if busy == nil {
			continue
		}
		if rounds > 0 && hurrying.Load() > 0 || rounds > patienceRounds && (time.Since(start) > patience || d.due() > maxBehind) {
			var p pacer
			for range d.due() {
				p.note(d.due())
				d.nextFree().release()
			}
			p.note(0)
			start, rounds = time.Now(), 0
			continue
		}
		if rounds++; rounds > 1 {
			time.Sleep(quietTime)
		}
		var fences []*poll.Watch
		for _, lane := range d.Lanes() {
			if idle, _ := lane.Idle(); !idle || lane == busy {
				fences = append(fences, lane.Fence())
			}
		}
		for _, fence := range fences {
			fence.Settle()
		}
	}
}

// freeIfIdle runs some of the stalling releases, or returns a lane that is busy.
func (d *Domain) freeIfIdle() (busy *poll.Lane) {
	d.quiet.Lock()
	defer d.quiet.Unlock()
	var quiesced []*poll.Lane
	defer func() {
		for _, lane := range quiesced {
			lane.Resume()
		}
	}()
	for _, lane := range d.Lanes() {
		if !lane.Quiesce() {
			return lane
		}
		quiesced = append(quiesced, lane)
	}
	for start := hosttime.Now(); d.due() > 0 && hosttime.Since(start) < quietTime; {
		d.nextFree().release()
	}
	return nil
}

func (d *Domain) due() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.frees)
}

func (d *Domain) nextFree() *handle {
	d.mu.Lock()
	defer d.mu.Unlock()
	h := d.frees[0]
	d.frees[0], d.frees = nil, d.frees[1:]
	return h
}

// worker runs functions in order on one goroutine, which exists only while
// there are any.
type worker struct {
	mu      sync.Mutex
	queue   []func()
	running bool
	due     atomic.Int64
}

func (w *worker) run(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.queue = append(w.queue, f)
	w.due.Add(1)
	if !w.running {
		w.running = true
		go w.drain()
	}
}

func (w *worker) drain() {
	var p pacer
	for {
		w.mu.Lock()
		batch := w.queue
		w.queue, w.running = nil, len(batch) > 0
		w.mu.Unlock()
		if len(batch) == 0 {
			return
		}
		for _, f := range batch {
			p.note(int(w.due.Add(-1)))
			f()
		}
	}
}
