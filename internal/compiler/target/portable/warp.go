package portable

import "github.com/gustgpu/gust/internal/compiler/ir"

// WarpSize is the number of threads in a warp, on every device.
const WarpSize = 32

// plainWarps leaves only shuffles by index, ballots, and matches of 32 bits.
func plainWarps(f *ir.Func) {
	b := newBuilder(f)
	b.replace(func(v *ir.Value) bool { return v.Op == ir.Shuffle || v.Op == ir.Vote || v.Op == ir.Match }, func(v *ir.Value) *ir.Value {
		x := v.Args[0]
		switch {
		case v.Op == ir.Shuffle:
			return b.Do(ir.Shuffle, x, b.sourceLane(v.Aux, v.Args[1]))
		case v.Op == ir.Match && x.Type == ir.I64:
			return b.Do(ir.And, b.Do(ir.Match, b.Extract(x, ir.I32, 0)), b.Do(ir.Match, b.Extract(x, ir.I32, 4)))
		case v.Op == ir.Match:
			return b.Do(ir.Match, x)
		case v.Aux == ir.VoteAll:
			return b.is(b.ballot(b.Not(x)), 0)
		case v.Aux == ir.VoteAny:
			return b.Not(b.is(b.ballot(x), 0))
		}
		return b.ballot(x)
	})
}

func (b *builder) ballot(vote *ir.Value) *ir.Value {
	return b.Emit(ir.Value{Op: ir.Vote, Type: ir.I32, Aux: ir.VoteBallot, Args: []*ir.Value{vote}})
}

// sourceLane returns the lane that a shuffle reads.
func (b *builder) sourceLane(kind ir.ShuffleKind, operand *ir.Value) *ir.Value {
	operand = b.With(ir.And, operand, WarpSize-1)
	if kind == ir.ShuffleIndex {
		return operand
	}
	lane := b.place(ir.Lane)
	if kind == ir.ShuffleXor {
		return b.Do(ir.Xor, lane, operand)
	}
	op := ir.Add
	if kind == ir.ShuffleUp {
		op = ir.Sub
	}
	source := b.Do(op, lane, operand)
	return b.Choose(b.Test(ir.LtU, source, b.word(WarpSize)), source, lane)
}
