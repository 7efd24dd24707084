package outcome

import (
	"slices"
	"sync/atomic"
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

// StandsForOther reports whether [Contents.StandFor] was called.
func (c *Contents) StandsForOther() bool { return c.backing != nil }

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

// read gives e the last writers of what it reads as inputs. All of that precedes [write], so that
// what the work overwrites cannot hide a failure from its own reads.
func (e *entry) read(uses []Use) {
	for i := range uses {
		u := uses[i].resolve()
		switch c := u.Contents; {
		case u.Access == Overwrite:
		case c.parts != nil:
			c.parts.read(e, u.Area)
		case !c.writer.live():
			c.untrack()
		case u.Rows == nil && max(u.Start, c.start) < min(u.End, c.end), u.Rows != nil && u.hasByteIn(c.start, c.end):
			e.addInput(input{Ticket: c.writer})
		}
	}
}

func (c *Contents) untrack() {
	c.writer, c.parts = Ticket{}, nil
	if !c.onHost && !tentative.entering && c.tracked.Load() { // a later tentative launch may write it
		c.tracked.Store(false)
	}
}

// write makes writer the last to have written the areas of some uses.
func write(writer Ticket, uses []Use) {
	for i := range uses {
		u := uses[i].resolve()
		switch c := u.Contents; {
		case u.Access == Read || u.Start == u.End:
		case u.Rows == nil && c.replacedBy(&u.Area):
			c.writer, c.start, c.end = writer, u.Start, u.End
			c.track()
		default:
			c.writePart(writer, &u.Area)
		}
	}
}

// replacedBy reports whether a write of an area leaves nothing of the earlier writers.
func (c *Contents) replacedBy(area *Area) bool {
	return c.parts == nil && (area.Rows == nil && area.Start <= c.start && c.end <= area.End || !c.writer.live())
}

// clear forgets the writers of an area.
func (c *Contents) clear(area *Area) {
	switch {
	case area.Start == area.End:
	case c.replacedBy(area):
		c.untrack()
	default:
		c.writePart(Ticket{}, area)
	}
}

// writePart makes writer the last to have written an area. The zero Ticket cannot fail.
func (c *Contents) writePart(writer Ticket, area *Area) {
	if c.parts == nil {
		c.parts = new(parts)
		if c.writer.live() {
			c.parts.write(c.writer, Area{Start: c.start, End: c.end})
		}
	}
	c.parts.write(writer, *area)
	if c.parts.empty() {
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

// hasWriter reports whether a part may be pending or have failed.
func (c *Contents) hasWriter() bool {
	has := c.parts == nil && c.writer.live() || c.parts != nil && c.parts.hasWriter()
	if !has {
		c.untrack()
	}
	return has
}

func anyWriter(uses []Use) bool {
	return slices.ContainsFunc(uses, func(u Use) bool { return u.resolve().Contents.hasWriter() })
}
