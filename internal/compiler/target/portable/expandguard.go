package portable

import (
	"math"
	"sync"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/compiler/opt"
)

// hazard is a set of the arguments for which C and SPIR-V leave an operation undefined. Such an
// operation may trap, or let a compiler drop the check that follows it.
type hazard uint8

const (
	longShift hazard = 1 << iota
	zeroDivisor
	quotientOverflow
	floatOutOfRange
)

// findHazards notes the hazards that the language leaves open and that ranges do not rule out.
func (e *expander) findHazards() {
	prover := sync.OnceValue(func() *opt.Prover { return opt.NewProver(e.b.Func) })
	holds := func(v *ir.Value, i int, op ir.Op, c int64) bool {
		if !v.Args[i].IsConst() {
			return prover().Holds(v, i, op, c)
		}
		truth, _ := ir.Evaluate(&ir.Value{Op: op, Type: ir.Bool, Args: v.Args[i:]}, v.Args[i].Aux, c, 0)
		return truth != 0
	}
	e.hazards = make(map[*ir.Value]hazard)
	for v := range e.b.All {
		switch v.Op {
		case ir.Shl, ir.ShrS, ir.ShrU:
			if !e.has(v) && !holds(v, 1, ir.LtU, v.Type.Bits()) {
				e.hazards[v] = longShift
			}
		case ir.DivS, ir.DivU, ir.RemS, ir.RemU:
			if e.has(v) {
				continue
			}
			if !holds(v, 1, ir.Ne, 0) {
				e.hazards[v] = zeroDivisor
			}
			if !v.Op.Unsigned() && !holds(v, 1, ir.Ne, -1) && !holds(v, 0, ir.Ne, signBit(v.Type)) {
				e.hazards[v] |= quotientOverflow
			}
		case ir.FToS, ir.FToU:
			if !e.has(v) {
				e.hazards[v] = floatOutOfRange
			}
		}
	}
}

// guard returns v with safe arguments, or nil if it has no hazard.
func (e *expander) guard(v *ir.Value) *ir.Value {
	switch e.hazards[v] {
	case 0:
		return nil
	case longShift:
		return e.guardShift(v)
	case floatOutOfRange:
		return e.saturate(v)
	}
	return e.guardDivision(v)
}

func (e *expander) guardShift(v *ir.Value) *ir.Value {
	x, count, width := v.Args[0], v.Args[1], v.Type.Bits()
	if v.Op == ir.ShrS {
		return e.do(ir.ShrS, x, e.with(ir.MinU, count, width-1))
	}
	shifted := e.do(v.Op, x, e.with(ir.And, count, width-1))
	return e.choose(e.testWith(ir.LtU, count, width), shifted, e.b.Const(v.Type, 0))
}

// guardDivision divides by 1 instead, which for an overflow also gives Go's result.
func (e *expander) guardDivision(v *ir.Value) *ir.Value {
	x, y := v.Args[0], v.Args[1]
	divisor, one := y, e.b.Const(v.Type, 1)
	if e.hazards[v]&zeroDivisor != 0 {
		divisor = e.choose(e.testWith(ir.Eq, y, 0), one, divisor)
	}
	if e.hazards[v]&quotientOverflow != 0 {
		overflows := e.do(ir.And, e.testWith(ir.Eq, x, signBit(v.Type)), e.testWith(ir.Eq, y, -1))
		divisor = e.choose(overflows, one, divisor)
	}
	return e.do(v.Op, x, divisor)
}

// saturate converts a float to the nearest integer of the type if it is out of range, and NaN to 0.
func (e *expander) saturate(v *ir.Value) *ir.Value {
	x, least := v.Args[0], int64(0)
	if v.Op == ir.FToS {
		least = signBit(v.Type)
	}
	low := e.b.Float(x.Type, float64(least))
	high := e.b.Float(x.Type, float64(least)+math.Ldexp(1, int(v.Type.Bits())))
	fits := e.do(ir.And, e.test(ir.FLe, low, x), e.test(ir.FLt, x, high))
	result := e.to(v.Type, v.Op, e.choose(fits, x, e.b.Float(x.Type, 0)))
	if v.Op == ir.FToS {
		result = e.choose(e.test(ir.FLt, x, low), e.b.Const(v.Type, least), result)
	}
	return e.choose(e.test(ir.FLe, high, x), e.b.Const(v.Type, ^least), result)
}
