package outcome

import "github.com/gustgpu/gust/internal/core/interval"

// Footprint is what a sequence of work does to memory, seen from outside. The zero value
// is empty.
type Footprint struct {
	Uses []Use

	index       map[place]int
	overwritten map[*Contents]*interval.Map[struct{}]
}

// place is an area of an allocation, as the key of a map.
type place struct {
	contents   *Contents
	start, end uint64
	rows       Rows
}

// Add appends one piece of work.
func (f *Footprint) Add(uses []Use) {
	if f.index == nil {
		f.index, f.overwritten = make(map[place]int), make(map[*Contents]*interval.Map[struct{}])
	}
	for _, overwrites := range [...]bool{false, true} { // work reads before it overwrites
		for _, use := range uses {
			if use = *use.resolve(); (use.Access == Overwrite) == overwrites && use.Start < use.End {
				f.add(use)
			}
		}
	}
}

func (f *Footprint) add(use Use) {
	covered := f.overwritten[use.Contents]
	if covered != nil {
		s := covered.First(use.Start)
		if s != nil && s.Start <= use.Start && use.End <= s.End {
			return
		}
	}
	key := place{contents: use.Contents, start: use.Start, end: use.End}
	if use.Rows != nil {
		key.rows = *use.Rows
	}
	if i, ok := f.index[key]; !ok {
		f.index[key], f.Uses = len(f.Uses), append(f.Uses, use)
	} else if f.Uses[i].Access == Read && use.Access != Read {
		f.Uses[i].Access = ReadWrite
	}
	if use.Access != Overwrite || use.Rows != nil {
		return
	}
	if covered == nil {
		covered = new(interval.Map[struct{}])
		f.overwritten[use.Contents] = covered
	}
	// Neighbours become one span, so that tiles cover the whole.
	start, end := use.Start, use.End
	for s := range covered.Overlapping(max(start, 1)-1, end+1) {
		start, end = min(start, s.Start), max(end, s.End)
	}
	covered.Cut(start, end, func(none struct{}) struct{} { return none })
	covered.Join(start, end)
}
