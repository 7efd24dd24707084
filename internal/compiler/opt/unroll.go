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
	maxInFunction = 60_000 // values in a function, beyond which nothing is unrolled
)

// maxRounds bounds the nesting of the loops that are unrolled in full.
const maxRounds = 12

func unroll(f *ir.Func) {
	// Proofs take long and seldom give a loop a constant count, so they wait until nothing else does.
	proved := true
	for range maxRounds {
		switch {
		case unrollFully(f):
			mem2reg(f) // the copies' addresses are already folded, and this leaves less to clean
			mem2regFixpoint(f)
			proved = false
		case proved:
			return
		default:
			prove(f)
			mem2regAgain(f)
			proved = true
		}
	}
}

// unrollFully unrolls the innermost of the short loops with a constant trip count. The
// indices of small arrays then become constants, so that the arrays can live in registers.
func unrollFully(f *ir.Func) bool {
	f.SplitEdges()
	var loops []*ir.Loop
	trips, heads := make(map[*ir.Block]int), make(map[*ir.Block]bool)
	room := maxInFunction - f.Size(f.Blocks...)
	all := f.Loops()
	if !slices.ContainsFunc(all, func(l *ir.Loop) bool { return countTrips(l, maxCountedTrips) > 0 }) {
		return false
	}
	wanted := loopsForArrays(f, all)
	for _, l := range all {
		most, limit := maxTrips, maxUnrolled
		nested := slices.ContainsFunc(l.Blocks, func(b *ir.Block) bool { return heads[b] })
		heads[l.Head] = true
		switch {
		case slices.ContainsFunc(l.Blocks, func(b *ir.Block) bool { return trips[b] > 0 }):
			continue // its turn comes in the next round
		case l.Head.Unroll == ir.Fully, wanted[l.Head] && room > maxInFunction-2*maxForArrays:
			most, limit = maxCountedTrips, room
		case l.Head.Unroll != 0:
			continue
		case nested:
			limit = maxNested
		}
		n := countTrips(l, min(most, min(limit, room)/max(1, f.Size(l.Blocks...))))
		if n > 0 {
			loops = append(loops, l)
			trips[l.Head] = n
			room -= n * f.Size(l.Blocks...)
		}
	}
	if len(loops) == 0 {
		return false
	}
	closeLoops(f, loops)
	p := peeler{Builder: ir.Builder{Func: f}, values: valueLists.Take(f.NumValues()), heads: make([]*ir.Block, f.NumBlocks())}
	defer valueLists.Return(p.values)
	for _, l := range loops {
		before := l.Head.Idom
		before.Values = slices.Grow(before.Values, trips[l.Head]*count(l.Blocks))
		for range trips[l.Head] {
			p.peel(l)
		}
	}
	f.Order()
	return true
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

// sureExits returns the blocks that can leave l, and that each iteration passes.
func sureExits(l *ir.Loop) []*ir.Block {
	return slices.DeleteFunc(slices.Clone(l.Blocks), func(b *ir.Block) bool {
		return b.Cond == nil || l.Has(b.Succs[0]) && l.Has(b.Succs[1]) ||
			slices.ContainsFunc(l.Head.Preds, func(p *ir.Block) bool { return l.Has(p) && !b.Dominates(p) })
	})
}

// countTrips returns how often the head of l runs at most, or 0 if that is unknown or
// more than limit.
func countTrips(l *ir.Loop, limit int) int {
	state, after := make(map[*ir.Value]int64), make(map[*ir.Value]int64)
	var steps [][2]*ir.Value // a phi, and its next value
	for _, phi := range l.Head.Phis {
		first, next := ends(l, phi)
		if first != nil && first.IsConst() {
			state[phi] = first.Aux
			steps = append(steps, [2]*ir.Value{phi, next})
		}
	}
	exits := sureExits(l)
	// The state only loses phis, so what cannot be evaluated once is not tried again.
	for trip := 1; trip <= limit && len(state) > 0 && len(exits) > 0; trip++ {
		left := false
		exits = slices.DeleteFunc(exits, func(b *ir.Block) bool {
			truth, ok := evaluate(b.Cond, state, 6)
			left = left || ok && !l.Has(b.Succs[1-truth])
			return !ok
		})
		if left {
			return trip
		}
		clear(after)
		steps = slices.DeleteFunc(steps, func(step [2]*ir.Value) bool {
			if step[1] == nil {
				return true
			}
			c, ok := evaluate(step[1], state, 6)
			if ok {
				after[step[0]] = c
			}
			return !ok
		})
		state, after = after, state
	}
	return 0
}

func evaluate(v *ir.Value, state map[*ir.Value]int64, depth int) (int64, bool) {
	if v.Op == ir.Phi {
		c, ok := state[v]
		return c, ok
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
