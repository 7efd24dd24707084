package portable

import (
	"maps"
	"slices"

	"github.com/gustgpu/gust/internal/compiler/digraph"
	"github.com/gustgpu/gust/internal/compiler/ir"
)

// direct is the lowering for kernels whose threads stay together.
//
// A thread that has ended goes on along the spine, so that it is at every barrier. It computes only
// the fixed values there, and skips the rest under a guard. Where the way depends on memory, the
// living threads tell it the way. Every loop also finds out whether any thread is still alive, as
// nothing else might end it.
type direct struct {
	*cooperation
	*Uniformity
	tails tails
	ended variable
	// A poll goes through the two words of polls in turn. Its number is in all the bits but the lowest.
	polls  *ir.Symbol
	number variable
	guards map[*ir.Block]*guard // of the blocks that are under one
}

// guard surrounds code that only the living threads run. The others, and those that end in it, pass through skip.
type guard struct {
	skip, after *ir.Block
	results     map[*ir.Value]*ir.Value // the phis of after
}

// tails has the blocks that each entrance to a tail leads to, in order.
type tails map[*ir.Block][]*ir.Block

// smallTails returns the tails of f, if it is worth giving each way into one a copy of its own.
func smallTails(f *ir.Func, u *Uniformity) (found tails, small bool) {
	found = make(tails)
	room := 4*f.NumValues() + 1000
	for _, b := range f.Blocks {
		for _, next := range b.Succs {
			if u.Tail(b) || !u.Tail(next) {
				continue
			}
			if found[next] == nil {
				reached := digraph.Reach([]*ir.Block{next}, func(b *ir.Block) []*ir.Block { return b.Succs })
				found[next] = slices.SortedFunc(maps.Keys(reached), inOrder)
			}
			for _, each := range found[next] {
				room -= 1 + len(each.Values)
			}
			if room < 0 {
				return nil, false
			}
		}
	}
	return found, true
}

func lowerDirectly(c *cooperation, u *Uniformity, tails tails) {
	d := &direct{cooperation: c, Uniformity: u, tails: tails, polls: sharedSymbol("polls", 8), guards: make(map[*ir.Block]*guard)}
	spine := slices.DeleteFunc(slices.Clone(c.Blocks[1:]), func(b *ir.Block) bool { return !u.Spine(b) })
	if len(spine) == 0 {
		return
	}
	d.ended, d.number = c.variable(ir.Bool), c.variable(ir.I32)
	// The graph is read in full before it is changed.
	plans := make([]func(), len(spine))
	for i, b := range spine {
		plans[i] = d.plan(b)
	}
	var polling map[*ir.Block]bool
	if slices.ContainsFunc(c.Blocks, d.mayEndThreads) {
		polling = d.pollInLoops()
	}
	for _, plan := range plans {
		plan()
	}
	for _, b := range slices.Clone(c.Blocks) {
		switch {
		case polling[b]:
			b.Values = nil
			d.insert(b, func() { d.poll(d.Const(ir.Bool, 0)) })
		case slices.Contains(spine, b) && isMeeting(b):
			d.meet(b)
		}
	}
	d.MapUses(d.export)
}

// mayEndThreads reports whether some threads may end at b, while the others go on to a meeting.
func (d *direct) mayEndThreads(b *ir.Block) bool {
	if d.Tail(b) {
		return false
	}
	return slices.ContainsFunc(b.Values, isCheck) || b.Cond != nil && !d.forks(b) && d.Spread(b.Cond) != Fixed || !d.Spine(b) && slices.ContainsFunc(b.Succs, d.Tail)
}

// pollInLoops returns blocks whose barriers are to be polls, so that each round of a loop of the spine has one.
func (d *direct) pollInLoops() map[*ir.Block]bool {
	polling := make(map[*ir.Block]bool)
	var lacking []*ir.Loop
	for _, l := range d.Cycles() {
		if !d.Spine(l.Head) {
			continue
		}
		barriers := sureBarriers(l)
		if len(barriers) == 0 {
			lacking = append(lacking, l)
		} else {
			polling[barriers[0]] = true
		}
	}
	for _, l := range lacking {
		polling[d.Funnel(l.Head, latchOf(l))] = true
	}
	return polling
}

// plan returns the function that puts a block of the spine under a guard, with the region that follows it.
func (d *direct) plan(b *ir.Block) func() {
	if isMeeting(b) {
		toTail := d.Tail(b.Succs[0])
		return func() {
			if toTail {
				d.guardTail(b, 0)
			}
		}
	}
	region, exit := d.RegionAfter(b), slices.IndexFunc(b.Succs, d.Tail)
	fixed := b.Cond == nil || d.Spread(b.Cond) == Fixed
	members := []*ir.Block{b}
	if region != nil {
		members = append(members, region.Blocks...)
	}
	return func() {
		body := d.splitAfterFixed(b)
		members[0] = body
		var merge *ir.Block
		switch {
		case region != nil:
			last := slices.DeleteFunc(slices.Clone(members), func(m *ir.Block) bool { return !slices.Contains(m.Succs, region.Join) })
			merge = d.Funnel(region.Join, last...)
		case exit >= 0 && !fixed:
			merge = d.Funnel(body.Succs[1-exit], body)
		default:
			merge = d.Split(body, len(body.Values))
		}
		after := d.surround(b, members, merge)
		switch {
		case after.Cond == nil:
		case exit >= 0:
			d.guardTail(after, exit)
		case !fixed:
			d.pollCondition(after)
		}
	}
}

