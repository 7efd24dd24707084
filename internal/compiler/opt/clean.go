package opt

import (
	"slices"
	"sync"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// A rewrite returns what replaces v, which it may build from the arguments of v, or
// nil to keep it.
type rewrite func(b *ir.Builder, v *ir.Value) *ir.Value

// lists has scratch space. Much of the time of lowering goes to the collector.
var lists = sync.Pool{New: func() any { return new([]*ir.Value) }}

// rebuild passes each value through change, which may be nil, and then through a builder,
// which simplifies the value and eliminates common subexpressions.
func rebuild(f *ir.Func, change rewrite) {
	b := &ir.Builder{Func: f, Known: f.NewKnown(size(f.Blocks))}
	values := lists.Get().(*[]*ir.Value)
	defer lists.Put(values)
	for _, block := range f.Blocks {
		// The old list is copied, as a change may add more values than it replaces.
		*values = append((*values)[:0], block.Values...)
		b.Block, block.Values = block, block.Values[:0]
		for _, v := range *values {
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
	for _, block := range f.Blocks {
		resolveEnds(block)
	}
}

func resolve(v *ir.Value) {
	for i, arg := range v.Args {
		if isCopy(arg) {
			v.Args[i] = arg.Resolved()
		}
	}
}

// resolveEnds removes the copies from the phis and the condition of a block.
func resolveEnds(b *ir.Block) {
	b.Phis = slices.DeleteFunc(b.Phis, isCopy)
	for _, phi := range b.Phis {
		resolve(phi)
	}
	if b.Cond != nil {
		b.Cond = b.Cond.Resolved()
	}
}

func isCopy(v *ir.Value) bool { return v.Op == ir.Copy }

// resolveAll removes the copies.
func resolveAll(f *ir.Func) {
	for _, b := range f.Blocks {
		resolveEnds(b)
		b.Values = slices.DeleteFunc(b.Values, isCopy)
		for _, v := range b.Values {
			resolve(v)
		}
	}
}

// clean simplifies values and control flow in turn, until neither changes.
func clean(f *ir.Func) {
	f.Order()
	dropTrivialPhis(f)
	cleanWith(f, nil)
}

// cleanWith is clean for a function that is in order, after a change to its values.
func cleanWith(f *ir.Func, change rewrite) {
	for changed := true; changed; change = nil {
		rebuild(f, change)
		if foldBranches(f) {
			f.Order()
		}
		changed = dropTrivialPhis(f)
	}
	dropDead(f)
	joinBlocks(f)
	f.Renumber()
}

// dropTrivialPhis makes copies of the phis that have one value.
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
	var mark func(*ir.Value)
	mark = func(v *ir.Value) {
		live[v.ID] = true
		for _, arg := range v.Args {
			if !live[arg.ID] {
				mark(arg)
			}
		}
	}
	for _, b := range f.Blocks {
		for _, v := range b.Values {
			if v.Op.HasEffect() {
				mark(v)
			}
		}
		if b.Cond != nil {
			mark(b.Cond)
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
	to.Values = slices.Grow(to.Values, len(from.Values))
	for _, v := range from.Values {
		to.Append(v)
	}
	from.Values = nil
}
