package opt

import (
	"slices"
	"sort"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// point is a place in the code: in block, just before the value whose sequence number is seq.
type point struct {
	block *ir.Block
	seq   int32
}

// fact is a comparison that holds in all the code that its point dominates.
type fact struct {
	op   ir.Op
	x, y *ir.Value
	point
	about *ir.Value // x, y, or a value to which one of them adds a constant
	is    interval  // of that value, by this fact and those that dominate it
}

// ranges is the result of range analysis: the intervals of a function's integers, and the
// facts that its branches and checks establish. It is valid until the function changes.
type ranges struct {
	f     *ir.Func
	of    []interval // by a value's ID: its interval where it is defined
	moved []bool     // by a value's ID: whether the last sweep over it changed that interval
	seq   []int32    // by a value's ID: its sequence number
	ends  []int32    // by a block's ID: the sequence number of its end
	facts []fact     // in the order of the code
	// The indices of the facts about a value are about[starts[ID]:starts[ID+1]].
	about, starts []int32
	numbers       []int32 // the memory of seq, ends and starts

	budget  int     // the steps left to the proof in progress
	assumed []claim // the induction hypotheses of that proof
}

func tracked(t ir.Type) bool { return t == ir.Bool || t.IsInt() }

var (
	intervalLists ir.Scratch[interval]
	numberLists   ir.Scratch[int32]
	factLists     ir.Scratch[fact]
)

// release lets a later analysis use the memory of r.
func (r *ranges) release() {
	intervalLists.Return(r.of)
	flagLists.Return(r.moved)
	factLists.Return(r.facts)
	numberLists.Return(r.numbers)
}

func analyze(f *ir.Func) *ranges {
	f.SplitEdges()
	truths := [...]*ir.Value{f.Const(ir.Bool, 0), f.Const(ir.Bool, 1)}
	n := f.NumValues()
	r := &ranges{f: f, of: intervalLists.Take(n), moved: flagLists.Take(n), numbers: numberLists.Take(2*n + 1 + f.NumBlocks())}
	r.seq, r.starts, r.ends = r.numbers[:n], r.numbers[n:2*n+1], r.numbers[2*n+1:]
	for id := range r.of {
		r.of[id] = nothing
	}
	conditions := len(f.Blocks)
	for v := range f.All {
		if v.Op == ir.Check {
			conditions++
		}
	}
	r.facts = factLists.Take(4 * conditions)[:0]
	seq := int32(0)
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
	r.indexFacts()
	before, looping, after := aroundLoops(f.Blocks)
	r.sweep(before, false)
	for growing := true; growing; {
		growing = r.sweep(looping, true)
	}
	// Widening overshoots, and the conditions of the loops bring the bounds back.
	for i, shrinking := 0, true; i < 3 && shrinking; i++ {
		shrinking = r.sweep(looping, false)
	}
	r.sweep(after, false)
	return r
}

// aroundLoops cuts the blocks in three, so that no edge leads back into or out of the first or the last part.
func aroundLoops(blocks []*ir.Block) (before, looping, after []*ir.Block) {
	start := slices.IndexFunc(blocks, isHead)
	if start < 0 {
		return blocks, nil, nil
	}
	end := len(blocks)
	for !slices.ContainsFunc(blocks[end-1].Succs, func(next *ir.Block) bool { return !blocks[end-1].Precedes(next) }) {
		end--
	}
	return blocks[:start], blocks[start:end], blocks[end:]
}

// indexFacts sorts the indices of the facts by the values that they are about.
func (r *ranges) indexFacts() {
	r.about = make([]int32, len(r.facts))
	for i := range r.facts {
		r.starts[r.facts[i].about.ID]++
	}
	for id := range r.of {
		r.starts[id+1] += r.starts[id]
	}
	for i := len(r.facts) - 1; i >= 0; i-- {
		start := &r.starts[r.facts[i].about.ID]
		*start--
		r.about[*start] = int32(i)
	}
}

// isHead reports whether an edge leads back to b.
func isHead(b *ir.Block) bool {
	return slices.ContainsFunc(b.Preds, func(p *ir.Block) bool { return !p.Precedes(b) })
}

func (r *ranges) before(v *ir.Value) point { return point{v.Block, r.seq[v.ID]} }

func (r *ranges) end(b *ir.Block) point { return point{b, r.ends[b.ID]} }

func (r *ranges) learn(cond, truth *ir.Value, from point, depth int) {
	note := func(op ir.Op, x, y *ir.Value) {
		subjects := [4]*ir.Value{x, y}
		for i, sum := range subjects[:2] {
			if sum.Op == ir.Add && sum.Args[1].IsConst() && sum.Args[0] != subjects[1-i] { // a fact about a+c also bounds a
				subjects[2+i] = sum.Args[0]
			}
		}
		for _, v := range subjects {
			if v != nil && !v.IsConst() {
				r.facts = append(r.facts, fact{op, x, y, from, v, nothing})
			}
		}
	}
	note(ir.Eq, cond, truth)
	holds := truth.Is(1)
	switch {
	case (cond.Op == ir.And && holds || cond.Op == ir.Or && !holds) && depth < 10:
		r.learn(cond.Args[0], truth, from, depth+1)
		r.learn(cond.Args[1], truth, from, depth+1)
	case !cond.Op.Compares() || !cond.Args[0].Type.IsInt():
	case holds && cond.Op == ir.LtS && cond.Args[1].Op == ir.MinS:
		for _, bound := range append([]*ir.Value{cond.Args[1]}, cond.Args[1].Args...) {
			note(cond.Op, cond.Args[0], bound)
		}
	case holds:
		note(cond.Op, cond.Args[0], cond.Args[1])
	default:
		note(cond.Op.Negated(), cond.Args[1], cond.Args[0])
	}
}

func (r *ranges) hasFacts(v *ir.Value) bool { return r.starts[v.ID] != r.starts[v.ID+1] }

// maxFacts is how many of the nearest facts about a value are consulted.
const maxFacts = 32

// nearest returns the indices of the last facts about v that start at p or before.
func (r *ranges) nearest(v *ir.Value, p point) []int32 {
	list := r.about[r.starts[v.ID]:r.starts[v.ID+1]]
	n := len(list)
	if n > 0 && r.facts[list[n-1]].seq > p.seq {
		n = sort.Search(n, func(i int) bool { return r.facts[list[i]].seq > p.seq })
	}
	return list[max(0, n-maxFacts):n]
}

// known yields the facts about v that hold at p.
func (r *ranges) known(v *ir.Value, p point) func(func(*fact) bool) {
	return func(yield func(*fact) bool) {
		for _, i := range r.nearest(v, p) {
			f := &r.facts[i]
			if f.block.Dominates(p.block) && !yield(f) {
				return
			}
		}
	}
}

// at returns the interval of v at p.
func (r *ranges) at(v *ir.Value, p point) interval { return r.ahead(v, p, len(r.facts)) }

// ahead is at by the first n facts alone.
func (r *ranges) ahead(v *ir.Value, p point, n int) interval {
	if v.IsConst() {
		return interval{v.Aux, v.Aux}
	}
	if r.hasFacts(v) {
		for _, i := range slices.Backward(r.nearest(v, p)) {
			if int(i) < n && r.facts[i].block.Dominates(p.block) {
				return r.facts[i].is
			}
		}
	}
	return r.of[v.ID]
}

// refine computes the interval of fact n.
func (r *ranges) refine(n int) {
	f := &r.facts[n]
	is := r.ahead(f.about, f.point, n)
	switch {
	case is.empty():
	case f.about == f.x:
		is = restrict(is, f.op, r.ahead(f.y, f.point, n), true)
	case f.about == f.y:
		is = restrict(is, f.op, r.ahead(f.x, f.point, n), false)
	default:
		shifted, other := f.x, f.y
		if shifted.Op != ir.Add || shifted.Args[0] != f.about || !shifted.Args[1].IsConst() {
			shifted, other = other, shifted
		}
		c := shifted.Args[1].Aux
		if moved, exact := corners(f.about.Type, is, interval{c, c}, sum); exact {
			is = restrict(moved, f.op, r.ahead(other, f.point, n), shifted == f.x)
			if !is.empty() {
				is = interval{is.lo - c, is.hi - c}
			}
		}
	}
	f.is = is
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

// sweep computes the intervals of some consecutive blocks. It reports whether another sweep would
// change one, which only an edge that leads back can make it do.
func (r *ranges) sweep(blocks []*ir.Block, growing bool) (again bool) {
	if len(blocks) == 0 {
		return false
	}
	// next is the first fact that is not yet refined.
	next := sort.Search(len(r.facts), func(i int) bool { return !r.facts[i].block.Precedes(blocks[0]) })
	refineThrough := func(seq int32) {
		for ; next < len(r.facts) && r.facts[next].seq <= seq; next++ {
			r.refine(next)
		}
	}
	for _, b := range blocks {
		head := growing && isHead(b)
		for v := range b.All {
			if tracked(v.Type) {
				refineThrough(r.seq[v.ID])
				old := r.of[v.ID]
				if r.outdated(v) {
					r.of[v.ID] = r.update(v, head)
				}
				r.moved[v.ID] = r.of[v.ID] != old
			}
		}
		refineThrough(r.ends[b.ID])
	}
	for _, b := range blocks {
		for _, phi := range b.Phis {
			again = again || tracked(phi.Type) && isHead(b) && r.update(phi, growing) != r.of[phi.ID]
		}
	}
	return again
}

// outdated reports whether a sweep that has come to v may find another interval for it. In a long
// loop, the later sweeps change little but the counter.
func (r *ranges) outdated(v *ir.Value) bool {
	for _, arg := range v.Args {
		if r.moved[arg.ID] || r.hasFacts(arg) {
			return true
		}
	}
	return v.Op == ir.Phi || r.of[v.ID].empty()
}

func (r *ranges) update(v *ir.Value, widening bool) interval {
	if widening && v.Op == ir.Phi {
		return widen(r.of[v.ID], r.compute(v), v.Type)
	}
	return r.compute(v)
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
