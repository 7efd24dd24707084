package opt

import (
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// The bounds on unrolling a loop in full.
const (
	maxTrips      = 65
	maxUnrolled   = 1600   // values that an innermost loop may grow to
	maxNested     = 300    // values that a loop around other loops may grow to
	maxInFunction = 50_000 // values in a function, beyond which nothing is unrolled
)

func size(blocks []*ir.Block) (n int) {
	for _, b := range blocks {
		n += len(b.Phis) + len(b.Values)
	}
	return n
}

// maxRounds bounds the nesting of the loops that are unrolled in full.
const maxRounds = 6

func unroll(f *ir.Func) {
	for round := 0; round < maxRounds && unrollFully(f); round++ {
		mem2regFixpoint(f)
		prove(f)
	}
}

// unrollFully unrolls the innermost of the short loops with a constant trip count. The
// indices of small arrays then become constants, so that the arrays can live in registers.
func unrollFully(f *ir.Func) bool {
	f.SplitEdges()
	var loops []*ir.Loop
	trips, heads := make(map[*ir.Block]int), make(map[*ir.Block]bool)
	room := maxInFunction - size(f.Blocks)
	for _, l := range f.Loops() {
		limit := maxUnrolled
		for _, b := range l.Blocks {
			if trips[b] > 0 {
				limit = 0
			} else if heads[b] {
				limit = min(limit, maxNested)
			}
		}
		heads[l.Head] = true
		n := countTrips(l, min(maxTrips, min(limit, room)/max(1, size(l.Blocks))))
		if n > 0 {
			loops = append(loops, l)
			trips[l.Head] = n
			room -= n * size(l.Blocks)
		}
	}
	reg2mem(f, loops)
	for _, l := range loops {
		for range trips[l.Head] {
			peel(f, l)
		}
	}
	return len(loops) > 0
}

// ends returns the argument that a phi of l's head has on the edges into the loop, and its
// argument on the back edges. Either is nil if its edges disagree.
func ends(l *ir.Loop, phi *ir.Value) (first, next *ir.Value) {
	var args [2][]*ir.Value
	for i, pred := range l.Head.Preds {
		if l.Has(pred) {
			args[1] = append(args[1], phi.Args[i])
		} else {
			args[0] = append(args[0], phi.Args[i])
		}
	}
	only := func(list []*ir.Value) *ir.Value {
		list = slices.Compact(list)
		if len(list) == 1 {
			return list[0]
		}
		return nil
	}
	return only(args[0]), only(args[1])
}

// countTrips returns how often the head of l runs at most, or 0 if that is unknown or
// more than limit.
func countTrips(l *ir.Loop, limit int) int {
	state := make(map[*ir.Value]int64)
	for _, phi := range l.Head.Phis {
		first, _ := ends(l, phi)
		if first != nil && first.IsConst() {
			state[phi] = first.Aux
		}
	}
	exits := slices.DeleteFunc(slices.Clone(l.Blocks), func(b *ir.Block) bool {
		return b.Cond == nil || l.Has(b.Succs[0]) && l.Has(b.Succs[1]) ||
			slices.ContainsFunc(l.Head.Preds, func(p *ir.Block) bool { return l.Has(p) && !b.Dominates(p) })
	})
	for trip := 1; trip <= limit && len(state) > 0; trip++ {
		for _, b := range exits {
			if truth, ok := evaluate(b.Cond, state, 6); ok && !l.Has(b.Succs[1-truth]) {
				return trip
			}
		}
		after := make(map[*ir.Value]int64)
		for phi := range state {
			_, next := ends(l, phi)
			if next != nil {
				if c, ok := evaluate(next, state, 6); ok {
					after[phi] = c
				}
			}
		}
		state = after
	}
	return 0
}

func evaluate(v *ir.Value, state map[*ir.Value]int64, depth int) (int64, bool) {
	if c, ok := state[v]; ok {
		return c, true
	}
	if v.IsConst() || depth == 0 || !v.Op.Pure() || len(v.Args) > 3 {
		return v.Aux, v.IsConst()
	}
	var args [3]int64
	for i, arg := range v.Args {
		var ok bool
		args[i], ok = evaluate(arg, state, depth-1)
		if !ok {
			return 0, false
		}
	}
	return ir.Evaluate(v, args[0], args[1], args[2])
}

// reg2mem passes the values that are used outside their loops through variables, so that
// copying a loop breaks no use. The loops must be disjoint. [mem2reg] undoes it.
func reg2mem(f *ir.Func, loops []*ir.Loop) {
	home := make(map[*ir.Block]*ir.Loop)
	for _, l := range loops {
		for _, b := range l.Blocks {
			home[b] = l
		}
	}
	entry, variables := ir.Builder{Func: f, Block: f.Blocks[0]}, make(map[*ir.Value]*ir.Value)
	reach := func(v *ir.Value, from *ir.Block) *ir.Value {
		if home[v.Block] == nil || home[v.Block].Has(from) {
			return v
		}
		if variables[v] == nil {
			variables[v] = entry.Emit(ir.Value{Op: ir.Local, Type: ir.Ptr, Sym: &ir.Symbol{Space: ir.Private, Size: v.Type.Size(), Align: v.Type.Size()}})
		}
		return (&ir.Builder{Func: f, Block: from}).Load(v.Type, variables[v])
	}
	for _, b := range f.Blocks[1:] {
		values := b.Values
		b.Values = nil
		for _, v := range values {
			for i, arg := range v.Args {
				v.Args[i] = reach(arg, b)
			}
			b.Values = append(b.Values, v)
		}
		if b.Cond != nil {
			b.Cond = reach(b.Cond, b)
		}
		for _, next := range b.Succs {
			i := slices.Index(next.Preds, b)
			for _, phi := range next.Phis {
				phi.Args[i] = reach(phi.Args[i], b)
			}
		}
	}
	for _, l := range loops {
		for _, b := range l.Blocks {
			values, builder := slices.Concat(b.Phis, b.Values), ir.Builder{Func: f, Block: b}
			b.Values = nil
			for _, v := range values {
				if v.Op != ir.Phi {
					b.Values = append(b.Values, v)
				}
				if variables[v] != nil {
					builder.Store(v.Type, variables[v], v)
				}
			}
		}
	}
}

// copies maps the values of a loop to those of a copy of it.
type copies map[*ir.Value]*ir.Value

func (c copies) of(v *ir.Value) *ir.Value {
	if c[v] != nil {
		return c[v]
	}
	return v
}

// add appends a copy of v, which is no phi, to b.
func (c copies) add(f *ir.Func, b *ir.Block, v *ir.Value) {
	copied := f.NewValue(*v)
	for i, arg := range v.Args {
		copied.Args[i] = c.of(arg)
	}
	c[v] = copied
	b.Append(copied)
}

// peel puts a copy of one iteration before the loop. The loop's exit blocks must have no phis.
func peel(f *ir.Func, l *ir.Loop) {
	blocks, values := make(map[*ir.Block]*ir.Block), copies{}
	entries := slices.DeleteFunc(slices.Clone(l.Head.Preds), l.Has)
	for _, b := range l.Blocks {
		blocks[b] = f.NewBlock()
		if b != l.Head {
			blocks[b].Unroll = b.Unroll
		}
		for _, phi := range b.Phis {
			values[phi] = f.NewPhi(blocks[b], phi.Type)
		}
		for _, v := range b.Values {
			values.add(f, blocks[b], v)
		}
	}
	for _, b := range l.Blocks {
		blocks[b].Cond = values.of(b.Cond)
		for _, next := range b.Succs {
			inside, i := l.Has(next) && next != l.Head, slices.Index(next.Preds, b)
			for _, phi := range next.Phis {
				arg := values.of(phi.Args[i])
				if inside {
					phi = values[phi]
				}
				phi.Args = append(phi.Args, arg)
			}
			if inside {
				next = blocks[next]
			}
			blocks[b].Link(next)
		}
	}
	for _, pred := range entries {
		redirect(pred, blocks[l.Head], values)
	}
}

// redirect points the only edge out of b at to, which is a copy of b's present successor.
func redirect(b, to *ir.Block, phis copies) {
	old := b.Succs[0]
	for _, phi := range old.Phis {
		phis[phi].Args = append(phis[phi].Args, phi.Args[slices.Index(old.Preds, b)])
	}
	b.Unlink(0)
	b.Link(to)
}
