package portable

import (
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/compiler/opt"
)

// Expand returns the pass that writes, in simpler operations and without a branch, the arithmetic
// that a language lacks. It must be the last pass, since the others would undo its work.
//
// It asks has about the operations of [expander.expand], and about these:
//
//   - A shift. The language has it if a count may exceed the width, as in Go.
//   - A quotient or a remainder. The language has it if neither the divisor 0 nor an overflow can trap.
//   - FToS and FToU. The language has them if they give some integer for every float, NaN included.
//
// Those stay in the code even if the language lacks them, but get only arguments that are safe.
func Expand(has func(*ir.Value) bool) opt.Pass {
	return (&Device{Subnormals: true, ExactDivision: true}).Expand(has)
}

// Expand is [Expand] for a device whose quotients and square roots of float32s may need correcting.
func (d *Device) Expand(has func(*ir.Value) bool) opt.Pass {
	return opt.Pass{Name: "expand", Run: func(f *ir.Func) {
		e := &expander{b: ir.Builder{Func: f}, has: has, roughDivision: !d.ExactDivision || !d.Subnormals}
		e.findHazards()
		for _, block := range f.Blocks {
			values := block.Values
			e.b.Block, block.Values = block, make([]*ir.Value, 0, len(values))
			for _, v := range values {
				e.replace(v)
			}
		}
		for _, block := range f.Blocks {
			for _, phi := range block.Phis {
				resolveArguments(phi)
			}
			if block.Cond != nil {
				block.Cond = block.Cond.Resolved()
			}
		}
	}}
}

// expander adds values as an [ir.Builder] does, but folds only constants. A builder would make
// a Rotate of two shifts again, and a minimum of a Select.
type expander struct {
	b             ir.Builder
	has           func(*ir.Value) bool
	hazards       map[*ir.Value]hazard
	roughDivision bool
}

func resolveArguments(v *ir.Value) {
	for i, arg := range v.Args {
		v.Args[i] = arg.Resolved()
	}
}

// replace appends v, or what takes its place.
func (e *expander) replace(v *ir.Value) {
	resolveArguments(v)
	e.b.At = v.At
	result := e.guard(v)
	if result == nil {
		result = e.expand(v)
	}
	if result == nil {
		e.b.Block.Append(v)
	} else {
		v.Become(result)
	}
}

// expand returns v in simpler operations, or nil if it is simple or the language has it.
func (e *expander) expand(v *ir.Value) *ir.Value {
	if e.roughDivision && v.Type == ir.F32 {
		switch v.Op {
		case ir.FDiv:
			return e.quotient(v)
		case ir.Sqrt:
			return e.squareRoot(v)
		}
	}
	var expansion func(*expander, *ir.Value) *ir.Value
	switch v.Op {
	case ir.AddCarry, ir.Carry, ir.SubBorrow, ir.Borrow:
		expansion = (*expander).carry
	case ir.MulHigh:
		expansion = (*expander).mulHigh
	case ir.MulWideS, ir.MulWideU:
		expansion = (*expander).mulWide
	case ir.Rotate:
		expansion = (*expander).rotate
	case ir.Reverse:
		expansion = (*expander).reverse
	case ir.MinS, ir.MaxS, ir.MinU, ir.MaxU:
		expansion = (*expander).extreme
	case ir.Wrap:
		expansion = (*expander).wrap
	case ir.Extract:
		expansion = (*expander).extract
	case ir.Insert:
		expansion = (*expander).insert
	case ir.FMin, ir.FMax:
		expansion = (*expander).floatExtreme
	case ir.NearRsqrt:
		expansion = (*expander).rsqrt
	case ir.NearExp2:
		expansion = (*expander).exp2
	case ir.ToHalf:
		expansion = (*expander).toHalf
	case ir.FromHalf:
		expansion = (*expander).fromHalf
	case ir.ToBFloat16:
		expansion = (*expander).toBFloat16
	case ir.PairAdd, ir.PairSub, ir.PairMul, ir.PairFMA:
		expansion = (*expander).pair
	}
	if expansion == nil || e.has(v) {
		return nil
	}
	return expansion(e, v)
}

// emit adds a copy of a value, or its expansion. Its arguments must be safe.
func (e *expander) emit(value ir.Value) *ir.Value {
	value.At = e.b.At
	v := e.b.NewValue(value)
	if simpler := e.expand(v); simpler != nil {
		return simpler
	}
	if !slices.ContainsFunc(v.Args, func(arg *ir.Value) bool { return !arg.IsConst() }) {
		return e.b.Add(v)
	}
	e.b.Block.Append(v)
	return v
}

func (e *expander) word(c int64) *ir.Value { return e.b.Const(ir.I32, c) }

func (e *expander) to(t ir.Type, op ir.Op, args ...*ir.Value) *ir.Value {
	return e.emit(ir.Value{Op: op, Type: t, Args: args})
}

func (e *expander) do(op ir.Op, args ...*ir.Value) *ir.Value { return e.to(args[0].Type, op, args...) }

func (e *expander) with(op ir.Op, x *ir.Value, c int64) *ir.Value {
	return e.do(op, x, e.b.Const(x.Type, c))
}

func (e *expander) shift(op ir.Op, x *ir.Value, count int64) *ir.Value {
	if count == 0 {
		return x
	}
	return e.do(op, x, e.word(count))
}

func (e *expander) test(op ir.Op, x, y *ir.Value) *ir.Value { return e.to(ir.Bool, op, x, y) }

func (e *expander) testWith(op ir.Op, x *ir.Value, c int64) *ir.Value {
	return e.test(op, x, e.b.Const(x.Type, c))
}

func (e *expander) choose(cond, yes, no *ir.Value) *ir.Value {
	return e.to(yes.Type, ir.Select, cond, yes, no)
}

// as returns the bits of x as a number of the same size.
func (e *expander) as(t ir.Type, x *ir.Value) *ir.Value {
	if x.Type == t {
		return x
	}
	return e.to(t, ir.Bitcast, x)
}

// bits returns the bits of a number as an integer.
func (e *expander) bits(x *ir.Value) *ir.Value {
	if x.Type.Bits() == 32 {
		return e.as(ir.I32, x)
	}
	return e.as(ir.I64, x)
}

// signBit returns the least integer of the size of t.
func signBit(t ir.Type) int64 { return -1 << (t.Bits() - 1) }
