package opt

import (
	"maps"
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

const (
	maxLoopValues   = 80 // values in one iteration of a loop that is unrolled
	maxUnrollFactor = 16 // iterations in an unrolled body
)

// unrollPartly unrolls each short, straight loop that loads from memory, so that a device
// can wait for the loads of several iterations together.
//
// The unrolled loop comes first, and runs only while its iterations are sure to neither exit
// nor fail a bounds check, so it has no such branches. The original loop then runs the
// remaining iterations, and faults exactly where Go would.
func unrollPartly(f *ir.Func) {
	f.SplitEdges()
	straight := slices.DeleteFunc(f.Loops(), func(l *ir.Loop) bool { return !isStraight(f, l) })
	if len(straight) == 0 {
		return
	}
	for _, l := range straight {
		hoistInvariants(l)
	}
	r := analyze(f)
	defer r.release()
	var plans []*unrollPlan
	var loops []*ir.Loop
	room := maxInFunction - f.Size(f.Blocks...)
	for _, l := range straight {
		b := planUnroll(r, l)
		if b != nil && room > 0 {
			plans, loops = append(plans, b), append(loops, l)
			room -= b.factors[0] * f.Size(l.Blocks...)
		}
	}
	closeLoops(f, loops)
	for _, b := range plans {
		for _, factor := range b.factors {
			b.build(f, factor)
		}
	}
	if len(plans) > 0 {
		mem2regFixpoint(f)
	}
}

// isStraight reports whether l is short, and has a single path through its body.
func isStraight(f *ir.Func, l *ir.Loop) bool {
	return len(l.Head.Preds) == 2 && (f.Size(l.Blocks...) <= maxLoopValues || l.Head.Unroll > 1) &&
		!slices.ContainsFunc(l.Blocks, func(b *ir.Block) bool { return b.Cond != nil && l.Has(b.Succs[0]) && l.Has(b.Succs[1]) })
}

// hoistInvariants moves the loop-invariant values of a straight loop to the block before it.
func hoistInvariants(l *ir.Loop) {
	before := l.Head.Idom
	for _, b := range l.Blocks {
		b.Values = slices.DeleteFunc(b.Values, func(v *ir.Value) bool {
			if !v.Op.Pure() || slices.ContainsFunc(v.Args, func(a *ir.Value) bool { return l.Has(a.Block) }) {
				return false
			}
			before.Append(v)
			return true
		})
	}
}

// unrollPlan is the plan for unrolling one loop partially.
type unrollPlan struct {
	*ir.Loop
	before       *ir.Block // dominates the loop and its unrolled copies
	entry, latch int       // indices into the predecessors of the head
	// early has the values that can be computed ahead of an unrolled body, for all its iterations.
	early map[*ir.Value]bool
	// steps has the comparisons of an induction variable with a loop-invariant bound. It maps
	// each to what one iteration adds to the variable.
	steps   map[*ir.Value]*ir.Value
	factors []int // the unroll factors; each gets an unrolled loop of its own
}

func planUnroll(r *ranges, l *ir.Loop) *unrollPlan {
	values := r.f.Size(l.Blocks...)
	if l.Head.Unroll == 1 || l.Head.Unroll*values > maxForArrays {
		return nil
	}
	p := &unrollPlan{Loop: l, before: l.Head.Idom, latch: 1, early: make(map[*ir.Value]bool), steps: make(map[*ir.Value]*ir.Value)}
	if l.Has(l.Head.Preds[0]) {
		p.entry, p.latch = 1, 0
	}
	p.findEarly()
	loads := false
	for _, b := range l.Blocks {
		if b.Cond != nil && !p.isEarly(b.Cond) {
			return nil
		}
		for _, v := range b.Values {
			if v.Op.Convergent() {
				return nil // threads in different copies of the loop would not converge
			}
			loads = loads || v.Op == ir.Load
			if v.Op.Orders() && v.Args[0].Type.IsInt() && !p.Has(v.Args[1].Block) {
				step := p.stepOf(v.Args[0], 4)
				if step != nil && r.at(step, r.end(l.Head.Preds[p.entry])).within(interval{0, whole(step.Type).hi / int64(max(maxUnrollFactor, l.Head.Unroll))}) {
					p.steps[v] = step
				}
			}
		}
	}
	if !loads && l.Head.Unroll < 2 {
		return nil
	}
	steady := len(p.steps) > 0
	for _, step := range p.steps {
		steady = steady && step.IsConst()
	}
	// A larger factor pays where the iterations are small, and share their addresses.
	switch {
	case l.Head.Unroll > 1:
		p.factors = []int{l.Head.Unroll}
	case steady && values <= 12:
		p.factors = []int{maxUnrollFactor, 4}
	case steady && values <= 40 && evenFactor(countTrips(l, maxCountedTrips)) >= 8:
		p.factors = []int{evenFactor(countTrips(l, maxCountedTrips))}
	default:
		p.factors = []int{4}
	}
	return p
}

// evenFactor returns the greatest power of two, up to maxUnrollFactor, that divides the iterations
// of a loop whose head runs trips times. The head may run once more than the body.
func evenFactor(trips int) int {
	if trips < 2 {
		return 1
	}
	n := trips&^1 | maxUnrollFactor
	return n & -n
}

func (p *unrollPlan) isEarly(v *ir.Value) bool { return !p.Has(v.Block) || p.early[v] }

func (p *unrollPlan) findEarly() {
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

// stepOf returns the loop-invariant value that each iteration adds to v, or nil.
func (p *unrollPlan) stepOf(v *ir.Value, depth int) *ir.Value {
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

func (p *unrollPlan) build(f *ir.Func, factor int) {
	head := p.Head
	guard, body, rest := f.NewBlock(), f.NewBlock(), f.NewBlock()
	first := ir.Copies{}
	for _, phi := range head.Phis {
		first[phi] = f.NewPhi(guard, phi.Type)
	}
	latch := head.Preds[p.latch]
	first.Redirect(head.Preds[p.entry], guard)
	guard.Link(body)
	guard.Link(rest)
	rest.Link(head)
	for _, phi := range head.Phis {
		phi.Args = append(phi.Args, first[phi])
	}

	// A loop that tests at its end keeps that test in the last unrolled iteration. Otherwise
	// its final iterations could never run unrolled.
	var tail *ir.Block
	if len(latch.Values) == 0 && latch != head {
		tail = latch.Preds[0]
	}
	b := &ir.Builder{Func: f, Block: guard}
	guard.Cond = f.Const(ir.Bool, 1)
	values := maps.Clone(first)
	var last ir.Copies // of the last iteration
	for iteration := range factor {
		require := func(cond *ir.Value, truth bool, iterations int) {
			c := values.Of(cond)
			step := p.steps[cond]
			switch {
			case iteration >= iterations:
				return
			case !truth:
				c = b.Not(c)
			case step == nil:
			case iteration > 0:
				return
			default:
				c = p.hasRoom(b, c, step, iterations-1)
			}
			guard.Cond = b.Do(ir.And, guard.Cond, c)
		}
		for _, block := range p.Blocks {
			for _, v := range block.Values {
				b.At = v.At
				switch {
				case v.Op == ir.Check && p.isEarly(v.Args[0]):
					require(v.Args[0], true, factor)
				case p.early[v]:
					values.Add(f, guard, v)
				default:
					values.Add(f, body, v)
				}
			}
			if block.Cond != nil && block == tail {
				require(block.Cond, p.Has(block.Succs[0]), factor-1)
				body.Cond, last = values.Of(block.Cond), values
			} else if block.Cond != nil {
				require(block.Cond, p.Has(block.Succs[0]), factor)
			}
		}
		next := ir.Copies{}
		for _, phi := range head.Phis {
			next[phi] = values.Of(phi.Args[0]) // the latch's argument, now that the entry edge has gone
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
				body.Link(guard)
				continue
			}
			body.Link(next)
			for _, phi := range next.Phis {
				phi.Args = append(phi.Args, last.Of(phi.Args[0]))
			}
		}
	}
	// Values that only the body needs move into it, so that they do not delay the guard's test.
	sink(f, guard, body)
	head.Unroll, head.Remainder = 1, true
	p.entry, p.latch = 1, 0
}

// hasRoom returns a test which implies that cond holds now and after each of n more steps.
func (p *unrollPlan) hasRoom(b *ir.Builder, cond, step *ir.Value, n int) *ir.Value {
	before := ir.Builder{Func: b.Func, Block: p.before, At: b.At}
	distance := before.With(ir.Mul, step, int64(n))
	less, most, least := ir.LtU, ir.MaxU, distance // the least bound that distance can be taken from
	if cond.Op == ir.LtS || cond.Op == ir.LeS {
		less = ir.LtS
		most = ir.MaxS
		least = before.With(ir.Add, distance, whole(step.Type).lo)
	}
	return b.Test(less, cond.Args[0], before.Do(ir.Sub, before.Do(most, cond.Args[1], least), distance))
}

// dependencies reports for each of some values of a block whether it is a root, or a root depends on it.
func dependencies(f *ir.Func, values []*ir.Value, roots ...*ir.Value) []bool {
	wanted := flagLists.Take(f.NumValues())
	defer flagLists.Return(wanted)
	for _, root := range roots {
		wanted[root.ID] = true
	}
	needed := make([]bool, len(values))
	for i, v := range slices.Backward(values) {
		if wanted[v.ID] {
			needed[i] = true
			for _, arg := range v.Args {
				wanted[arg.ID] = true
			}
		}
	}
	return needed
}

// sink moves to the start of body the values of guard that its condition does not need.
func sink(f *ir.Func, guard, body *ir.Block) {
	values, after := guard.Values, body.Values
	guard.Values, body.Values = nil, nil
	for i, needed := range dependencies(f, values, guard.Cond) {
		if needed {
			guard.Append(values[i])
		} else {
			body.Append(values[i])
		}
	}
	body.Values = append(body.Values, after...)
}
