package opt

import (
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// hoistChecks moves each remaining check above the loads that it does not depend on. Checks
// keep their order, and never move past an operation with an effect.
func hoistChecks(f *ir.Func) {
	waiting := flagLists.Take(f.NumValues())
	defer flagLists.Return(waiting)
	for _, b := range f.Blocks {
		if slices.ContainsFunc(b.Values, isCheck) {
			hoistChecksIn(b, waiting)
		}
	}
}

// hoistChecksIn takes a flag for each value, and leaves them all false again.
func hoistChecksIn(b *ir.Block, waiting []bool) {
	var held []*ir.Value
	order := make([]*ir.Value, 0, len(b.Values))
	var place func(*ir.Value)
	place = func(v *ir.Value) {
		if waiting[v.ID] {
			waiting[v.ID] = false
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
		waiting[v.ID] = true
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
