package poll

import (
	"cmp"
	"container/heap"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// The poller slows down as the latest activity recedes, so that its delay stays
// a small part of the wait.
const (
	eagerTime = 2 * time.Millisecond  // until then it does not sleep, since even a short nap takes some 80 µs
	shortTime = 10 * time.Millisecond // until then it takes short naps
	shortNap  = 20 * time.Microsecond
	longNap   = time.Millisecond
	// From then on it sleeps for this part of the quiet time, up to longestNap.
	napShare   = 100
	longestNap = 5 * time.Millisecond
)

// Poller serves all the parked waiters of one context with one goroutine, which
// exists only while there are any. The zero value is ready for use.
type Poller struct {
	// Notified says that every event is a [Notifier], so that no goroutine polls. It is
	// set before the first use.
	Notified bool

	live      sync.WaitGroup // unfinished watches
	lingering atomic.Bool    // a waiter spins in place of the goroutine
	active    atomic.Int64   // when the latest urgent wait that is parked began; written under mu

	mu      sync.Mutex
	running bool
	added   []*Watch
	wake    chan struct{}

	// These belong to the goroutine.
	timelines []*Timeline // those with watches in Timeline.parked
	loose     []*Watch    // those without a timeline
}

// Drain returns once every watch has finished and released its event. No new
// ones may be made meanwhile.
func (p *Poller) Drain() { p.live.Wait() }

// quiet returns the time since the latest activity.
func (p *Poller) quiet() time.Duration { return now() - time.Duration(p.active.Load()) }

// add takes over a watch whose wait began at since, which is 0 if the waiter is in no hurry.
func (p *Poller) add(w *Watch, since time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.added = append(p.added, w)
	if !p.running {
		since = max(since, now()-eagerTime)
	}
	p.active.Store(max(p.active.Load(), int64(since)))
	if p.wake == nil {
		p.wake = make(chan struct{}, 1)
	}
	if !p.running {
		p.running = true
		go p.run()
		return
	}
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

func (p *Poller) run() {
	var timer *time.Timer
	for finished := false; ; finished = p.sweep() {
		added, more := p.collect()
		if !more {
			return
		}
		switch quiet := p.quiet(); {
		case finished: // the waiters that were woken are queued behind this goroutine
			runtime.Gosched()
		case added || quiet < yieldAfter:
		case quiet < eagerTime:
			runtime.Gosched()
		case quiet < shortTime:
			nap(shortNap)
		default:
			if timer == nil {
				timer = time.NewTimer(longNap)
			}
			timer.Reset(min(max(quiet/napShare, longNap), longestNap))
			select {
			case <-timer.C:
			case <-p.wake:
			}
		}
	}
}

// collect takes over the watches added since the last call. When nothing is
// left to poll it reports no more, and the goroutine must end.
func (p *Poller) collect() (added, more bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, w := range p.added {
		if w.timeline == nil {
			p.loose = append(p.loose, w)
			continue
		}
		if len(w.timeline.parked) == 0 {
			p.timelines = append(p.timelines, w.timeline)
		}
		heap.Push(&w.timeline.parked, w)
	}
	added = len(p.added) > 0
	clear(p.added)
	p.added = p.added[:0]
	p.running = len(p.timelines)+len(p.loose) > 0
	return added, p.running
}

// sweep polls each timeline up to its first unfinished watch, so that its cost
// follows the number of timelines and not of waiters. It reports any progress.
func (p *Poller) sweep() (finished bool) {
	p.timelines = slices.DeleteFunc(p.timelines, func(t *Timeline) bool {
		for len(t.parked) > 0 && t.parked[0].serve() {
			heap.Pop(&t.parked)
			finished = true
		}
		return len(t.parked) == 0
	})
	before := len(p.loose)
	p.loose = slices.DeleteFunc(p.loose, (*Watch).serve)
	return finished || len(p.loose) < before
}

// bySeq is a heap of watches in the order of their timeline.
type bySeq []*Watch

func (h bySeq) Len() int { return len(h) }
func (h bySeq) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(h[i].seq, h[j].seq), cmp.Compare(h[i].rank, h[j].rank)) < 0
}
func (h bySeq) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *bySeq) Push(w any)   { *h = append(*h, w.(*Watch)) }

func (h *bySeq) Pop() any {
	last := len(*h) - 1
	w := (*h)[last]
	*h = slices.Delete(*h, last, last+1)
	return w
}
