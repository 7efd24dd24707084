package cpu

import (
	"math"
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/compiler/target/portable"
)

// The bounds on a stride loop.
const (
	cacheLine       = 64
	minStride       = 4 * cacheLine
	maxCarried      = 6   // phis, each of which costs a load and a store in every round
	maxPrivateBytes = 256 // since each thread will need its own
)

// strideLoops returns the loops in which neighbouring threads use neighbouring elements, while the
// rounds of one thread are far apart. A GPU wants just that. A thread that ran through such a loop
// alone would use a few bytes of each cache line. Loops that are known to have fewer than minRounds are left out.
func strideLoops(f *ir.Func, minRounds int64) (found []*ir.Loop) {
	if f.Bytes(ir.Private) > maxPrivateBytes {
		return nil
	}
	acrossThreads := slopes{of: map[*ir.Value]int64{}}
	for _, loop := range f.Loops() {
		rounds, counted := countRounds(loop)
		holds := func(inner *ir.Loop) bool { return loop.Has(inner.Head) }
		meets := func(b *ir.Block) bool { return portable.Meeting(b) != nil }
		if counted && rounds < minRounds || len(loop.Head.Phis) > maxCarried || slices.ContainsFunc(found, holds) || slices.ContainsFunc(loop.Blocks, meets) {
			continue
		}
		acrossRounds := slopes{loop, map[*ir.Value]int64{}}
		strides := func(v *ir.Value) bool {
			if !v.Reads() && !v.Writes() || v.Args[0].Space&ir.Global == 0 {
				return false
			}
			neighbour := abs(acrossThreads.slope(v.Args[0]))
			return neighbour != 0 && neighbour < cacheLine && abs(acrossRounds.slope(v.Args[0])) >= minStride
		}
		if slices.ContainsFunc(loop.Blocks, func(b *ir.Block) bool { return slices.ContainsFunc(b.Values, strides) }) {
			found = append(found, loop)
		}
	}
	return found
}

func abs(x int64) int64 { return max(x, -x) }

// slopes estimates how much values grow from one round of a loop to the next. Without a loop, it
// does so from one thread to its neighbour along x.
type slopes struct {
	loop *ir.Loop
	of   map[*ir.Value]int64
}

// steep stands for a slope that is large, or not known.
const steep = math.MaxInt32

func (s slopes) slope(v *ir.Value) int64 {
	if v.IsConst() || s.loop != nil && !s.loop.Has(v.Block) {
		return 0
	}
	if _, known := s.of[v]; !known {
		s.of[v] = steep // for a cycle of phis
		slope := s.compute(v)
		s.of[v] = pick(abs(slope) < steep/4, slope, steep)
	}
	return s.of[v]
}

func (s slopes) compute(v *ir.Value) int64 {
	switch first, step := induction(v); {
	case v.Op == ir.Place && s.loop == nil && (v.Aux == ir.Thread || v.Aux == ir.Lane):
		return 1
	case step != nil && s.loop != nil && v.Block == s.loop.Head:
		return pick(step.IsConst(), step.Aux, steep)
	case step != nil && s.slope(step) == 0:
		return s.slope(first)
	case v.Op == ir.Zext, v.Op == ir.Sext, v.Op == ir.Trunc:
		return s.slope(v.Args[0])
	case v.Op == ir.Add, v.Op == ir.Offset:
		return s.slope(v.Args[0]) + s.slope(v.Args[1])
	case v.Op == ir.Mul && v.Args[1].IsConst() && abs(v.Args[1].Aux) < steep:
		return s.slope(v.Args[0]) * v.Args[1].Aux
	case v.Op == ir.Sub && s.slope(v.Args[1]) != steep:
		return s.slope(v.Args[0]) - s.slope(v.Args[1])
	}
	return pick[int64](slices.ContainsFunc(v.Args, func(arg *ir.Value) bool { return s.slope(arg) != 0 }), steep, 0)
}

// induction returns the first value of a phi, and what each round of its loop adds to it. Both are
// nil unless that is the same in every round.
func induction(phi *ir.Value) (first, step *ir.Value) {
	if phi.Op != ir.Phi || len(phi.Args) != 2 {
		return nil, nil
	}
	head := phi.Block
	back := slices.IndexFunc(head.Preds, head.Dominates)
	if back < 0 || phi.Args[back].Op != ir.Add || !slices.Contains(phi.Args[back].Args, phi) {
		return nil, nil
	}
	sum := phi.Args[back]
	step = sum.Args[1-slices.Index(sum.Args, phi)]
	if !isKnownBefore(step, head, maxStepDepth) {
		return nil, nil
	}
	return phi.Args[1-back], step
}

