package cpu

import (
	"math"
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/compiler/target/portable"
	"github.com/gustgpu/gust/internal/core/cpukernel"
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
func (l *lowering) strideLoops(minRounds int64) (found []*ir.Loop) {
	if l.isAlone() || l.Bytes(ir.Private) > maxPrivateBytes {
		return nil
	}
	for _, loop := range l.Loops() {
		rounds, counted := countRounds(loop)
		holds := func(inner *ir.Loop) bool { return loop.Has(inner.Head) }
		isBarred := func(b *ir.Block) bool { return portable.Meeting(b) != nil || l.unbroken[b] }
		if counted && rounds < minRounds || len(loop.Head.Phis) > maxCarried || slices.ContainsFunc(found, holds) || slices.ContainsFunc(loop.Blocks, isBarred) {
			continue
		}
		if stridingAccesses(loop) != nil {
			found = append(found, loop)
		}
	}
	return found
}

// access is a load, a store or an atomic operation, and the bytes between those of neighbouring threads.
type access struct {
	*ir.Value
	distance int64
}

// stridingAccesses returns the accesses that make a stride loop of a loop.
func stridingAccesses(loop *ir.Loop) (found []access) {
	acrossThreads, acrossRounds := slopes{of: map[*ir.Value]int64{}}, slopes{loop, map[*ir.Value]int64{}}
	for _, b := range loop.Blocks {
		for _, v := range b.Values {
			if !v.Reads() && !v.Writes() || v.Args[0].Space&ir.Global == 0 {
				continue
			}
			distance := acrossThreads.slope(v.Args[0])
			if distance != 0 && abs(distance) < cacheLine && abs(acrossRounds.slope(v.Args[0])) >= minStride {
				found = append(found, access{v, distance})
			}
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
		s.of[v] = ir.Pick(abs(slope) < steep/4, slope, steep)
	}
	return s.of[v]
}

func (s slopes) compute(v *ir.Value) int64 {
	switch first, step := induction(v); {
	case v.Op == ir.Place && s.loop == nil && (v.Aux == ir.Thread || v.Aux == ir.Lane):
		return 1
	case step != nil && s.loop != nil && v.Block == s.loop.Head:
		return ir.Pick(step.IsConst(), step.Aux, steep)
	case step != nil && s.slope(step) == 0:
		return s.slope(first)
	case v.Op == ir.Zext, v.Op == ir.Sext, v.Op == ir.Trunc:
		return s.slope(v.Args[0])
	case s.loop == nil && groupOf(v) >= cpukernel.WarpSize && s.slope(v.Args[0]) == 1:
		return ir.Pick[int64](v.Op == ir.And, 1, 0) // but for the few threads that end a group
	case v.Op == ir.Add, v.Op == ir.Offset:
		return s.slope(v.Args[0]) + s.slope(v.Args[1])
	case v.Op == ir.Mul && v.Args[1].IsConst() && abs(v.Args[1].Aux) < steep:
		return s.slope(v.Args[0]) * v.Args[1].Aux
	case v.Op == ir.Sub && s.slope(v.Args[1]) != steep:
		return s.slope(v.Args[0]) - s.slope(v.Args[1])
	}
	return ir.Pick[int64](slices.ContainsFunc(v.Args, func(arg *ir.Value) bool { return s.slope(arg) != 0 }), steep, 0)
}

// groupOf returns the power of two by which v divides, for a quotient or a remainder. It is 0 for any other value.
func groupOf(v *ir.Value) int64 {
	switch {
	case v.Op != ir.And && v.Op != ir.ShrU && v.Op != ir.ShrS || !v.Args[1].IsConst():
		return 0
	case v.Op == ir.And:
		return ir.Pick(v.Args[1].Aux&(v.Args[1].Aux+1) == 0, v.Args[1].Aux+1, 0)
	}
	return 1 << uint64(v.Args[1].Aux)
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
