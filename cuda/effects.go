package cuda

import (
	"cmp"
	"slices"
	"sync"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/bridge"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/core/outcome"
	"github.com/gustgpu/gust/internal/core/program"
	"github.com/gustgpu/gust/internal/relay"
)

// effects are what the host must do for each launch of a graph, or of a part of one.
type effects struct {
	records []*eventState // the events that it records
	calls   []*hostCall
	hazards []*outcome.Hazard
	relays  []*relay.Relay // of its Go kernels
	prints  bool
	work    []work
}

// work is what one operation of a graph does to memory.
type work struct {
	order uint64 // an operation follows only those of a lower number
	uses  []outcome.Use
}

func (e *effects) join(other *effects) {
	e.records, e.calls = append(e.records, other.records...), append(e.calls, other.calls...)
	e.hazards, e.relays = append(e.hazards, other.hazards...), append(e.relays, other.relays...)
	e.prints, e.work = e.prints || other.prints, append(e.work, other.work...)
}

// note adds an operation. It leaves out the graph's own memory, which no failure outlives.
func (e *effects) note(uses ...memory.Use) {
	w := work{order: outcome.NewID()}
	for i := range uses {
		if _, own := uses[i].Lifetime.Home().(*graphState); !own {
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
	slices.SortFunc(e.relays, func(a, b *relay.Relay) int { return cmp.Compare(a.Address(), b.Address()) })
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
	return len(e.records)+len(e.calls)+len(e.hazards)+len(e.relays) > 0
}

// sameAs reports whether a node's new effects leave those of its graph as they are.
func (e *effects) sameAs(old *effects) bool {
	return slices.Equal(e.records, old.records) && slices.Equal(e.calls, old.calls) && slices.Equal(e.hazards, old.hazards) &&
		slices.Equal(e.relays, old.relays) && e.prints == old.prints &&
		slices.EqualFunc(e.work, old.work, func(a, b work) bool { return slices.Equal(a.uses, b.uses) })
}

// launch submits an executable whose summarized effects are e, as the submission seq of s.
func (e *effects) launch(s *Stream, x driver.GraphExec, seq uint64) (err error) {
	var report *program.Report
	if len(e.relays) > 0 {
		if report, err = s.core.reports.Get(e.prints); err != nil {
			return err
		}
	}
	ticket := s.journal.Enter(seq, e.work[0].uses, report)
	for _, h := range e.hazards {
		h.Expose(ticket)
	}
	if len(e.calls) > 0 {
		calls := s.journal.EnterHostCall(seq, ticket)
		for _, call := range e.calls {
			call.expect(calls)
		}
	}
	for _, event := range e.records {
		event.mu.Lock()
		event.surrender()
		event.ticket = s.ticketForEvent(seq)
		event.mu.Unlock()
	}
	launched := false
	err = s.traced(bridge.Step{Kind: "graph"}, func() error {
		return relay.Launch(e.relays, s.handle, report, func() error {
			err := s.core.lib.GraphLaunch(x, s.handle)
			launched = err == nil
			return err
		})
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
	relay    *relay.Relay // nil until it is needed
	holds    lifetime.Holds
	released bool
}

// lend adds the relay to what a part of a graph uses, and returns its address.
func (o *relayOwner) lend(cu *Context, to *kept) (uint64, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.released {
		return 0, failure.Newf(ErrClosed, "the graph is closed")
	}
	if o.relay == nil {
		var r *relay.Relay
		object, err := cu.lifetime.New(func() (spec lifetime.Spec, err error) {
			r, err = relay.New(cu.core.lib, &cu.core.reports)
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

// drop is a part of the owner's release.
func (o *relayOwner) drop() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.holds.Drop()
	o.released = true
}