// maxStepDepth bounds the search through the operations that compute a step.
const maxStepDepth = 6

// isKnownBefore reports whether v follows from values that are computed before a loop's head.
func isKnownBefore(v *ir.Value, head *ir.Block, depth int) bool {
	if v.IsConst() || !head.Dominates(v.Block) {
		return true
	}
	return depth > 0 && v.Op.Pure() && !slices.ContainsFunc(v.Args, func(arg *ir.Value) bool { return !isKnownBefore(arg, head, depth-1) })
}

// upperBound finds a test that ends a loop when a counter, which goes up by a constant, reaches a bound.
func upperBound(loop *ir.Loop) (first, step, bound *ir.Value) {
	latch := latchOf(loop)
	for _, b := range loop.Blocks {
		if b.Cond == nil || !b.Cond.Op.Orders() || loop.Has(b.Succs[1]) || !b.Dominates(latch) {
			continue
		}
		counter := b.Cond.Args[0]
		if counter.Op == ir.Add && counter.Args[1].IsConst() {
			counter = counter.Args[0]
		}
		first, step = induction(counter)
		if step != nil && counter.Block == loop.Head && step.IsConst() && step.Aux > 0 && step.Aux < steep {
			return first, step, b.Cond.Args[1]
		}
	}
	return nil, nil, nil
}

// countRounds returns about how many rounds a loop has, if constants tell.
func countRounds(loop *ir.Loop) (rounds int64, ok bool) {
	first, step, bound := upperBound(loop)
	if step == nil || !first.IsConst() || !bound.IsConst() || abs(first.Aux) > steep/2 || bound.Aux < 0 || bound.Aux > steep/2 {
		return 0, false
	}
	return (bound.Aux - first.Aux) / step.Aux, true
}

// isBounded reports whether a loop is sure to end soon, and so need not look whether its block is stopped.
func isBounded(loop *ir.Loop) bool {
	const maxRounds = 1 << 16
	for _, b := range loop.Blocks {
		if slices.ContainsFunc(b.Succs, func(next *ir.Block) bool { return next != loop.Head && loop.Has(next) && !b.Precedes(next) }) {
			return false // it has another loop within it
		}
	}
	if rounds, ok := countRounds(loop); ok {
		return rounds <= maxRounds
	}
	first, _, bound := upperBound(loop)
	return bound != nil && bound.Op == ir.Length && first.IsConst() && abs(first.Aux) <= maxRounds
}

// separateSteps writes each counter of a loop as its first value plus a phi that is the same in all
// the threads of a round, so that no thread need keep it. It returns those phis.
func (l *lowering) separateSteps(loop *ir.Loop, u *portable.Uniformity) (phis []*ir.Value) {
	head, latch := loop.Head, latchOf(loop)
	counted := make(map[*ir.Value]bool) // the values that can be computed again from counters
	for _, b := range loop.Blocks {
		for v := range b.All {
			_, step := induction(v)
			counted[v] = step != nil || v.Op.Pure() && slices.ContainsFunc(v.Args, func(arg *ir.Value) bool { return counted[arg] })
		}
	}
	escapes := false
	l.MapUses(func(v *ir.Value, in *ir.Block) *ir.Value {
		escapes = escapes || counted[v] && !loop.Has(in)
		return v
	})
	if escapes {
		return nil // threads that leave in different rounds would need different values
	}
	values := head.Values
	head.Values = nil
	for _, counter := range slices.Clone(head.Phis) {
		first, step := induction(counter)
		if step == nil || u.Spread(step) == portable.Varying {
			continue
		}
		phi, back := l.NewPhi(head, counter.Type), slices.Index(head.Preds, latch)
		l.At = counter.Args[back].At
		phi.Args = []*ir.Value{l.Const(phi.Type, 0), l.Const(phi.Type, 0)}
		l.Block = latch
		phi.Args[back] = l.Do(ir.Add, phi, step)
		l.Block = head
		counter.Become(l.Do(ir.Add, first, phi))
		phis = append(phis, phi)
	}
	head.Values = append(head.Values, values...)
	l.ResolveCopies()
	return phis
}
