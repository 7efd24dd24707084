package opt

import (
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// checkEscapes fails if a variable of a loop's body may outlive its iteration. A kernel gives
// the variable one place in memory, where Go would allocate a new one on the heap each time.
func checkEscapes(f *ir.Func) error {
	of, locals := pointsTo(f), make(map[*ir.Symbol]*ir.Value)
	for v := range f.All {
		if v.Op == ir.Local {
			locals[v.Sym] = v
		}
	}
	for _, cycle := range slices.Backward(f.Cycles()) {
		// kept has the targets of the pointers that reach the next iteration.
		var kept []*ir.Symbol
		for _, phi := range cycle.Head.Phis {
			kept = slices.AppendSeq(kept, of.targets(phi))
		}
		for _, b := range cycle.Blocks {
			for _, v := range b.Values {
				if v.Op == ir.Store && v.Mem == ir.Ptr {
					for memory := range of.targets(v.Args[0]) {
						local := locals[memory]
						if local != nil && !cycle.Has(local.Block) {
							kept = slices.AppendSeq(kept, of.targets(v.Args[1]))
						}
					}
				}
			}
		}
		var first *ir.Value
		for _, memory := range kept {
			local := locals[memory]
			if local != nil && cycle.Has(local.Block) && (first == nil || local.ID < first.ID) {
				first = local
			}
		}
		if first != nil {
			return &ir.Error{
				At: first.At, What: "a kernel cannot allocate on the heap, as this variable needs: its address outlives a round of the loop",
				Advice: "declare an array before the loop, and use its elements",
			}
		}
	}
	return nil
}
