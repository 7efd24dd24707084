package cpu

import (
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// A move has more bytes than one store has, and no more than Go copies without a call where the two sides may overlap.
const leastMove, mostMove = 9, 16

// mergeMoves makes one move of the loads and stores that copy neighbouring memory, as for a struct or an array.
// Go then uses its widest instructions. Offsets must have been split, and the unused loads are left behind.
func (l *lowering) mergeMoves() {
	uses := make(map[*ir.Value]int)
	l.MapUses(func(v *ir.Value, _ *ir.Block) *ir.Value {
		uses[v]++
		return v
	})
	for _, b := range l.Blocks {
		values := b.Values
		l.Block, b.Values = b, nil
		var merged []*ir.Value
		fresh := make(map[*ir.Value]bool) // the loads with one use that no effect has followed
		for i, v := range values {
			switch {
			case v.Op == ir.Load:
				fresh[v] = uses[v] == 1 && v.Mem != ir.Bool
			case v.Op.HasEffect():
				stores, bytes := copying(values[i:], fresh)
				clear(fresh)
				if bytes >= leastMove {
					l.At, merged = v.At, stores
					l.call(callMove, l.To(ir.I64, ir.PtrToInt, v.Args[0]), l.To(ir.I64, ir.PtrToInt, v.Args[1].Args[0]), l.Int(bytes))
				}
			}
			if !slices.Contains(merged, v) {
				b.Append(v)
			}
		}
	}
}

// copying returns the stores at the start of some values that together copy one range of memory to another.
func copying(values []*ir.Value, fresh map[*ir.Value]bool) (stores []*ir.Value, bytes int64) {
	continues := func(address, first *ir.Value) bool {
		base, offset := address.Base()
		firstBase, firstOffset := first.Base()
		return base == firstBase && offset == firstOffset+bytes
	}
	first := values[0]
	for _, v := range values {
		if v.Op != ir.Load && !v.Op.HasEffect() {
			continue
		}
		if v.Op != ir.Store || !fresh[v.Args[1]] || v.Args[1].Mem != v.Mem || bytes+v.Mem.Size() > mostMove {
			break
		}
		to, from := v.Args[0], v.Args[1].Args[0]
		if to == from || !continues(to, first.Args[0]) || !continues(from, first.Args[1].Args[0]) { // go vet objects to "x = x"
			break
		}
		stores, bytes = append(stores, v), bytes+v.Mem.Size()
	}
	return stores, bytes
}
