package tensorcore

import (
	"fmt"
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// chain is a loop that does nothing with tiles but add products of staged tiles to its sums. An iteration starts its
// wgmmas before it waits for those of the last, so that one warp group can keep the tensor cores busy.
//
// No instruction may copy a sum while a wgmma is under way. So the sums are in registers with names of their own,
// and are values of the IR only before and after the loop.
type chain struct {
	before, after *ir.Block
	entry         int         // the index of before among the predecessors of the loop's head
	dots          []*ir.Value // each adds to a phi, and is that phi's next value
	ring          *ring       // of all its loads
}

// overlaps reports whether an iteration waits only for the products of the last. It then holds two stages, and the
// producer needs more to run ahead.
func (c *chain) overlaps() bool { return c.ring.stages() >= 4 }

func (p *plan) planChains(f *ir.Func) {
	for _, loop := range f.Loops() {
		c := p.chainOf(loop)
		if c != nil {
			p.chains = append(p.chains, c)
		}
	}
}

// chainOf returns nil unless a loop is a chain. Such a loop has a head that only tests, and one other block.
func (p *plan) chainOf(loop *ir.Loop) *chain {
	head := loop.Head
	if len(loop.Blocks) != 2 || len(head.Preds) != 2 || !leaves(loop, head) || slices.ContainsFunc(head.Values, func(v *ir.Value) bool { return v.Op.OnTiles() }) {
		return nil
	}
	back := slices.IndexFunc(head.Preds, loop.Has)
	body := head.Preds[back]
	c := &chain{before: head.Preds[1-back], after: head.Succs[1-slices.Index(head.Succs, body)], entry: 1 - back, ring: &ring{chained: true}}
	for _, v := range body.Values {
		switch {
		case !v.Op.OnTiles(), v.Op == ir.TileTranspose && !p.held[v]:
		case v.Op == ir.TileLoad && !p.held[v]:
			c.ring.loads = append(c.ring.loads, p.stagingOf(v))
		case v.Op == ir.TileDot && p.suitsGroups(v) && p.isStaged(v.Args[0]) && p.isStaged(v.Args[1]) && slices.Contains(head.Phis, v.Args[2]) && v.Args[2].Args[back] == v:
			c.dots = append(c.dots, v)
		default:
			return nil
		}
	}
	sums := slices.DeleteFunc(slices.Clone(head.Phis), func(phi *ir.Value) bool { return !isTile(phi) })
	if len(c.dots) == 0 || len(c.ring.loads) == 0 || len(c.dots) != len(sums) || body.Cond != nil {
		return nil
	}
	return c
}

func (p *plan) isStaged(factor *ir.Value) bool {
	tile, _ := source(factor)
	return !p.held[tile]
}

// chainWith returns the chain that has a product or a sum, or nil.
func (p *plan) chainWith(v *ir.Value) *chain {
	for _, c := range p.chains {
		if slices.ContainsFunc(c.dots, func(dot *ir.Value) bool { return dot == v || dot.Args[2] == v }) {
			return c
		}
	}
	return nil
}

// sumRegisters returns the names of the registers for the sum of a product in a chain, by row and column.
func (l *lowering) sumRegisters(dot *ir.Value) [][]string {
	rows, cols := l.warps.held(dot.Shape())
	names := make([][]string, rows)
	for n := range rows * cols {
		names[n/cols] = append(names[n/cols], fmt.Sprintf("sum%d_%d", dot.ID, n))
	}
	return names
}

func (l *lowering) declareSums() {
	for _, c := range l.chains {
		for _, dot := range c.dots {
			rows, cols := l.warps.held(dot.Shape())
			l.ptx(".reg .f32 sum%d_<%d>", dot.ID, rows*cols)
		}
	}
}

// enterChains sets the sums, if b comes just before a chain.
func (l *lowering) enterChains(b *ir.Block) {
	for _, c := range l.chains {
		if c.before != b {
			continue
		}
		var code assembly
		for _, dot := range c.dots {
			for i, row := range l.sumRegisters(dot) {
				for j, name := range row {
					code.add("mov.b32 %s, %v", name, l.fragments[dot.Args[2].Args[c.entry]][i][j])
				}
			}
		}
		l.assemble(&code)
	}
}

// addInChain starts all the products of an iteration at its last, since the assembler would end a group of
// wgmmas at each wait for a tile.
func (l *lowering) addInChain(c *chain, v *ir.Value) {
	if v != c.dots[len(c.dots)-1] {
		return
	}
	var code assembly
	code.add("wgmma.fence.sync.aligned")
	for rest := c.dots; len(rest) > 0; {
		n, sums := l.joinSums(rest)
		l.multiplyInGroups(&code, rest[0], l.factors(rest[0]), sums, true)
		rest = rest[n:]
	}
	code.add("wgmma.commit_group.sync.aligned")
	code.add("wgmma.wait_group.sync.aligned %d", ir.Pick(c.overlaps(), 1, 0))
	l.assemble(&code)
	if c.overlaps() {
		l.exchange(c.ring, c.ring.barriers)
	} else {
		l.release(c.ring.barriers, l.Const(ir.Bool, 1))
	}
}

// joinSums returns how many of the first products one wgmma can compute, and the registers of their sums side by side.
func (l *lowering) joinSums(dots []*ir.Value) (n int, sums [][]string) {
	sums = l.sumRegisters(dots[0])
	for n = 1; n < len(dots) && l.extends(dots[n-1], dots[n]); n++ {
		more := l.sumRegisters(dots[n])
		if quad*(len(sums[0])+len(more[0])) > mostGroupCols {
			break
		}
		for i, row := range more {
			sums[i] = append(sums[i], row...)
		}
	}
	return n, sums
}

// extends reports whether one wgmma can compute two products, and so read their A only once. The second B must
// lie in shared memory where further columns of the first would.
func (l *lowering) extends(first, second *ir.Value) bool {
	b, next := l.factors(first)[1], l.factors(second)[1]
	tile, _ := source(first.Args[1])
	nextTile, _ := source(second.Args[1])
	adjacent := l.stagingOf(tile).ring == l.stagingOf(nextTile).ring && b.start.offset+tileBytes(b.Shape) == next.start.offset
	alike := b.alongK == next.alongK && panelBytes(b.Shape) == panelBytes(next.Shape) && (!b.alongK || b.Cols == panelCols(b.Shape))
	return first.Args[0] == second.Args[0] && l.warps.across == 1 && adjacent && alike
}

// leaveChains waits for the sums, if b comes just after a chain.
func (l *lowering) leaveChains(b *ir.Block) {
	for _, c := range l.chains {
		if c.after != b {
			continue
		}
		var code assembly
		code.add("wgmma.wait_group.sync.aligned 0")
		for _, dot := range c.dots {
			names := l.sumRegisters(dot)
			l.fragments[dot.Args[2]] = l.warps.fragmentOf(dot.Shape(), func(i, j int64) *ir.Value {
				element := l.result(ir.F32)
				code.add("mov.b32 %v, %s", element, names[i][j])
				return element
			})
		}
		l.assemble(&code)
		l.exchange(c.ring, l.word(0))
	}
}
