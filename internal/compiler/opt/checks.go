package opt

import (
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// A device cannot start a load before a branch that guards it, so loads with checks
// between them would wait for memory one by one. The passes here move checks out of the
// way, and still stop a thread exactly where Go would.

// The limits on what is behind one branch. The operands of the spans all take registers, and so
// may those of the checks, in the copy for a thread that stops.
const maxSpans, maxGathered = 16, 32

// gatherChecks tests the checks of a run of code together, before it. If all pass, the
// code runs without them. Otherwise the thread is sure to stop, and runs a copy of the
// code up to the check that fails.
func gatherChecks(f *ir.Func) {
	if !slices.ContainsFunc(f.Blocks, hasSeveralChecks) {
		return
	}
	g := &gatherer{ranges: analyze(f), forms: linears{}, late: make([]bool, f.NumValues())}
	defer g.release()
	// The ranges describe the old code, so every run is found before anything changes.
	runs := make([][]checkRun, len(f.Blocks))
	for i, b := range f.Blocks {
		if !hasSeveralChecks(b) {
			continue
		}
		for values := b.Values; len(values) > 0; {
			r := g.nextRun(values)
			runs[i], values = append(runs[i], r), values[len(r.values):]
		}
	}
	copied := ir.Copies{}
	for i, list := range runs {
		if list == nil {
			continue
		}
		b := f.Blocks[i]
		cond, succs := b.Cond, b.Succs
		b.Values, b.Cond, b.Succs = nil, nil, nil
		builder := &ir.Builder{Func: f, Block: b}
		for _, r := range list {
			r.write(builder, copied)
		}
		for _, next := range succs {
			next.Preds[slices.Index(next.Preds, b)] = builder.Block
		}
		builder.Block.Cond, builder.Block.Succs = cond, succs
	}
	f.Order()
	dropDead(f) // or the copies would be merged with what only they need
	clean(f)
}

func isCheck(v *ir.Value) bool { return v.Op == ir.Check }

func hasSeveralChecks(b *ir.Block) bool {
	first := slices.IndexFunc(b.Values, isCheck)
	return first >= 0 && slices.ContainsFunc(b.Values[first+1:], isCheck)
}

type gatherer struct {
	*ranges
	forms linears
	late  []bool // by ID: the values of the current run that cannot be computed ahead of it
}

// checkRun is some code, and those of its checks that can be tested ahead of it.
type checkRun struct {
	values, checks []*ir.Value
	spans          []span
	stored         []*ir.Value // these are computed ahead too, or their code would be written twice
}

// span is the conditions on the least and the greatest of some indices into one slice. If both
// hold, so do those on the others. Any other condition is a span by itself, which has no length.
type span struct{ least, greatest, length *ir.Value }

// nextRun returns the run at the start of values.
func (g *gatherer) nextRun(values []*ir.Value) (r checkRun) {
	start, end := g.before(values[0]), 0
	for ; end < len(values) && (end == 0 || !values[end-1].Op.Convergent()); end++ {
		v := values[end]
		if v.Op == ir.Check && !g.late[v.Args[0].ID] && !v.Args[0].IsConst() {
			if len(r.checks) == maxGathered || !g.include(&r, v, start) {
				break
			}
			r.checks = append(r.checks, v)
		}
		g.late[v.ID] = !v.Op.Pure() || slices.ContainsFunc(v.Args, func(a *ir.Value) bool { return g.late[a.ID] })
	}
	r.values = values[:end]
	for _, v := range r.values {
		if v.Op == ir.Store && v.Args[1].Block == v.Block && !g.late[v.Args[1].ID] {
			r.stored = append(r.stored, v.Args[1])
		}
	}
	for _, v := range r.values {
		g.late[v.ID] = false
	}
	return r
}

// include makes the spans of r cover a check, and reports whether there was room. Only what is
// known at the start of the run counts.
func (g *gatherer) include(r *checkRun, check *ir.Value, start point) bool {
	cond := check.Args[0]
	own := span{least: cond, greatest: cond}
	if cond.Op == ir.LtU && len(check.Args) == 3 && cond.Args[1] == check.Args[2] {
		own.length = cond.Args[1]
	}
	// A length is less than 2⁶³, so a valid index does not wrap around when so little is added to it.
	before := func(a, b *ir.Value) bool {
		var room [2 * maxTerms]term
		distance := g.forms.of(b.Args[0]).plusIn(room[:0], g.forms.of(a.Args[0]), -1)
		return g.settled(distance, start) && g.rangeOf(distance, start).within(interval{0, 1 << 60})
	}
	for i := range r.spans {
		s := &r.spans[i]
		switch {
		case s.length == nil || s.length != own.length:
			continue
		case before(s.greatest, cond) && before(s.least, cond):
			s.greatest = cond
		case before(cond, s.least) && before(cond, s.greatest):
			s.least = cond
		case !before(s.least, cond) || !before(cond, s.greatest):
			continue
		}
		return true
	}
	if len(r.spans) == maxSpans {
		return false
	}
	r.spans = append(r.spans, own)
	return true
}

// settled reports whether the intervals of the terms of a form hold at p. That of a later value
// may rest on a check that is about to be moved.
func (g *gatherer) settled(l linear, p point) bool {
	return !slices.ContainsFunc(l.terms, func(t term) bool { return g.seq[t.v.ID] >= p.seq && t.v.Block == p.block && g.restsOnChecks(t.v, p) })
}

// restsOnChecks reports whether a check lies between p and a later value of its block.
func (g *gatherer) restsOnChecks(v *ir.Value, p point) bool {
	first := g.seq[p.block.Values[0].ID]
	return slices.ContainsFunc(p.block.Values[p.seq-first:g.seq[v.ID]-first], isCheck)
}

// write adds the run to b. The map is scratch space, which all the runs share.
func (r *checkRun) write(b *ir.Builder, copied ir.Copies) {
	if len(r.checks) < 2 {
		for _, v := range r.values {
			b.Block.Append(v)
		}
		return
	}
	roots := slices.Clone(r.stored[:min(len(r.stored), maxGathered)])
	for _, s := range r.spans {
		roots = append(roots, s.greatest)
		if s.least != s.greatest {
			roots = append(roots, s.least.Args[0])
		}
	}
	needed := dependencies(b.Func, r.values, roots...)
	for i, v := range r.values {
		if needed[i] {
			b.Block.Append(v)
		}
	}
	b.At = r.checks[0].At
	all := b.Const(ir.Bool, 1)
	for _, s := range r.spans {
		all = b.Do(ir.And, all, s.greatest)
		if s.least != s.greatest { // only its sign is in doubt, which narrow may know
			all = b.Do(ir.And, all, b.Test(ir.LeS, b.Int(0), s.least.Args[0]))
		}
	}
	fast, slow := b.Branch(all)
	toLastCheck := r.values[:1+slices.Index(r.values, r.checks[len(r.checks)-1])]
	clear(copied)
	slow.Values, fast.Values = make([]*ir.Value, 0, len(toLastCheck)), make([]*ir.Value, 0, len(r.values))
	for i, v := range toLastCheck {
		if needed[i] && v.Type != ir.Bool {
			continue
		}
		recompute(copied, b.Func, slow, v, 3)
		if v.Op == ir.LtU && needed[i] && v.Args[0].Type.IsInt() {
			// The comparison is written differently here. If it matched a term of the combined
			// test, every term would stay in a register, at a cost to the threads that pass.
			retest, args := ir.Builder{Func: b.Func, Block: slow, At: v.At}, copied[v].Args
			copied[v] = retest.Test(ir.Ne, retest.Do(ir.MinU, args...), args[1])
		}
	}
	slow.Values[len(slow.Values)-1].Args[0] = b.Const(ir.Bool, 0)
	b.Block = fast
	checks := r.checks
	for i, v := range r.values {
		if len(checks) > 0 && v == checks[0] {
			checks = checks[1:]
		} else if !needed[i] {
			fast.Append(v)
		}
	}
}

// recompute is [ir.Copies.Add], after copies of the sums and products that v takes from earlier code. Those
// would otherwise stay in registers for the sake of the threads that stop.
func recompute(c ir.Copies, f *ir.Func, b *ir.Block, v *ir.Value, depth int) {
	for _, arg := range v.Args {
		if depth > 0 && c[arg] == nil && (arg.Op == ir.Add || arg.Op == ir.Mul) {
			recompute(c, f, b, arg, depth-1)
		}
	}
	c.Add(f, b, v)
}
