package opt

import (
	"cmp"
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// A device cannot start a load before a branch that guards it, so loads with checks
// between them would wait for memory one by one. The passes here move checks out of the
// way, and still stop a thread exactly where Go would.

// maxGathered limits the tests behind one branch, since their operands all take registers. The
// checks of one [family] take two at most.
const maxGathered = 16

// family is the checks of indices into one slice that differ by constants.
type family struct{ base, length *ir.Value }

// familyOf returns the family of a check, and its constant. Any other check is a family by itself,
// which has no length.
func familyOf(check *ir.Value) (family, int64) {
	cond := check.Args[0]
	if cond.Op != ir.LtU || len(check.Args) < 3 || cond.Args[1] != check.Args[2] {
		return family{base: cond}, 0
	}
	i := cond.Args[0]
	switch {
	case i.IsConst() && (interval{i.Aux, i.Aux}).within(small):
		return family{length: cond.Args[1]}, i.Aux
	case i.Op == ir.Add && i.Args[1].IsConst() && (interval{i.Args[1].Aux, i.Args[1].Aux}).within(small):
		return family{i.Args[0], cond.Args[1]}, i.Args[1].Aux
	}
	return family{i, cond.Args[1]}, 0
}

// gatherChecks tests the checks of a run of code together, before it. If all pass, the
// code runs without them. Otherwise the thread is sure to stop, and runs a copy of the
// code up to the check that fails.
func gatherChecks(f *ir.Func) {
	for _, b := range f.Blocks {
		if !slices.ContainsFunc(b.Values, isCheck) {
			continue
		}
		values, cond, succs := b.Values, b.Cond, b.Succs
		b.Values, b.Cond, b.Succs = nil, nil, nil
		builder := &ir.Builder{Func: f, Block: b}
		for len(values) > 0 {
			values = gather(builder, values)
		}
		for _, next := range succs {
			next.Preds[slices.Index(next.Preds, b)] = builder.Block
		}
		builder.Block.Cond, builder.Block.Succs = cond, succs
	}
	clean(f)
}

func isCheck(v *ir.Value) bool { return v.Op == ir.Check }

// gather adds a run of code from the start of values to b, and returns the remaining values.
func gather(b *ir.Builder, values []*ir.Value) []*ir.Value {
	late := make(map[*ir.Value]bool) // the values that cannot be computed ahead of the run
	var checks, conditions []*ir.Value
	end := 0
	families := make(map[family]bool)
	for ; end < len(values) && (end == 0 || !values[end-1].Op.Convergent()); end++ {
		v := values[end]
		depends := slices.ContainsFunc(v.Args, func(a *ir.Value) bool { return late[a] })
		late[v] = depends || !v.Op.Pure()
		if v.Op == ir.Check && !late[v.Args[0]] && !v.Args[0].IsConst() {
			key, _ := familyOf(v)
			if !families[key] && len(families) == maxGathered {
				break
			}
			families[key] = true
			checks, conditions = append(checks, v), append(conditions, v.Args[0])
		}
	}
	run := values[:end]
	add := func(keep func(*ir.Value) bool) {
		for _, v := range run {
			if keep(v) {
				b.Block.Append(v)
			}
		}
	}
	if len(checks) < 2 {
		add(func(*ir.Value) bool { return true })
		return values[end:]
	}

	needed := dependencies(run, conditions...)
	add(func(v *ir.Value) bool { return needed[v] })
	b.At = checks[0].At
	fast, slow := b.Branch(allPass(b, checks))
	copied := copies{}
	for _, v := range run[:1+slices.Index(run, checks[len(checks)-1])] {
		copied.add(b.Func, slow, v)
		if v.Op == ir.LtU && needed[v] && v.Args[0].Type.IsInt() {
			// The comparison is written differently here. If it matched a term of the combined
			// test, every term would stay in a register, at a cost to the threads that pass.
			retest, args := ir.Builder{Func: b.Func, Block: slow, At: v.At}, copied[v].Args
			copied[v] = retest.Test(ir.Ne, retest.Do(ir.MinU, args...), args[1])
		}
	}
	slow.Values[len(slow.Values)-1].Args[0] = b.Const(ir.Bool, 0)
	b.Block = fast
	add(func(v *ir.Value) bool { return !needed[v] && (v.Op != ir.Check || !slices.Contains(checks, v)) })
	return values[end:]
}

// allPass returns a value that is true if all the checks pass. Where several indices into
// one slice differ by constants, it tests only the least and the greatest.
func allPass(b *ir.Builder, checks []*ir.Value) *ir.Value {
	var families []family
	offsets, all := make(map[family]interval), b.Const(ir.Bool, 1)
	for _, check := range checks {
		key, c := familyOf(check)
		if key.length == nil {
			all = b.Do(ir.And, all, key.base)
			continue
		}
		key.base = cmp.Or(key.base, b.Int(0))
		offset := interval{c, c}
		if known, ok := offsets[key]; ok {
			offset = offset.join(known)
		} else {
			families = append(families, key)
		}
		offsets[key] = offset
	}
	for _, key := range families {
		offset, length := offsets[key], key.length
		if length.IsConst() {
			length = b.Int(max(0, length.Aux-(offset.hi-offset.lo)))
		} else if offset.hi != offset.lo {
			all = b.Do(ir.And, all, b.Test(ir.LtU, b.With(ir.Add, key.base, offset.hi), length))
		}
		all = b.Do(ir.And, all, b.Test(ir.LtU, b.With(ir.Add, key.base, offset.lo), length))
	}
	return all
}

// hoistChecks moves each remaining check above the loads that it does not depend on. Checks
// keep their order, and never move past an operation with an effect.
func hoistChecks(f *ir.Func) {
	for _, b := range f.Blocks {
		if slices.ContainsFunc(b.Values, isCheck) {
			hoistChecksIn(b)
		}
	}
}

func hoistChecksIn(b *ir.Block) {
	var order, held []*ir.Value
	waiting := make(map[*ir.Value]bool)
	var place func(*ir.Value)
	place = func(v *ir.Value) {
		if waiting[v] {
			delete(waiting, v)
			for _, arg := range v.Args {
				place(arg)
			}
			order = append(order, v)
		}
	}
	flush := func() {
		for _, v := range held {
			place(v)
		}
		held = held[:0]
	}
	for _, v := range b.Values {
		waiting[v] = true
		held = append(held, v)
		if v.Op == ir.Check {
			place(v)
		} else if v.Op.HasEffect() {
			flush()
		}
	}
	flush()
	b.Values = order
}
