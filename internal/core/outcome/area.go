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

func (a Area) equal(b Area) bool {
	return a.Start == b.Start && a.End == b.End && (a.Rows == b.Rows || a.Rows != nil && b.Rows != nil && *a.Rows == *b.Rows)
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
