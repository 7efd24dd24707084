package opt

import (
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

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
