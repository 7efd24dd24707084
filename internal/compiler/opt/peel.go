package opt

import (
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// reg2mem passes the values that are used outside their loops through variables, so that
// copying a loop breaks no use. The loops must be disjoint. [mem2reg] undoes it.
func reg2mem(f *ir.Func, loops []*ir.Loop) {
	home := make(map[*ir.Block]*ir.Loop)
	for _, l := range loops {
		for _, b := range l.Blocks {
			home[b] = l
		}
	}
	variables := make(map[*ir.Value]*ir.Value)
	f.MapUses(func(v *ir.Value, in *ir.Block) *ir.Value {
		if home[v.Block] == nil || home[v.Block].Has(in) {
			return v
		}
		if variables[v] == nil {
			variables[v] = f.Variable(v.Type)
		}
		return (&ir.Builder{Func: f, Block: in}).Load(v.Type, variables[v])
	})
	for _, l := range loops {
		for _, b := range l.Blocks {
			f.StoreEach(b, variables)
		}
	}
}

// peel puts a copy of one iteration before the loop. The loop's exit blocks must have no phis.
// The map is scratch space, which all the iterations share.
func peel(f *ir.Func, l *ir.Loop, values ir.Copies) {
	entries := slices.DeleteFunc(slices.Clone(l.Head.Preds), l.Has)
	head := values.Blocks(f, l.Blocks, l.Head)[l.Head]
	for _, pred := range entries {
		values.Redirect(pred, head)
	}
}
