package front

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// dispatch is a choice by a tag, such as a call through an interface. It gains an arm for each tag
// that can reach it. Those are known only when the code around it is translated, and an arm can
// bring further tags, so the arms are added in rounds.
type dispatch struct {
	routine *routine // around the arms
	tag     *ir.Value
	accepts func(dynamic) bool
	arm     func(dynamic) []value
	ifNil   bool // the tag may be 0, and arm takes the zero dynamic for it

	position position
	open     *ir.Block // where the tags without an arm go, or nil if they go to an outer dispatch
	tags     []int64   // that have arms
}

// dispatch ends the routine of d with the choice, and returns the results.
func (t *translator) dispatch(d *dispatch) []value {
	d.position, d.open = t.position(), t.Block
	d.routine.dispatch = d
	t.later.dispatches = append(t.later.dispatches, d)
	return t.endRoutine(d.routine)
}

// callDynamic translates a call whose first argument chooses the function. It calls choice with
// the arguments as the arms see them.
func (t *translator) callDynamic(c *ssa.Call, args []value, choice func(args []value) *dispatch) value {
	params := []types.Type{c.Call.Value.Type()}
	for param := range c.Call.Signature().Params().Variables() {
		params = append(params, param.Type())
	}
	r := t.startRoutine(tupleOf(params...), args, c.Call.Signature().Results())
	r.call = &c.Call
	d := choice(r.args)
	d.routine = r
	return t.results(t.dispatch(d))
}

// resolveDispatches gives each dispatch its arms, and returns the flow of the finished code.
func (t *translator) resolveDispatches() *flow {
	for {
		t.linkRecursiveCalls()
		flow, grown := t.analyzeFlow(), false
		for _, d := range t.later.dispatches {
			grown = t.extend(d, flow.of(d.tag).tags) || grown
		}
		if !grown && !t.allocateForNil(flow) {
			t.closeDispatches()
			return flow
		}
	}
}

// extend adds the arms that d lacks for some tags, and reports whether it lacked any.
func (t *translator) extend(d *dispatch, tags []int64) bool {
	tags = slices.DeleteFunc(slices.Sorted(slices.Values(tags)), func(tag int64) bool {
		return slices.Contains(d.tags, tag) || !d.accepts(t.dynamicOf(tag))
	})
	if d.open == nil || len(tags) == 0 {
		return false
	}
	t.restore(d.position)
	t.Block = d.open
	outer := d.recursesTo(tags)
	if outer != nil {
		t.leave(d.routine, t.callAgain(outer, d.routine.args))
		d.open = nil
		return true
	}
	d.tags = append(d.tags, tags...)
	for _, tag := range tags {
		t.addArm(d, tag)
	}
	return true
}

// recursesTo returns the routine of a like call around d that has an arm for one of some tags.
func (d *dispatch) recursesTo(tags []int64) *routine {
	for r := d.routine.outer; r != nil && d.routine.call != nil; r = r.outer {
		if r.call == nil || r.call.Method != d.routine.call.Method || !types.Identical(r.call.Value.Type().Underlying(), d.routine.call.Value.Type().Underlying()) {
			continue
		}
		if slices.ContainsFunc(tags, func(tag int64) bool { return slices.Contains(r.dispatch.tags, tag) }) {
			return r
		}
	}
	return nil
}

func (t *translator) addArm(d *dispatch, tag int64) {
	t.restore(d.position)
	t.Block = d.open
	t.Block, d.open = t.Branch(t.Test(ir.Eq, d.tag, t.Int(tag)))
	var results []value
	if t.attempt(nil, func() { results = d.arm(t.dynamicOf(tag)) }) && t.Block != t.nowhere {
		t.leave(d.routine, results)
	}
}

// closeDispatches stops a thread whose tag has no arm. Only package unsafe can make such a tag.
func (t *translator) closeDispatches() {
	for _, d := range t.later.dispatches {
		if d.ifNil {
			t.addArm(d, 0)
		}
		if d.open != nil {
			t.Block, t.At = d.open, d.position.at
			t.check(t.truth(false), "an interface or a function value is damaged")
		}
	}
}
