package front

import (
	"go/types"
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// valuePhi is the phi of a whole Go value: one phi of the IR for each of its scalars.
type valuePhi struct {
	t        types.Type
	value    value
	incoming *ir.Value // the memory through which a large value passes instead
}

// newValuePhis adds a phi for each variable to b, which must have no predecessors yet.
func (t *translator) newValuePhis(b *ir.Block, variables *types.Tuple) (phis []*valuePhi) {
	for v := range variables.Variables() {
		m, s := &valuePhi{t: v.Type()}, t.shape(v.Type())
		if s.large() {
			m.incoming = t.temporary(m.t)
		}
		for _, l := range s.leaves {
			m.value.parts = append(m.value.parts, t.NewPhi(b, l.mem.Loaded()))
		}
		phis = append(phis, m)
	}
	return phis
}

// goTo ends the current block with an edge to b, on which the phis of b take some values.
func (t *translator) goTo(b *ir.Block, phis []*valuePhi, values []value) {
	for i, m := range phis {
		if m.incoming != nil {
			t.store(m.t, m.incoming, values[i])
		}
		for j, phi := range m.value.parts {
			phi.Args = append(phi.Args, values[i].parts[j])
		}
	}
	t.Block.Link(b)
}

// phiResult returns the value of the phi, at the start of its block.
func (t *translator) phiResult(m *valuePhi) value {
	if m.incoming != nil {
		return t.load(m.t, m.incoming)
	}
	return m.value
}

func (t *translator) phiResults(phis []*valuePhi) (values []value) {
	for _, m := range phis {
		values = append(values, t.phiResult(m))
	}
	return values
}

// join merges the exits of an inlined function, and returns its results.
func (t *translator) join(exits []exit, results *types.Tuple) []value {
	if len(exits) == 1 {
		t.Block = exits[0].block
		return exits[0].results
	}
	after := t.NewBlock()
	phis := t.newValuePhis(after, results)
	for _, e := range exits {
		t.Block = e.block
		t.goTo(after, phis, e.results)
	}
	t.Block = after
	values := t.phiResults(phis)
	if len(exits) == 0 {
		t.nowhere = after
		return values
	}
	// Every edge is known, so what all the exits agree on stays known.
	for i, m := range phis {
		for j, phi := range m.value.parts {
			if !slices.ContainsFunc(phi.Args, func(arg *ir.Value) bool { return arg != phi.Args[0] }) {
				values[i].parts[j] = phi.Args[0]
			}
		}
		first := exits[0].results[i].function
		if !slices.ContainsFunc(exits, func(e exit) bool { return e.results[i].function != first }) {
			values[i].function = first
		}
	}
	return values
}
