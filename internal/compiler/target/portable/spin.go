package portable

import (
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// spins reports whether a thread may stay in a loop until another thread of its block has done
// something, without giving way to it. That takes an atomic operation on which the loop's end
// depends, since any other way of learning about that thread would be a race.
func spins(l *ir.Loop) bool {
	if len(sureBarriers(l)) > 0 {
		return false
	}
	learned := make(map[*ir.Value]bool) // the values that depend on what an atomic operation has read
	var inBranch, inMemory bool
	depends := func(v *ir.Value) bool {
		switch {
		case v.Op == ir.Atomic:
			return v.Reads()
		case v.Op == ir.Phi && inBranch && v.Block != l.Head, v.Op == ir.Load && inMemory:
			return true
		case v.Op == ir.Store && inBranch:
			return true
		}
		return slices.ContainsFunc(v.Args, func(arg *ir.Value) bool { return learned[arg] })
	}
	for changed := true; changed; {
		changed = false
		for _, b := range l.Blocks {
			for v := range b.All {
				if !learned[v] && depends(v) {
					learned[v], changed = true, true
					inMemory = inMemory || v.Op == ir.Store
				}
			}
			if learned[b.Cond] && !inBranch {
				inBranch, changed = true, true
			}
		}
	}
	latch, exits := latchOf(l), 0
	for _, b := range l.Blocks {
		if b.Cond != nil && (!l.Has(b.Succs[0]) || !l.Has(b.Succs[1])) {
			if learned[b.Cond] || inBranch && !b.Dominates(latch) {
				return true
			}
			exits++
		}
	}
	return exits == 0 && len(learned) > 0
}
