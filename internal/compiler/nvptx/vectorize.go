package nvptx

import (
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// access writes the load or store values[i], as one vector access with its neighbours in
// memory. A vector load is written in place of its first member, and a store of its last.
func (w *writer) access(values []*ir.Value, i int) {
	v := values[i]
	if w.done[v] {
		return
	}
	p, group := v.Args[0], w.neighbours(values, i)
	if v.Op == ir.Store && slices.ContainsFunc(group, func(s *ir.Value) bool { return s.Aux > v.Aux }) {
		return
	}
	for _, member := range group {
		w.done[member] = true
	}
	address := w.address(p, group[0].Aux)
	switch {
	case v.Op == ir.Store:
		w.store(space(p.Space), address, group...)
	case p.Space == ir.Table:
		w.load(".global.nc", address, group...)
	default:
		w.load(space(p.Space), address, group...)
	}
}

// reach is how many values away the search for the members of a vector may look.
const reach = 48

// neighbours returns the accesses that can form a vector with values[i], sorted by address.
// The code must have them in the same order, with no effect between them, and no load
// between stores.
func (w *writer) neighbours(values []*ir.Value, i int) []*ir.Value {
	v := values[i]
	p, size := v.Args[0], v.Mem.Size()
	if space(p.Space) != ".global" || v.Mem == ir.Bool { // the driver's compiler knows the alignment of other memory
		return values[i : i+1]
	}
	run := []*ir.Value{v}
	for _, direction := range [...]int{-1, 1} {
		next := v.Aux + int64(direction)*size
		for j := i + direction; j >= max(0, i-reach) && j < min(len(values), i+reach); j += direction {
			other := values[j]
			if other.Op == v.Op && other.Args[0] == p && other.Mem == v.Mem && other.Aux == next && !w.done[other] {
				run = append(run, other)
				next += int64(direction) * size
			} else if other.Op.HasEffect() || other.Op == ir.Load && v.Op == ir.Store {
				break
			}
		}
	}
	slices.SortFunc(run, func(a, b *ir.Value) int { return int(a.Aux - b.Aux) })
	for n := int64(4); n > 1; n /= 2 {
		first := (v.Aux&^(n*size-1) - run[0].Aux) / size
		if n*size <= alignment(p, 8) && first >= 0 && first+n <= int64(len(run)) && spans(values, i, run[first], run[first+n-1]) {
			return run[first : first+n]
		}
	}
	return values[i : i+1]
}

// spans reports whether two values near values[i] are close enough for each member of
// their group to find all the others.
func spans(values []*ir.Value, i int, first, last *ir.Value) bool {
	near := values[max(0, i-reach):min(len(values), i+reach)]
	return slices.Index(near, last)-slices.Index(near, first) < reach
}

// alignment returns a power of two, at most 16, that divides a pointer or an integer.
func alignment(v *ir.Value, depth int) int64 {
	const most = 16
	switch {
	case v.IsConst():
		return (v.Aux | most) & -(v.Aux | most)
	case v.Sym != nil:
		return v.Sym.Align
	case depth == 0:
		return 1
	}
	switch v.Op {
	case ir.Offset, ir.Add, ir.Sub:
		return min(alignment(v.Args[0], depth-1), alignment(v.Args[1], depth-1))
	case ir.Mul, ir.MulWideS, ir.MulWideU:
		return min(alignment(v.Args[0], depth-1)*alignment(v.Args[1], depth-1), most)
	case ir.Sext, ir.Zext, ir.Trunc:
		return alignment(v.Args[0], depth-1)
	}
	return 1
}
