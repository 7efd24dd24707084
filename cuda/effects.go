package cuda

import (
	"cmp"
	"slices"
	"sync"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/core/outcome"
	"github.com/gustgpu/gust/internal/core/program"
	"github.com/gustgpu/gust/internal/cudacore"
)

// effects are what the host must do for each launch of a graph, or of a part of one.
type effects struct {
	records []*eventState // the events that it records
	awaits  []*eventState // the events that it waits for
	calls   []*hostCall
	hazards []*outcome.Hazard
	relays  []*cudacore.Relay // the relays of its Go kernels
	prints  bool
	watched kernelcall.Watchlist
	work    []work
}

// work is what one operation of a graph does to memory.
type work struct {
	order uint64 // an operation follows only operations with a lower number
	uses  []outcome.Use
}

func (e *effects) join(other *effects) {
	e.records, e.calls = append(e.records, other.records...), append(e.calls, other.calls...)
	e.awaits = append(e.awaits, other.awaits...)
	e.hazards, e.relays = append(e.hazards, other.hazards...), append(e.relays, other.relays...)
	e.prints, e.work = e.prints || other.prints, append(e.work, other.work...)
	for _, k := range other.watched {
		e.watched = e.watched.With(k)
	}
}

// note adds an operation. It leaves out the graph's own memory, which no failure outlives.
func (e *effects) note(uses ...memory.Use) {
	w := work{order: outcome.NewID()}
	for i := range uses {
		if !inGraph(uses[i].Lifetime) {
			w.uses = append(w.uses, uses[i].Claim())
		}
	}
	e.work = append(e.work, w)
}

// mayNotRun is for operations that a launch can leave out, and so cannot be said to
// overwrite anything.
func (e *effects) mayNotRun() {
	for i := range e.work {
		uses := slices.Clone(e.work[i].uses)
		for k := range uses {
			if uses[k].Access == outcome.Overwrite {
				uses[k].Access = outcome.ReadWrite
			}
		}
		e.work[i].uses = uses
	}
}

// summarize turns the joined effects of many parts into those of one operation.
func (e *effects) summarize() {
	slices.SortFunc(e.relays, func(a, b *cudacore.Relay) int { return cmp.Compare(a.Address(), b.Address()) })
	e.relays = slices.Compact(e.relays)
	slices.SortFunc(e.work, func(a, b work) int { return cmp.Compare(a.order, b.order) })
	var total outcome.Footprint
	for _, w := range e.work {
		total.Add(w.uses)
	}
	e.work = []work{{outcome.NewID(), total.Uses}}
}

// involvesHost reports whether a launch needs more than its memory looked at.
func (e *effects) involvesHost() bool {
	return len(e.records)+len(e.awaits)+len(e.calls)+len(e.hazards)+len(e.relays) > 0
}

// sameAs reports whether a node's new effects leave those of its graph as they are.
func (e *effects) sameAs(old *effects) bool {
	return slices.Equal(e.records, old.records) && slices.Equal(e.calls, old.calls) && slices.Equal(e.hazards, old.hazards) &&
		slices.Equal(e.relays, old.relays) && slices.Equal(e.awaits, old.awaits) && e.prints == old.prints && slices.Equal(e.watched, old.watched) &&
		slices.EqualFunc(e.work, old.work, func(a, b work) bool { return slices.Equal(a.uses, b.uses) })
}

// launch submits an executable whose summarized effects are e, as the submission seq of s.
func (e *effects) launch(s *Stream, x driver.GraphExec, seq uint64) (err error) {
	if err := e.watched.Check(); err != nil {
		return err
	}
	var report *program.Report
	if len(e.relays) > 0 {
		report, err = s.core.Reports.Get(e.prints)
		if err != nil {
			return err
		}
	}
	for _, event := range e.awaits {
		event.mu.Lock()
		s.journal.EnterWait(seq, event.ticket, false)
		event.mu.Unlock()
	}
	ticket := s.journal.Enter(seq, e.work[0].uses, report)
	for _, h := range e.hazards {
		_ = h.Expose(ticket)
	}
	if len(e.calls) > 0 {
		calls := s.journal.EnterHostCall(seq, ticket)
		for _, call := range e.calls {
			call.expect(calls, x)
		}
	}
	for _, event := range e.records {
		event.mu.Lock()
		event.surrender()
		event.ticket = s.ticketForEvent(seq)
		event.mu.Unlock()
	}
	launched := false
	err = s.traced(backend.Step{Kind: backend.KindGraph}, func() (err error) {
		launched, err = s.native.LaunchGraph(x, e.relays, report)
		return err
	})
	if !launched {
		ticket.Refuse(err)
		for _, call := range e.calls {
			call.withdraw()
		}
	}
	return err
}

// relayOwner is a graph or an executable, whose Go kernels share a relay.
type relayOwner struct {
	mu       sync.Mutex
	relay    *cudacore.Relay // nil until it is needed
	holds    lifetime.Holds
	released bool
}

// lend adds the relay to what a part of a graph uses, and returns its address, if k is a Go kernel.
func (o *relayOwner) lend(cu *Context, k *kernelcall.Kernel, to *kept) (uint64, error) {
	if k.Compiled == nil {
		return 0, nil
	}
	to.prints, to.watched = to.prints || k.Prints, to.watched.With(k.Compiled)
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.released {
		return 0, failure.Newf(ErrClosed, "the graph is closed")
	}
	if o.relay == nil {
		var r *cudacore.Relay
		object, err := cu.lifetime.New(func() (spec lifetime.Spec, err error) {
			r, err = cu.core.NewRelay()
			return lifetime.Spec{Kind: "kernel's report", Release: func() { r.Close() }}, err
		})
		if err != nil {
			return 0, err
		}
		defer object.Close()
		if !o.holds.Add(object) {
			return 0, object.ErrClosed()
		}
		o.relay = r
	}
	if !slices.Contains(to.relays, o.relay) {
		to.holds.AddAll(&o.holds)
		to.relays = append(to.relays, o.relay)
	}
	return o.relay.Address(), nil
}

// share adds the relay to some holds and returns it, or returns nil if there is no Go kernel.
func (o *relayOwner) share(to *lifetime.Holds) *cudacore.Relay {
	o.mu.Lock()
	defer o.mu.Unlock()
	to.AddAll(&o.holds)
	return o.relay
}

// drop is a part of the owner's release.
func (o *relayOwner) drop() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.holds.Drop()
	o.released = true
}
