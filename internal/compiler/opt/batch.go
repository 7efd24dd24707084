package opt

import (
	"maps"
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

const (
	mostInBatch  = 80 // values in a round
	longestBatch = 16 // rounds
)

// unrollPartly puts before each short, straight loop that loads from memory another that
// does several rounds at a time, so that a device can wait for their loads together.
//
// The new loop runs only while those rounds are sure to neither leave nor fail a check
// on an index, and so it has no such branches. The old one does the rest, and faults
// just where Go would.
func unrollPartly(f *ir.Func) bool {
	f.SplitEdges()
	for _, l := range f.Loops() {
		if isStraight(l) {
			hoistInvariants(l)
		}
	}
	r := analyze(f)
	var batches []*batch
	var loops []*ir.Loop
	room := mostInFunction - size(f.Blocks)
	for _, l := range f.Loops() {
		if b := planBatch(r, l); b != nil && room > 0 {
			batches, loops, room = append(batches, b), append(loops, l), room-b.lengths[0]*size(l.Blocks)
		}
	}
	demote(f, loops)
	for _, b := range batches {
		for _, length := range b.lengths {
			b.build(f, length)
		}
	}
	return len(batches) > 0
}

// isStraight reports whether l is short, and has one way through.
func isStraight(l *ir.Loop) bool {
	return len(l.Head.Preds) == 2 && size(l.Blocks) <= mostInBatch &&
		!slices.ContainsFunc(l.Blocks, func(b *ir.Block) bool { return b.Cond != nil && l.Has(b.Succs[0]) && l.Has(b.Succs[1]) })
}

// hoistInvariants moves before a straight loop what is the same in every round.
func hoistInvariants(l *ir.Loop) {
	before := l.Head.Idom
	for _, b := range l.Blocks {
		b.Values = slices.DeleteFunc(b.Values, func(v *ir.Value) bool {
			if !v.Op.Pure() || slices.ContainsFunc(v.Args, func(a *ir.Value) bool { return l.Has(a.Block) }) {
				return false
			}
			v.Block, before.Values = before, append(before.Values, v)
			return true
		})
	}
}

// batch is the plan for one loop.
type batch struct {
	*ir.Loop
	before       *ir.Block // the loop, and any batches
	entry, latch int       // among the predecessors of the head
	// early has the values that can be computed before a batch, for each of its rounds.
	early map[*ir.Value]bool
	// steps has the conditions that compare a value which grows by a known amount with one
	// that stays.
	steps   map[*ir.Value]*ir.Value
	lengths []int // of its batches, in rounds
}

func planBatch(r *ranges, l *ir.Loop) *batch {
	if !isStraight(l) {
		return nil
	}
	p := &batch{Loop: l, before: l.Head.Idom, early: make(map[*ir.Value]bool), steps: make(map[*ir.Value]*ir.Value)}
	if p.latch = 1; l.Has(l.Head.Preds[0]) {
		p.entry, p.latch = 1, 0
	}
	p.findEarly()
	loads := false
	for _, b := range l.Blocks {
		if b.Cond != nil && !p.isEarly(b.Cond) {
			return nil
		}
		for _, v := range b.Values {
			if isMeeting(v) {
				return nil // threads that are in different copies would not meet
			}
			loads = loads || v.Op == ir.Load
			if v.Op >= ir.LtS && v.Op <= ir.LeU && !p.Has(v.Args[1].Block) {
				if step := p.stepOf(v.Args[0], 4); step != nil && r.at(step, r.end(l.Head.Preds[p.entry])).within(interval{0, whole(step.Type).hi / longestBatch}) {
					p.steps[v] = step
				}
			}
		}
	}
	if !loads {
		return nil
	}
	steady := len(p.steps) > 0
	for _, step := range p.steps {
		steady = steady && step.IsConst()
	}
	// Longer batches pay where the rounds are small, and share their addresses.
	switch values := size(l.Blocks); {
	case steady && values <= 12:
		p.lengths = []int{longestBatch, 4}
	case steady && values <= 40 && inEights(countTrips(l, 1<<10+1)):
		p.lengths = []int{8}
	default:
		p.lengths = []int{4}
	}
	return p
}

// inEights reports whether the rounds of a loop, whose head may run once more, are a
// multiple of 8.
func inEights(trips int) bool { return trips > 8 && trips%8 <= 1 }

func (p *batch) isEarly(v *ir.Value) bool { return !p.Has(v.Block) || p.early[v] }

func (p *batch) findEarly() {
	for _, b := range p.Blocks {
		for v := range b.All {
			p.early[v] = v.Op.Pure() || v.Op == ir.Phi
		}
	}
	late := func(v *ir.Value) bool { return !p.isEarly(v) }
	for changed := true; changed; {
		changed = false
		for v, early := range p.early {
			if early && slices.ContainsFunc(v.Args, late) {
				p.early[v], changed = false, true
			}
		}
	}
}

// stepOf returns what each round adds to v, if that is made before the loop, or nil.
func (p *batch) stepOf(v *ir.Value, depth int) *ir.Value {
	sum := v
	if v.Op == ir.Phi && v.Block == p.Head {
		sum = v.Args[p.latch]
	}
	for i := 0; sum.Op == ir.Add && depth > 0 && i < 2; i++ {
		x, y := sum.Args[i], sum.Args[1-i]
		if sum != v && x == v && !p.Has(y.Block) {
			return y
		} else if sum == v && !p.Has(y.Block) {
			return p.stepOf(x, depth-1)
		}
	}
	return nil
}

func (p *batch) build(f *ir.Func, length int) {
	head, guard, body, rest := p.Head, f.NewBlock(), f.NewBlock(), f.NewBlock()
	first := copies{}
	for _, phi := range head.Phis {
		first[phi] = f.NewPhi(guard, phi.Type)
	}
	latch := head.Preds[p.latch]
	redirect(head.Preds[p.entry], guard, first)
	guard.Link(body)
	guard.Link(rest)
	rest.Link(head)
	for _, phi := range head.Phis {
		phi.Args = append(phi.Args, first[phi])
	}

	// A loop that tests at its end keeps that test in the last round, or the last batch
	// would never run.
	var tail *ir.Block
	if len(latch.Values) == 0 && latch != head {
		tail = latch.Preds[0]
	}
	b := &ir.Builder{Func: f, Block: guard}
	guard.Cond = f.Const(ir.Bool, 1)
	values := maps.Clone(first)
	for round := range length {
		require := func(cond *ir.Value, truth bool, rounds int) {
			c := values.of(cond)
			switch step := p.steps[cond]; {
			case round >= rounds:
				return
			case !truth:
				c = b.Not(c)
			case step == nil:
			case round > 0:
				return
			default:
				c = p.hasRoom(b, c, step, rounds-1)
			}
			guard.Cond = b.Do(ir.And, guard.Cond, c)
		}
		for _, block := range p.Blocks {
			for _, v := range block.Values {
				switch b.At = v.At; {
				case v.Op == ir.Check && p.isEarly(v.Args[0]):
					require(v.Args[0], true, length)
				case p.early[v]:
					values.add(f, guard, v)
				default:
					values.add(f, body, v)
				}
			}
			if block.Cond != nil && block == tail {
				require(block.Cond, p.Has(block.Succs[0]), length-1)
				body.Cond = values.of(block.Cond)
			} else if block.Cond != nil {
				require(block.Cond, p.Has(block.Succs[0]), length)
			}
		}
		next := copies{}
		for _, phi := range head.Phis {
			next[phi] = values.of(phi.Args[0]) // that from the latch, now that the entry has gone
		}
		values = next
	}
	for _, phi := range head.Phis {
		first[phi].Args = append(first[phi].Args, values[phi])
	}
	if body.Cond == nil {
		body.Link(guard)
	} else {
		for _, next := range tail.Succs {
			if p.Has(next) {
				next = guard
			}
			body.Link(next)
		}
	}
	// What only the body needs goes back there, where it does not delay the last test.
	sink(guard, body)
	head.Rolled, p.latch, p.entry = true, 0, 1
}

// hasRoom returns a test that implies a comparison after each of up to n more steps.
func (p *batch) hasRoom(b *ir.Builder, cond, step *ir.Value, n int) *ir.Value {
	before := ir.Builder{Func: b.Func, Block: p.before, At: b.At}
	distance := before.With(ir.Mul, step, int64(n))
	less, most, least := ir.LtU, ir.MaxU, distance // the least bound that distance can be taken from
	if cond.Op == ir.LtS || cond.Op == ir.LeS {
		less, most, least = ir.LtS, ir.MaxS, before.With(ir.Add, distance, whole(step.Type).lo)
	}
	return b.Test(less, cond.Args[0], before.Do(ir.Sub, before.Do(most, cond.Args[1], least), distance))
}

// sink moves to the start of body the values of guard that its condition does not need.
func sink(guard, body *ir.Block) {
	needed := map[*ir.Value]bool{guard.Cond: true}
	for _, v := range slices.Backward(guard.Values) {
		for _, arg := range v.Args {
			needed[arg] = needed[arg] || needed[v]
		}
	}
	var moved []*ir.Value
	guard.Values = slices.DeleteFunc(guard.Values, func(v *ir.Value) bool {
		if !needed[v] {
			v.Block, moved = body, append(moved, v)
		}
		return !needed[v]
	})
	body.Values = append(moved, body.Values...)
}
