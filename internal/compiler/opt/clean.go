package opt

import (
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// A rewrite returns what replaces v, which it may build from the arguments of v, or
// nil to keep it.
type rewrite func(b *ir.Builder, v *ir.Value) *ir.Value

// The memory that passes use while they run.
var (
	valueLists ir.Scratch[*ir.Value]
	flagLists  ir.Scratch[bool]
)

// rebuild passes each value through change, which may be nil, and then through a builder,
// which simplifies the value and eliminates common subexpressions. With a change, the function is
// taken to be clean, so arithmetic on floats that the change does not reach stays as it is.
func rebuild(f *ir.Func, change rewrite) {
	b := &ir.Builder{Func: f, Known: ir.NewKnown(count(f.Blocks))}
	defer b.Known.Release()
	longest := slices.MaxFunc(f.Blocks, func(a, b *ir.Block) int { return len(a.Values) - len(b.Values) })
	old := valueLists.Take(len(longest.Values))
	defer valueLists.Return(old)
	for _, block := range f.Blocks {
		// The old list is copied, as a change may add more values than it replaces.
		values := old[:0]
		values = append(values, block.Values...)
		b.Block, block.Values = block, block.Values[:0]
		for _, v := range values {
			if !v.ResolveArgs() && change != nil && v.Op.Rigid() {
				block.Append(v)
				continue
			}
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
		block.ResolveEnds()
	}
}

// count returns how many values some blocks have, without their phis.
func count(blocks []*ir.Block) (values int) {
	for _, b := range blocks {
		values += len(b.Values)
	}
	return values
}

// clean simplifies values and control flow in turn, until neither changes.
func clean(f *ir.Func) {
	f.Order()
	ir.DropTrivialPhis(f.Blocks)
	cleanWith(f, nil)
}

// cleanWith is clean for a function that is in order, after a change to its values.
func cleanWith(f *ir.Func, change rewrite) {
	for changed := true; changed; change = nil {
		rebuild(f, change)
		if foldBranches(f) {
			f.Order()
		}
		changed = ir.DropTrivialPhis(f.Blocks)
	}
	dropDead(f)
	joinBlocks(f)
	f.Renumber()
}

// foldBranches removes the edges that are never taken, and the checks that always pass.
func foldBranches(f *ir.Func) (changed bool) {
	for _, b := range f.Blocks {
		if slices.ContainsFunc(b.Values, isDecided) {
			changed = foldChecks(b) || changed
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

func isDecided(v *ir.Value) bool {
	return (v.Op == ir.Check || v.Op == ir.Bound) && v.Args[0].IsConst()
}

// foldChecks drops the checks of b that always pass, and ends b at the first that always fails. It reports
// whether that removed an edge.
func foldChecks(b *ir.Block) (changed bool) {
	b.Values = slices.DeleteFunc(b.Values, func(v *ir.Value) bool { return isDecided(v) && v.Args[0].Is(1) })
	i := slices.IndexFunc(b.Values, func(v *ir.Value) bool { return v.Op == ir.Check && v.Args[0].Is(0) })
	if i >= 0 {
		b.Values = b.Values[:i+1]
		for ; len(b.Succs) > 0; changed = true {
			b.Unlink(0)
		}
	}
	return changed
}

// dropDead removes the values that nothing depends on.
func dropDead(f *ir.Func) {
	live := flagLists.Take(f.NumValues())
	defer flagLists.Return(live)
	var work []*ir.Value // these are live, and their arguments are not yet marked
	mark := func(root *ir.Value) {
		live[root.ID] = true
		for work = append(work, root); len(work) > 0; {
			v := work[len(work)-1]
			work = work[:len(work)-1]
			for _, arg := range v.Args {
				if !live[arg.ID] {
					live[arg.ID], work = true, append(work, arg)
				}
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
	for _, b := range f.Blocks {
		b.Phis, b.Values = keep(b.Phis, live), keep(b.Values, live)
	}
}

// keep drops from a list the values that are not wanted, by their IDs.
func keep(values []*ir.Value, wanted []bool) []*ir.Value {
	n := 0
	for i, v := range values {
		if !wanted[v.ID] {
			continue
		}
		if n != i {
			values[n] = v
		}
		n++
	}
	return values[:n]
}

// joinBlocks merges each block with its only successor, if that has no other predecessor.
func joinBlocks(f *ir.Func) {
	joins := func(b *ir.Block) bool { return len(b.Succs) == 1 && len(b.Succs[0].Preds) == 1 }
	for _, b := range f.Blocks {
		more := 0
		for last := b; joins(last); last = last.Succs[0] {
			more += len(last.Succs[0].Values)
		}
		b.Values = slices.Grow(b.Values, more+more/8) // later passes add a few
		for joins(b) {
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
