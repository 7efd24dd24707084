package lifetime

import (
	"sync"
	"sync/atomic"
)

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
