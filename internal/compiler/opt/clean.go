package opt

import (
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// A rewrite returns what replaces v, which it may build from the arguments of v, or
// nil to keep it.
type rewrite func(b *ir.Builder, v *ir.Value) *ir.Value

// rebuild passes each value through change, which may be nil, and then through a builder,
// which simplifies the value and eliminates common subexpressions.
func rebuild(f *ir.Func, change rewrite) {
	b := &ir.Builder{Func: f, Known: ir.NewKnown(size(f.Blocks))}
	for _, block := range f.Blocks {
		values := block.Values
		b.Block, block.Values = block, make([]*ir.Value, 0, len(values))
		for _, v := range values {
			resolve(v)
			var result *ir.Value
			b.At = v.At
			if change != nil {
				result = change(b, v)
			}
			if result == nil {
				result = b.Add(v)
			}
			if result != v {
				v.Become(result)
			}
		}
	}
	resolveAll(f)
}

func resolve(v *ir.Value) {
	for i, arg := range v.Args {
		v.Args[i] = arg.Resolved()
	}
}

func isCopy(v *ir.Value) bool { return v.Op == ir.Copy }

// resolveAll removes the copies.
func resolveAll(f *ir.Func) {
	for _, b := range f.Blocks {
		b.Phis, b.Values = slices.DeleteFunc(b.Phis, isCopy), slices.DeleteFunc(b.Values, isCopy)
		for v := range b.All {
			resolve(v)
		}
		if b.Cond != nil {
			b.Cond = b.Cond.Resolved()
		}
	}
}

// clean simplifies values and control flow in turn, until neither changes.
func clean(f *ir.Func) {
	f.Order()
	dropTrivialPhis(f)
	for changed := true; changed; {
		rebuild(f, nil)
		changed = foldBranches(f)
		f.Order()
		changed = dropTrivialPhis(f) || changed
	}
	dropDead(f)
	joinBlocks(f)
}

// dropTrivialPhis replaces the phis that have one value.
func dropTrivialPhis(f *ir.Func) (dropped bool) {
	for changed := true; changed; dropped = dropped || changed {
		changed = false
		for _, b := range f.Blocks {
			for _, phi := range b.Phis {
				if isCopy(phi) {
					continue
				}
				resolve(phi)
				first := slices.IndexFunc(phi.Args, func(a *ir.Value) bool { return a != phi })
				only := phi.Args[first]
				if !slices.ContainsFunc(phi.Args, func(a *ir.Value) bool { return a != phi && a != only }) {
					phi.Become(only)
					changed = true
				}
			}
		}
	}
	resolveAll(f)
	return dropped
}

// foldBranches removes the edges that are never taken, and the checks that always pass.
func foldBranches(f *ir.Func) (changed bool) {
	for _, b := range f.Blocks {
		b.Values = slices.DeleteFunc(b.Values, func(v *ir.Value) bool { return v.Op == ir.Check && v.Args[0].Is(1) })
		i := slices.IndexFunc(b.Values, func(v *ir.Value) bool { return v.Op == ir.Check && v.Args[0].Is(0) })
		if i >= 0 {
			b.Values = b.Values[:i+1]
			for ; len(b.Succs) > 0; changed = true {
				b.Unlink(0)
			}
		}
		switch {
		case b.Cond == nil:
		case b.Cond.IsConst():
			b.Unlink(int(b.Cond.Aux))
			changed = true
		case b.Cond.Op == ir.Xor && b.Cond.Args[1].Is(1):
			b.Cond, b.Succs[0], b.Succs[1] = b.Cond.Args[0], b.Succs[1], b.Succs[0]
		}
	}
	return changed
}

// dropDead removes the values that nothing depends on.
func dropDead(f *ir.Func) {
	live := make([]bool, f.NumValues())
	var work []*ir.Value
	for _, b := range f.Blocks {
		if b.Cond != nil {
			work = append(work, b.Cond)
		}
		for _, v := range b.Values {
			if v.Op.HasEffect() {
				work = append(work, v)
			}
		}
	}
	for len(work) > 0 {
		v := work[len(work)-1]
		work = work[:len(work)-1]
		if !live[v.ID] {
			live[v.ID] = true
			work = append(work, v.Args...)
		}
	}
	dead := func(v *ir.Value) bool { return !live[v.ID] }
	for _, b := range f.Blocks {
		b.Phis, b.Values = slices.DeleteFunc(b.Phis, dead), slices.DeleteFunc(b.Values, dead)
	}
}

// joinBlocks merges each block with its only successor, if that has no other predecessor.
func joinBlocks(f *ir.Func) {
	for _, b := range f.Blocks {
		for len(b.Succs) == 1 && len(b.Succs[0].Preds) == 1 {
			next := b.Succs[0]
			moveValues(b, next)
			for _, after := range next.Succs {
				after.Preds[slices.Index(after.Preds, next)] = b
			}
			b.Cond, b.Succs, next.Succs = next.Cond, next.Succs, nil
		}
	}
	f.Order()
}

func moveValues(to, from *ir.Block) {
	for _, v := range from.Values {
		to.Append(v)
	}
	from.Values = nil
}
