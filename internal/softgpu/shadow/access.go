package shadow

import "math/bits"

// WarpSize is the number of lanes of an [Access].
const WarpSize = 32

// An Access is one instruction of a warp. Lanes are bits of a mask.
type Access struct {
	Operation *Operation
	// Stamp is lane 0's stamp.
	Stamp Stamp
	// Size is a power of two up to 32, and the offsets are multiples of it.
	Size    uint64
	Offsets *[WarpSize]uint64
	// Floor is the time of the block's last barrier. All its earlier accesses are ordered first.
	Floor uint32
	// Harmless reports whether a lane follows an earlier access of its launch,
	// or may ignore it.
	Harmless func(earlier Stamp, lane int) bool
}

// Lanes returns the subset of lanes whose offsets are in p.
//
//go:norace
func (p *Page) Lanes(a *Access, lanes uint32) uint32 {
	var outside uint32
	for lane, offset := range a.Offsets {
		if offset-p.start >= PageSize {
			outside |= 1 << lane
		}
	}
	return lanes &^ outside
}

// Touch records an access by lanes that are all in p. It returns the first
// conflict, and the lanes that read no byte that had been written.
func (p *Page) Touch(a *Access, lanes uint32) (conflict *Conflict, unwritten uint32) {
	kind := a.Stamp.Kind()
	p.refine(a.Size)
	l := p.enter(a.Operation)
	for _, other := range p.layers {
		if other == l || a.Operation.Has(other.last()) {
			continue
		}
		for rest := lanes; rest != 0; rest &= rest - 1 {
			lane := bits.TrailingZeros32(rest)
			start := a.Offsets[lane] - p.start
			conflict = p.rival(a.Operation, kind, start, start+a.Size)
			if conflict != nil {
				conflict.Lane = lane
				return conflict, 0
			}
		}
		break
	}
	if kind&Write != 0 {
		conflict = p.write(l, a, lanes)
	} else {
		conflict = p.read(l, a, lanes)
	}
	if !p.complete {
		unwritten = p.track(a, lanes)
	}
	return conflict, unwritten
}

//go:norace
func (p *Page) track(a *Access, lanes uint32) (unwritten uint32) {
	written, kind, ones := p.bits(), a.Stamp.Kind(), uint64(1)<<a.Size-1
	for ; lanes != 0; lanes &= lanes - 1 {
		lane := bits.TrailingZeros32(lanes) % WarpSize
		offset := a.Offsets[lane] % PageSize
		word, field := &written[offset/64], ones<<(offset%64)
		if kind&Read != 0 && *word&field == 0 {
			unwritten |= 1 << lane
		}
		if kind&Write != 0 {
			*word |= field
		}
	}
	return unwritten
}

// mayRace reports whether earlier is of the same launch as now, and not obviously before it.
//
//go:norace
func mayRace(earlier, now *Stamp, floor uint32) bool {
	return earlier.op == now.op && (earlier.Block != now.Block || earlier.Time >= floor && earlier.Thread != now.Thread)
}

func (a *Access) conflict(earlier Stamp, lane int) *Conflict {
	if earlier.Kind()&a.Stamp.Kind()&Strong != 0 || a.Harmless(earlier, lane) {
		return nil
	}
	return &Conflict{Stamp: earlier, Operation: a.Operation, Offset: a.Offsets[lane], Lane: lane}
}

//go:norace
func (p *Page) read(l *layer, a *Access, lanes uint32) *Conflict {
	now, floor, shift := a.Stamp, a.Floor, p.shift%64
	now.op = uint16(len(l.ops) - 1)
	writes, reads, others := l.writes.each, l.reads.spread(p.cellCount()), l.otherReads.each
	count := a.Size >> shift
	for ; lanes != 0; lanes &= lanes - 1 {
		lane := bits.TrailingZeros32(lanes) % WarpSize
		now.Thread = a.Stamp.Thread + uint16(lane)
		first := a.Offsets[lane] % PageSize >> shift
		for i := first; i < first+count; i++ {
			if writes != nil && mayRace(&writes[i], &now, floor) {
				c := a.conflict(writes[i], lane)
				if c != nil {
					return c
				}
			}
			read := &reads[i]
			if mayRace(read, &now, floor) {
				if others == nil {
					others = l.otherReads.spread(len(reads))
				}
				other := &others[i]
				if mayRace(other, &now, floor) && read.distance(*other) >= read.distance(now) {
					continue
				}
				read = &others[i]
			}
			now.store(read)
		}
	}
	return nil
}

//go:norace
func (p *Page) write(l *layer, a *Access, lanes uint32) *Conflict {
	now, floor, shift := a.Stamp, a.Floor, p.shift%64
	now.op = uint16(len(l.ops) - 1)
	planes, count := [...][]Stamp{l.reads.each, l.otherReads.each, l.writes.spread(p.cellCount())}, a.Size>>shift
	for ; lanes != 0; lanes &= lanes - 1 {
		lane := bits.TrailingZeros32(lanes) % WarpSize
		now.Thread = a.Stamp.Thread + uint16(lane)
		first := a.Offsets[lane] % PageSize >> shift
		for i := first; i < first+count; i++ {
			for k := range planes {
				if planes[k] != nil && mayRace(&planes[k][i], &now, floor) {
					c := a.conflict(planes[k][i], lane)
					if c != nil {
						return c
					}
				}
			}
			now.store(&planes[2][i])
		}
	}
	return nil
}

// store copies s field by field. Loading it whole, just after its thread was
// stored, would stall the processor.
//
//go:norace
func (s *Stamp) store(to *Stamp) {
	to.Block, to.Time, to.site, to.Thread, to.op = s.Block, s.Time, s.site, s.Thread, s.op
}
