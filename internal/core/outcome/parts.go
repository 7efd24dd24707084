package outcome

import (
	"iter"
	"slices"

	"github.com/gustgpu/gust/internal/core/interval"
)

// parts are the writers of an allocation that has several.
//
// Plain ranges replace each other in a map. Cutting a rectangle out of those would take a
// step for each row, so rectangles, and all that is written after one, lie in layers on
// top of the map. Which bytes a layer hides is worked out only for a writer that has failed.
type parts struct {
	ranges  interval.Map[Ticket]
	pruneAt int // the number of ranges

	// The latest layer is last. Readers keep slices of these, so an area never changes.
	layers  []layer
	index   map[place]int // of the latest layer with each area
	untidy  int           // the uses since the layers were last tidied
	tidyLen int           // how many there were then
}

// layer says that some work wrote an area, or with the zero Ticket, that it is right.
type layer struct {
	writer   Ticket
	area     Area
	repeated bool // a later layer has the same area
	hides    bool // it is known to hide some byte of a failure
}

// slack is how many ranges or layers are not worth tidying.
const slack = 32

func (p *parts) empty() bool { return p.ranges.Len() == 0 && len(p.layers) == 0 }

// writers yields the pending and failed writers that may have a byte in an area, each with
// the layers that lie on top of it.
func (p *parts) writers(area Area, layers []layer) iter.Seq2[layer, []layer] {
	return func(yield func(layer, []layer) bool) {
		for s := range p.ranges.Overlapping(area.Start, area.End) {
			if !s.Value.live() {
				p.ranges.Delete(s)
			} else if !yield(layer{writer: s.Value, area: Area{Start: s.Start, End: s.End}}, layers) {
				return
			}
		}
		for i := range layers {
			l := &layers[i]
			if l.writer.live() && l.area.mayMeet(area) && !yield(*l, layers[i+1:]) {
				return
			}
		}
	}
}

// read gives e the writers of an area as inputs.
func (p *parts) read(e *entry, area Area) {
	p.tidyInTime()
	for l, above := range p.writers(area, p.layers) {
		in := input{Ticket: l.writer}
		if area.Rows != nil || l.area.Rows != nil || len(above) > 0 {
			in.reaches = func() bool { return l.area.meets(area, above) }
		}
		if l.writer.e.cause == nil {
			e.addInput(in)
		} else if in.failure() != nil { // one failure is enough
			e.addInput(input{Ticket: l.writer})
			return
		}
	}
}

// write makes writer the last to have written an area.
func (p *parts) write(writer Ticket, area Area) {
	p.tidyInTime()
	if area.Rows == nil && len(p.layers) == 0 {
		p.writeRange(writer, area)
		return
	}
	if i, ok := p.index[area.place(nil)]; ok {
		p.layers[i].writer, p.layers[i].repeated = Ticket{}, true
	}
	p.addLayer(layer{writer: writer, area: area})
}

func (p *parts) addLayer(l layer) {
	if p.index == nil {
		p.index = make(map[place]int)
	}
	p.index[l.area.place(nil)] = len(p.layers)
	p.layers = append(p.layers, l)
}

func (p *parts) writeRange(writer Ticket, area Area) {
	if p.ranges.Len() > p.pruneAt {
		p.ranges.DeleteFunc(func(s *interval.Span[Ticket]) bool { return !s.Value.live() })
		p.pruneAt = 2*p.ranges.Len() + slack
	}
	p.ranges.Cut(area.Start, area.End, func(t Ticket) Ticket { return t })
	s := p.ranges.Join(area.Start, area.End)
	s.Value = writer
	if !writer.live() {
		p.ranges.Delete(s)
	}
}

// tidyInTime tidies the layers so seldom that it stays a small part of the cost.
func (p *parts) tidyInTime() {
	p.untidy++
	if len(p.layers) > 0 && p.untidy > p.tidyLen+slack {
		p.tidy()
	}
}

// tidy forgets the failures that are overwritten, and the layers that hide nothing.
func (p *parts) tidy() {
	old := p.layers
	p.layers, p.index = nil, nil
	p.ranges.DeleteFunc(func(s *interval.Span[Ticket]) bool {
		return !s.Value.live() || s.Value.e.settled && !(Area{Start: s.Start, End: s.End}).meets(everything, old)
	})
	for i, l := range old {
		if l.writer.live() && l.writer.e.settled && !l.area.meets(everything, old[i+1:]) {
			continue
		}
		switch {
		case l.repeated:
		case l.area.Rows == nil && len(p.layers) == 0:
			p.writeRange(l.writer, l.area)
		case l.writer.live() || p.isNeeded(&l):
			p.addLayer(l)
		}
	}
	p.untidy, p.tidyLen = 0, len(p.layers)
}

// isNeeded reports whether a new layer with right bytes may hide a failure.
func (p *parts) isNeeded(l *layer) bool {
	for below, above := range p.writers(l.area, p.layers) {
		if l.hides || !below.writer.e.settled {
			return true
		}
		if below.area.meets(l.area, above) {
			l.hides = true
			return true
		}
	}
	return false
}

// hasWriter reports whether a part may be pending or have failed.
func (p *parts) hasWriter() bool {
	for range p.writers(everything, nil) {
		return true
	}
	return slices.ContainsFunc(p.layers, func(l layer) bool { return l.writer.live() })
}
