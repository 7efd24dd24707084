package cpu

import (
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// narrowRows ends each loop over a row at the first thread from which on a guard, such as
// "i < len(y)" or "t < stride", leaves nothing to do. The threads then need not test the guard.
func narrowRows(f *ir.Func, counters map[*ir.Value]bool) {
	f.SplitEdges()
	for _, loop := range f.Loops() {
		test := loop.Head.Cond
		if test == nil || test.Op != ir.LtS || !counters[test.Args[0]] || test.Args[0].Block != loop.Head {
			continue
		}
		r := &row{ir.Builder{Func: f, Block: loop.Head.Idom}, loop, test.Args[0]}
		limit := test.Args[1]
		for b := loop.Head.Succs[0]; isIdle(b) && len(b.Preds) == 1 && len(b.Succs) > 0 && loop.Has(b); {
			working := 0
			if b.Cond != nil {
				working = 1 - slices.IndexFunc(b.Succs, r.leavesNothing)
				if working > 1 {
					break
				}
				limit = r.narrow(limit, b, working == 0)
			}
			b = b.Succs[working]
		}
		// The old test may have other uses.
		r.Block = loop.Head
		loop.Head.Cond = r.Test(ir.LtS, r.x, limit)
	}
}

// row builds in the block before a loop over a row.
type row struct {
	ir.Builder
	loop *ir.Loop
	x    *ir.Value
}

func isIdle(b *ir.Block) bool {
	return !slices.ContainsFunc(b.Values, func(v *ir.Value) bool { return v.Op.HasEffect() })
}

// leavesNothing reports whether a thread goes straight from b to the end of its turn.
func (r *row) leavesNothing(b *ir.Block) bool {
	for b != r.loop.Head && r.loop.Has(b) && isIdle(b) && len(b.Succs) == 1 {
		b = b.Succs[0]
	}
	return b == r.loop.Head
}

// farthest bounds the numbers in a guard, so that nothing overflows.
const farthest = 1 << 62

// narrow returns the limit of the row, given that only the threads for which the condition of b has
// some truth have work to do.
func (r *row) narrow(limit *ir.Value, b *ir.Block, truth bool) *ir.Value {
	if !b.Cond.Op.Compares() {
		return limit
	}
	op, index, bound := b.Cond.Op, b.Cond.Args[0], b.Cond.Args[1]
	if !truth {
		op, index, bound = op.Negated(), bound, index
	}
	if op == ir.Eq && !r.loop.Has(index.Block) {
		index, bound = bound, index
	}
	start := r.startOf(index)
	if start == nil || r.loop.Has(bound.Block) || op == ir.Ne {
		return limit
	}
	if op.Unsigned() {
		bound = r.With(ir.MinU, bound, farthest)
	} else if bound.Op != ir.Length {
		bound = r.With(ir.MaxS, r.With(ir.MinS, bound, farthest), -1)
	}
	if !op.Strict() {
		bound = r.With(ir.Add, bound, 1)
	}
	if op != ir.Eq {
		b.Cond = r.Const(ir.Bool, pick[int64](truth, 1, 0))
	}
	return r.Do(ir.MinS, limit, r.Do(ir.Sub, bound, start))
}

// startOf returns what an index adds to the thread's x, if that is invariant and from 0 to half of farthest.
func (r *row) startOf(index *ir.Value) *ir.Value {
	if index == r.x {
		return r.Int(0)
	}
	if index.Op != ir.Add || !slices.Contains(index.Args, r.x) {
		return nil
	}
	start := index.Args[1-slices.Index(index.Args, r.x)]
	isSmall := func(v *ir.Value) bool {
		return v.Op == ir.Zext && v.Args[0].Op == ir.Place && v.Args[0].Aux/3 == ir.BlockSize/3 || v.IsConst() && uint64(v.Aux) < 1<<29
	}
	isProduct := func(small, other *ir.Value) bool { return isSmall(small) && other.Op == ir.Zext }
	if r.loop.Has(start.Block) {
		return nil
	}
	if isSmall(start) || start.Op == ir.Mul && (isProduct(start.Args[0], start.Args[1]) || isProduct(start.Args[1], start.Args[0])) {
		return start
	}
	return nil
}
