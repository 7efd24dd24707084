package outcome

import (
	"slices"
	"sync/atomic"

	"github.com/gustgpu/gust/internal/core/interval"
)

// Contents knows which work last wrote each part of one allocation, for as long as that
// work is pending or has failed. The zero value has no such part.
type Contents struct {
	tracked atomic.Bool
	onHost  bool
	backing *Use // of a texture or a surface

	// Most allocations have one writer at a time, which takes no allocation.
	writer     Ticket
	start, end uint64
	parts      *parts // if it is set, the three above do not count
}

// parts are the writers of an allocation that has several.
type parts struct {
	interval.Map[[]claim]
	pruneAt int
}

// claim says that some work wrote the bytes of a span that lie in its area, except those
// that rectangles have overwritten since.
type claim struct {
	writer      Ticket
	area        Area
	overwritten []Area
}

// MarkOnHost notes that the host can touch the memory, which is new.
func (c *Contents) MarkOnHost() {
	c.onHost = true
	c.tracked.Store(true)
}

// StandFor makes each use of c, which is new, a use of other memory.
func (c *Contents) StandFor(backing Use) {
	c.backing = &backing
	c.tracked.Store(true)
}

// Tracked reports whether work that uses the memory needs an entry, even if that work
// cannot fail by itself.
func (c *Contents) Tracked() bool { return c.tracked.Load() }

// AnyTracked reports whether the memory of any use is [Contents.Tracked].
func AnyTracked(uses []Use) bool {
	for i := range uses {
		if uses[i].Contents.Tracked() {
			return true
		}
	}
	return false
}

func (u *Use) resolve() *Use {
	if u.Contents.backing != nil {
		return u.Contents.backing
	}
	return u
}

// read gives e the writers of an area as inputs.
func (c *Contents) read(e *entry, area *Area) {
	if c.parts != nil {
		c.parts.read(e, area)
		return
	}
	if !c.writer.live() {
		c.untrack()
		return
	}
	if start, end := max(c.start, area.Start), min(c.end, area.End); start < end {
		first, _ := area.run(start)
		if first < end {
			e.addInput(input{Ticket: c.writer})
		}
	}
}

func (c *Contents) untrack() {
	c.writer, c.parts = Ticket{}, nil
	if !c.onHost && c.tracked.Load() {
		c.tracked.Store(false)
	}
}

// write makes writer the last to have written an area. The zero Ticket cannot fail.
func (c *Contents) write(writer Ticket, area *Area) {
	if area.Start == area.End {
		return
	}
	if c.parts == nil {
		live := c.writer.live()
		replaced := !live || area.Rows == nil && area.Start <= c.start && c.end <= area.End
		switch {
		case replaced && writer.e == nil:
			c.untrack()
			return
		case replaced && area.Rows == nil:
			c.writer, c.start, c.end = writer, area.Start, area.End
			c.track()
			return
		}
		c.parts = new(parts)
		if live {
			c.parts.write(c.writer, Area{Start: c.start, End: c.end})
		}
	}
	c.parts.write(writer, *area)
	if c.parts.Len() == 0 {
		c.untrack()
	} else {
		c.track()
	}
}

func (c *Contents) track() {
	if !c.tracked.Load() {
		c.tracked.Store(true)
	}
}

func (p *parts) read(e *entry, area *Area) {
	for s := range p.Overlapping(area.Start, area.End) {
		if p.prune(s) {
			continue
		}
		for _, cl := range s.Value {
			in := input{Ticket: cl.writer}
			if area.Rows != nil || cl.area.Rows != nil || cl.overwritten != nil {
				// That takes a step for each row, so it is put off until the writer has failed.
				area, start, end := *area, s.Start, s.End
				in.reaches = func() bool { return cl.meets(area, start, end) }
			}
			e.addInput(in)
		}
	}
}

// prune forgets the claims of s whose work has succeeded, and then s if it has no others.
func (p *parts) prune(s *interval.Span[[]claim]) (deleted bool) {
	s.Value = slices.DeleteFunc(s.Value, func(cl claim) bool { return !cl.writer.live() })
	if len(s.Value) == 0 {
		p.Delete(s)
	}
	return len(s.Value) == 0
}

func (p *parts) write(writer Ticket, area Area) {
	if p.Len() > p.pruneAt {
		for s := range p.Overlapping(everything.Start, everything.End) {
			p.prune(s)
		}
		p.pruneAt = 2*p.Len() + 64
	}
	p.Cut(area.Start, area.End, slices.Clone)
	if area.Rows == nil {
		s := p.Join(area.Start, area.End)
		s.Value = append(s.Value[:0], claim{writer: writer, area: area})
		p.prune(s)
		return
	}
	for s := range p.Overlapping(area.Start, area.End) {
		for i := range s.Value {
			s.Value[i].subtract(area, s.Start, s.End)
		}
		s.Value = append(s.Value, claim{writer: writer, area: area})
		p.prune(s)
	}
}

// subtract takes a rectangle out of a claim on the span from start to end.
func (cl *claim) subtract(area Area, start, end uint64) {
	switch {
	case !cl.writer.live() || slices.ContainsFunc(cl.overwritten, area.equal):
	case area.equal(cl.area):
		cl.writer = Ticket{}
	case !cl.writer.e.settled:
		cl.overwritten = append(slices.Clip(cl.overwritten), area)
	case cl.meets(area, start, end): // a failure lasts, so its list must not grow without need
		cl.overwritten = append(slices.Clip(cl.overwritten), area)
		if !cl.meets(everything, start, end) {
			cl.writer = Ticket{}
		}
	}
}

// meets reports whether the claim holds for a byte of an area, from start to end-1.
func (cl *claim) meets(area Area, start, end uint64) bool {
	for at := start; at < end; {
		next, _ := area.run(at)
		next, _ = cl.area.run(next)
		for _, gone := range cl.overwritten {
			if first, past := gone.run(next); first == next {
				next = past
			}
		}
		if next == at {
			return true
		}
		at = next
	}
	return false
}

// hasWriter reports whether a part may be pending or have failed.
func (c *Contents) hasWriter() bool {
	if c.parts != nil {
		for s := range c.parts.Overlapping(everything.Start, everything.End) {
			if !c.parts.prune(s) {
				return true
			}
		}
	} else if c.writer.live() {
		return true
	}
	c.untrack()
	return false
}
