// Package idle answers [backend.Stream.Idle] for runtimes that can be asked about
// events but not about queues.
package idle

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/hosttime"
)

// patience is how long a marker may take to pass through an empty queue.
const patience = 2 * time.Millisecond

// Probe keeps at most one marker of its own on a lane. The answer "idle" may come a
// call late, and never early.
type Probe struct {
	// Marker appends a marker. It may be called during a submission.
	Marker func() (backend.Event, error)

	submitted atomic.Uint64
	exposed   atomic.Bool

	mu             sync.Mutex
	mark           backend.Event
	marked, passed uint64 // the submissions before mark, and those known to be over
}

// Submitted notes a submission, once it has been made.
func (p *Probe) Submitted() { p.submitted.Add(1) }

// Expose notes that work may reach the lane unnoticed.
func (p *Probe) Expose() { p.exposed.Store(true) }

// Idle reports whether all the work so far is complete.
func (p *Probe) Idle() (bool, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	submitted, exposed := p.submitted.Load(), p.exposed.Load()
	if p.mark != nil {
		if passed, err := p.query(); !passed {
			return false, err
		}
	}
	quiet := p.passed == submitted
	if quiet && !exposed {
		return true, nil
	}
	mark, err := p.Marker()
	if err != nil {
		return false, err
	}
	p.mark, p.marked = mark, submitted
	// An earlier call's marker says nothing of foreign work since, so this one has
	// to be seen now.
	for start := hosttime.Now(); ; runtime.Gosched() {
		if passed, err := p.query(); passed || err != nil || !quiet || hosttime.Since(start) > patience {
			return passed, err
		}
	}
}

func (p *Probe) query() (bool, error) {
	passed, err := p.mark.Query()
	if passed {
		p.passed = p.marked
	}
	if passed || err != nil {
		p.mark.Release()
		p.mark = nil
	}
	return passed, err
}

// Close releases the marker.
func (p *Probe) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.mark != nil {
		p.mark.Release()
		p.mark = nil
	}
}
