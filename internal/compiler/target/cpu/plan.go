package cpu

import (
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/compiler/target/portable"
	"github.com/gustgpu/gust/internal/core/cpukernel"
)

// wait is how a thread gives way to the others.
type wait struct {
	state int64 // in which it waits
	sends bool  // it has given a word to its warp
}

// guardedByTurns returns the blocks that a branch on [ir.InTurns] guards.
func guardedByTurns(f *ir.Func) map[*ir.Block]bool {
	guarded := make(map[*ir.Block]bool)
	for _, b := range f.Blocks[1:] {
		before := b.Idom
		guarded[b] = guarded[before] || before.Cond != nil && before.Cond.Op == ir.InTurns && before.Succs[0] == b && len(b.Preds) == 1
	}
	return guarded
}

// plan chooses the lowering, and finds where threads wait and pieces start.
func (l *lowering) plan() {
	l.heads, l.waits, l.repeats = map[*ir.Block]bool{}, map[*ir.Block]wait{}, map[*ir.Block]bool{}
	l.tails, l.endless, l.agreed = map[*ir.Block]bool{}, map[*ir.Block]bool{}, map[*ir.Value]bool{}
	portable.Shape(l.Func)
	l.SplitEdges()
	l.general = l.general || !portable.Analyze(l.Func).Direct
	if l.general {
		l.planGeneral()
	} else {
		l.planDirect()
	}
	for _, loop := range l.Cycles() {
		l.endless[loop.Head] = !isBounded(loop)
	}
	for _, b := range l.Blocks {
		if meeting := portable.Meeting(b); meeting != nil {
			state := ir.Pick[int64](meeting.Op == ir.Barrier, cpukernel.AtBarrier, cpukernel.InWarp)
			l.waits[b] = wait{state, len(meeting.Args) > 0}
		}
		if _, waits := l.waits[b]; waits {
			l.heads[b.Succs[0]] = true
		}
	}
	l.heads[l.Blocks[0]] = true
}

func (l *lowering) planGeneral() {
	const minRounds = 8 // a wait is dear here, and the caches can keep the lines of so few
	for _, loop := range l.strideLoops(minRounds) {
		l.waits[latchOf(loop)] = wait{state: cpukernel.Ready}
	}
	for _, pause := range portable.Pauses(l.Func) {
		if pause.Spins && !l.unbroken[pause.Block.Succs[0]] {
			l.waits[pause.Block] = wait{state: cpukernel.Ready}
		}
	}
	// A loop must end at one wait only, or what lies between the two would be a piece.
	for b := range l.waits {
		if _, again := l.waits[b.Succs[0]]; again {
			delete(l.waits, b)
		}
	}
}

func (l *lowering) planDirect() {
	loops, steps := l.strideLoops(2), make(map[*ir.Loop][]*ir.Value)
	var uneven []*ir.Loop // those that threads may leave in different rounds
	for _, loop := range loops {
		l.giveSpans(loop)
		steps[loop] = l.separateSteps(loop, portable.Analyze(l.Func))
		if !l.addBarrier(loop) {
			uneven = append(uneven, loop)
		}
	}
	u := portable.Analyze(l.Func)
	for _, loop := range uneven {
		head := loop.Head
		if !u.Spine(head.Idom) || u.RegionAfter(head.Idom) == nil {
			delete(steps, loop) // each thread runs through it alone
			continue
		}
		l.heads[head], l.repeats[head] = true, true
		for _, phi := range steps[loop] {
			l.agreed[phi] = true
		}
	}
	for v := range l.All {
		if !v.Op.Pure() && u.Spread(v) != portable.Varying {
			l.agreed[v] = true
		}
	}
	for _, loop := range loops {
		l.prefetch(loop, steps[loop])
	}
	var choices []*ir.Block
	for _, b := range l.Blocks {
		l.tails[b] = u.Tail(b)
		// Without a choice, the block would go on through its pieces after all its threads had left for a tail.
		leaves := b.Cond != nil && u.Spine(b) && u.RegionAfter(b) == nil && u.Spread(b.Cond) == portable.Fixed
		if leaves || u.Steers(b) {
			choices = append(choices, b)
		}
	}
	for _, b := range choices {
		choice := l.Split(b, len(b.Values))
		l.heads[choice], l.heads[choice.Succs[0]], l.heads[choice.Succs[1]] = true, true, true
	}
	l.Order()
}

// addBarrier ends each round of a loop with a barrier, and reports whether the direct lowering allows that.
func (l *lowering) addBarrier(loop *ir.Loop) bool {
	latch := latchOf(loop)
	meeting := l.Split(latch, len(latch.Values))
	l.Split(meeting, 0)
	meeting.Append(l.NewValue(ir.Value{Op: ir.Barrier}))
	l.Order()
	direct := portable.Analyze(l.Func).Direct
	if !direct {
		meeting.Values = nil
	}
	return direct
}

// latchOf returns the block that ends each round of a loop.
func latchOf(loop *ir.Loop) *ir.Block {
	return loop.Head.Preds[slices.IndexFunc(loop.Head.Preds, func(pred *ir.Block) bool { return !pred.Precedes(loop.Head) })]
}
