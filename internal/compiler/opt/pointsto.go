package opt

import (
	"iter"
	"math/big"
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// pointers is the result of points-to analysis. A set of targets has a bit for each symbol, and
// bit 0 stands for nil.
type pointers struct {
	symbols []*ir.Symbol
	of      []*big.Int // by a pointer's ID; sets are shared, and never changed
}

var (
	nowhere = new(big.Int)
	onlyNil = big.NewInt(1)
)

var setLists ir.Scratch[*big.Int]

// release lets a later analysis use the memory of p.
func (p *pointers) release() { setLists.Return(p.of) }

// hostObjects stands for whatever a variable of the host's points to, until its value is known.
var hostObjects = &ir.Symbol{Space: ir.Table, Name: "that it reaches through a pointer"}

func (p *pointers) set(v *ir.Value) *big.Int {
	switch {
	case v.IsConst():
		return onlyNil
	case p.of[v.ID] == nil:
		return nowhere
	}
	return p.of[v.ID]
}

// members yields the indices of the symbols in a set, without nil.
func members(set *big.Int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := max(1, int(set.TrailingZeroBits())); i < set.BitLen(); i++ {
			if set.Bit(i) != 0 && !yield(i) {
				return
			}
		}
	}
}

// targets yields the memory that a pointer may point into.
func (p *pointers) targets(v *ir.Value) iter.Seq[*ir.Symbol] {
	return func(yield func(*ir.Symbol) bool) {
		for i := range members(p.set(v)) {
			if !yield(p.symbols[i]) {
				return
			}
		}
	}
}

// mayHit reports whether a pointer may point into s.
func (p *pointers) mayHit(v *ir.Value, s *ir.Symbol) bool {
	return slices.Contains(slices.Collect(p.targets(v)), s)
}

// only returns the memory that a pointer points into if it is not nil, or else nil.
func (p *pointers) only(v *ir.Value) (only *ir.Symbol) {
	for s := range p.targets(v) {
		if only != nil {
			return nil
		}
		only = s
	}
	return only
}

// grow adds more to a set, and reports whether that changed it.
func grow(set **big.Int, more *big.Int) bool {
	old := *set
	switch {
	case old == more || more.Sign() == 0:
		return false
	case old == nil || old.Sign() == 0:
		*set = more
		return true
	}
	*set = new(big.Int).Or(old, more)
	return (*set).Cmp(old) != 0
}

// pointsTo finds the memory that each pointer may point into, also through pointers that are
// stored in memory and loaded again.
func pointsTo(f *ir.Func) *pointers {
	p := &pointers{symbols: append([]*ir.Symbol{nil, hostObjects}, f.Symbols()...), of: setLists.Take(f.NumValues())}
	single := make(map[*ir.Symbol]*big.Int)
	for i, s := range p.symbols {
		single[s] = new(big.Int).SetBit(nowhere, i, 1)
	}
	held := make([]*big.Int, len(p.symbols)) // the targets of the pointers in each symbol
	for i, s := range p.symbols[1:] {
		held[i+1] = nowhere
		if s == hostObjects || s.Variable != 0 {
			held[i+1] = single[hostObjects]
		}
		for _, ref := range s.Refs {
			grow(&held[i+1], single[ref.To])
		}
	}
	var flows []*ir.Value
	for v := range f.All {
		if v.Sym != nil {
			p.of[v.ID] = single[v.Sym]
		} else if v.Type == ir.Ptr || v.Mem == ir.Ptr {
			flows = append(flows, v)
		}
	}
	for changed := true; changed; {
		changed = false
		for _, v := range flows {
			switch {
			case v.Writes():
				for i := range members(p.set(v.Args[0])) {
					changed = grow(&held[i], p.set(v.Args[1])) || changed
				}
			case v.Reads():
				for i := range members(p.set(v.Args[0])) {
					changed = grow(&p.of[v.ID], held[i]) || changed
				}
			default:
				for _, arg := range v.Args {
					if arg.Type == ir.Ptr {
						changed = grow(&p.of[v.ID], p.set(arg)) || changed
					}
				}
			}
		}
	}
	return p
}

// Access is what a kernel may do with the memory of a parameter.
type Access struct{ Reads, Writes bool }

// Accesses returns the Access of each parameter.
func Accesses(f *ir.Func) []Access {
	of, accesses := pointsTo(f), make([]Access, len(f.Params))
	for v := range f.All {
		if !v.Reads() && !v.Writes() {
			continue
		}
		for memory := range of.targets(v.Args[0]) {
			if memory.Space == ir.Global {
				a := &accesses[memory.Param]
				a.Reads, a.Writes = a.Reads || v.Reads(), a.Writes || v.Writes()
			}
		}
	}
	return accesses
}

// inferAddressSpaces gives each pointer its Space.
func inferAddressSpaces(f *ir.Func) {
	of := pointsTo(f)
	defer of.release()
	f.Const(ir.Ptr, 0).Space = ir.Global
	for v := range f.All {
		if v.Type != ir.Ptr {
			continue
		}
		v.Space = 0
		for memory := range of.targets(v) {
			v.Space |= memory.Space
		}
		if of.set(v).Bit(0) != 0 {
			v.Space |= ir.Global
		}
	}
	// A pointer in memory is a generic address, and so is whatever is made from one.
	for changed := true; changed; {
		changed = false
		for v := range f.All {
			if v.Type != ir.Ptr || v.Space&ir.Global != 0 {
				continue
			}
			for _, arg := range v.Args {
				if v.Op == ir.Load || arg.Space&ir.Global != 0 {
					v.Space, changed = v.Space|ir.Global, true
				}
			}
		}
	}
}
