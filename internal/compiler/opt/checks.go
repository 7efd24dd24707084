package opt

import (
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// A device cannot start a load before a branch that guards it, so loads with checks
// between them would wait for memory one by one. The passes here move checks out of the
// way, and still stop a thread just where Go would.

// isMeeting reports whether v is something that threads must do at one place.
func isMeeting(v *ir.Value) bool {
	return v.Op == ir.Barrier || v.Op == ir.WarpBarrier || v.Op == ir.Shuffle || v.Op == ir.Vote
}

// mostGathered bounds the checks behind one branch, whose operands all take registers.
const mostGathered = 16

// gatherChecks tests the checks of a run of code together, before it. If all pass, the
// code runs without them. Otherwise the thread is sure to stop, and runs a copy of the
// code up to the check that fails.
func gatherChecks(f *ir.Func) {
	for _, b := range f.Blocks {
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

// gather adds a run from the start of values, and returns the rest.
func gather(b *ir.Builder, values []*ir.Value) []*ir.Value {
	late := make(map[*ir.Value]bool) // what cannot be known before the run
	var checks []*ir.Value
	end := 0
	for ; end < len(values) && len(checks) < mostGathered && (end == 0 || !isMeeting(values[end-1])); end++ {
		v := values[end]
		depends := slices.ContainsFunc(v.Args, func(a *ir.Value) bool { return late[a] })
		if late[v] = depends || !v.Op.Pure(); v.Op == ir.Check && !late[v.Args[0]] && !v.Args[0].IsConst() {
			checks = append(checks, v)
		}
	}
	run := values[:end]
	add := func(keep func(*ir.Value) bool) {
		for _, v := range run {
			if keep(v) {
				v.Block, b.Block.Values = b.Block, append(b.Block.Values, v)
			}
		}
	}
	if len(checks) < 2 {
		add(func(*ir.Value) bool { return true })
		return values[end:]
	}

	needed := make(map[*ir.Value]bool)
	for _, check := range checks {
		needed[check.Args[0]] = true
	}
	for _, v := range slices.Backward(run) {
		for _, arg := range v.Args {
			needed[arg] = needed[arg] || needed[v]
		}
	}
	add(func(v *ir.Value) bool { return needed[v] })
	b.At = checks[0].At
	fast, slow := b.Branch(allPass(b, checks))
	copied := copies{}
	for _, v := range run[:1+slices.Index(run, checks[len(checks)-1])] {
		if copied.add(b.Func, slow, v); v.Op == ir.LtU && needed[v] && v.Args[0].Type.IsInt() {
			// If this looked like a part of the first test, the device would keep each part
			// of that in a register, at a cost to the threads that pass.
			retest, args := ir.Builder{Func: b.Func, Block: slow, At: v.At}, copied[v].Args
			copied[v] = retest.Test(ir.Ne, retest.Do(ir.MinU, args...), args[1])
		}
	}
	slow.Values[len(slow.Values)-1].Args[0] = b.Const(ir.Bool, 0)
	b.Block = fast
	add(func(v *ir.Value) bool { return !needed[v] && !slices.Contains(checks, v) })
	return values[end:]
}

// allPass returns whether all the checks pass. Of indices into one slice that differ by
// constants, it tests the least and the greatest.
func allPass(b *ir.Builder, checks []*ir.Value) *ir.Value {
	type family struct{ base, length *ir.Value }
	var families []family
	offsets, all := make(map[family]interval), b.Const(ir.Bool, 1)
	for _, check := range checks {
		cond := check.Args[0]
		if cond.Op != ir.LtU || len(check.Args) < 3 || cond.Args[1] != check.Args[2] {
			all = b.Do(ir.And, all, cond)
			continue
		}
		key, offset := family{cond.Args[0], cond.Args[1]}, interval{}
		if i := key.base; i.Op == ir.Add && i.Args[1].IsConst() && (interval{i.Args[1].Aux, i.Args[1].Aux}).within(small) {
			key.base, offset = i.Args[0], interval{i.Args[1].Aux, i.Args[1].Aux}
		}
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

// hoistChecks moves each check that is left above the loads that it does not need. Checks
// keep their order, and pass no effect.
func hoistChecks(b *ir.Block) {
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
		if waiting[v], held = true, append(held, v); v.Op == ir.Check {
			place(v)
		} else if v.Op.HasEffect() {
			flush()
		}
	}
	flush()
	b.Values = order
}
