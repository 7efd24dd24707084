package outcome

// Access is what work does with an area of memory.
type Access uint8

// The kinds of access.
const (
	ReadWrite Access = iota
	Read
	Overwrite // writes every byte, and reads none first
)

// Use is an area of one allocation, and what work does with it.
type Use struct {
	Contents *Contents
	Area
	Access Access
}

// Area is the bytes from Start to End-1, without those that its Rows leave out.
type Area struct {
	Start, End uint64
	Rows       *Rows // nil if there are no gaps
}

// Rows describes a rectangle with gaps. The pitches are the bytes from the start of one
// row to the next, and from one plane to the next.
type Rows struct{ Width, Height, RowPitch, PlanePitch uint64 }

var everything = Area{End: ^uint64(0)}

// place is an area of an allocation, as the key of a map.
type place struct {
	contents   *Contents
	start, end uint64
	rows       Rows
}

func (a Area) place(in *Contents) place {
	p := place{contents: in, start: a.Start, end: a.End}
	if a.Rows != nil {
		p.rows = *a.Rows
	}
	return p
}

// mayMeet is a quick test that is false only if a and b share no byte. It tells the
// columns of one rectangle apart.
func (a Area) mayMeet(b Area) bool {
	if a.End <= b.Start || b.End <= a.Start {
		return false
	}
	if a.Rows == nil || b.Rows == nil {
		return true
	}
	pitch := a.Rows.RowPitch
	if b.Rows.RowPitch != pitch || !a.inColumns() || !b.inColumns() {
		return true
	}
	right := (b.Start%pitch + pitch - a.Start%pitch) % pitch // how far b is to the right of a
	return right < a.Rows.Width || right+b.Rows.Width > pitch
}

// inColumns reports whether all the rows of a rectangle start in one column.
func (a Area) inColumns() bool {
	return a.End-a.Start <= a.Rows.PlanePitch || a.Rows.PlanePitch%a.Rows.RowPitch == 0
}

// meets reports whether a and b share a byte that none of the layers has.
func (a Area) meets(b Area, layers []layer) bool {
	for at := a.Start; at < a.End; {
		next, _ := b.run(at)
		next, _ = a.run(next)
		for i := range layers {
			first, past := layers[i].area.run(next)
			if first == next {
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

// hasByteIn reports whether a has one of the bytes from start to end-1.
func (a Area) hasByteIn(start, end uint64) bool {
	first, _ := a.run(start)
	return first < end
}

// run returns the first consecutive bytes of a from an address on. Past the last of them,
// it returns the end of [everything].
func (a Area) run(at uint64) (start, end uint64) {
	at = max(at, a.Start)
	if at >= a.End {
		return everything.End, everything.End
	}
	r := a.Rows
	if r == nil {
		return at, a.End
	}
	plane := a.Start + (at-a.Start)/r.PlanePitch*r.PlanePitch
	y := (at - plane) / r.RowPitch
	row := plane + y*r.RowPitch
	switch {
	case y < r.Height && at < row+r.Width:
		return at, row + r.Width
	case y+1 < r.Height:
		return a.run(row + r.RowPitch)
	}
	return a.run(plane + r.PlanePitch)
}
