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

// Probe keeps at most one marker of its own on a stream. It may report the stream
// idle one call later than it became so, but never earlier.
type Probe struct {
	// Marker appends a marker. It may be called during a submission.
	Marker func() (backend.Event, error)

	submitted atomic.Uint64
	exposed   atomic.Bool

	mu             sync.Mutex
	marker         backend.Event // nil unless one is pending
	before, passed uint64        // count the submissions before the marker, and those known to be over
}

// Submitted notes a submission, once it has been made.
func (p *Probe) Submitted() { p.submitted.Add(1) }

// Expose notes that work may reach the stream without a call of Submitted.
func (p *Probe) Expose() { p.exposed.Store(true) }

// Idle reports whether all the work so far is complete.
func (p *Probe) Idle() (bool, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	submitted, exposed := p.submitted.Load(), p.exposed.Load()
	if p.marker != nil {
		passed, err := p.query()
		if !passed {
			return false, err
		}
	}
	quiet := p.passed == submitted
	if quiet && !exposed {
		return true, nil
	}
	marker, err := p.Marker()
	if err != nil {
		return false, err
	}
	p.marker, p.before = marker, submitted
	// By the next call there may be more foreign work, which this marker says nothing about.
	// So an exposed stream is only ever found idle by waiting for the marker here.
	start := hosttime.Now()
	for {
		passed, err := p.query()
		if passed || err != nil || !quiet || hosttime.Since(start) > patience {
			return passed, err
		}
		runtime.Gosched()
	}
}

func (p *Probe) query() (bool, error) {
	passed, err := p.marker.Query()
	if passed {
		p.passed = p.before
	}
	if passed || err != nil {
		p.marker.Release()
		p.marker = nil
	}
	return passed, err
}

// Close releases the marker.
func (p *Probe) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.marker != nil {
		p.marker.Release()
		p.marker = nil
	}
}
