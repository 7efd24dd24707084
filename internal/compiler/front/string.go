package front

import (
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

var byteType = types.Typ[types.Byte]

func (t *translator) equalStrings(x, y value) *ir.Value {
	a, aKnown := textOf(x)
	b, bKnown := textOf(y)
	switch {
	case aKnown && bKnown:
		return t.truth(a == b)
	case aKnown && a == "" || bKnown && b == "":
		return t.Test(ir.Eq, x.parts[1], y.parts[1])
	case bKnown: // the loop counts to the length of the first
		x, y = y, x
	}
	return t.fallback("Equal", x, y).parts[0]
}

// stringOp joins or orders two strings.
func (t *translator) stringOp(op token.Token, x, y value) value {
	if op == token.ADD {
		return t.concatenate(x, y)
	}
	if op == token.GTR || op == token.GEQ {
		x, y = y, x
	}
	order := t.fallback("Compare", x, y).parts[0]
	return scalar(t.Test(pick(op == token.LSS || op == token.GTR, ir.LtS, ir.LeS), order, t.Int(0)))
}

func (t *translator) concatenate(x, y value) value {
	a, aKnown := textOf(x)
	b, bKnown := textOf(y)
	if aKnown && bKnown {
		return t.text(a + b)
	}
	n := t.Do(ir.Add, x.parts[1], y.parts[1])
	base := t.reserve(byteType, n)
	t.copyElements(byteType, base, x.parts[0], x.parts[1])
	t.copyElements(byteType, t.Do(ir.Offset, base, x.parts[1]), y.parts[0], y.parts[1])
	return scalar(base, n)
}

// extremeString is Go's min or max for strings.
func (t *translator) extremeString(least bool, args []value) value {
	best := args[0]
	for _, arg := range args[1:] {
		better := t.stringOp(pick(least, token.LSS, token.GTR), arg, best).parts[0]
		best = scalar(t.Choose(better, arg.parts[0], best.parts[0]), t.Choose(better, arg.parts[1], best.parts[1]))
	}
	return best
}

// startRange returns the state of a range over a string: the string, and the address of the next index.
func (t *translator) startRange(x *ssa.Range) value {
	if !is(x.X.Type(), types.IsString) {
		t.refuseType(x.X.Type())
	}
	next := t.Emit(variable(types.Typ[types.Int], ""))
	t.Store(ir.I64, next, t.Int(0))
	return value{tuple: []value{t.get(x.X), pointer(next)}}
}

func (t *translator) nextRune(state value) value { return t.fallback("NextRune", state.tuple...) }

func (t *translator) convertString(v value, from, to types.Type) value {
	switch {
	case is(from, types.IsInteger):
		return t.fallback("StringOfRune", scalar(t.resize(v.parts[0], is(from, types.IsUnsigned), ir.I64)))
	case sizes.Sizeof(elem(from)) > 1:
		return t.fallback("StringOfRunes", v)
	case sizes.Sizeof(elem(to)) > 1:
		return t.fallback("RunesOfString", v)
	}
	n, toString := v.parts[1], is(to, types.IsString)
	base := t.viewOrCopy(v.parts[0], n, toString)
	if toString {
		return scalar(base, n)
	}
	// The result is not nil even if the string has no address.
	return scalar(t.Choose(t.Test(ir.Eq, base, t.Const(ir.Ptr, 0)), t.text("").parts[0], base), n, n)
}

// conversion is one between a string and bytes. Go copies the bytes. A kernel shares them
// wherever nothing could tell the difference.
type conversion struct {
	choice   *ir.Block // branches to the copy, or else past it
	result   *ir.Value // a phi of the two addresses
	source   *ir.Value
	toString bool
}

func (t *translator) viewOrCopy(source, n *ir.Value, toString bool) *ir.Value {
	c := conversion{choice: t.Block, source: source, toString: toString}
	copying, sharing := t.Branch(t.truth(false))
	after := t.NewBlock()
	c.result = t.NewPhi(after, ir.Ptr)
	c.result.Args = []*ir.Value{source}
	sharing.Link(after)
	t.Block = copying
	t.attempt(nil, func() {
		copied := t.reserve(byteType, n)
		t.copyElements(byteType, copied, source, n)
		c.result.Args = append(c.result.Args, copied)
		t.Block.Link(after)
	})
	t.Block = after
	t.later.conversions = append(t.later.conversions, c)
	return c.result
}

// decideConversions makes those conversions copy whose bytes may change while the result is in use.
func (t *translator) decideConversions(flow *flow) {
	for _, c := range t.later.conversions {
		through := func(v *ir.Value) bool { return slices.Contains(flow.of(v.Args[0]).views, c.result) }
		mustCopy := false
		for v := range t.All {
			mustCopy = mustCopy || v.Writes() && !c.toString && through(v)
		}
		// The bytes behind a string change too, if the string itself shares them.
		sources := flow.of(c.source).places
		changes := func(v *ir.Value) bool { return mayChange(flow, v, sources) }
		reads := func(v *ir.Value) bool { return v.Reads() && through(v) }
		c.choice.Cond = t.truth(mustCopy || t.changedBeforeRead(c, flow, changes, reads))
	}
}

// mayChange reports whether the bytes in some places may differ after v, for this thread.
func mayChange(flow *flow, v *ir.Value, places []place) bool {
	return slices.ContainsFunc(places, func(p place) bool {
		if v.Op == ir.Barrier || v.Op == ir.WarpBarrier || v.Op == ir.Fence {
			return p.Space&(ir.Global|ir.Shared) != 0
		}
		// Two arguments may be one buffer.
		overlaps := func(q place) bool { return q.Symbol == p.Symbol || q.Space == ir.Global && p.Space == ir.Global }
		return p.Space != ir.Table && v.Writes() && slices.ContainsFunc(flow.of(v.Args[0]).places, overlaps)
	})
}

// changedBeforeRead reports whether a thread can go from a conversion through a change to a read.
func (t *translator) changedBeforeRead(c conversion, flow *flow, changes, reads func(*ir.Value) bool) bool {
	type state struct {
		block   *ir.Block
		changed bool
	}
	renews := !t.keptAcross(c, flow)
	seen := make(map[state]bool)
	for work := []state{{c.result.Block, false}}; len(work) > 0; work = work[1:] {
		s := work[0]
		if seen[s] || s.block == c.choice.Succs[0] {
			continue
		}
		seen[s] = true
		for _, v := range s.block.Values {
			if s.changed && reads(v) {
				return true
			}
			s.changed = s.changed || changes(v)
		}
		if s.block != c.choice || !renews {
			for _, next := range s.block.Succs {
				work = append(work, state{next, s.changed})
			}
		}
	}
	return false
}

// keptAcross reports whether the result of a conversion may still be in use when the conversion
// runs again. It is then in memory, on the stack of a recursion, or in a phi that a thread can
// reach without passing the conversion.
func (t *translator) keptAcross(c conversion, flow *flow) bool {
	if len(t.later.calls) > 0 {
		return true
	}
	holds := func(v *ir.Value) bool { return slices.Contains(flow.of(v).views, c.result) }
	before := reach(t.Blocks[:1], func(b *ir.Block) []*ir.Block { return pick(b == c.choice, nil, b.Succs) })
	for v := range t.All {
		switch {
		case v.Op == ir.Phi && before[v.Block] && holds(v):
			return true
		case v.Op == ir.Store && holds(v.Args[1]):
			holder := root(v.Args[0])
			if holder.Op != ir.Local || before[holder.Block] {
				return true
			}
		}
	}
	return false
}
