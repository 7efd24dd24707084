package opt

import "github.com/gustgpu/gust/internal/compiler/ir"

// Prover answers questions about the values that a function had when the prover was made.
type Prover struct {
	ranges *ranges
	values []*ir.Value // of a copy of the function, by their IDs
}

// NewProver analyzes f, and leaves it as it is.
func NewProver(f *ir.Func) *Prover {
	f = f.Clone()
	p := &Prover{ranges: analyze(f), values: make([]*ir.Value, f.NumValues())}
	for v := range f.All {
		p.values[v.ID] = v
	}
	return p
}

// Holds reports whether "v.Args[i] op c" is sure to be true where v is computed.
func (p *Prover) Holds(v *ir.Value, i int, op ir.Op, c int64) bool {
	v = p.values[v.ID]
	return p.ranges.holds(op, v.Args[i], p.ranges.f.Const(v.Args[i].Type, c), p.ranges.before(v))
}
