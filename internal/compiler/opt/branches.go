package opt

import (
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// mergeBranches makes one branch of the two that && or || gives, if the second condition is cheap.
// Each branch delays a warp by as long as several instructions do.
func mergeBranches(f *ir.Func) {
	f.SplitEdges()
	changed := false
	for _, b := range f.Blocks {
		for b.Cond != nil && (mergeBranch(f, b, 0) || mergeBranch(f, b, 1)) {
			changed = true
		}
	}
	if changed {
		clean(f)
	}
}

// mergeBranch merges the branch of b with that of its successor on one side.
func mergeBranch(f *ir.Func, b *ir.Block, side int) bool {
	second, out := b.Succs[side], b.Succs[1-side]
	if second.Cond == nil || len(second.Phis) > 0 || len(second.Values) > maxSpeculated || !cheap(second) {
		return false
	}
	leaving := slices.IndexFunc(second.Succs, func(other *ir.Block) bool { return sameEdge(out, other) })
	if leaving < 0 {
		return false
	}
	moveValues(b, second)
	builder := ir.Builder{Func: f, Block: b, At: b.Cond.At}
	cond := second.Cond
	if leaving == side {
		cond = builder.Not(cond)
	}
	b.Cond = builder.Do([...]ir.Op{ir.And, ir.Or}[side], b.Cond, cond)
	next := second.Succs[1-leaving]
	b.Succs[side], next.Preds[0] = next, b
	second.Succs[leaving].Unlink(0)
	second.Cond, second.Succs = nil, nil
	return true
}

// sameEdge reports whether two blocks do nothing but lead to one place, with the same values.
func sameEdge(a, b *ir.Block) bool {
	if len(a.Values)+len(b.Values)+len(a.Phis)+len(b.Phis) > 0 || len(a.Succs) != 1 || !slices.Equal(a.Succs, b.Succs) {
		return false
	}
	to := a.Succs[0]
	i, j := slices.Index(to.Preds, a), slices.Index(to.Preds, b)
	return !slices.ContainsFunc(to.Phis, func(phi *ir.Value) bool { return phi.Args[i] != phi.Args[j] })
}
