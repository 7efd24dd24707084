package opt

import (
	"cmp"
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// closeLoops passes the values that are used outside their loops through phis at the exits, so that a copy
// of a loop needs only to give those phis their arguments. A value that leaves by several exits goes on from
// there in a variable, which is left for [mem2reg]. The loops must be disjoint, and their edges split.
func closeLoops(f *ir.Func, loops []*ir.Loop) {
	home, exits := make([]*ir.Loop, f.NumBlocks()), make(map[*ir.Loop][]*ir.Block)
	for _, l := range loops {
		for _, b := range l.Blocks {
			home[b.ID] = l
			exits[l] = append(exits[l], slices.DeleteFunc(slices.Clone(b.Succs), l.Has)...)
		}
	}
	phis, variables := make(map[*ir.Value][]*ir.Value), make(map[*ir.Value]*ir.Value)
	f.MapUses(func(v *ir.Value, in *ir.Block) *ir.Value {
		if v.Block == nil || home[v.Block.ID] == nil || home[v.Block.ID] == home[in.ID] {
			return v
		}
		if phis[v] == nil {
			for _, exit := range exits[home[v.Block.ID]] {
				if v.Block.Dominates(exit) {
					phi := f.NewPhi(exit, v.Type)
					phi.Args, phis[v] = []*ir.Value{v}, append(phis[v], phi)
				}
			}
		}
		first := phis[v][0]
		if len(phis[v]) == 1 {
			return first
		}
		if variables[first] == nil {
			variable := f.Variable(v.Type)
			for _, phi := range phis[v] {
				variables[phi] = variable
			}
		}
		return (&ir.Builder{Func: f, Block: in}).Load(v.Type, variables[first])
	})
	if len(variables) == 0 {
		return
	}
	for _, l := range loops {
		for _, exit := range exits[l] {
			f.StoreEach(exit, variables)
		}
	}
}

// peeler puts copies of a loop's iterations before the loop. It simplifies as it copies, and follows only
// the edges that can be taken, so the iterations of a counted loop without branches become one block.
//
// It copies one block at a time. The copy takes over the edges that lead to the block from outside the loop,
// and itself leads to the block's successors, whose copies then take those edges over.
type peeler struct {
	ir.Builder
	values []*ir.Value // by ID: the latest copy of each value of a loop
	heads  []*ir.Block // by ID: the latest copy of the head of each loop within
	args   []*ir.Value // scratch space
}

// peel copies one iteration. The loop must have been closed.
func (p *peeler) peel(l *ir.Loop) {
	for _, b := range l.Blocks {
		if !p.enter(l, b) {
			continue
		}
		for _, v := range b.Values {
			p.copyValue(v)
		}
		p.leave(l, b)
	}
}

// copyOf returns the copy of a value that the loop uses, or the value if it is from outside.
func (p *peeler) copyOf(v *ir.Value) *ir.Value {
	return cmp.Or(p.values[v.ID], v)
}

// enter begins the copy of b, unless the iteration cannot get there.
func (p *peeler) enter(l *ir.Loop, b *ir.Block) bool {
	var room [2]*ir.Block
	entries := slices.DeleteFunc(append(room[:0], b.Preds...), l.Has)
	inner := b != l.Head && isHead(b) // some edges to its copy are yet to come
	switch {
	case inner:
	case len(entries) == 0:
		return false
	case len(entries) == 1 && entries[0].Cond == nil:
		p.Block = entries[0]
		for _, phi := range b.Phis {
			p.values[phi.ID] = phi.Args[slices.Index(b.Preds, p.Block)]
		}
		p.Block.Unlink(0)
		return true
	}
	p.Block = p.NewBlock()
	if inner {
		p.Block.Unroll, p.heads[b.ID] = b.Unroll, p.Block
	}
	for _, phi := range b.Phis {
		p.values[phi.ID] = p.NewPhi(p.Block, phi.Type)
	}
	for _, from := range entries {
		p.redirect(from, b, p.Block)
	}
	return true
}

// redirect makes an edge lead to the copy of its end.
func (p *peeler) redirect(from, old, copied *ir.Block) {
	at := slices.Index(old.Preds, from)
	for _, phi := range old.Phis {
		p.values[phi.ID].Args = append(p.values[phi.ID].Args, phi.Args[at])
		phi.Args = slices.Delete(phi.Args, at, at+1)
	}
	old.Preds, copied.Preds = slices.Delete(old.Preds, at, at+1), append(copied.Preds, from)
	from.Succs[slices.Index(from.Succs, old)] = copied
}

func (p *peeler) copyValue(v *ir.Value) {
	copied := *v
	copied.Args = p.args[:0]
	for _, arg := range v.Args {
		copied.Args = append(copied.Args, p.copyOf(arg))
	}
	p.args, p.At = copied.Args, v.At
	p.values[v.ID] = p.Emit(copied)
}

// leave ends the copy of b.
func (p *peeler) leave(l *ir.Loop, b *ir.Block) {
	succs := b.Succs
	if b.Cond != nil {
		cond := p.copyOf(b.Cond)
		if cond.IsConst() {
			succs = succs[1-cond.Aux:][:1]
		} else {
			p.Block.Cond = cond
		}
	}
	for _, next := range succs {
		at := slices.Index(next.Preds, b)
		for _, phi := range next.Phis {
			phi.Args = append(phi.Args, p.copyOf(phi.Args[at]))
		}
		p.Block.Link(next)
		if next != l.Head && l.Has(next) && !b.Precedes(next) {
			p.redirect(p.Block, next, p.heads[next.ID])
		}
	}
}
