package portable

import (
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// Pause is a place where the general lowering cuts a kernel. The pieces between pauses are free
// of convergent operations, and every loop in a piece ends without another thread's help.
type Pause struct {
	// Block has one predecessor and one successor, and holds nothing but the Meeting.
	Block *ir.Block
	// Meeting is the convergent operation that the thread waits for. It is nil at the end of a round of a loop.
	Meeting *ir.Value
	// Spins says that the other threads must run before the loop goes on. Otherwise a pause without
	// a Meeting only keeps the pieces from entering a loop in its middle.
	Spins bool
	// Live has the values that are needed after the pause, but for the Meeting and those of the entry block.
	Live []*ir.Value
}

// Pauses returns the pauses of a function that has had [Shape]. It adds the blocks that some need.
func Pauses(f *ir.Func) (pauses []*Pause) {
	cut := make(map[*ir.Block]bool)
	for _, b := range f.Blocks {
		if isMeeting(b) {
			pauses = append(pauses, &Pause{Block: b, Meeting: Meeting(b)})
			cut[b] = true
		}
	}
	var ends []*ir.Loop
	for _, l := range f.Cycles() {
		spinning := spins(l)
		if spinning || hasSideEntrance(l) || slices.ContainsFunc(l.Blocks, func(b *ir.Block) bool { return cut[b] }) {
			cut[l.Head] = true
			pauses, ends = append(pauses, &Pause{Spins: spinning}), append(ends, l)
		}
	}
	for i, l := range ends {
		pauses[len(pauses)-len(ends)+i].Block = f.Funnel(l.Head, latchOf(l))
	}
	f.Order()
	findLive(f, pauses)
	return pauses
}

func findLive(f *ir.Func, pauses []*Pause) {
	if len(pauses) == 0 {
		return
	}
	uses := make([][]*ir.Block, f.NumValues()) // the blocks that need each value, other than its own
	f.MapUses(func(v *ir.Value, in *ir.Block) *ir.Value {
		if !v.IsConst() && v.Block != in && v.Block != f.Blocks[0] {
			uses[v.ID] = append(uses[v.ID], in)
		}
		return v
	})
	pauseAt := make([]*Pause, f.NumBlocks())
	for _, p := range pauses {
		pauseAt[p.Block.ID] = p
	}
	liveIn, liveOut := make([]*ir.Value, f.NumBlocks()), make([]*ir.Value, f.NumBlocks()) // the last value found so
	leaves := func(v *ir.Value, b *ir.Block) {
		if p := pauseAt[b.ID]; p != nil && liveOut[b.ID] != v && v != p.Meeting {
			p.Live = append(p.Live, v)
		}
		liveOut[b.ID] = v
	}
	for v := range f.All {
		for work := uses[v.ID]; len(work) > 0; {
			b := work[len(work)-1]
			work = work[:len(work)-1]
			if b == v.Block || liveIn[b.ID] == v {
				continue
			}
			liveIn[b.ID] = v
			if !isMeeting(b) {
				leaves(v, b) // a pause without a meeting uses only the arguments of the next block's phis
			}
			for _, pred := range b.Preds {
				leaves(v, pred)
			}
			work = append(work, b.Preds...)
		}
	}
}