// splitAfterFixed leaves b with its fixed values, and returns a new block with the others.
func (d *direct) splitAfterFixed(b *ir.Block) *ir.Block {
	var fixed, others []*ir.Value
	for _, v := range b.Values {
		if d.Spread(v) == Fixed {
			fixed = append(fixed, v)
		} else {
			others = append(others, v)
		}
	}
	b.Values = slices.Concat(fixed, others)
	return d.Split(b, len(fixed))
}

// surround makes a guard around some blocks, which b leads into and merge leads out of. Each of
// their ways into a tail gets a copy of that. It returns the block after the guard.
func (d *direct) surround(b *ir.Block, members []*ir.Block, merge *ir.Block) *ir.Block {
	g := &guard{skip: d.NewBlock(), after: d.Split(merge, 0), results: make(map[*ir.Value]*ir.Value)}
	inside := append(slices.Clone(members), merge)
	for _, member := range members {
		for _, next := range member.Succs {
			if d.tails[next] == nil {
				continue
			}
			edge, copies := d.Funnel(next, member), ir.Copies{}
			blocks := copies.Blocks(d.Func, d.tails[next])
			copies.Redirect(edge, blocks[next])
			inside = append(inside, edge)
			for _, copied := range blocks {
				inside = append(inside, copied)
			}
		}
	}
	for _, block := range inside {
		d.guards[block], d.stops[block] = g, g.skip
	}
	d.Block = b
	b.Cond = d.Not(d.get(d.ended))
	b.Link(g.skip)
	if len(members) > 1 || len(members[0].Values) > 0 || members[0].Cond != nil {
		d.Block = g.skip
		d.set(d.ended, d.Const(ir.Bool, 1))
	} else {
		b.Cond = d.Const(ir.Bool, 1)
	}
	g.skip.Link(g.after)
	return g.after
}

// guardTail keeps the ended threads from a tail that the whole block enters, by an edge from b.
func (d *direct) guardTail(b *ir.Block, edge int) {
	d.insert(d.Funnel(b.Succs[edge], b), func() { d.leaveUnless(d.Not(d.get(d.ended)), d.exit) })
}

// export returns a value for a use outside its guard, which the ended threads have not computed.
func (d *direct) export(v *ir.Value, in *ir.Block) *ir.Value {
	v = v.Resolved()
	g := d.guards[v.Block]
	if g == nil || d.guards[in] == g {
		return v
	}
	if g.results[v] == nil {
		g.results[v] = d.NewPhi(g.after, v.Type)
		for _, pred := range g.after.Preds {
			if pred == g.skip {
				g.results[v].Args = append(g.results[v].Args, d.unused(v.Type))
			} else {
				g.results[v].Args = append(g.results[v].Args, v)
			}
		}
	}
	return g.results[v]
}

// pollCondition makes the ended threads take the way out of b that the living take. The block has no values.
func (d *direct) pollCondition(b *ir.Block) {
	cond := b.Cond
	rest := d.insert(b, func() { cond = d.poll(cond) })
	rest.Cond = cond
}

// poll is a barrier that gives all threads the living ones' cond, or ends the kernel if none lives.
//
// A word may by chance start with the number of a poll that nobody has answered. The ended threads
// then only go on a little, all on one way.
func (d *direct) poll(cond *ir.Value) *ir.Value {
	number := d.With(ir.Add, d.get(d.number), 2)
	d.set(d.number, number)
	word := d.element(d.address(d.polls), d.With(ir.And, number, 2), 2)
	d.when(d.Not(d.get(d.ended)), func() { d.Store(ir.I32, word, d.Do(ir.Or, number, d.bit(cond))) })
	d.barrier()
	answer := d.Do(ir.Xor, d.Load(ir.I32, word), number)
	d.leaveUnless(d.Test(ir.LeU, answer, d.word(1)), d.exit)
	return d.is(answer, 1)
}

// meet replaces the operation of a warp in b by an exchange, in which the ended threads take part.
func (d *direct) meet(b *ir.Block) {
	v := Meeting(b)
	if v.Op == ir.Barrier {
		return
	}
	b.Values, d.At = nil, v.At
	d.insert(b, func() {
		alive := d.Not(d.get(d.ended))
		var collect func() *ir.Value
		switch v.Op {
		case ir.Shuffle:
			d.exchange.putWord(v.Args[0])
			collect = func() *ir.Value { return d.exchange.wordOf(d.With(ir.And, v.Args[1], WarpSize-1)) }
		case ir.Vote:
			d.exchange.putMark(d.bit(d.Do(ir.And, alive, v.Args[0])))
			collect = func() *ir.Value { return d.exchange.marked(markVote) }
		case ir.Match:
			d.exchange.putWord(v.Args[0])
			d.exchange.putMark(d.With(ir.Shl, d.bit(alive), markPresent))
			collect = func() *ir.Value { return d.matching(d.exchange, v.Args[0]) }
		}
		if collect == nil {
			d.exchange.order()
			return
		}
		d.exchange.settle()
		v.Become(collect())
		d.exchange.settle()
	})
}
