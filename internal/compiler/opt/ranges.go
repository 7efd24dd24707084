package opt

import (
	"slices"
	"sort"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// point is a place in the code: in block, just before the value whose sequence number is seq.
type point struct {
	block *ir.Block
	seq   int
}

// fact is a comparison that holds in all the code that its point dominates.
type fact struct {
	op   ir.Op
	x, y *ir.Value
	point
}

// ranges is the result of range analysis: the intervals of a function's integers, and the
// facts that its branches and checks establish. It is valid until the function changes.
type ranges struct {
	f     *ir.Func
	of    []interval // by a value's ID: its interval where it is defined
	seq   []int      // by a value's ID: its sequence number
	ends  []int      // by a block's ID: the sequence number of its end
	facts [][]fact   // by a value's ID: the facts about it, in the order of the code

	budget  int     // the steps left to the proof in progress
	assumed []claim // the induction hypotheses of that proof
}

func tracked(t ir.Type) bool { return t == ir.Bool || t.IsInt() }

func analyze(f *ir.Func) *ranges {
	f.SplitEdges()
	truths := [...]*ir.Value{f.Const(ir.Bool, 0), f.Const(ir.Bool, 1)}
	n := f.NumValues()
	r := &ranges{f: f, of: slices.Repeat([]interval{nothing}, n), seq: make([]int, n), ends: make([]int, f.NumBlocks()), facts: make([][]fact, n)}
	seq := 0
	for _, b := range f.Blocks {
		seq++
		if len(b.Preds) == 1 && b.Preds[0].Cond != nil {
			r.learn(b.Preds[0].Cond, truths[1-slices.Index(b.Preds[0].Succs, b)], point{b, seq}, 0)
		}
		for v := range b.All {
			r.seq[v.ID] = seq
			seq++
			if v.Op == ir.Check {
				r.learn(v.Args[0], truths[1], point{b, seq}, 0)
			}
		}
		r.ends[b.ID] = seq
	}
	for growing := true; growing; {
		growing = r.sweep(true)
	}
	// Widening overshoots, and the conditions of the loops bring the bounds back.
	for range 3 {
		r.sweep(false)
	}
	return r
}

func (r *ranges) before(v *ir.Value) point { return point{v.Block, r.seq[v.ID]} }

func (r *ranges) end(b *ir.Block) point { return point{b, r.ends[b.ID]} }

func (r *ranges) learn(cond, truth *ir.Value, from point, depth int) {
	note := func(f fact) {
		for _, v := range [...]*ir.Value{f.x, f.y} {
			if !v.IsConst() {
				r.facts[v.ID] = append(r.facts[v.ID], f)
			}
		}
		if f.x.Op == ir.Add && f.x.Args[1].IsConst() && f.x.Args[0] != f.y { // a fact about a+c also bounds a
			r.facts[f.x.Args[0].ID] = append(r.facts[f.x.Args[0].ID], f)
		}
	}
	note(fact{ir.Eq, cond, truth, from})
	holds := truth.Is(1)
	switch {
	case (cond.Op == ir.And && holds || cond.Op == ir.Or && !holds) && depth < 10:
		r.learn(cond.Args[0], truth, from, depth+1)
		r.learn(cond.Args[1], truth, from, depth+1)
	case !cond.Op.Compares() || !cond.Args[0].Type.IsInt():
	case holds && cond.Op == ir.LtS && cond.Args[1].Op == ir.MinS:
		for _, bound := range append([]*ir.Value{cond.Args[1]}, cond.Args[1].Args...) {
			note(fact{cond.Op, cond.Args[0], bound, from})
		}
	case holds:
		note(fact{cond.Op, cond.Args[0], cond.Args[1], from})
	default:
		note(fact{cond.Op.Negated(), cond.Args[1], cond.Args[0], from})
	}
}

// maxFacts is how many of the nearest facts about a value are consulted.
const maxFacts = 32

// known yields the facts about v that hold at p.
func (r *ranges) known(v *ir.Value, p point) func(func(fact) bool) {
	return func(yield func(fact) bool) {
		facts := r.facts[v.ID]
		n := sort.Search(len(facts), func(i int) bool { return facts[i].seq > p.seq })
		for _, f := range facts[max(0, n-maxFacts):n] {
			if f.block.Dominates(p.block) && !yield(f) {
				return
			}
		}
	}
}

// at returns the interval of v at p.
func (r *ranges) at(v *ir.Value, p point) interval { return r.refined(v, p, 1) }

func (r *ranges) refined(v *ir.Value, p point, depth int) interval {
	if v.IsConst() {
		return interval{v.Aux, v.Aux}
	}
	is := r.of[v.ID]
	if depth < 0 {
		return is
	}
	for f := range r.known(v, p) {
		switch {
		case is.empty():
		case f.x == v:
			is = restrict(is, f.op, r.refined(f.y, p, depth-1), true)
		case f.y == v:
			is = restrict(is, f.op, r.refined(f.x, p, depth-1), false)
		default:
			c := f.x.Args[1].Aux
			if moved, exact := corners(v.Type, is, interval{c, c}, sum); exact {
				is = restrict(moved, f.op, r.refined(f.y, p, depth-1), true)
				if !is.empty() {
					is = interval{is.lo - c, is.hi - c}
				}
			}
		}
	}
	return is
}

// restrict returns the part of r for which "r op other" can hold, or "other op r" if left
// is false.
func restrict(r interval, op ir.Op, other interval, left bool) interval {
	all, gap := whole(ir.I64), int64(0)
	if op == ir.LtS || op == ir.LtU {
		gap = 1
	}
	unsigned := op == ir.LtU || op == ir.LeU
	switch {
	case r.empty() || other.empty():
		return nothing
	case op == ir.Eq:
		return r.meet(other)
	case op == ir.Ne && other.lo != other.hi:
	case op == ir.Ne && r == other:
		return nothing
	case op == ir.Ne && r.lo == other.lo:
		r.lo++
	case op == ir.Ne && r.hi == other.lo:
		r.hi--
	case op == ir.Ne, unsigned && (other.lo < 0 || !left && r.lo < 0):
	case left && unsigned:
		return r.meet(interval{0, other.hi - gap})
	case left: // a bound that wraps around says nothing, which is safe
		return r.meet(interval{all.lo, other.hi - gap})
	default:
		return r.meet(interval{other.lo + gap, all.hi})
	}
	return r
}

// sweep computes each interval again, and reports whether one has changed.
func (r *ranges) sweep(growing bool) (changed bool) {
	for _, b := range r.f.Blocks {
		head := growing && slices.ContainsFunc(b.Preds, func(p *ir.Block) bool { return !p.Precedes(b) })
		for v := range b.All {
			if !tracked(v.Type) {
				continue
			}
			old, next := r.of[v.ID], r.compute(v)
			if head && v.Op == ir.Phi {
				next = widen(old, next, v.Type)
			}
			r.of[v.ID], changed = next, changed || next != old
		}
	}
	return changed
}

func (r *ranges) compute(v *ir.Value) interval {
	p := r.before(v)
	switch v.Op {
	case ir.Phi:
		is := nothing
		for i, arg := range v.Args {
			is = is.join(r.at(arg, r.end(v.Block.Preds[i])))
		}
		return is
	case ir.Arg:
		if v.Type == ir.I64 && assumedZeros(r.f, v)&highBits == highBits {
			return interval{0, maxUsualInt}
		}
	case ir.Place:
		return placeRange(r.f, v.Aux)
	case ir.Select:
		return r.at(v.Args[1], p).join(r.at(v.Args[2], p))
	}
	var args [2]interval
	for i, arg := range v.Args[:min(2, len(v.Args))] {
		if tracked(arg.Type) {
			args[i] = r.at(arg, p)
			if args[i].empty() {
				return nothing
			}
		}
	}
	is := transfer(v, args[0], args[1])
	if v.Op == ir.Sub && args[0].lo >= 0 && args[1].lo >= 0 { // as for the length of a part of a slice
		for f := range r.known(v.Args[1], p) {
			if f.x == v.Args[1] && f.y == v.Args[0] && f.op.Orders() {
				return is.meet(interval{0, is.hi})
			}
		}
	}
	return is
}
