package outcome

import "github.com/gustgpu/gust/internal/core/interval"

// Footprint is what a sequence of work does to memory, seen from outside. The zero value
// is empty.
type Footprint struct {
	Uses []Use

	index map[place]int
	// The bytes that Uses has so far, without those of rectangles.
	touched, written map[*Contents]*ranges
}

// ranges is a set of addresses. Neighbours are one span.
type ranges struct{ interval.Map[struct{}] }

// Add appends one piece of work.
func (f *Footprint) Add(uses []Use) {
	if f.index == nil {
		f.index = make(map[place]int)
		f.touched, f.written = make(map[*Contents]*ranges), make(map[*Contents]*ranges)
	}
	for _, overwrites := range [...]bool{false, true} { // work reads before it overwrites
		for i := range uses {
			use := *uses[i].resolve()
			if (use.Access == Overwrite) == overwrites && use.Start < use.End {
				f.add(use)
			}
		}
	}
}

// add appends what is new about a use, so that overlapping uses cost no more than their union.
func (f *Footprint) add(use Use) {
	if f.touched[use.Contents] == nil {
		f.touched[use.Contents], f.written[use.Contents] = new(ranges), new(ranges)
	}
	touched, written := f.touched[use.Contents], f.written[use.Contents]
	known := written
	if use.Access == Read {
		known = touched
	}
	if s := known.First(use.Start); s != nil && s.Start <= use.Start && use.End <= s.End {
		return
	}
	if use.Rows != nil {
		f.append(use)
		return
	}
	at := use.Start
	for s := range known.Overlapping(use.Start, use.End) {
		f.append(Use{use.Contents, Area{Start: at, End: s.Start}, use.Access})
		at = s.End
	}
	f.append(Use{use.Contents, Area{Start: at, End: use.End}, use.Access})
	touched.include(use.Start, use.End)
	if use.Access != Read {
		written.include(use.Start, use.End)
	}
}

func (f *Footprint) append(use Use) {
	if use.Start >= use.End {
		return
	}
	key := use.place(use.Contents)
	i, repeated := f.index[key]
	if !repeated {
		f.index[key], f.Uses = len(f.Uses), append(f.Uses, use)
	} else if f.Uses[i].Access == Read && use.Access != Read {
		f.Uses[i].Access = ReadWrite
	}
}

func (r *ranges) include(start, end uint64) {
	for s := range r.Overlapping(max(start, 1)-1, end+1) {
		start, end = min(start, s.Start), max(end, s.End)
	}
	r.Cut(start, end, func(none struct{}) struct{} { return none })
	r.Join(start, end)
}
