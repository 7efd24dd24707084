package opt

import (
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// splitOffsets moves the constants in an index out of it, so that a[i-1] and a[i+1]
// share one address.
func splitOffsets(f *ir.Func) {
	rebuild(f, func(b *ir.Builder, v *ir.Value) *ir.Value {
		if v.Op == ir.Offset && !v.Args[1].IsConst() {
			rest, c := split(b, v.Args[1], 5)
			if c != 0 {
				return b.Plus(b.Do(ir.Offset, v.Args[0], rest), c)
			}
		}
		return nil
	})
}

// split expresses the I64 v as rest plus a constant.
func split(b *ir.Builder, v *ir.Value, depth int) (rest *ir.Value, c int64) {
	switch {
	case v.IsConst():
		return b.Int(0), v.Aux
	case depth == 0:
	case v.Op == ir.Add || v.Op == ir.Sub:
		x, cx := split(b, v.Args[0], depth-1)
		y, cy := split(b, v.Args[1], depth-1)
		c, _ = ir.Evaluate(v, cx, cy, 0)
		if c != 0 {
			return b.Do(v.Op, x, y), c
		}
	case v.Op == ir.Mul && v.Args[1].IsConst():
		x, c := split(b, v.Args[0], depth-1)
		if c != 0 {
			return b.Do(ir.Mul, x, v.Args[1]), c * v.Args[1].Aux
		}
	}
	return v, 0
}

// reuseProducts is strength reduction for unrolled loops: it computes (row+2)*width by adding
// to row*width, since a product of two I64s takes several instructions.
func reuseProducts(f *ir.Func) {
	type factors struct{ row, width *ir.Value }
	type known struct {
		product *ir.Value
		c       int64
	}
	first, plans := make(map[factors]known), newRewrites(f)
	defer plans.release()
	for v := range f.All {
		if v.Op != ir.Mul || v.Type != ir.I64 || v.Args[1].IsConst() {
			continue
		}
		for i, row := range v.Args {
			var c int64
			if row.Op == ir.Add && row.Args[1].IsConst() {
				row, c = row.Args[0], row.Args[1].Aux
			}
			key := factors{row, v.Args[1-i]}
			k := first[key]
			if k.product != nil && k.product != v && k.product.Block.Dominates(v.Block) {
				plans[v.ID] = func(b *ir.Builder, v *ir.Value) *ir.Value {
					return b.Do(ir.Add, k.product.Resolved(), b.With(ir.Mul, v.Args[1-i], c-k.c))
				}
			} else {
				first[key] = known{v, c}
			}
		}
	}
	if slices.ContainsFunc(plans, func(r rewrite) bool { return r != nil }) {
		rebuild(f, plans.apply)
	}
}

// stepPointers computes an address from the one before it in the same buffer, where the two are a
// multiple of one value apart, as the elements of a column are. That is one addition, and no index
// then stays in a register for the sake of a later loop over the same column.
func stepPointers(f *ir.Func) {
	type step struct {
		pointer *ir.Value
		bytes   linear
	}
	forms, last := linears{}, make(map[*ir.Value]step)
	rebuild(f, func(b *ir.Builder, v *ir.Value) *ir.Value {
		if v.Op != ir.Offset || v.Args[1].IsConst() || v.Args[0].Op != ir.Arg {
			return nil
		}
		buffer, bytes := v.Args[0], forms.of(v.Args[1])
		previous := last[buffer]
		var room [2 * maxTerms]term
		distance := bytes.plusIn(room[:0], previous.bytes, -1)
		var pointer *ir.Value
		if previous.pointer != nil && previous.pointer.Block == b.Block && len(distance.terms) == 1 && distance.constant == 0 {
			pointer = b.Do(ir.Offset, previous.pointer, b.With(ir.Mul, distance.terms[0].v, distance.terms[0].factor))
		} else {
			pointer = b.Add(v)
		}
		last[buffer] = step{pointer, bytes}
		return pointer
	})
}

// nearby is the range of the constant offsets that a load or a store can encode.
var nearby = interval{-1 << 23, 1<<23 - 1}

func absorbOffsets(f *ir.Func) {
	for v := range f.All {
		if v.Op == ir.Load || v.Op == ir.Store {
			base, c := v.Args[0].Base()
			if (interval{c, c}).within(nearby) {
				v.Args[0], v.Aux = base, c
			}
		}
	}
	dropDead(f)
}
